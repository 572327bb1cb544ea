"""Freeway: walk a chicken across eight lanes of traffic as often as time allows."""

import torch
from torch import Tensor

from composer.components.noise import Noise
from composer.envs.minatar.game import DOWN, NOTHING, UP, Game, cell, lanes, line, steer
from composer.envs.tensor import State

CROSSING = 4  # the chicken's column
FRAMES = 2501


def _traffic(n: int, noise: Noise) -> tuple[Tensor, Tensor]:
    """For each car, the frames it waits between moves and its direction."""
    return 1 + noise.integers((n, 8), 5), 2 * (noise.uniform((n, 8)) > 0.5).long() - 1


class Freeway(Game):
    channels = 7
    keys = (NOTHING, UP, DOWN)

    def begin(self, zero: Tensor, noise: Noise) -> State:
        pause, heading = _traffic(zero.shape[0], noise)
        return {
            "y": zero + 9,
            "rest": zero + 3,
            "column": torch.zeros_like(pause),
            "heading": heading,
            "pause": pause,
            "wait": pause + 0,
            "frame": zero + 0,
        }

    def play(self, state: State, key: Tensor, noise: Noise) -> tuple[State, Tensor, Tensor]:
        stride = steer(key, UP, DOWN) * (state["rest"] == 0)
        y = (state["y"] + stride).clamp(0, 9)
        crossed = y == 0
        new_pause, new_heading = _traffic(key.shape[0], noise)
        pause = torch.where(crossed[:, None], new_pause, state["pause"])
        heading = torch.where(crossed[:, None], new_heading, state["heading"])
        wait = torch.where(crossed[:, None], new_pause, state["wait"])
        column = (state["column"] + heading * (wait == 0)) % 10
        hit = (line(y)[:, 1:9] & ((state["column"] == CROSSING) | (column == CROSSING))).any(1)
        after = {
            "y": torch.where(crossed | hit, 9, y),
            "rest": torch.where(stride != 0, 2, (state["rest"] - 1).clamp(min=0)),
            "column": column,
            "heading": heading,
            "pause": pause,
            "wait": torch.where(wait == 0, pause, wait - 1),
            "frame": state["frame"] + 1,
        }
        return after, crossed, after["frame"] >= FRAMES

    def draw(self, state: State) -> list[Tensor]:
        trails = line((state["column"] - state["heading"]) % 10)
        by_pause = [lanes(trails & (state["pause"] == pause)[..., None]) for pause in range(1, 6)]
        return [cell(state["y"], torch.full_like(state["y"], CROSSING)), lanes(line(state["column"])), *by_pause]
