"""Environments and components that the tests of studies train on."""

import os
import signal
from pathlib import Path

import gymnasium

from composer import component
from composer.ports import Real


class Levers(gymnasium.Env):
    """One pull an episode. The second lever pays more, and an untrained table pulls the first.

    The first process to pull while the file `fuse` exists removes it and dies. While `broken` exists, pulls raise.
    """

    observation_space = gymnasium.spaces.Discrete(1)
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, prize=10.0, fuse="", broken=""):
        self.prize, self.fuse, self.broken = prize, fuse, broken

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        if self.broken and Path(self.broken).exists():
            raise RuntimeError("the lever is stuck")
        if self.fuse:
            try:
                Path(self.fuse).unlink()
                os.kill(os.getpid(), signal.SIGKILL)
            except FileNotFoundError:
                pass
        return 0, self.prize * action + self.np_random.random(), True, False, {}


gymnasium.register("Levers-v0", Levers)


@component
def halved(x: Real) -> Real:
    return x / 2
