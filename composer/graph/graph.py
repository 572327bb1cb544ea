"""The typed graph of one spec on one problem."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import networkx as nx

from composer.graph.nodes import Node, flattened, inputs_of, models_in, static_value, upstream
from composer.graph.problem import Problem
from composer.graph.signature import Port
from composer.spec.spec import Spec


class SourceFacts(Protocol):
    """What the checks need to know of a source."""

    envs: int
    workers: int  # above 0, that many processes train shared parameters asynchronously
    priority: Node | None
    span: int  # consecutive steps that stay together, for networks with memory
    burn_in: int

    @property
    def fresh(self) -> bool: ...  # each transition is learned from right after it is collected, and then dropped
    @property
    def ordered(self) -> bool: ...  # rows come as sequences in time
    @property
    def whole_episodes(self) -> bool: ...
    @property
    def rows(self) -> int: ...


@dataclass(frozen=True, eq=False)
class Graph:
    spec: Spec
    problem: Problem
    names: Mapping[str, Node]
    last: Node  # the input at which every function over time stops

    @cached_property
    def nodes(self) -> list[Node]:
        """Everything that training computes, arguments first, in an order that only the equations decide."""
        return list(upstream(*(self.names[root] for root in ("observation", "act", "update", "batches"))))

    @cached_property
    def dag(self) -> nx.DiGraph:
        """The nodes, with an edge from each argument to its call."""
        dag = nx.DiGraph()
        dag.add_nodes_from(self.nodes)
        dag.add_edges_from((arg, node, {"port": port}) for node in self.nodes for port, arg in node.args.items())
        return dag

    @cached_property
    def position(self) -> dict[Node, int]:
        return {node: i for i, node in enumerate(self.nodes)}

    def static(self, node: Node, port: Port | None = None) -> Any:
        return static_value(node, self.problem, port)

    @cached_property
    def source(self) -> Any:
        """The source's own object, which has at least the `SourceFacts`."""
        source = self.static(self.names["batches"])
        if networks := [node.args["model"].original.args["network"] for node in self.recurrent.values()]:
            source.cut_into_spans(min(int(network.argument("span")) for network in networks))
        return source

    @cached_property
    def recurrent(self) -> dict[str, Node]:
        """For each model with memory, the field that stores its state, and one of its applications."""
        uses = [node for node in self.nodes if "history" in node.args]
        return {node.args["state"].value: node for node in uses}

    @cached_property
    def steps(self) -> list[Node]:
        """Every step, those inside others included."""
        return [node for node in upstream(self.names["update"]) if node.type.kind == "step"]

    @property
    def gradient_steps(self) -> list[Node]:
        return [step for step in self.steps if "loss" in step.args]

    @cached_property
    def models(self) -> list[Node]:
        """Models first, then lagged copies."""
        return sorted((node for node in self.nodes if node.is_model), key=lambda node: node.op == "lagged")

    @cached_property
    def trackers(self) -> list[Node]:
        """Calls with a memory that moves while collecting."""
        return [node for node in self.nodes if node.needs("memory")]

    @cached_property
    def learning_inputs(self) -> set[str]:
        return inputs_of(self.names["update"], self.names["batches"])

    def path(self, start: Node, end: Node) -> list[str]:
        """How `start` feeds `end`, by the names along the way."""
        route = nx.shortest_path(self.dag, start, end)
        shown = [repr(node) for node in route if node.name or node in (start, end)]
        return list(dict.fromkeys(shown))

    @cached_property
    def structure(self) -> str:
        """A hash that graphs share when they differ only in numbers that set no shape or loop count."""
        return self._hash(with_numbers=False)

    @cached_property
    def fingerprint(self) -> str:
        """A hash that graphs share when they compute the same, whatever their equations are called."""
        return self._hash(with_numbers=True)

    def _hash(self, with_numbers: bool) -> str:
        def described(node: Node, fixed: bool) -> Any:
            if node.op == "constant":
                is_number = node.type.kind in ("real", "flag")
                if with_numbers or fixed or not is_number:
                    return float(node.value) if is_number else node.value
                return self.position[node]
            if node.op == "list":
                return [described(item, fixed) for item in flattened([node])]
            return f"#{numbering[node]}"

        computed = [node for node in self.nodes if node.op not in ("constant", "list")]
        numbering = {node: i for i, node in enumerate(computed)}
        lines: list[Any] = [self.problem]
        for node in computed:
            parameters = node.component.written if node.component else ()
            fixed = {parameter.name for parameter in parameters if parameter.port.mode == "static"}
            args = {key: described(argument, key in fixed) for key, argument in node.args.items()}
            for parameter in parameters:
                if isinstance(parameter.default, int | float):
                    args.setdefault(parameter.name, float(parameter.default) if with_numbers else "default")
            identity = () if with_numbers else (node.label, self.position[node])
            name = node.component.name if node.component else node.value
            lines.append((node.op, name, node.type, node.over, sorted(args.items()), identity))
        lines.append(described(self.names["update"], fixed=False))
        return hashlib.sha256(repr(lines).encode()).hexdigest()


def changed_by(step: Node) -> list[Node]:
    """The models, lagged copies or variables that a step names."""
    ports = step.component.written if step.component else ()
    found = models_in(*(step.args[parameter.name] for parameter in ports if parameter.port.kind == "models"))
    if step.has("moves_lagged"):
        # `lagged(Q)` may also read a variable, which has no copy.
        return [model for model in found if model.op == "lagged"] or found
    return [model for model in found if not model.has("assigned")] or found if "loss" in step.args else found
