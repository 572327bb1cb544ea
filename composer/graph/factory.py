"""Making typed nodes: calls, model applications, and the forms that rewrite an expression."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from composer.errors import InputError, Place
from composer.graph.nodes import Node, Op, hidden_field, inputs_of, models_in, upstream
from composer.graph.ports import accepts, bind, choose_axis, mismatch, result_type, wrong_actions
from composer.graph.problem import Problem
from composer.graph.signature import REGISTRY, Component, Parameter
from composer.graph.types import Axis, Kind, Type, joined
from composer.spec.expression import MAX_NUMBER

MAX_NODES = 20_000
MAX_DEPTH = 100


class Factory:
    """Equal calls on equal arguments are one node, unless they draw random numbers or own state."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.place = Place("")  # of the expression being built
        self.owner = ""  # the equation being built
        self._shared: dict[tuple[Any, ...], Node] = {}
        self._labels: Counter[str] = Counter()
        self._input_axes: dict[Node, Axis] = {}
        self._made = 0

    def node(self, op: Op, type: Type, args: Mapping[str, Node] | None = None, **fields: Any) -> Node:
        node = Node(op, type, self.place, args or {}, **fields)
        self._made += 1
        if self._made > MAX_NODES:
            raise InputError(f"the equations expand to more than the limit of {MAX_NODES:,} operations")
        if node.depth > MAX_DEPTH:
            raise InputError(f"the equations are nested deeper than the limit of {MAX_DEPTH} operations")
        return node

    def shared(self, op: Op, type: Type, args: Mapping[str, Node], **fields: Any) -> Node:
        key = (op, tuple(args.items()), fields.get("component"), fields.get("over"))
        if key not in self._shared:
            self._shared[key] = self.node(op, type, args, **fields)
        return self._shared[key]

    def label(self, what: str = "") -> str:
        base = f"{self.owner}.{what}" if what else self.owner
        self._labels[base] += 1
        return base if self._labels[base] == 1 else f"{base}.{self._labels[base]}"

    def constant(self, value: Any) -> Node:
        kind: Kind = "flag" if isinstance(value, bool) else "real" if isinstance(value, int | float) else "word"
        return self.node("constant", Type(kind), value=value)

    def listing(self, items: Sequence[Node]) -> Node:
        return self.node("list", Type("list"), {str(i): item for i, item in enumerate(items)})

    def call(self, name: str, *args: Node, over: str | None = None, keywords: Mapping[str, Node] | None = None) -> Node:
        overloads = REGISTRY[name]
        # A distribution of returns stands for its mean only where nothing takes the distribution itself.
        for coerce in (False, True):
            errors = []
            for component in overloads:
                try:
                    bound = self._arguments(component, args, keywords or {}, coerce)
                except InputError as error:
                    errors.append(error)
                else:
                    return self._call(component, bound, over)
        if name in ("add", "subtract") and all(argument.type.kind == "returns" for argument in args):
            cause = "two distributions of returns cannot be added or subtracted"
            raise InputError(cause, "take a mean with `expected(...)`, or compare their `atoms(...)`", rule="types")
        raise errors[0]

    def _arguments(
        self, component: Component, args: Sequence[Node], keywords: Mapping[str, Node], coerce: bool
    ) -> dict[str, Node]:
        bound = bind(component, args, keywords)
        result = {}
        for parameter in component.written:
            given = bound.get(parameter.name)
            node = self.listing(given) if isinstance(given, list) else given
            if node is not None and not (node.op == "constant" and node.value is None and parameter.default is None):
                node = self._coerced(parameter, node) if coerce else node
                if not accepts(parameter.port, node, self.problem):
                    raise mismatch(component, parameter, node)
                result[parameter.name] = node
        return result

    def _coerced(self, parameter: Parameter, node: Node) -> Node:
        port = parameter.port
        if node.type.kind == "returns" and (port.kind == "loss" or (port.kind == "real" and port.core)):
            return self.call("expected", node)
        if node.is_model and port.core == "atom":
            takes_action = node.role == "action_values" and not self.problem.actions.discrete
            return self.apply(node, self.source("s"), self.source("a") if takes_action else None)
        return node

    def _call(self, component: Component, args: Mapping[str, Node], over: str | None, label: str = "") -> Node:
        if component.fold and all(node.op == "constant" for node in args.values()):
            return self._folded(component, args)
        over = choose_axis(component, args, over, self.problem)
        if "masks" in component.traits and over in ("action", None) and self.problem.actions.masked:
            key, values = next(iter(args.items()))
            args = {**args, key: values if values.calls("masked") else self._within_mask("masked", values)}
        type = result_type(component, args, over, self.problem)
        if type.kind in ("model", "step") or component.needs("noise") or component.needs("memory"):
            label = label or self.label("" if type.kind == "model" else component.name)
            node = self.node("call", type, args, component=component, over=over, label=label)
            return self.shared("apply", Type("real"), {"model": node}) if "scalar_model" in component.traits else node
        return self.shared("call", type, args, component=component, over=over)

    def _within_mask(self, restriction: str, node: Node) -> Node:
        """`node` under the action mask of the observation that it is about."""

        def is_observation(found: Node) -> bool:
            return (found.op == "input" or found.calls("window_end")) and found.type == self.source("s").type

        about = next((found for found in upstream(node, stop=is_observation) if is_observation(found)), None)
        return node if about is None else self.call(restriction, node, about)

    def _folded(self, component: Component, args: Mapping[str, Node]) -> Node:
        assert component.fold is not None
        values = [node.value for node in args.values()]
        try:
            value = component.fold(*(float(v) if not isinstance(v, bool) else v for v in values))
        except (ArithmeticError, ValueError):
            value = math.nan
        if isinstance(value, complex) or not abs(value) <= MAX_NUMBER:
            shown = ", ".join(f"{value:g}" for value in values)
            raise InputError(f"`{component.name}` of {shown} is not a number within ±{MAX_NUMBER:g}", rule="range")
        return self.constant(value)

    def source(self, name: str) -> Node:
        if ("input", name) not in self._shared:
            actions = self.problem.actions
            if name in ("s", "s_next", "raw"):
                mask = actions.size if actions.masked and name != "raw" else 0
                type = Type("real", (Axis("feature", self.problem.observations.features + mask),))
            elif name in ("a", "a_next"):
                type = Type("choice") if actions.discrete else Type("real", (Axis("action_dim", actions.size),))
            else:
                type = Type("flag" if name in ("terminated", "last") else "real")
            self._shared["input", name] = self.node("input", replace(type, rows=True), value=name, name=name)
        return self._shared["input", name]

    def old(self, node: Node, as_target: bool = False) -> Node:
        if not node.type.is_tensor:
            raise InputError(f"a value is needed here, but `{node!r}` is {node.type}", rule="types")
        if not as_target:
            return self.shared("old", node.type, {"x": node})
        atoms = node.type.atoms and Axis("target_atom", node.type.atoms.size)
        return self.node("old", replace(node.type, atoms=atoms), {"x": node})

    def apply(self, model: Node, x: Node, action: Node | None = None) -> Node:
        feature = x.type.axis("feature")
        if x.type.kind != "real" or feature is None:
            cause = f"`{model!r}` is applied to `{x!r}`, which is {x.type} and not an observation"
            raise InputError(cause, f"write `{model!r}(s)` or `{model!r}(s_next)`", rule="types")
        if self._input_axes.setdefault(model.original, feature) != feature:
            raise InputError(f"`{model!r}` is applied to inputs of two widths", "use two models", rule="axes")
        role, actions = model.role, self.problem.actions
        if action is not None and role != "action_values":
            raise InputError(f"`{model!r}` takes no action", f"write `{model!r}({x!r})`", rule="types")
        if action is not None and actions.discrete:
            return self.call("index", self.apply(model, x), action)
        axes = [*model.type.axes, *(axis for axis in x.type.axes if axis != feature)]
        args = {"model": model, "x": x}
        if role == "action_values" and not actions.discrete:
            if action is None:
                cause = f"`{model!r}({x!r})` would be a value for each action, and the actions are continuous"
                fix = f"use discrete actions, or a learner with an actor, which writes `{model!r}({x!r}, action)`"
                raise InputError(cause, fix, rule="discrete-actions")
            if action.type.kind != "real" or "action_dim" not in action.type.names:
                fix = "draw one with `sample(...)`" if action.type.kind == "policy" else "give it `a`"
                raise InputError(f"`{model!r}` needs an action, but `{action!r}` is {action.type}", fix, rule="types")
            axes += [axis for axis in action.type.axes if axis.name != "action_dim"]
            args["action"] = action
        if model.original.args["network"].has("table") and models_in(x):
            raise InputError(f"the table `{model!r}` cannot look up `{x!r}`", "apply it to `s`", rule="types")
        type = Type("policy" if role == "policy" else "real", joined(axes), rows=True)
        # Dropout and weight noise draw by this label, which tells `Q(s)` from `Q(s_next)`.
        label = f"{model.label}({', '.join(sorted(inputs_of(*args.values())))})"
        return self.shared("apply", type, {**args, **self._history(model, args)}, label=label)

    def _history(self, model: Node, args: Mapping[str, Node]) -> dict[str, Node]:
        """What a network with memory reads besides its input: the stored state, the episode ends, and `s`."""
        if not model.is_recurrent:
            return {}
        if args["x"].op != "input" or "action" in args or model.type.axis("copy"):
            cause = f"`{model!r}` has memory, so it takes `s` or `s_next` alone and has no copies"
            fix = "put the memory in a trunk, `features(gru(...), size)`, and apply other models to its output"
            raise InputError(cause, fix, rule="memory-network")
        network, name = model.original.args["network"], hidden_field(model)
        if ("input", name) not in self._shared:
            width = Axis("feature", int(network.args["size"].value) * (1 + network.has("two_states")))
            self._shared["input", name] = self.node("input", Type("real", (width,), rows=True), value=name)
        return {"state": self._shared["input", name], "last": self.source("last"), "history": self.source("s")}

    def call_at(self, function: Node, x: Node, action: Node | None = None) -> Node:
        """A model applied to an observation, or an equation in `s` and `a` evaluated at others."""
        if function.is_model:
            result = self.apply(function, x, action)
            is_restricted = self.problem.actions.masked and result.type.kind == "policy"
            return self._within_mask("restricted", result) if is_restricted else result
        if x.type.kind != "real" or "feature" not in x.type.names:
            cause = f"`{function!r}` is evaluated at `{x!r}`, which is {x.type} and not an observation"
            raise InputError(cause, f"write `{function!r}(s_next)`", rule="types")
        reads_action = "a" in inputs_of(function)
        if action is None and reads_action and x is not self.source("s"):
            if not self.problem.actions.discrete:
                raise wrong_actions(f"{function!r}({x!r})", "action")
            raise InputError(f"`{function!r}` reads `a`", f"write `{function!r}({x!r}, action)`", rule="types")
        swaps = {self.source("s"): x} | ({self.source("a"): action} if action else {})
        result = self.rewritten(function, swaps.get)
        return self.call("index", result, action) if action and not reads_action else result

    def lagged(self, node: Node) -> Node:
        """The same expression over copies of its models."""
        models = [model for model in models_in(node) if not model.has("assigned")]
        if not models:
            raise InputError(f"`lagged` needs a model, but `{node!r}` is {node.type}", rule="types")
        labels = [self.label(model.label if len(models) > 1 else "") for model in models]
        copies = {m: self.node("lagged", m.type, {"model": m}, label=n) for m, n in zip(models, labels, strict=True)}
        return self.rewritten(node, copies.get)

    def together(self, x: Node, y: Node) -> Node:
        is_pair = x.op == y.op == "apply" and "x" in x.args and x.args["model"] is y.args["model"]
        if (
            not is_pair
            or "history" in x.args
            or any(x.args[key].type.axes != y.args[key].type.axes for key in ("x", "action") if key in x.args)
        ):
            raise InputError("`together` needs two like calls of one model", "write `together(Q(s, a), Q(s_next, b))`")
        beside = {f"{key}_beside": y.args[key] for key in ("x", "action") if key in y.args}
        return self.shared("apply", x.type, {**x.args, **beside}, label=f"{x.label}+{y.label}")

    def window_end(self, node: Node, steps: Node) -> Node:
        """Moves the data and not the result, so that a network is run once for each window."""

        def moved(leaf: Node) -> Node | None:
            is_data = leaf.op == "input" or leaf.has("over_time") or leaf.needs("rows") or "history" in leaf.args
            return self.call("window_end", leaf, steps) if is_data else None

        return self.rewritten(node, moved)

    def rewritten(self, root: Node, replacement: Callable[[Node], Node | None]) -> Node:
        swaps = {node: new for node in upstream(root) if (new := replacement(node)) is not None}
        done: dict[Node, Node] = {}
        for node in upstream(root, stop=lambda node: node in swaps or node.is_model):
            if node in swaps or node.is_model:
                done[node] = swaps.get(node, node)
                continue
            args = {key: done[argument] for key, argument in node.args.items()}
            if all(args[key] is argument for key, argument in node.args.items()):
                done[node] = node
            elif node.op == "old":
                done[node] = self.old(args["x"])
            elif node.op == "apply" and "x" in args:
                done[node] = self.apply(args["model"], args["x"], args.get("action"))
                if "x_beside" in args:
                    beside = self.apply(args["model"], args["x_beside"], args.get("action_beside"))
                    done[node] = self.together(done[node], beside)
            elif node.op == "apply":
                done[node] = self.shared("apply", node.type, args)
            elif node.op == "list":
                done[node] = self.listing(list(args.values()))
            else:
                assert node.component is not None
                for parameter in node.component.written:
                    if parameter.name in args and not accepts(parameter.port, args[parameter.name], self.problem):
                        raise mismatch(node.component, parameter, args[parameter.name])
                done[node] = self._call(node.component, args, node.over)
        return done[root]
