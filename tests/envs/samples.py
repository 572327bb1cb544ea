"""Small environments for the tests. Workers import this module, so it leaves torch alone."""

import os

import gymnasium
import numpy as np
from gymnasium import spaces


class Recording(gymnasium.Env):
    """Observes (episode's tag, time, last action) in one reused array. Episodes last 1 to 4 steps."""

    observation_space = spaces.Box(-np.inf, np.inf, (3,), np.float32)
    action_space = spaces.Discrete(3, start=5)

    def __init__(self, masks=None):
        self.seen, self.mask, self.masks = np.zeros(3, np.float32), np.ones(3, np.int8), masks
        if masks == "method":
            self.action_masks = lambda: self.mask

    def info(self):
        self.mask[:] = np.arange(3) != (self.seen[0] + self.seen[1]) % 3
        return {"action_mask": self.mask} if self.masks == "info" else {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen[:] = self.np_random.integers(1_000_000), 0, 0
        return self.seen, self.info()

    def step(self, action):
        assert self.action_space.contains(action)
        self.seen[1:] = self.seen[1] + 1, action
        tag = int(self.seen[0])
        over = self.seen[1] == 1 + tag % 4
        return self.seen, float(action), bool(over and tag % 3 != 0), bool(over and tag % 3 != 1), self.info()


class Faulty(gymnasium.Env):
    """Goes wrong on its third step."""

    observation_space = spaces.Box(-1, 1, (2,))
    action_space = spaces.Box(-1, 1, (1,))

    def __init__(self, fault):
        self.fault, self.time = fault, 0

    def reset(self, *, seed=None, options=None):
        return np.zeros(2), {}

    def step(self, action):
        self.time += 1
        fault = self.fault if self.time == 3 else None
        if fault == "raise":
            raise KeyError("lost the plot")
        if fault == "exit":
            os._exit(7)
        observation = {"nan": [0, np.nan], "shape": 0.0}.get(fault, [0, 0])
        return observation, np.inf if fault == "inf" else 0.0, False, False, {}


def vector_of(kind, mode, masks=None, num_envs=3, **options):
    return kind([lambda: Recording(masks)] * num_envs, autoreset_mode=mode, **options)
