"""Sources of fresh data, and the ring of transitions that every source keeps."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from composer.components.declaring import component
from composer.components.plan import Frame
from composer.components.ports import Count, Whole
from composer.components.state import State
from composer.graph.nodes import Node
from composer.graph.problem import Problem
from composer.graph.signature import Port

TICKS = "clock/ticks"  # steps that each environment has taken
DEFAULT_HORIZON = 1_000


@dataclass(frozen=True)
class Batch:
    """Sequences of stored transitions. `read(field)` is laid out (time, sequence, ...)."""

    read: Callable[[str], Tensor]
    length: int
    width: int
    first_only: bool = False  # later steps are there only for windows to look ahead
    valid: Tensor | None = None
    weight: Tensor | None = None  # one for each sequence
    write_priority: Callable[[Tensor], None] | None = None


class Source(ABC):
    port: ClassVar[Port] = Port("source", "static")
    envs: int
    workers = 0
    priority: Node | None
    fresh, ordered, whole_episodes = True, True, False
    span = 1  # consecutive steps that stay together, for networks with memory
    burn_in = 0

    @abstractmethod
    def cut_into_spans(self, longest: int) -> None: ...

    @property
    @abstractmethod
    def slots(self) -> int:
        """How many steps of each environment the ring holds."""

    @property
    def width(self) -> int:
        """How many sequences a batch has."""
        return self.envs

    @property
    @abstractmethod
    def rows(self) -> int: ...

    @property
    @abstractmethod
    def batches_per_tick(self) -> float: ...

    @abstractmethod
    def batches_due(self, ticks: int, lookahead: int) -> int:
        """How many batches to learn from, now that each environment has taken `ticks` steps."""

    @abstractmethod
    def draw(self, frame: Frame, lookahead: int) -> Batch: ...

    def store(self, state: State, transition: Mapping[str, Tensor], lookahead: int) -> None:
        slot = (state.count(TICKS) % self.slots)[None]
        for field, value in transition.items():
            state.scatter(f"data/{field}", self.slots, slot, value[None])


@dataclass
class Rollout(Source):
    envs: int
    length: int
    workers: int = 0
    priority = None

    def cut_into_spans(self, longest: int) -> None:
        self.span = max(span for span in range(1, longest + 1) if self.slots % span == 0)

    @property
    def slots(self) -> int:
        return self.length

    @property
    def rows(self) -> int:
        return self.slots * self.envs

    @property
    def batches_per_tick(self) -> float:
        return 1 / self.length

    def batches_due(self, ticks: int, lookahead: int) -> int:
        return int(ticks % self.length == 0)

    def draw(self, frame: Frame, lookahead: int) -> Batch:
        return Batch(lambda field: frame.state[f"data/{field}"], self.length, self.envs)


@dataclass
class Episodes(Rollout):
    horizon: int = DEFAULT_HORIZON
    whole_episodes = True

    def cut_into_spans(self, longest: int) -> None:
        self.horizon += -self.slots % longest
        self.span = longest

    @property
    def slots(self) -> int:
        return self.length + self.horizon - 1

    def draw(self, frame: Frame, lookahead: int) -> Batch:
        state = frame.state
        time = torch.arange(self.slots, device=state.device)
        ticks = state.count(TICKS) - self.slots + time

        def read(field: str) -> Tensor:
            return state[f"data/{field}"][ticks % self.slots]

        # A row counts once: in the round in which its episode ends.
        ends = torch.where(read("ended") & (ticks >= 0)[:, None], time[:, None], -1)
        earlier = torch.where(ends < self.horizon - 1, ends, -1)
        valid = (time[:, None] > earlier.amax(0)) & (time[:, None] <= ends.amax(0)) & (ticks >= 0)[:, None]
        return Batch(read, self.slots, self.envs, valid=valid)


@component
def rollouts(envs: Count, length: Count, workers: Whole = 0) -> Source:
    """The latest `length` steps of each environment, learned from once.

    With `workers`, that many processes each collect their own and update shared parameters, waiting for no other.
    """
    return Rollout(envs, length, workers)


@component
def finished_episodes(envs: Count, length: Count, problem: Problem, horizon: Whole = 0) -> Source:
    """Every `length` steps, the whole episodes that ended in that time. One still under way waits for its end.

    Of an episode longer than `horizon`, the earliest steps may be lost. 0 means the environment's time limit, or 1,000.
    """
    return Episodes(envs, length, horizon=horizon or problem.time_limit or DEFAULT_HORIZON)
