"""Asterix: collect gold and dodge enemies, which cross eight lanes ever more often and faster."""

import torch
from torch import Tensor

from composer.components.noise import Noise
from composer.envs.minatar.game import DOWN, LEFT, NOTHING, RIGHT, UP, Game, cell, lanes, line, steer
from composer.envs.tensor import State

LEVEL_FRAMES = 102


class Asterix(Game):
    """A lane holds at most one thing. Its `heading` is 1 or -1, and 0 when the lane is empty."""

    channels = 4
    keys = (NOTHING, LEFT, UP, RIGHT, DOWN)

    def begin(self, zero: Tensor, noise: Noise) -> State:
        empty = zero[:, None].expand(-1, 8)
        return {
            "x": zero + 5,
            "y": zero + 5,
            "column": empty + 0,
            "heading": empty + 0,
            "gold": empty != 0,
            "spawn_wait": zero + 10,
            "move_wait": zero + 5,
            "frame": zero + 0,
        }

    def play(self, state: State, key: Tensor, noise: Noise) -> tuple[State, Tensor, Tensor]:
        rightward, is_gold = noise.uniform(key.shape)[:, None] < 1 / 2, noise.uniform(key.shape)[:, None] < 1 / 3
        free, spawning, moving = state["heading"] == 0, state["spawn_wait"] == 0, state["move_wait"] == 0
        choice = noise.integers(key.shape, free.sum(1))
        born = spawning[:, None] & free & (free.cumsum(1) == choice[:, None] + 1)
        heading = torch.where(born, 2 * rightward.long() - 1, state["heading"])
        column = torch.where(born, 9 * (~rightward).long(), state["column"])
        gold = torch.where(born, is_gold, state["gold"])

        x = (state["x"] + steer(key, LEFT, RIGHT)).clamp(0, 9)
        y = (state["y"] + steer(key, UP, DOWN)).clamp(1, 8)
        moved = column + heading * moving[:, None]
        met = (heading != 0) & line(y)[:, 1:9] & ((column == x[:, None]) | (moved == x[:, None]))
        level = state["frame"] // LEVEL_FRAMES
        after = {
            "x": x,
            "y": y,
            "column": moved,
            "heading": torch.where((met & gold) | (moved < 0) | (moved > 9), 0, heading),
            "gold": gold,
            "spawn_wait": torch.where(spawning, (10 - level).clamp(min=1), state["spawn_wait"]) - 1,
            "move_wait": torch.where(moving, (5 - level // 2).clamp(min=1), state["move_wait"]) - 1,
            "frame": state["frame"] + 1,
        }
        return after, (met & gold).any(1), (met & ~gold).any(1)

    def draw(self, state: State) -> list[Tensor]:
        present, gold = (state["heading"] != 0)[..., None], state["gold"][..., None]
        things = present & line(state["column"])
        trails = present & line(state["column"] - state["heading"])
        return [cell(state["y"], state["x"]), lanes(things & ~gold), lanes(trails), lanes(things & gold)]
