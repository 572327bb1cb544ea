"""Published algorithms that are not shipped, written from the manual alone."""

from pathlib import Path

import pytest
import torch

import composer
from composer.components.reductions import batch_quantile
from tests.helpers import assert_takes_training_steps, small, wander

FOLDER = Path(__file__).with_name("published")
ACTIONS = {"awr": "discrete", "pal": "discrete", "mpo": "continuous"}


@pytest.mark.parametrize("name", ACTIONS)
def test_it_trains_and_its_ideas_can_be_removed(name):
    spec = composer.load_spec(FOLDER / f"{name}.yaml")
    assert_takes_training_steps(
        small(spec, **({"sequence": 2, "updates": 1} if name == "awr" else {})), wander(ACTIONS[name])
    )
    assert all(composer.check(spec.without(idea)) for idea in spec.ideas)


def test_the_lower_of_two_values_leaves_the_probes_applicable():
    found = composer.verify(FOLDER / "pal.yaml", only=["values"])
    assert found.passed and found.probes["two rooms"].status == "passed"


def test_a_policys_mean_and_deviation_can_be_limited_apart():
    limit = "kl(pi_targ(s), gaussian(mode(pi(s)), deviation(pi_targ(s))))"
    spec = composer.load_spec(FOLDER / "mpo.yaml", {"divergence": limit})
    assert_takes_training_steps(small(spec), wander("continuous"))
    with pytest.raises(composer.InputError, match="continuous"):
        composer.check("ppo", "CartPole-v1", {"surrogate": "sum(deviation(pi(s)))"})


def test_the_top_half_of_a_batch_can_be_picked():
    top_half = "(advantage > batch_quantile(advantage, 0.5)) * exp(advantage) * log_prob(pi(s), a)"
    assert_takes_training_steps(small("ppo", surrogate=top_half), wander())
    x, valid = torch.tensor([5.0, -9, 1, 4, 2]), torch.tensor([True, False, True, True, True])
    assert [batch_quantile(x, level, valid).item() for level in (0, 0.5, 1)] == [1, 2, 5]
