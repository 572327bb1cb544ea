"""Finding the node or the environment value that first produces a NaN, by running one step of one lane in Python."""

import copy
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import networkx as nx
from torch import Tensor

from composer.compiler.machine import Machine
from composer.compiler.stage import Stage, StageState
from composer.components.values import leaves
from composer.graph.graph import Graph, changed_by
from composer.graph.nodes import Node

WATCHED = ("env/action", "env/observation", "episodes/return", "memory/", "parameters/", "statistics/")
_FROM_THE_ENVIRONMENT = {
    "env/reward": "the reward",
    "env/final": "an entry of the observation",
    "env/observation": "an entry of the observation after a reset",
}


def _first_bad(*tensors: Tensor) -> float | None:
    for tensor in tensors:
        if tensor.is_floating_point() and not (finite := tensor.isfinite()).all():
            return float(tensor.detach()[~finite][0])
    return None


@dataclass
class _Evidence:
    graph: Graph
    values: dict[Node, float] = field(default_factory=dict)  # of the nodes that were not finite
    gradients: dict[Node, float | None] = field(default_factory=dict)  # in the order of the backward pass

    def note(self, node: Node, value: Any) -> None:
        with suppress(RuntimeError):  # inside a vmap no value can be read
            if (bad := _first_bad(*leaves(value))) is not None:
                self.values.setdefault(node, bad)
            for leaf in leaves(value):
                if leaf.requires_grad:
                    leaf.register_hook(partial(self._note_gradient, node))

    def _note_gradient(self, node: Node, gradient: Tensor | None) -> None:
        with suppress(RuntimeError):
            if gradient is not None and self.gradients.get(node) is None:
                self.gradients[node] = _first_bad(gradient)

    def _bad_argument(self, node: Node) -> Node | None:
        if node.op == "input" and node.value in ("s", "s_next") and self.graph.names["observation"] in self.values:
            return self.graph.names["observation"]
        for argument in node.args.values():
            if argument in self.values:
                return argument
            if argument.type.kind in ("optimizer", "list") and (inner := self._bad_argument(argument)):
                return inner
        return None

    def _origin(self, node: Node) -> str:
        """Follows bad values upstream, so one that a `where` or a mask discards is never blamed."""
        while argument := self._bad_argument(node):
            node = argument
        if node.op == "input":
            return f"`{node!r}` is {self.values[node]} in the stored data"
        readers = (reader for _, reader in nx.bfs_edges(self.graph.dag, node) if reader.name)
        inside = "" if node.name else next((f" in `{reader.name}`" for reader in readers), "")
        return f"`{node!r}`{inside} gave {self.values[node]} from finite arguments ({node.place})"

    def _bad_gradient(self) -> str | None:
        for node, bad in self.gradients.items():
            if bad is not None:
                readers = [other for other in self.gradients if node in other.args.values() and other is not node]
                readers = [other for other in readers if self.gradients[other] is None] or [node]
                named = " or ".join(f"`{reader!r}`" for reader in readers)
                return f"the gradient of {named} is {bad} though its value is finite ({readers[0].place})"
        return None

    def explain(self, key: str, bad: float) -> str:
        """Why `bad` was written to the state at `key`."""
        if key in _FROM_THE_ENVIRONMENT:
            return f"the environment gave {bad} as {_FROM_THE_ENVIRONMENT[key]}"
        kind, _, label = key.partition("/")
        if key in ("env/action", "chosen/a"):
            act = self.graph.names["act"]
            return self._origin(act) if act in self.values else f"a draw from `act` gave {bad} ({act.place})"
        if kind == "episodes":
            return f"the sum of the environment's rewards overflowed to {bad}"
        if kind == "memory":
            tracker = next(node for node in self.graph.trackers if label.startswith(f"{node.label}/"))
            argument = self._bad_argument(tracker)
            return self._origin(argument) if argument else f"the memory of `{tracker!r}` overflowed ({tracker.place})"
        steps = [step for step in self.graph.steps if label in (model.label for model in changed_by(step))]
        if argument := next(filter(None, map(self._bad_argument, steps)), None):
            return self._origin(argument)
        place = f" ({steps[0].place})" if steps else ""
        return self._bad_gradient() or f"a step on a finite loss made the {kind} of `{label}` {bad}{place}"


class _Found(Exception):
    pass


class _Watching(StageState):
    evidence: _Evidence

    def saw(self, node: Node, value: Any) -> None:
        self.evidence.note(node, value)


def explain_next_tick(machine: Machine, lane: int) -> str | None:
    """None if it stays finite, as it may where rounding decides. The machine must be restored afterwards."""
    evidence = _Evidence(machine.program.graph)
    buffers = {key: buffer[lane] for key, buffer in machine.buffers.items()}

    def run(stage: Stage) -> None:
        state = _Watching(buffers, machine.device, evidence.graph, stage)
        state.evidence = evidence
        for work in stage.works:
            work(state)
            for key in dict.fromkeys([*(key for key in _FROM_THE_ENVIRONMENT if key in state.written), *state.written]):
                is_watched = key.startswith((*WATCHED, *_FROM_THE_ENVIRONMENT, "chosen/a"))
                if is_watched and (bad := _first_bad(state.written[key])) is not None:
                    raise _Found(evidence.explain(key, bad))
        if stage.interface.sites:
            state[stage.cursor_key] = state[stage.cursor_key] + 1
        for key, value in [(key, state.written[key].clone()) for key in stage.interface.writes]:
            buffers[key].copy_(value)

    twin = copy.copy(machine)
    twin.wire({stage.name: partial(run, stage) for stage in machine.program.stages})
    try:
        twin.advance(1)
    except _Found as found:
        return str(found)
    return None
