import math

import numpy as np
import pytest
import torch
from scipy.stats import ks_2samp

from composer.components.noise import Noise
from composer.envs.environment import Environment

pytestmark = pytest.mark.filterwarnings("ignore:.*out of date")

# Boxes of states that reach past every wall, speed limit and goal.
REACH = {
    "CartPole-v0": ([-2.45, -3, -0.22, -3], [2.45, 3, 0.22, 3]),
    "CartPole-v1": ([-2.45, -3, -0.22, -3], [2.45, 3, 0.22, 3]),
    "Pendulum-v1": ([-math.pi, -8], [math.pi, 8]),
    "Acrobot-v1": ([-math.pi, -math.pi, -12.5, -28], [math.pi, math.pi, 12.5, 28]),
    "MountainCar-v0": ([-1.2, -0.07], [0.6, 0.07]),
    "MountainCarContinuous-v0": ([-1.2, -0.07], [0.6, 0.07]),
}


def noise(seed=0):
    return Noise(torch.tensor([seed, 7]), torch.tensor(0), "env")


def random_actions(problem, n, rng):
    if problem.actions.discrete:
        return rng.integers(problem.actions.size, size=n)
    return rng.uniform(-1.5, 1.5, (n, problem.actions.size)).astype(np.float32)


@pytest.mark.parametrize("name", REACH)
def test_one_step_from_anywhere_matches_gymnasium(name):
    environment, rng, n = Environment(name), np.random.default_rng(0), 600
    tensor, real = environment.tensor, environment.make().unwrapped
    assert tensor.problem == environment.problem
    points, actions = rng.uniform(*REACH[name], (n, len(REACH[name][0]))), random_actions(tensor.problem, n, rng)
    state = dict(zip(tensor.reset(1, noise()), torch.from_numpy(points).T, strict=True))
    after, rewards, terminated = tensor.step(state, torch.from_numpy(actions), noise())
    for point, action, seen, reward, over in zip(
        points, actions, tensor.observe(after), rewards, terminated, strict=True
    ):
        real.reset()
        real.state = point.copy()
        expected = real.step(environment.codec.decode(action))
        np.testing.assert_allclose(seen, expected[0], atol=1e-5)
        assert (reward.item(), over.item()) == (pytest.approx(expected[1], abs=1e-5), expected[2])
    assert name == "Pendulum-v1" or 0 < terminated.sum() < n


@pytest.mark.parametrize("name", REACH)
def test_float32_episodes_follow_gymnasium(name):
    environment = Environment(name)
    tensor, real = environment.tensor, environment.make()
    state = tensor.reset(1, noise())
    real.reset()
    real.unwrapped.state = np.array([value.item() for value in state.values()])
    for action in random_actions(tensor.problem, 40, np.random.default_rng(1)):
        state, reward, terminated = tensor.step(state, torch.as_tensor(action)[None], noise())
        expected = real.step(environment.codec.decode(action))
        np.testing.assert_allclose(tensor.observe(state)[0], expected[0], atol=1e-3)
        assert (reward.item(), terminated.item()) == (pytest.approx(expected[1], abs=1e-3), expected[2])
        if terminated:
            break


@pytest.mark.parametrize("name", REACH)
def test_resets_are_distributed_as_in_gymnasium(name):
    environment = Environment(name)
    real = environment.make()
    real.reset(seed=0)
    expected = np.array([real.reset()[0] for _ in range(1500)])
    state = environment.tensor.reset(1500, noise())
    seen = environment.tensor.observe(state).numpy()
    assert ks_2samp(seen, expected, method="asymp").pvalue.min() > 1e-3
    varied = np.array([value.numpy() for value in state.values() if value.std() > 0])
    assert np.abs(np.corrcoef(varied) - np.eye(len(varied))).max() < 0.1
