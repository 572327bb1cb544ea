"""A time limit is no termination, and the value beyond it is that of the true next observation."""

import gymnasium
import pytest
import torch
from gymnasium import spaces

import composer
from composer.study.verify.anatomy import Anatomy, prediction
from composer.study.verify.problems import World
from composer.study.verify.settings import Budget
from composer.study.verify.trial import Trial
from composer.study.verify.values import PROBES


class TwoRooms(gymnasium.Env):
    def __init__(self, discrete):
        self.observation_space = spaces.Discrete(2)
        self.action_space = spaces.Discrete(2) if discrete else spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.room = int(self.np_random.integers(2))
        return self.room, {}

    def step(self, action):
        return self.room, float(self.room == 0), False, False, {}


@pytest.mark.parametrize("on_host", [False, True], ids=["tensor", "gymnasium"])
@pytest.mark.parametrize(("spec", "settings"), [("dqn", []), ("ppo", ["reward=r"]), ("sac", ["alpha=0"])])
def test_the_rooms_are_worth_5_and_0(spec, settings, on_host):
    anatomy = Anatomy(composer.check(spec, set=settings))
    discrete = "discrete" in anatomy.actions

    def on_the_host():
        return gymnasium.wrappers.TimeLimit(TwoRooms(discrete), 2)

    env = on_the_host if on_host else World(PROBES["two rooms"], discrete, time_limit=2)
    trial = Trial(anatomy, env, Budget(updates=160, rows=64), seed=0)
    assert (trial.trainer.host is not None) == on_host
    rooms = torch.tensor([[[0], [1]]])
    values = trial.inference.value(prediction(trial.graph), rooms, a=trial.inference.act(rooms))
    assert values.reshape(2, -1).mean(1).tolist() == pytest.approx([5, 0], abs=0.15)
