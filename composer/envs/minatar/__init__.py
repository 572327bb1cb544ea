"""MinAtar games (Young and Tian 2019) as tensor environments."""

from collections.abc import Callable

from composer.envs.minatar.asterix import Asterix
from composer.envs.minatar.breakout import Breakout
from composer.envs.minatar.freeway import Freeway
from composer.envs.minatar.game import Game
from composer.envs.minatar.space_invaders import SpaceInvaders

GAMES: dict[str, Callable[[bool, int | None], Game]] = {
    "asterix": Asterix,
    "breakout": Breakout,
    "freeway": Freeway,
    "space_invaders": SpaceInvaders,
}

__all__ = ["GAMES", "Asterix", "Breakout", "Freeway", "SpaceInvaders"]
