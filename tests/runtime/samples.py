"""Small runs and environments for the tests of run directories."""

import copy

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from safetensors.numpy import load_file

import composer
from composer.cli.main import main
from composer.graph.problem import Actions, Observations, Problem

SMALL = {"envs": 2, "length": 8, "capacity": 48, "batch": 8, "warmup": 12, "hidden": [8], "epochs": 1}
SMALL |= {"minibatches": 2, "period": 3, "random_steps": 4}


def small(name, **settings):
    spec = composer.load_spec(name)
    return spec.set({**{key: value for key, value in SMALL.items() if key in spec.equations}, **settings})


def train(spec, env, out, **options):
    spec = small(spec) if isinstance(spec, str) else spec
    defaults = {"steps": 48, "eval_episodes": 1, "backend": "eager", "device": "cpu", "progress": False}
    return composer.train(spec, env, out=out, **defaults | options)


def command(*arguments):
    """The exit status."""
    try:
        main(list(map(str, arguments)))
    except SystemExit as stop:
        return stop.code


def checkpoints(path):
    return sorted(int(folder.name.removeprefix("step-")) for folder in (path / "checkpoints").glob("step-*"))


def final_state(path, prefix=""):
    """Every saved tensor, as bytes."""
    arrays = load_file(path / "checkpoints" / f"step-{checkpoints(path)[-1]}" / "tensors.safetensors")
    return {key: array.tobytes() for key, array in arrays.items() if key.startswith(prefix)}


class Walk:
    """A tensor environment with short episodes. With `poison`, the reward is NaN after that many steps of one."""

    def __init__(self, continuous=False, poison=None):
        actions = Actions(low=(-2.0,), high=(4.0,)) if continuous else Actions(factors=(3,))
        self.problem, self.poison = Problem(Observations("vector", (2,)), actions, time_limit=7), poison

    def reset(self, n, noise):
        return {"x": noise.normal((n,)), "t": torch.zeros(n)}

    def step(self, state, action, noise):
        push = action - 1.0 if action.dim() == 1 else action[:, 0].clamp(-1, 1)
        x, t = state["x"] + 0.3 * push + 0.1 * noise.normal(push.shape), state["t"] + 1
        return {"x": x, "t": t}, -x.abs() if self.poison is None else (self.poison - t).sqrt(), x.abs() > 9

    def observe(self, state):
        return torch.stack([state["x"], state["t"]], -1)


class Spaces(gymnasium.Env):
    """Random observations from any space, and random masks."""

    def __init__(self, observations=None, actions=None, masked=False, length=5, fault=None):
        self.observation_space = copy.deepcopy(observations or spaces.Box(-2, 5, (3,)))
        self.action_space = spaces.Discrete(3) if actions is None else actions
        self.masked, self.length, self.fault, self.age = masked, length, fault, 0

    def observed(self):
        if not self.masked:
            return self.observation_space.sample(), {}
        return self.observation_space.sample(), {"action_mask": self.np_random.permutation(self.action_space.n) < 2}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(1 << 30)))
        self.time = 0
        return self.observed()

    def step(self, action):
        self.time, self.age = self.time + 1, self.age + 1
        reward = self.fault(self.age) if self.fault else None
        observation, info = self.observed()
        return observation, self.np_random.random() if reward is None else reward, False, self.time == self.length, info


class Catch(gymnasium.Env):
    """A ball falls through a picture, and a paddle on the bottom row earns 1 for meeting it and -1 for missing."""

    SIDE = 8
    observation_space = spaces.Box(0, 255, (SIDE, SIDE, 3), np.uint8)
    action_space = spaces.Discrete(3)

    def picture(self):
        picture = np.zeros(self.observation_space.shape, np.uint8)
        picture[self.row, self.column, 0] = picture[-1, self.paddle, 2] = 255
        return picture

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.row, (self.column, self.paddle) = 0, self.np_random.integers(self.SIDE, size=2)
        return self.picture(), {}

    def step(self, action):
        self.row, self.paddle = self.row + 1, min(max(self.paddle + action - 1, 0), self.SIDE - 1)
        landed = self.row == self.SIDE - 1
        return self.picture(), landed * (1.0 if self.paddle == self.column else -1.0), landed, False, {}
