"""What the games share: a 10x10 screen, six keys and sticky actions."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from composer.components.noise import Noise
from composer.envs.tensor import State
from composer.graph.problem import Actions, Observations, Problem

NOTHING, LEFT, UP, RIGHT, DOWN, FIRE = range(6)
STICKINESS = 0.1


def line(position: Tensor) -> Tensor:
    """Ten flags along a new last axis, set at `position`. None is set for a position off the screen."""
    return position[..., None] == torch.arange(10, device=position.device)


def cell(row: Tensor, column: Tensor) -> Tensor:
    return line(row)[..., :, None] & line(column)[..., None, :]


def band(first: int, last: int, like: Tensor) -> Tensor:
    index = torch.arange(10, device=like.device)
    return (index >= first) & (index <= last)


def lanes(flags: Tensor) -> Tensor:
    """A screen from its eight middle rows."""
    edge = torch.zeros_like(flags[..., :1, :])
    return torch.cat([edge, flags, edge], -2)


def steer(key: Tensor, back: int, forth: int) -> Tensor:
    return (key == forth).long() - (key == back).long()


class Game(ABC):
    channels: int
    keys: tuple[int, ...]  # those that do something

    def __init__(self, minimal_actions: bool = True, time_limit: int | None = None) -> None:
        self._keys = self.keys if minimal_actions else tuple(range(6))
        screen = Observations("image", (self.channels, 10, 10), brightest=1)
        self.problem = Problem(screen, Actions(factors=(len(self._keys),)), time_limit)

    def reset(self, n: int, noise: Noise) -> State:
        zero = torch.zeros_like(noise.bits((n,)))
        return {**self.begin(zero, noise), "key": zero + NOTHING}

    def step(self, state: State, action: Tensor, noise: Noise) -> tuple[State, Tensor, Tensor]:
        key = action
        for index, meaning in enumerate(self._keys):
            if index != meaning:
                key = torch.where(action == index, meaning, key)
        key = torch.where(noise.uniform(action.shape) < STICKINESS, state["key"], key)
        after, reward, terminated = self.play(state, key, noise)
        return {**after, "key": key}, reward.float(), terminated

    def observe(self, state: State) -> Tensor:
        return torch.stack(self.draw(state), 1).to(torch.uint8)

    @abstractmethod
    def begin(self, zero: Tensor, noise: Noise) -> State:
        """The opening position. `zero` is int64 [n], on the right device."""

    @abstractmethod
    def play(self, state: State, key: Tensor, noise: Noise) -> tuple[State, Tensor, Tensor]:
        """One frame with `key` held down."""

    @abstractmethod
    def draw(self, state: State) -> list[Tensor]:
        """One bool [n, 10, 10] for each channel."""
