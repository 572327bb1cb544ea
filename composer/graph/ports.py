"""Matching the arguments of a call to a component's ports, and the type that results."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from composer.errors import InputError, suggest
from composer.graph.nodes import Node, flattened, models_in
from composer.graph.problem import Problem
from composer.graph.signature import REQUIRED, Component, Parameter, Port
from composer.graph.types import AXES, NOUNS, TENSOR_KINDS, Axis, Type, joined

MAX_COUNT = 2**31
MAX_LAYERS, MAX_WIDTH = 32, 16_384

_WANTED = {
    **NOUNS,
    "int": "a whole number",
    "float": "a number that is fixed before training",
    "bool": "true or false",
    "sizes": f"a list such as [64, 64] (at most {MAX_LAYERS} whole numbers from 1 to {MAX_WIDTH:,})",
    "action": "an action",
    "any": "a value",
    "loss": "a number",
    "models": "a model or a list of models",
    "expression": "a number",
    "function": "the name of a function, such as relu",
}
_FIXES = {
    ("real", "policy"): "draw from it with `sample(...)`, or take `log_prob(..., a)`",
    ("action", "policy"): "draw from it with `sample(...)`",
    ("real", "choice"): "use it as an index, as in `Q(s)[a]`",
    ("real", "returns"): "take its mean with `expected(...)`",
    ("flag", "real"): "compare it, as in `x > 0`",
    ("model", "network"): "give it a role: `policy(...)`, `state_value(...)` or `action_values(...)`",
}


def bind(component: Component, args: Sequence[Node], keywords: Mapping[str, Node]) -> dict[str, Node | list[Node]]:
    """Arguments by parameter name. Parameters left to their defaults are absent."""
    usage = f"it is called as `{component}`"
    bound: dict[str, Node | list[Node]] = {}
    waiting = list(args)
    for parameter in component.written:
        if parameter.variadic:
            bound[parameter.name], waiting = waiting, []
        elif waiting:
            bound[parameter.name] = waiting.pop(0)
    if waiting:
        raise InputError(f"`{component.name}` is given {len(args)} arguments, which is too many", usage, rule="types")
    names = [parameter.name for parameter in component.written]
    for key, node in keywords.items():
        if key not in names:
            raise InputError(f"`{component.name}` has no argument `{key}`", suggest(key, names, usage), rule="types")
        if key in bound:
            raise InputError(f"`{component.name}` is given `{key}` twice", usage, rule="types")
        bound[key] = node
    for parameter in component.written:
        if parameter.name not in bound and parameter.default is REQUIRED:
            raise InputError(f"`{component.name}` lacks its argument `{parameter.name}`", usage, rule="types")
    return {name: bound[name] for name in names if name in bound}


def _is_number(node: Node) -> bool:
    return node.op == "constant" and node.type.kind == "real"


def _is_whole(node: Node) -> bool:
    return _is_number(node) and float(node.value).is_integer()


def accepts(port: Port, node: Node, problem: Problem) -> bool:
    kind = node.type.kind
    match port.kind:
        case "real" | "loss" | "expression":
            return kind in ("real", "flag")
        case "any":
            return kind in TENSOR_KINDS
        case "action":
            return kind == ("choice" if problem.actions.discrete else "real")
        case "int":
            return _is_whole(node)
        case "float":
            return _is_number(node)
        case "bool":
            return node.op == "constant" and kind == "flag"
        case "sizes":
            sizes = node.args.values()
            return (
                node.op == "list"
                and len(sizes) <= MAX_LAYERS
                and all(_is_whole(n) and 0 < n.value <= MAX_WIDTH for n in sizes)
            )
        case "word":
            return kind == "word" and node.value in port.choices
        case "models":
            return all(item.type.kind != "step" and models_in(item) for item in flattened([node]))
        case "step":
            return all(item.type.kind == "step" for item in flattened([node]))
    return kind == port.kind


def mismatch(component: Component, parameter: Parameter, node: Node) -> InputError:
    port = parameter.port
    wanted = " or ".join(port.choices) or _WANTED[port.kind]
    if port.mode == "static" and node.type.kind == "real" and node.op != "constant":
        wanted += " that is fixed before training"
    found = str(node.value) if node.op == "constant" else str(node.type)
    fix = _FIXES.get((port.kind, node.type.kind), f"it is called as `{component}`")
    if node.is_model and port.mode != "static":
        fix = f"apply it to an observation: `{node!r}(s)`"
    elif port.kind == "network" and node.is_model:
        fix = "give it a network such as `mlp(hidden, activation)`"
    given = f"but is given {found}" if repr(node) == found else f"but `{node!r}` is {found}"
    place = node.place if node.op in ("constant", "list") else None
    return InputError(f"`{component.name}` needs {wanted} for `{parameter.name}`, {given}", fix, place, "types")


def require_range(component: Component, parameter: Parameter, node: Node) -> None:
    port = parameter.port
    if node.has("schedule"):
        for end in list(node.args.values())[:2]:
            require_range(component, parameter, end)
    if not _is_number(node):
        return
    low, high = port.low, MAX_COUNT if port.kind == "int" and port.high is None else port.high
    if (low is not None and node.value < low) or (high is not None and node.value > high):
        wanted = f"at least {low:g}" if high is None else f"between {-high if low is None else low:g} and {high:g}"
        what = f"`{node.name}`" if node.name else f"`{parameter.name}` of `{component.name}`"
        raise InputError(f"{what} is {node.value:g}, which is out of range", f"make it {wanted}", node.place, "range")


def core_axis(port: Port, over: str | None, problem: Problem) -> str | None:
    if port.kind == "action":
        return None if problem.actions.discrete else "action_dim"
    return over if port.core == "over" else port.core


def wrong_actions(name: str, axis: str) -> InputError:
    if axis == "action":
        cause = f"`{name}` needs a value for each action, and the actions are continuous"
        fix = "use an environment with discrete actions, or a learner whose actor proposes the action"
        return InputError(cause, fix, rule="discrete-actions")
    cause = f"`{name}` needs continuous actions, and these are discrete"
    return InputError(cause, "use an environment with continuous actions", rule="continuous-actions")


def missing_axis(name: str, axis: str | None, node: Node, problem: Problem) -> InputError:
    if axis == ("action_dim" if problem.actions.discrete else "action"):
        return wrong_actions(name, axis)
    wanted = f"an `{axis}` axis" if axis else "an axis to work along"
    fix = "check what it is given" if axis else "to work over the rows of the batch, use `batch_mean`"
    if not axis and name in ("max", "min"):
        fix = "for the larger or smaller of two values use `maximum` or `minimum`"
    return InputError(f"`{name}` needs {wanted}, but `{node!r}` is {node.type}", fix, rule="axes")


def choose_axis(component: Component, args: Mapping[str, Node], over: str | None, problem: Problem) -> str | None:
    if over is not None and not component.takes_over:
        raise InputError(f"`{component.name}` takes no `over=`", f"it is called as `{component}`", rule="axes")
    if over is not None and over not in AXES:
        raise InputError(f"there is no axis called `{over}`", suggest(over, AXES), rule="axes")
    if over is not None or not component.takes_over:
        return over
    node = next(args[parameter.name] for parameter in component.parameters if parameter.port.core == "over")
    if not node.type.axes:
        raise missing_axis(component.name, None, node, problem)
    if len(node.type.axes) > 1:
        cause = f"`{node!r}` is {node.type}, so `{component.name}` cannot tell which axis is meant"
        raise InputError(cause, f"add {' or '.join(f'`over={name}`' for name in node.type.names)}", rule="axes")
    return node.type.names[0]


def result_type(component: Component, args: Mapping[str, Node], over: str | None, problem: Problem) -> Type:
    looped: list[Axis] = []
    cores: list[Axis] = []
    tensors = []
    for parameter in component.written:
        port, node = parameter.port, args.get(parameter.name)
        if node is None:
            continue
        require_range(component, parameter, node)
        if port.scalar and (node.type.rows or node.type.axes):
            cause = f"`{parameter.name}` of `{component.name}` must be one number, but `{node!r}` is not"
            raise InputError(cause, "reduce it with `batch_mean(...)`, or use a setting or a schedule", rule="axes")
        if port.mode != "tensor":
            continue
        core = core_axis(port, over, problem)
        if core and core not in node.type.names and not port.core_optional:
            raise missing_axis(component.name, core, node, problem)
        tensors.append(node.type)
        for axis in node.type.axes:
            (cores if axis.name == core else looped).append(axis)
    if (absent := "action_dim" if problem.actions.discrete else "action") in component.traits:
        raise wrong_actions(component.name, absent)
    result = component.result
    kind = result.kind
    if kind == "action":
        kind = "choice" if problem.actions.discrete else "real"
    elif kind == "any":
        kind = tensors[0].kind
    atoms = next((given.atoms for given in tensors if given.atoms), None)
    available = {axis.name: axis for axis in joined(cores)}
    available.setdefault("action" if problem.actions.discrete else "action_dim", Axis("", problem.actions.size))
    if core := core_axis(result, over, problem):
        if core == "atoms":
            assert atoms is not None
            core, available[atoms.name] = atoms.name, atoms
        if core not in available:
            raise missing_axis(component.name, core, next(iter(args.values())), problem)
        cores = [replace(available[core], name=core)]
    if twice := {axis.name for axis in looped} & {axis.name for axis in cores}:
        cause = f"`{component.name}` works along `{min(twice)}`, so its other arguments cannot have that axis"
        raise InputError(cause, "reduce it there first", rule="axes")
    rows = any(given.rows for given in tensors) or component.needs("noise") or component.needs("time")
    derived = Type(
        kind,  # type: ignore[arg-type]
        joined([*looped, *(cores if core else ())]),
        (rows or component.needs("rows")) and not result.scalar,
        atoms if kind == "returns" else None,
    )
    return component.retype(derived, args, problem) if component.retype else derived
