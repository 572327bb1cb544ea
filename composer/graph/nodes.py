"""The nodes of a graph, and walks over them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from composer.errors import Place
from composer.graph.problem import Problem
from composer.graph.signature import REGISTRY, Component, Port
from composer.graph.types import Type

Op = Literal[
    "constant",  # `value` is a number, a boolean, a word or the name of a function
    "input",  # `value` names an output of the source
    "list",
    "call",  # of `component`
    "apply",  # args: `model`, and what it is applied to
    "lagged",  # a copy of args["model"] that only `sync` and `polyak` move
    "old",  # args["x"], computed once per batch
]

HISTORY = ("state", "last", "history")  # the further args of applying a model with memory


@dataclass(eq=False, repr=False)
class Node:
    op: Op
    type: Type
    place: Place
    args: Mapping[str, "Node"] = field(default_factory=dict)
    component: Component | None = None
    value: Any = None
    over: str | None = None
    label: str = ""  # names its random stream or its state, and so stays the same when other equations change
    name: str | None = None  # the first equation whose value this is
    depth: int = field(init=False)

    def __post_init__(self) -> None:
        self.depth = 1 + max((argument.depth for argument in self.args.values()), default=0)

    def calls(self, *names: str) -> bool:
        return self.component is not None and self.component.name in names

    def has(self, trait: str) -> bool:
        return self.component is not None and trait in self.component.traits

    def needs(self, supplied: str) -> bool:
        return self.component is not None and self.component.needs(supplied)

    def argument(self, name: str) -> Any:
        """The value of a constant argument, or its default."""
        assert self.component is not None
        if name in self.args:
            return self.args[name].value
        return next(parameter.default for parameter in self.component.parameters if parameter.name == name)

    @property
    def is_model(self) -> bool:
        return self.type.kind == "model"

    @property
    def original(self) -> "Node":
        """The trained model that a lagged copy follows."""
        return self.args["model"].original if self.op == "lagged" else self

    @property
    def role(self) -> str:
        """Which component made a model: `policy`, `action_values` and so on."""
        component = self.original.component
        assert component is not None
        return component.name

    @property
    def is_recurrent(self) -> bool:
        """Of a model: whether its network has memory."""
        return "network" in self.original.args and self.original.args["network"].has("recurrent")

    @property
    def once_per_batch(self) -> bool:
        return self.op == "old" or self.has("over_time")

    def __repr__(self) -> str:
        return self.shown(2)

    def shown(self, depth: int) -> str:
        """Its name, or else a short form of its expression."""
        if self.name:
            return self.name
        if self.op in ("constant", "input"):
            return str(self.value)
        inside = [
            argument.shown(depth - 1) if depth else "…" for key, argument in self.args.items() if key not in HISTORY
        ]
        if self.op == "apply":
            return f"{self.args['model']!r}({', '.join(inside[1:])})"
        if self.op == "list":
            return f"[{', '.join(inside)}]"
        if self.component and self.component.name in _SYMBOLS:
            return _SYMBOLS[self.component.name].format(*inside)
        return f"{self.component.name if self.component else self.op}({', '.join(inside) if depth else '…'})"


_SYMBOLS = {
    "add": "({} + {})",
    "subtract": "({} - {})",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "power": "{} ** {}",
    "negate": "-{}",
    "index": "{}[{}]",
}


def upstream(*roots: Node, stop: Callable[[Node], bool] = lambda _: False) -> Iterator[Node]:
    """The roots and all they are computed from, arguments first. Nodes where `stop` holds are not looked into."""
    seen: set[Node] = set()
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        node, expanded = stack.pop()
        if expanded:
            yield node
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            if not stop(node):
                stack.extend((argument, False) for argument in reversed(list(node.args.values())))


def inputs_of(*roots: Node) -> set[str]:
    """The source's outputs that the equations mention. What a network with memory reads by itself is left out."""
    nodes = list(upstream(*roots))
    written = [argument for node in nodes for key, argument in node.args.items() if key not in HISTORY]
    return {node.value for node in (*roots, *written) if node.op == "input"}


def hidden_field(model: Node) -> str:
    """The name under which a recurrent model's state is stored. Its lagged copies start from the same one."""
    return f"hidden/{model.original.label}"


def models_in(*roots: Node) -> list[Node]:
    """The models and lagged copies that an expression is made of."""
    return [node for node in upstream(*roots, stop=lambda node: node.is_model) if node.is_model]


def blocks_gradient(node: Node) -> bool:
    return node.once_per_batch or node.is_model or node.has("no_gradient") or node.type.kind in ("flag", "choice")


def gradient_reach(loss: Node) -> list[Node]:
    """The models whose parameters the gradient of `loss` arrives at."""
    return [node for node in upstream(loss, stop=blocks_gradient) if node.is_model]


def flattened(nodes: Iterable[Node]) -> Iterator[Node]:
    for node in nodes:
        if node.op == "list":
            yield from flattened(node.args.values())
        else:
            yield node


def static_value(node: Node, problem: Problem, port: Port | None = None) -> Any:
    """The Python value of a node that is settled before training: a size, a network, a model, a source."""
    if node.type.kind == "function":
        return REGISTRY[node.value][0].function
    if node.op == "constant":
        return int(node.value) if port and port.kind in ("int", "sizes") else node.value
    if node.op == "list":
        return [static_value(item, problem, port) for item in node.args.values()]
    assert node.component is not None
    arguments: dict[str, Any] = {}
    for parameter in node.component.parameters:
        if parameter.port.kind in ("problem", "this"):
            arguments[parameter.name] = problem if parameter.port.kind == "problem" else node
        elif (argument := node.args.get(parameter.name)) is not None:
            is_static = parameter.port.mode == "static"
            arguments[parameter.name] = static_value(argument, problem, parameter.port) if is_static else argument
    if any(parameter.variadic for parameter in node.component.parameters):
        *leading, rest = arguments.values()
        return node.component.function(*leading, *rest)
    return node.component.function(**arguments)
