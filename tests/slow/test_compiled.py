"""Every shipped algorithm, compiled and batched over seeds, computes what it does eagerly."""

import pytest
import torch

import composer
from tests.helpers import ALGORITHMS, small, usual_actions, where_read

pytestmark = pytest.mark.slow

WIDE = {"hidden": [24, 16], "batch": 32}  # beyond the size at which products are rewritten as loops


@pytest.mark.parametrize("name", ALGORITHMS)
def test_compiled_and_batched_matches_eager(name):
    spec = where_read(small(name), WIDE)
    env = {"discrete": "CartPole-v1", "continuous": "Pendulum-v1"}[usual_actions(name)]
    env = "FrozenLake-v1" if spec.parts["learner"].name == "tabular" else env

    def finished(backend):
        with composer.Trainer(spec, env, range(2), 60, backend=backend, device="cpu", threads=1) as trainer:
            return trainer.run().machine.snapshot()[0]

    torch.testing.assert_close(finished("compiled"), finished("eager"), rtol=5e-3, atol=5e-4)
