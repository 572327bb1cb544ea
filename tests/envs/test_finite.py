import itertools
import json

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from composer.cli.solve import solve as command
from composer.envs import finite
from composer.envs.environment import Environment
from composer.envs.finite import METHODS, Table, evaluate_policy, read_table, solve
from composer.errors import InputError

every_method = pytest.mark.parametrize("method", METHODS)


def deterministic(*states):
    """Each state lists its actions as (next state, reward, terminated)."""
    return Table.from_outcomes([[[(1, *action)] for action in state] for state in states], np.eye(len(states))[0])


@every_method
def test_nothing_follows_termination(method):
    chain = deterministic([(1, 0, False)], [(2, 0, False)], [(0, 1, True)])
    np.testing.assert_allclose(solve(chain, 0.9, method).values, [0.81, 0.9, 1])


@every_method
@pytest.mark.parametrize(
    ("name", "kwargs", "gamma", "expected"),
    [
        ("CliffWalking-v1", {}, 0.9, -(1 - 0.9**13) / 0.1),
        ("CliffWalking-v1", {}, 1, -13),
        ("FrozenLake-v1", {}, 1, 14 / 17),
        ("FrozenLake-v1", {"is_slippery": False}, 1, 1),
        ("FrozenLake-v1", {"is_slippery": False}, 0.9, 0.9**5),
        ("Taxi", {}, 1, 7.93),
    ],
)
def test_known_values_and_a_policy_that_attains_them(name, kwargs, gamma, expected, method):
    table = read_table(Environment(name, kwargs))
    solution = solve(table, gamma, method)
    assert solution.start_value == pytest.approx(expected)
    np.testing.assert_allclose(evaluate_policy(table, solution.policy, gamma), solution.values, atol=1e-8)
    np.testing.assert_allclose(solution.action_values.max(1), solution.values, atol=1e-8)


@every_method
@pytest.mark.parametrize("gamma", [0, 0.8, 1])
def test_random_tables_against_trying_every_policy(gamma, method):
    rng = np.random.default_rng(0)
    outcomes = [
        [[(p, rng.integers(4), rng.normal(), i == 0) for i, p in enumerate(rng.dirichlet([1] * 3))] for _ in range(2)]
        for _ in range(4)
    ]
    table = Table.from_outcomes(outcomes, [0.25] * 4)
    best = np.max([evaluate_policy(table, policy, gamma) for policy in itertools.product(range(2), repeat=4)], 0)
    np.testing.assert_allclose(solve(table, gamma, method).values, best, atol=1e-9)


def test_a_stochastic_policy():
    stay_or_leave = deterministic([(0, 1, False), (0, 0, True)])
    assert evaluate_policy(stay_or_leave, [[0.75, 0.25]], 1) == pytest.approx([3])


@every_method
def test_without_a_discount_waiting_for_ever_beats_a_costly_prize(method):
    table = deterministic([(1, 1, False), (0, 0, False)], [(1, -3, True), (1, -4, True)])
    solution = solve(table, 1, method)
    assert (solution.values.tolist(), solution.policy.tolist()) == ([0, -3], [1, 0])


@every_method
@pytest.mark.parametrize("actions", [[(0, -1, False)], [(0, 1, False), (0, 0, True)]])
def test_endless_rewards_without_a_discount_are_refused(actions, method, monkeypatch):
    monkeypatch.setattr(finite, "_MOST_SWEEPS", 100)
    with pytest.raises(InputError, match="not converge"):
        solve(deterministic(actions), 1, method)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("Blackjack-v1",), "no transition table"),
        (("FrozenLake-v1", 1.5), "from 0 to 1"),
        (("FrozenLake-v1", 0.9, "policy-iter"), "did you mean `policy-iteration`"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        solve(*arguments)


def test_the_command():
    app = typer.Typer()
    app.command()(command)
    assert "optimal value at the start: -13 " in CliRunner().invoke(app, ["CliffWalking-v1", "--gamma", "1"]).output
    report = json.loads(CliRunner().invoke(app, ["FrozenLake-v1", "--method", "policy-iteration", "--json"]).output)
    assert report["start_value"] == pytest.approx(0.542026) and len(report["policy"]) == 16
