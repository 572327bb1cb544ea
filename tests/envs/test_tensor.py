"""Every shipped tensor environment keeps the protocol."""

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

from composer.components.noise import Noise
from composer.envs import classic
from composer.envs.adapter import check_protocol
from composer.envs.minatar import GAMES

CLASSIC = [classic.CartPole, classic.Pendulum, classic.Acrobot, classic.MountainCar, classic.MountainCarContinuous]


@pytest.mark.parametrize("kind", [*CLASSIC, *GAMES.values()])
def test_traces_and_batches_over_seeds(kind):
    env = kind()
    check_protocol(env, kind.__name__)

    def first_step(key, counter, action):
        noise = Noise(key, counter, "env")
        state, reward, terminated = env.step(env.reset(3, noise), action, noise)
        return env.observe(state), reward, terminated

    action = torch.ones(2, 3, dtype=torch.int64) if env.problem.actions.discrete else torch.ones(2, 3, 1)
    inputs = torch.tensor([[1, 2], [3, 4]]), torch.tensor([0, 0]), action
    graph = make_fx(torch.vmap(first_step))(*(torch.zeros_like(tensor) for tensor in inputs))
    assert not [node for node in graph.graph.nodes if node.op == "get_attr" or str(node.target).endswith("_.Tensor")]
    for seed in range(2):
        alone = first_step(*(tensor[seed] for tensor in inputs))
        torch.testing.assert_close([tensor[seed] for tensor in graph(*inputs)], list(alone))
    assert all(tensor.is_meta for tensor in first_step(*(tensor[0].to("meta") for tensor in inputs)))
