"""Space Invaders: shoot a block of aliens that marches down, fires back, and speeds up as it thins."""

import torch
from torch import Tensor

from composer.components.noise import Noise
from composer.envs.minatar.game import FIRE, LEFT, NOTHING, RIGHT, Game, band, cell, line, steer
from composer.envs.tensor import State


def _wave(like: Tensor) -> Tensor:
    return band(0, 3, like)[:, None] & band(2, 7, like)


def _each(flag: Tensor) -> Tensor:
    return flag[:, None, None]


def _shooter(aliens: Tensor, cannon: Tensor) -> Tensor:
    """The cell of the lowest alien in the column nearest the cannon; the left one of two as near."""
    index = torch.arange(10, device=cannon.device)
    offset = index - cannon[:, None]
    distance = torch.where(aliens.any(1), 2 * offset.abs() + (offset > 0), 99)
    column = aliens & (distance == distance.amin(1, keepdim=True))[:, None, :]
    return column & line((column * index[:, None]).amax((1, 2)))[:, :, None]


class SpaceInvaders(Game):
    channels = 6
    keys = (NOTHING, LEFT, RIGHT, FIRE)

    def begin(self, zero: Tensor, noise: Noise) -> State:
        blank = _each(zero).expand(-1, 10, 10)
        return {
            "cannon": zero + 5,
            "aliens": (blank == 0) & _wave(zero),
            "rightward": zero != 0,
            "shots": blank != 0,
            "bombs": blank != 0,
            "reload": zero + 0,
            "pace": zero + 12,
            "march_wait": zero + 12,
            "bomb_wait": zero + 10,
        }

    def play(self, state: State, key: Tensor, noise: Noise) -> tuple[State, Tensor, Tensor]:
        firing = (key == FIRE) & (state["reload"] == 0)
        cannon = (state["cannon"] + steer(key, LEFT, RIGHT)).clamp(0, 9)
        here, aliens, rightward = line(cannon), state["aliens"], state["rightward"]
        nothing = torch.zeros_like(aliens[:, :1])
        shots = torch.cat([state["shots"][:, 1:9], (here & firing[:, None])[:, None], nothing], 1)
        bombs = torch.cat([nothing, state["bombs"][:, :9]], 1)

        marching = state["march_wait"] == 0
        turning = marching & torch.where(rightward, aliens[:, :, 9].any(1), aliens[:, :, 0].any(1))
        sideways = torch.where(_each(rightward), aliens.roll(1, 2), aliens.roll(-1, 2))
        moved = torch.where(_each(turning), aliens.roll(1, 1), torch.where(_each(marching), sideways, aliens))
        landed = turning & aliens[:, 9].any(1)
        struck = (here & (bombs[:, 9] | aliens[:, 9] | moved[:, 9])).any(1)

        bombing, killed = state["bomb_wait"] == 0, moved & shots
        survivors = moved & ~shots
        cleared = ~survivors.flatten(1).any(1)
        after = {
            "cannon": cannon,
            "aliens": survivors | (_each(cleared) & _wave(key)),
            "rightward": rightward ^ turning,
            "shots": shots & ~moved,
            "bombs": bombs | (_each(bombing) & _shooter(moved, cannon)),
            "reload": torch.where(firing, 4, (state["reload"] - 1).clamp(min=0)),
            "pace": (state["pace"] - cleared.long()).clamp(min=6),
            "march_wait": torch.where(marching, aliens.sum((1, 2)).minimum(state["pace"]), state["march_wait"]) - 1,
            "bomb_wait": torch.where(bombing, 10, state["bomb_wait"]) - 1,
        }
        return after, killed.sum((1, 2)), landed | struck

    def draw(self, state: State) -> list[Tensor]:
        aliens, rightward = state["aliens"], _each(state["rightward"])
        cannon = cell(torch.full_like(state["cannon"], 9), state["cannon"])
        return [cannon, aliens, aliens & ~rightward, aliens & rightward, state["shots"], state["bombs"]]
