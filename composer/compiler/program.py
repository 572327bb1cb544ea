"""A graph lowered to stages, and the layout of the state that they share."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor

from composer.compiler.collecting import ACTION, Collector, lookahead
from composer.compiler.frame import TOTAL_TICKS
from composer.compiler.learning import Learner, calls_in, stages_in
from composer.compiler.modules import flat_models
from composer.compiler.stage import KEY, Interface, Stage, StageState
from composer.components.noise import words
from composer.components.plan import parameters_key, statistics_key
from composer.components.state import Slot
from composer.envs.tensor import TensorEnv
from composer.graph.graph import Graph

# Random numbers are made for many calls at once, in blocks of about this many for each lane and draw.
_BLOCK_NUMBERS, _MAX_BLOCK_CALLS, _MAX_BLOCK_TOTAL = 1 << 16, 512, 1 << 24


class Program:
    """`env` is the tensor environment, or None where the host steps a real one between `act` and `record`."""

    def __init__(self, graph: Graph, env: TensorEnv | None, lanes: int = 1, bf16: bool = False) -> None:
        self.graph, self.env, self.lanes = graph, env, lanes
        self.models = flat_models(graph, bf16)
        collector = Collector(graph, self.models, env)
        self.start = Stage("start", [collector.start], once=True)
        if env is None:
            self.collect = [Stage("act", [collector.act]), Stage("record", [collector.record])]
        else:
            self.collect = [Stage("collect", [collector.act, collector.step, collector.record])]
        self.learn = Learner(graph, self.models).schedule()
        self.stages = [self.start, *self.collect, *stages_in(self.learn)]
        self.lookahead = lookahead(graph)
        self.layout: dict[str, Slot] = {}

    def batches_due(self, ticks: int) -> int:
        return int(self.graph.source.batches_due(ticks, self.lookahead))

    def learning_calls(self, ticks: int) -> float:
        """About how many stage calls learning takes in a run of this length."""
        return self.graph.source.batches_per_tick * ticks * calls_in(self.learn)

    @property
    def rows_per_step(self) -> int:
        cuts = [int(step.args["minibatches"].value) for step in self.graph.steps if step.calls("passes")]
        return int(self.graph.source.rows) // max(cuts, default=1)

    def seeded(self, seed: int) -> dict[str, Tensor]:
        """The part of a lane's first state that its seed decides."""
        state = {KEY: torch.tensor(words(seed))}
        for model in self.graph.models:
            if model.op == "lagged":
                source = model.original
                parameters, statistics = state[parameters_key(source)], state.get(statistics_key(source))
            else:
                parameters, statistics = self.models[model].initial(seed)
            state[parameters_key(model)] = parameters
            if statistics is not None:
                state[statistics_key(model)] = statistics
        return state

    def rehearse(self, host: Mapping[str, Tensor]) -> None:
        """Runs each stage once on scratch state, to learn what it reads and writes. `host` is one lane's arrays."""
        buffers = {**self.seeded(0), **host, TOTAL_TICKS: torch.tensor(1)}
        self.layout = {key: Slot(tuple(value.shape), value.dtype) for key, value in buffers.items()}
        states = []
        for stage in self.stages:
            stage.interface = Interface()
            states.append(state := StageState(buffers, torch.device("cpu"), self.graph, stage, self.layout))
            for work in stage.works:
                work(state)
            buffers = buffers | state.written
        # What only the stage that wrote it ever reads need not be stored.
        needed = {key for state in states for key in state.read} | ({ACTION} if self.env is None else set())
        needed |= {key for key in self.layout if key.startswith(("log/", "parameters/", "statistics/"))}
        self.layout = {key: slot for key, slot in self.layout.items() if key in needed or key in (KEY, TOTAL_TICKS)}
        for stage, state in zip(self.stages, states, strict=True):
            stage.interface.reads = list(state.read)
            stage.interface.writes = [key for key in state.written if key in needed]
            self._add_inputs(stage)

    def _add_inputs(self, stage: Stage) -> None:
        interface = stage.interface
        slots = {}
        if interface.numbers:
            slots[stage.numbers_key] = Slot((len(interface.numbers),), torch.float64)
        if interface.sites:
            each_call = sum(math.prod(shape) for _, shape in interface.sites.values())
            block = min(_BLOCK_NUMBERS * len(interface.sites), _MAX_BLOCK_TOTAL // self.lanes)
            calls = 1 if stage.once else max(1, min(_MAX_BLOCK_CALLS, block // each_call))
            slots[stage.cursor_key] = Slot((), torch.int64)
            interface.writes.append(stage.cursor_key)
            for site, (kind, shape) in interface.sites.items():
                dtype = torch.int64 if kind in ("bits", "order") else torch.float32
                slots[stage.noise_key(site)] = Slot((calls, *shape), dtype)
        self.layout |= slots
        interface.reads += slots

    @property
    def bytes_per_lane(self) -> int:
        return sum(math.prod(slot.shape) * slot.dtype.itemsize for slot in self.layout.values())

    def to_json(self) -> dict[str, Any]:
        layout = {key: (s.shape, str(s.dtype).removeprefix("torch."), s.fill) for key, s in self.layout.items()}
        return {"layout": layout, "stages": {stage.name: asdict(stage.interface) for stage in self.stages}}

    def recall(self, data: Mapping[str, Any]) -> None:
        """Takes what an earlier rehearsal of the same program found."""
        self.layout = {
            key: Slot(tuple(s), getattr(torch, dtype), fill) for key, (s, dtype, fill) in data["layout"].items()
        }
        for stage in self.stages:
            stage.interface = Interface(**data["stages"][stage.name])
