"""Action masks. The environment raises an error when it is given a forbidden action."""

import pytest
import torch
from torch.testing import assert_close

from tests.helpers import ALGORITHMS, CONTINUOUS_ONLY, Logged, small, stacked, state_of, trainer_for, value_of, wander

MASKED = wander(masked=True)


@pytest.mark.parametrize("name", sorted(set(ALGORITHMS) - CONTINUOUS_ONLY))
def test_no_algorithm_takes_a_forbidden_action_or_is_upset_by_one(name):
    with trainer_for(small(name), wander(observations="finite", masked=True), 9) as trainer:
        trainer.run().evaluate(episodes=3)
        assert all(value.abs().max() < 1e3 for value in state_of(trainer, "parameters/", "log/").values())


def batch(name, *names, **settings):
    with trainer_for(small(name, **settings), MASKED, 6) as trainer:
        run = Logged(trainer)
        for _ in range(6):
            run.tick()
        rewards, *values = value_of(trainer, "r", *names)
    return *stacked(run.steps_with(rewards), "mask", "mask_next"), *values


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("dqn", lambda online, lagged: lagged.amax(1)),
        ("double_dqn", lambda online, lagged: lagged.gather(1, online.argmax(1, keepdim=True))[:, 0]),
        ("munchausen_dqn", lambda online, lagged: 0.03 * (lagged / 0.03).logsumexp(1)),
    ],
)
def test_the_next_value_ranges_over_allowed_actions(name, expected):
    extra = {"online": "Q(s_next)", "lagged_values": "Q_targ(s_next)", "lr": 0.5, "period": 100, "batch": 64}
    _, allowed, v_next, *values = batch(
        name, "v_next", "online", "lagged_values", priority="r + 0 * sum(online + lagged_values)", **extra
    )
    assert_close(v_next, expected(*(torch.where(allowed.bool(), x, -torch.inf) for x in values)))
    assert not torch.allclose(v_next, expected(*values))


@pytest.mark.parametrize(("name", "policy"), [("discrete_sac", "pi(s)"), ("dqn", "act")])
def test_a_policy_shares_all_its_probability_among_allowed_actions(name, policy):
    allowed, _, chances = batch(name, "chances", chances=f"probabilities({policy})", priority="r + 0 * sum(chances)")
    assert (chances > 0).equal(allowed.bool())
    assert_close(chances.sum(1), torch.ones(len(chances)))
