"""Numbers that can be checked by hand, computed by the shipped equations."""

import itertools
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from torch import tensor
from torch.testing import assert_close

from composer.components.distributions import Squashed
from composer.components.noise import SHAPERS, Quiet, generate
from composer.components.returns import Returns, project
from tests.helpers import Logged, load, small, stacked, state_of, trainer_for, value_of, wander

NUMBERED_STATES = 101


class Script(gymnasium.Env):
    """Plays rows of (state, reward, next state, terminated, truncated) round and round."""

    observation_space, action_space = spaces.Discrete(NUMBERED_STATES), spaces.Discrete(3)

    def __init__(self, rows):
        self.rows, self.at = rows, 0

    def reset(self, *, seed=None, options=None):
        return self.rows[self.at][0], {}

    def step(self, action):
        _, reward, following, terminated, truncated = self.rows[self.at]
        self.at = (self.at + 1) % len(self.rows)
        return following, reward, terminated, truncated, {}


def scripted(spec, *scripts, ticks):
    """A trainer whose environments take turns among the scripts."""
    turns = itertools.cycle(scripts)
    return trainer_for(spec, lambda: Script(next(turns)), ticks)


def set_table(trainer, name, values):
    trainer.machine.buffers[f"parameters/{name}"][0] = torch.as_tensor(values).expand(NUMBERED_STATES, -1).flatten()


def test_generalised_advantages_stop_at_each_kind_of_end():
    rows = [(1, 1, 2, 0, 0), (2, 2, 8, 0, 1), (4, 4, 2, 0, 0), (2, 5, 100, 1, 1), (6, 1, 4, 0, 0)]
    spec = load("ppo").without("observation_normalization", "reward_normalization", "standardization")
    spec = small(spec, V="state_value(table())", gamma=0.5, lam=0.5, lr=0, envs=1, length=5)
    with scripted(spec, rows, ticks=5) as trainer:
        set_table(trainer, "V", torch.arange(NUMBERED_STATES)[:, None])
        assert value_of(trainer.run(), "advantage")[0].tolist() == [2, 4, 1.75, 3, -3]


@pytest.mark.parametrize("ticks", [8, 11, 29], ids=["full", "wrapped", "wrapped thrice"])
@pytest.mark.parametrize("priority", ["none", "r"])
def test_three_step_returns_never_mix_episodes_or_environments(ticks, priority):
    ended, cut = (
        [(first + k, 10**k, first + k + 1, k == 3 and terminated, k == 3 and not terminated) for k in range(4)]
        for first, terminated in ((0, True), (10, False))
    )
    settings = {"envs": 2, "capacity": 16, "batch": 256, "warmup": 100, "priority": priority}
    spec = small("nstep_dqn", Q="action_values(table())", gamma=0.5, n=3, **settings)
    with scripted(spec, ended, cut, ticks=ticks) as trainer:
        set_table(trainer, "Q_targ", [[16.0] * 3])
        s, returns = value_of(trainer.run(), "s", "G")
    expected = {0: 33, 1: 310, 2: 600, 3: 1000, 10: 33, 11: 312, 12: 604, 13: 1008}
    assert set(zip(s.argmax(1).tolist(), returns.tolist(), strict=True)) == set(expected.items())


def test_the_clipped_surrogate():
    with trainer_for(small("ppo", clip_range=0.2, envs=1, length=4), wander(), 4) as trainer:
        frame, names = trainer.run().machine.inspect(0), trainer.graphs[0].names
    given = {names["ratio"]: tensor([1.5, 0.5, 1.5, 0.5]), names["advantage"]: tensor([2.0, 2, -2, -2])}
    assert_close(replace(frame, given=given.get).value(names["surrogate"]), tensor([2.4, 1, -3, -1.6]))


@pytest.mark.parametrize(("name", "expected"), [("dqn", 5.5), ("double_dqn", 2)])
def test_who_chooses_the_next_action(name, expected):
    with scripted(small(name, Q="action_values(table())", gamma=0.5), [(0, 1, 0, 0, 0)], ticks=2) as trainer:
        set_table(trainer, "Q", [[1.0, 3, 2]])
        set_table(trainer, "Q_targ", [[5.0, 2, 9]])
        assert set(value_of(trainer.run(), "G")[0].tolist()) == {expected}


def test_a_saturated_tanh_gaussian_keeps_its_density_and_gradient():
    mean = tensor([[10.0]], requires_grad=True)
    policy = Squashed(mean, torch.zeros(1, 1))
    log_prob = policy.log_prob(policy.sample(Quiet(mean.device)))
    assert log_prob.item() == pytest.approx(17.6948, abs=1e-4)
    assert torch.autograd.grad(log_prob, mean)[0].item() == pytest.approx(2)


def test_priorities_set_the_chances_and_weights_and_an_empty_slot_is_never_drawn():
    settings = {"priority_exponent": 1, "priority_correction": 1, "envs": 1, "warmup": 4, "capacity": 2000}
    spec = small("per_dqn", priority="r", batch=4000, **settings)
    with scripted(spec, [(0, reward, 0, 0, 0) for reward in (1, 2, 3, 4)], ticks=4) as trainer:
        frame, (rewards,) = trainer.run().machine.inspect(0), value_of(trainer, "r")
    assert_close(frame.weight, 1 / rewards)
    assert rewards.min() == 1
    assert_close(rewards.long().bincount() / 4000, tensor([0, 0.1, 0.2, 0.3, 0.4]), rtol=0, atol=0.025)


def test_terminal_rewards_are_projected_onto_the_atoms():
    spec = small("c51", atom_count=3, v_min=-1, v_max=1, envs=1, batch=32)
    with scripted(spec, [(0, reward, 1, 1, 0) for reward in (0, 0.25, 5)], ticks=3) as trainer:
        rewards, returns = value_of(trainer.run(), "r", "G")
    grid = Returns(tensor([-1.0, 0, 1]), torch.zeros(3))
    expected = {0: (0, 1, 0), 0.25: (0, 0.75, 0.25), 5: (0, 0, 1)}
    assert set(rewards.tolist()) == expected.keys()
    assert_close(project(grid, returns), tensor([expected[reward] for reward in rewards.tolist()]))


def test_ornstein_uhlenbeck_noise_has_its_moments_and_restarts_with_each_episode():
    spec = small("ddpg_ou", act="exploration", theta=0.15, sigma=0.2, envs=64, capacity=640, warmup=10**6)
    with trainer_for(spec, wander("continuous", ending=0.02, limit=1000), 120) as trainer:
        run = Logged(trainer)
        for _ in range(120):
            run.tick()
    noise, t = stacked([step for row in run.log[1:] for step in row], "a", "t")
    before, now, t = noise[:-64], noise[64:], t[64:]

    def correlation(rows):
        return np.corrcoef(before[rows].flatten(), now[rows].flatten())[0, 1]

    assert now[t > 20].var() == pytest.approx(0.1441, rel=0.1)
    assert correlation(t > 20) == pytest.approx(0.85, abs=0.02)
    assert now[t == 0].var() == pytest.approx(0.2**2, rel=0.25)
    assert abs(correlation(t == 0)) < 0.15


def test_evaluation_does_not_favour_short_episodes():
    short, long = [(0, 1, 0, 1, 0)], [(0, 1, 0, k == 9, 0) for k in range(10)]
    with scripted(small("dqn"), short, long, ticks=1) as trainer:
        assert trainer.evaluate(episodes=4).means.tolist() == [5.5]


@pytest.mark.parametrize("envs", [1, 2, 7])
def test_a_delay_of_two_is_half_as_many_actor_steps(envs):
    update = ["critic_step", "assign(critic_count, critic_count + 1)"]
    update += ["every(delay, actor_step, polyak([Q_targ, mu_targ], tau), assign(actor_count, actor_count + 1))"]
    counters = {"critic_count": "variable(0)", "actor_count": "variable(0)"}
    spec = small("td3", envs=envs, warmup=0, updates=5, hidden=[], update=update, **counters)
    with trainer_for(spec, wander("continuous"), 20) as trainer:
        state = state_of(trainer.run())
    assert (state["parameters/critic_count"], state["parameters/actor_count"]) == (100, 50)


@pytest.mark.parametrize("kind", SHAPERS)
def test_numpy_makes_the_same_draws(kind):
    keys, counters = torch.tensor([[[7, 2**32 - 1]], [[2**31, 0]]]), torch.tensor([0, 1, 2**33])
    draws = [generate(keys, counters, "site", kind, (3, 50), numpy=numpy) for numpy in (False, True)]
    torch.testing.assert_close(*draws, rtol=0, atol=0)
