"""The environments of the probes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor

from composer.components.noise import Noise
from composer.envs.tensor import State
from composer.graph.problem import Actions, Observations, Problem

_FAR = 1.5  # a continuous action is cut off here, so that a wide policy meets no huge rewards


@dataclass(frozen=True)
class Cell:
    """One state. Where `reward` or `then` is a list, it has an entry for each discrete action."""

    reward: float | Sequence[float] = 0.0
    then: str | Sequence[Mapping[str, float]] | None = None  # None terminates
    start: float = 0.0  # its weight among the first states
    looks: str | None = None  # the state whose observation it shares
    curvature: float = 0.0  # a continuous action costs this times its square
    arms: int = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "arms", len(self.reward) if isinstance(self.reward, Sequence) else 2)


class World:
    """Several probes as one tensor environment: the first state picks the probe, and no observation is shared.

    A terminated episode shows its last state again, so that a target which bootstraps there is far off. Unlike other
    tensor environments it keeps tables, and so cannot be traced.
    """

    def __init__(self, cells: Mapping[str, Cell], discrete: bool, time_limit: int = 3) -> None:
        self.cells, self.names = cells, list(cells)
        self.seen = list(dict.fromkeys(cell.looks or name for name, cell in cells.items()))
        arms = max(cell.arms for cell in cells.values())
        actions = Actions(factors=(arms,)) if discrete else Actions(low=(-1.0,), high=(1.0,))
        self.problem = Problem(Observations("finite", (1,), (len(self.seen),)), actions, time_limit)
        self.rewards = torch.stack([torch.tensor(cell.reward).float().expand(arms) for cell in cells.values()])
        self.curvatures = torch.tensor([cell.curvature for cell in cells.values()])
        self.ends = torch.tensor([cell.then is None for cell in cells.values()])
        self.looks = torch.tensor([self.seen.index(cell.looks or name) for name, cell in cells.items()])
        self.moves = torch.zeros(len(cells), arms, len(cells))
        for row, (name, cell) in enumerate(cells.items()):
            then = cell.then or name
            for arm, chances in enumerate([{then: 1.0}] * arms if isinstance(then, str) else then):
                for other, chance in chances.items():
                    self.moves[row, arm, self.names.index(other)] = chance
        starts = torch.tensor([float(cell.start) for cell in cells.values()])
        self.starts = starts / starts.sum()

    def _drawn(self, chances: Tensor, n: int, noise: Noise) -> Tensor:
        return (chances.cumsum(-1)[..., :-1] < noise.uniform((n, 1))).sum(-1)

    def reset(self, n: int, noise: Noise) -> State:
        return {"cell": self._drawn(self.starts, n, noise)}

    def reward(self, cell: Tensor, action: Tensor) -> Tensor:
        if self.problem.actions.discrete:
            return self.rewards[cell, action]
        return self.rewards[cell, 0] - self.curvatures[cell] * action[:, 0].clamp(-_FAR, _FAR) ** 2

    def step(self, state: State, action: Tensor, noise: Noise) -> tuple[State, Tensor, Tensor]:
        cell = state["cell"]
        chances = self.moves[cell, action] if self.problem.actions.discrete else self.moves[cell, 0]
        return {"cell": self._drawn(chances, len(cell), noise)}, self.reward(cell, action), self.ends[cell]

    def observe(self, state: State) -> Tensor:
        return self.looks[state["cell"]][:, None]


class OffsetBox(gymnasium.Env):
    """One step, with lopsided action ranges. A Gymnasium environment, since rescaling happens at that boundary."""

    LOW, HIGH, BEST = np.array([2.0, -10.0]), np.array([6.0, -1.0]), np.array([3.0, -4.0])

    def __init__(self) -> None:
        self.observation_space = spaces.Discrete(1)
        self.action_space = spaces.Box(self.LOW, self.HIGH, dtype=np.float64)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        return 0, {}

    def step(self, action: np.ndarray) -> tuple[int, float, bool, bool, dict[str, Any]]:
        off = 2 * (action - self.BEST) / (self.HIGH - self.LOW)
        return 0, 1 - float(off @ off), True, False, {}


def make_offset_box() -> gymnasium.Env:
    # The limit tells a source of whole episodes how little room they need.
    return gymnasium.wrappers.TimeLimit(OffsetBox(), 1)


class Regulator:
    """s' = s + a, with reward -(s² + a²). It shows s² too: a tanh network starts odd, and is slow to learn that."""

    problem = Problem(Observations("vector", (2,)), Actions(low=(-1.0,), high=(1.0,)), 4)

    def reset(self, n: int, noise: Noise) -> State:
        return {"s": 2 * noise.uniform((n, 1)) - 1}

    def step(self, state: State, action: Tensor, noise: Noise) -> tuple[State, Tensor, Tensor]:
        s, a = state["s"], action.clamp(-_FAR, _FAR)
        reward = -(s * s + a * a)[:, 0]
        return {"s": (s + a).clamp(-_FAR, _FAR)}, reward, torch.zeros_like(reward, dtype=torch.bool)

    def observe(self, state: State) -> Tensor:
        return torch.cat([state["s"], state["s"] ** 2], 1)
