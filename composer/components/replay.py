"""The replay buffer: uniform or prioritised, of single transitions, windows or sequences."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

import torch
from torch import Tensor

from composer.components.declaring import component
from composer.components.frames import FrameStore
from composer.components.plan import Frame
from composer.components.ports import Count, UnitSetting, Whole
from composer.components.priorities import SumTree
from composer.components.sources import TICKS, Batch, Source
from composer.components.state import State
from composer.errors import InputError
from composer.graph.nodes import Node
from composer.graph.problem import Problem
from composer.graph.signature import Port

_TOP_PRIORITY = "data/top_priority"
_PRIORITY_FLOOR = 1e-6


@dataclass
class Replay(Source):
    envs: int
    capacity: int
    batch: int
    warmup: int
    updates: float
    interval: int
    sequence: int
    priority: Node | None
    exponent: Node | float
    correction: Node | float
    problem: Problem
    burn_in: int = 0
    fresh = False

    def __post_init__(self) -> None:
        self.ordered = self.sequence > 1
        is_image = self.problem.observations.kind == "image"
        self.frames = FrameStore(self.problem, self.slots, self.envs) if is_image else None
        # Slots beside the cursor whose frames belong to a newer transition.
        self.margin = self.problem.observations.frames if is_image else 0

    def cut_into_spans(self, longest: int) -> None:
        self.span = self.sequence

    @property
    def slots(self) -> int:
        return max(self.capacity // self.envs, 1)

    @property
    def width(self) -> int:
        return self.batch

    @property
    def rows(self) -> int:
        return self.batch * self.sequence

    @property
    def batches_per_tick(self) -> float:
        return self.updates

    def _length(self, lookahead: int) -> int:
        length = self.sequence if self.ordered else lookahead
        if length + self.margin > self.slots:
            cause = (
                f"a capacity of {self.capacity} leaves {self.slots} steps for each environment, too few to draw from"
            )
            raise InputError(cause, f"raise `capacity` to at least {(length + self.margin) * self.envs}", rule="range")
        return length

    def batches_due(self, ticks: int, lookahead: int) -> int:
        if ticks % self.interval or ticks * self.envs < self.warmup or ticks < self._length(lookahead):
            return 0
        # The nudge keeps 0.1 at exactly one in ten.
        return math.floor(ticks * self.updates + 1e-6) - math.floor((ticks - self.interval) * self.updates + 1e-6)

    def store(self, state: State, transition: Mapping[str, Tensor], lookahead: int) -> None:
        super().store(state, self.frames.store(state, transition) if self.frames else transition, lookahead)
        if self.priority is None:
            return
        # A start can be drawn once its whole length is stored, and no longer once any of it is overwritten.
        ticks, length = state.count(TICKS), self._length(lookahead)
        env = torch.arange(self.envs, device=state.device)
        ready = ticks - length + 1
        top = torch.where(ready >= 0, state.get(_TOP_PRIORITY, fill=1), 0).expand(self.envs)
        leaves = ready % self.slots * self.envs + env
        if length > 1 or self.margin:
            leaves = torch.cat([leaves, (ticks + self.margin) % self.slots * self.envs + env])
            top = torch.cat([top, torch.zeros_like(top)])
        SumTree(state, self.slots * self.envs).set(leaves, top)

    def draw(self, frame: Frame, lookahead: int) -> Batch:
        state, length = frame.state, self._length(lookahead)
        weight = write_priority = None
        if self.priority is None:
            ticks = state.count(TICKS)
            oldest = (ticks - self.slots + self.margin).clamp(min=0)
            starts = (ticks - length + 1 - oldest).clamp(min=1)
            drawn = oldest * self.envs + frame.noise("replay").integers((self.batch,), starts * self.envs)
        else:
            tree = SumTree(state, self.slots * self.envs)
            drawn, priorities = tree.draw(self.batch, frame.noise("replay"))
            weight = (priorities.amin() / priorities) ** frame.scalar(self.correction)

            def write_priority(priority: Tensor) -> None:
                raised = (
                    priority.abs().reshape(self.sequence, self.batch, -1)[self.burn_in :].mean((0, 2)) + _PRIORITY_FLOOR
                ) ** frame.scalar(self.exponent)
                state[_TOP_PRIORITY] = torch.maximum(state[_TOP_PRIORITY], raised.amax())
                tree.set(drawn, raised)

        env = drawn % self.envs
        slot = (drawn // self.envs + torch.arange(length, device=state.device)[:, None]) % self.slots

        def read(field: str) -> Tensor:
            if self.frames and field in self.frames.FIELDS:
                return self.frames.read(state, field, slot, env)
            return state[f"data/{field}"][slot, env]

        valid = self.frames.intact(state, slot, env) if self.frames else None
        if self.burn_in:
            warm = (torch.arange(length, device=state.device) >= self.burn_in)[:, None].expand_as(slot)
            valid = warm if valid is None else valid & warm
        return Batch(read, length, self.batch, not self.ordered, valid, weight, write_priority)


@component
def replay_buffer(
    envs: Count,
    capacity: Count,
    batch: Count,
    warmup: Whole,
    updates: Annotated[float, Port("float", "static", low=1e-6, high=1e4)],
    problem: Problem,
    interval: Count = 1,
    sequence: Count = 1,
    priority: Annotated[Node | None, Port("expression", "node")] = None,
    exponent: UnitSetting = 0.6,
    correction: UnitSetting = 1.0,
    burn_in: Whole = 0,
) -> Source:
    """The latest `capacity` transitions, from which `updates` batches are drawn per step, after `warmup` steps.

    `interval` saves them up for that many steps. A batch is `batch` transitions, or that many runs of `sequence` steps,
    of which the first `burn_in` only warm up a network's memory.
    Given a `priority`, a transition is drawn in proportion to `abs(priority) ** exponent` as of when it was last drawn,
    and weighs `probability ** -correction` against the heaviest in its batch (Schaul et al. 2016).
    """
    return Replay(
        envs, capacity, batch, warmup, updates, interval, sequence, priority, exponent, correction, problem, burn_in
    )
