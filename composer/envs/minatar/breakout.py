"""Breakout: keep a diagonally moving ball in play, and score for each brick it breaks."""

import torch
from torch import Tensor

from composer.components.noise import Noise
from composer.envs.minatar.game import LEFT, NOTHING, RIGHT, Game, band, cell, steer
from composer.envs.tensor import State


class Breakout(Game):
    channels = 4
    keys = (NOTHING, LEFT, RIGHT)

    def begin(self, zero: Tensor, noise: Noise) -> State:
        side = noise.integers(zero.shape, 2)
        return {
            "paddle": zero + 4,
            "x": 9 * side,
            "y": zero + 3,
            "dx": 1 - 2 * side,
            "dy": zero + 1,
            "trail_x": 9 * side,
            "trail_y": zero + 3,
            "bricks": band(1, 3, zero)[:, None] & (zero == 0)[:, None, None].expand(-1, 10, 10),
            "touching": zero != 0,
        }

    def play(self, state: State, key: Tensor, noise: Noise) -> tuple[State, Tensor, Tensor]:
        paddle = (state["paddle"] + steer(key, LEFT, RIGHT)).clamp(0, 9)
        free_x, free_y = state["x"] + state["dx"], state["y"] + state["dy"]
        x, y = free_x.clamp(0, 9), free_y.clamp(min=0)
        ball, bricks = cell(y, x), state["bricks"]
        touching = (ball & bricks).flatten(1).any(1)
        broke = touching & ~state["touching"]  # a ball that met a brick last frame passes through this one
        low = y == 9
        rebuilt = low & ~bricks.flatten(1).any(1)
        flat_hit = low & (state["x"] == paddle)
        corner_hit = low & ~flat_hit & (x == paddle)
        bounced = broke | flat_hit | corner_hit
        after = {
            "paddle": paddle,
            "x": x,
            "y": torch.where(bounced, state["y"], y),
            "dx": torch.where((x != free_x) ^ corner_hit, -state["dx"], state["dx"]),
            "dy": torch.where(bounced | (free_y < 0), -state["dy"], state["dy"]),
            "trail_x": state["x"],
            "trail_y": state["y"],
            "bricks": (bricks & ~(ball & broke[:, None, None])) | (rebuilt[:, None, None] & band(1, 3, x)[:, None]),
            "touching": touching,
        }
        return after, broke, low & ~bounced

    def draw(self, state: State) -> list[Tensor]:
        paddle = cell(torch.full_like(state["paddle"], 9), state["paddle"])
        return [paddle, cell(state["y"], state["x"]), cell(state["trail_y"], state["trail_x"]), state["bricks"]]
