"""A spec's equations as they were written, with the type that the graph gave to each piece."""

from collections import Counter
from functools import cached_property
from typing import Literal

from composer.graph.building import Builder
from composer.graph.graph import Graph
from composer.graph.nodes import Node, flattened, models_in
from composer.graph.signature import REGISTRY, Component
from composer.spec.expression import Call, Expression, Items, Name, walk

Role = Literal["source", "setting", "model", "equation", "step"]


class _Recorder(Builder):
    """The graph folds constants and rewrites calls, so its nodes alone no longer read like the spec."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph.spec, graph.problem)
        self.nodes: dict[int, Node] = {}

    def expression(self, expression: Expression) -> Node:
        node = self.nodes[id(expression)] = super().expression(expression)
        return node


class Reading:
    def __init__(self, graph: Graph) -> None:
        recorder = _Recorder(graph)
        self.graph = recorder.graph()
        self.spec = graph.spec
        self._nodes = recorder.nodes
        self.written = {name: d.expression for name, d in self.spec.equations.items() if name in self.graph.names}

    def node(self, expression: Expression) -> Node:
        return self._nodes[id(expression)]

    def resolved(self, expression: Expression) -> Expression:
        """What a name stands for, through any number of other names."""
        while isinstance(expression, Name) and expression.name in self.written:
            expression = self.written[expression.name]
        return expression

    def listed(self, expression: Expression) -> list[Expression]:
        found = self.resolved(expression)
        return [e for item in found.items for e in self.listed(item)] if isinstance(found, Items) else [expression]

    def is_application(self, call: Call) -> bool:
        """Whether it calls a model or an equation, and not a component."""
        if call.operator or call.function not in self.written:
            return False
        node = self.graph.names[call.function]
        if call.function in REGISTRY:
            return node.is_model and self.node(call) is not node
        return node.type.kind != "function"

    def callee(self, call: Call) -> str:
        """The component's name, also where a setting such as `activation` stands for it."""
        node = None if call.operator else self.graph.names.get(call.function)
        return node.value if node and node.type.kind == "function" else call.function

    def reads(self, expression: Expression) -> list[str]:
        """The names that it mentions, once for each mention."""
        return [
            part.name if isinstance(part, Name) else part.function
            for part in walk(expression)
            if isinstance(part, Name)
            or (isinstance(part, Call) and (self.is_application(part) or self.callee(part) != part.function))
        ]

    @cached_property
    def mentions(self) -> Counter[str]:
        return Counter(name for expression in self.written.values() for name in self.reads(expression))

    @cached_property
    def functions(self) -> set[str]:
        """The names that read as functions of an observation: models, and equations that are called or lagged."""
        found = {name for name in self.written if self.graph.names[name].is_model}
        if self.graph.names["act"].type.kind == "policy":
            found.add("act")
        for expression in self.written.values():
            for call in (part for part in walk(expression) if isinstance(part, Call)):
                if self.is_application(call):
                    found.add(call.function)
                elif call.function == "lagged" and isinstance(call.args[0], Name) and self.node(call).type.rows:
                    found.add(call.args[0].name)
        return found

    @cached_property
    def roles(self) -> dict[str, Role]:
        return {name: self._role(name) for name in self.written}

    def _role(self, name: str) -> Role:
        node, expression = self.graph.names[name], self.written[name]
        if node.type.kind == "source":
            return "source"
        if any(item.type.kind == "step" for item in flattened([node])):
            return "step"
        is_made = isinstance(expression, Call) and expression.function in ("lagged", "parameter", "variable")
        if node.is_model or is_made:
            return "model"
        return "equation" if node.type.is_tensor and (node.type.rows or models_in(node)) else "setting"

    def named(self, role: Role) -> list[str]:
        return [name for name, found in self.roles.items() if found == role]

    def arguments(self, call: Call) -> dict[str, Expression]:
        return arguments(self.component(call), call)

    def component(self, call: Call) -> Component:
        overloads = REGISTRY[self.callee(call)]
        return next((found for found in overloads if found is self.node(call).component), overloads[0])

    def components(self) -> set[str]:
        calls = (part for expression in self.written.values() for part in walk(expression) if isinstance(part, Call))
        passed = {node.value for node in self.graph.names.values() if node.type.kind == "function"}
        return passed | {self.callee(call) for call in calls if not self.is_application(call)}


def arguments(component: Component, call: Call) -> dict[str, Expression]:
    """A call's arguments by the names of the component's parameters, and in their order."""
    bound: dict[str, Expression] = {}
    keywords = dict(call.keywords)
    for position, parameter in enumerate(component.written):
        if parameter.variadic:
            bound[parameter.name] = Items(call.args[position:], call.place)
        elif position < len(call.args):
            bound[parameter.name] = call.args[position]
        elif parameter.name in keywords:
            bound[parameter.name] = keywords[parameter.name]
    return bound
