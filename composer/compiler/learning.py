"""Lowering `update`: drawing batches, cutting minibatches, and fusing steps into stages."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import torch
from torch import Tensor

from composer.compiler.collecting import lookahead, stores_what_was_seen
from composer.compiler.frame import Frame, inputs
from composer.compiler.modules import FlatModel
from composer.compiler.stage import Stage, StageState
from composer.components.plan import Every, Loop, Passes, Plan, Work
from composer.components.sources import Batch
from composer.components.values import leaves, map_leaves, with_leaves
from composer.graph.graph import Graph
from composer.graph.nodes import Node, upstream

_PLACEHOLDER = torch.empty(0)


@dataclass(frozen=True)
class Repeated:
    times: int
    body: "Schedule"


@dataclass(frozen=True)
class Periodic:
    period: int
    body: "Schedule"
    name: str


Schedule = list[Stage | Repeated | Periodic]


def stages_in(schedule: Schedule) -> Iterator[Stage]:
    for item in schedule:
        yield from [item] if isinstance(item, Stage) else stages_in(item.body)


def calls_in(schedule: Schedule) -> float:
    def calls(item: Stage | Repeated | Periodic) -> float:
        if isinstance(item, Stage):
            return 1
        return calls_in(item.body) * (item.times if isinstance(item, Repeated) else 1 / item.period)

    return sum(map(calls, schedule))


def batch_frame(graph: Graph, models: Mapping[Node, FlatModel], state: StageState, stream: str) -> tuple[Frame, Batch]:
    """Draws a batch from the source."""
    bare = Frame(graph, models, state, 1, inputs(), stream)
    batch: Batch = graph.source.draw(bare, lookahead(graph))

    def frame(length: int, stream: str) -> Frame:
        def field(name: str) -> Tensor:
            return batch.read(name)[:length].flatten(0, 1)

        @cache
        def read(name: str) -> Tensor:
            if name in ("s", "s_next") and not stores_what_was_seen(graph):
                mask = field(name.replace("s", "mask", 1)) if graph.problem.actions.masked else None
                return bare.observed(field(name.replace("s", "raw", 1)), mask)
            if name == "last":
                is_final = torch.arange(length, device=state.device) == batch.length - 1
                return (batch.read("ended")[:length] | is_final[:, None]).flatten()
            if name == "weight":
                return torch.ones(length * batch.width, device=state.device) if weight is None else weight
            return field(name).float() if name == "t" else field(name)

        def given(node: Node) -> Tensor | None:
            return read(node.value) if node.op == "input" else None

        weight = None if batch.weight is None else batch.weight.repeat(length)
        valid = None if batch.valid is None else batch.valid[:length].flatten()
        return Frame(
            graph, models, state, length * batch.width, given, stream, valid, weight, (None, length), batch.width
        )

    if batch.first_only and batch.length > 1:
        return replace(frame(1, stream), sequences=(frame(batch.length, f"{stream}/window"), batch.length)), batch
    return frame(batch.length, stream), batch


@dataclass(frozen=True)
class _Scope:
    """The rows that steps see: a batch or a minibatch, kept in the state so that stages can share it."""

    prefix: str
    rows: int
    width: int  # rows are laid out (time, width)


class Learner:
    def __init__(self, graph: Graph, models: Mapping[Node, FlatModel]) -> None:
        self.graph, self.models = graph, models
        self.whole = _Scope("batch", graph.source.rows, graph.source.width)
        self._templates: dict[str, Any] = {}  # the form of each value that a scope holds
        self._names: Counter[str] = Counter()

    def schedule(self) -> Schedule:
        plan = self.graph.static(self.graph.names["update"])
        first = plan
        while isinstance(first, Sequence) and first:
            first = first[0]
        draws_its_own = isinstance(first, Loop) and first.fresh_batch
        return _fused([*([] if draws_its_own else [self._draw()]), *self._lowered(plan, self.whole)])

    def _unique(self, name: str) -> str:
        self._names[name] += 1
        return name if self._names[name] == 1 else f"{name}~{self._names[name]}"

    @cached_property
    def _fixed(self) -> set[Node]:
        """What is settled when a batch is drawn: the data, `G`, `old(...)`, and the draws that those read."""
        once = [node for node in self.graph.nodes if node.once_per_batch]
        draws = [node for node in upstream(*once) if node.needs("noise")]
        return {*once, *draws, *(node for node in self.graph.nodes if node.op == "input")}

    def _read_by(self, *steps: Node) -> list[Node]:
        return [node for node in upstream(*steps, stop=self._fixed.__contains__) if node in self._fixed]

    def _put(self, state: StageState, scope: _Scope, what: Node | str, value: Any) -> None:
        key = self._key(scope, what)
        self._templates.setdefault(key, None if value is None else map_leaves(lambda _: _PLACEHOLDER, value))
        for i, leaf in enumerate([] if value is None else leaves(value)):
            state[f"{key}/{i}"] = leaf

    def _take(self, state: StageState, scope: _Scope, what: Node | str) -> Any:
        key = self._key(scope, what)
        if (template := self._templates.get(key)) is None:
            return None
        return with_leaves(template, [state[f"{key}/{i}"] for i in range(len(leaves(template)))])

    def _key(self, scope: _Scope, what: Node | str) -> str:
        return f"{scope.prefix}/{self.graph.position[what] if isinstance(what, Node) else what}"

    def _draw(self) -> Stage:
        name = self._unique("batch")

        def run(state: StageState) -> None:
            frame, batch = batch_frame(self.graph, self.models, state, name)
            for node in self._read_by(self.graph.names["update"]):
                self._put(state, self.whole, node, frame.value(node))
            self._put(state, self.whole, "valid", frame.valid)
            self._put(state, self.whole, "weight", frame.weight)
            if batch.write_priority is not None:
                batch.write_priority(frame.tensor(self.graph.source.priority).float())

        return Stage(name, [run])

    def _work(self, work: Work, scope: _Scope) -> Stage:
        name = self._unique(work.step.label)

        def run(state: StageState) -> None:
            def given(node: Node) -> Any:
                return self._take(state, scope, node) if node in self._fixed else None

            valid, weight = self._take(state, scope, "valid"), self._take(state, scope, "weight")
            work.run(Frame(self.graph, self.models, state, scope.rows, given, name, valid, weight, width=scope.width))

        return Stage(name, [run])

    def _passes(self, passes: Passes, outer: _Scope) -> Schedule:
        if passes.minibatches == 1:
            return _looped(passes.epochs, self._lowered(passes.body, outer))
        name = self._unique("minibatch")
        # What is shuffled is spans, which are single rows unless a network has memory.
        span = self.graph.source.span
        units = outer.rows // span
        each = -(-units // passes.minibatches)
        inner, padding = _Scope(name, each * span, each), each * passes.minibatches - units
        needed: list[Node | str] = [*self._read_by(*(work.step for work in _works(passes.body))), "weight"]

        def shuffle(state: StageState) -> None:
            order = state.noise(name).draw("order", (passes.epochs, units))
            if padding:
                # Dealt like cards, so that no minibatch gets more than one row of padding.
                order = torch.nn.functional.pad(order, (0, padding), value=-1).view(passes.epochs, each, -1).mT
            state[f"{name}/order"] = order.reshape(-1, each)
            state[f"{name}/cursor"] = torch.zeros(1, dtype=torch.int64, device=state.device)

        def cut(state: StageState) -> None:
            rows = state[f"{name}/order"].index_select(0, state[f"{name}/cursor"])[0]
            state[f"{name}/cursor"] = state[f"{name}/cursor"] + 1
            if span > 1:
                steps = torch.arange(span, device=state.device)[:, None] + rows // outer.width * span
                rows = (steps * outer.width + rows % outer.width).flatten()

            def part(what: Node | str) -> Any:
                value = self._take(state, outer, what)
                is_shared = value is None or (isinstance(what, Node) and not what.type.rows)
                return value if is_shared else map_leaves(lambda leaf: leaf[rows], value)

            for what in needed:
                self._put(state, inner, what, part(what))
            valid = part("valid")
            if padding:
                valid = rows >= 0 if valid is None else valid & (rows >= 0)
            self._put(state, inner, "valid", valid)

        body = _fused([Stage(name, [cut]), *self._lowered(passes.body, inner)])
        return [Stage(self._unique("shuffle"), [shuffle]), Repeated(passes.epochs * passes.minibatches, body)]

    def _lowered(self, plan: Plan, scope: _Scope) -> Schedule:
        match plan:
            case Work():
                return [self._work(plan, scope)]
            case Passes():
                return self._passes(plan, scope)
            case Loop(times, body, fresh_batch):
                return _looped(times, [*([self._draw()] if fresh_batch else []), *self._lowered(body, scope)])
            case Every(period, body):
                lowered = self._lowered(body, scope)
                return lowered if period == 1 else [Periodic(period, _fused(lowered), self._unique("every"))]
        return [item for part in plan for item in self._lowered(part, scope)]


def _looped(times: int, body: Schedule) -> Schedule:
    return body if times == 1 else [Repeated(times, _fused(body))]


def _works(plan: Plan) -> Iterator[Work]:
    if isinstance(plan, Work):
        yield plan
    else:
        for part in plan if isinstance(plan, Sequence) else [plan.body]:
            yield from _works(part)


def _fused(schedule: Schedule) -> Schedule:
    result: Schedule = []
    for item in schedule:
        if isinstance(item, Stage) and result and isinstance(previous := result[-1], Stage):
            works: list[Callable[[StageState], None]] = [*previous.works, *item.works]
            result[-1] = Stage(previous.name, works)
        else:
            result.append(item)
    return result
