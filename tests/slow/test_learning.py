"""Each algorithm learns a real Gymnasium environment, with its default settings."""

import numpy as np
import pytest

import composer
from tests.helpers import ALGORITHMS, load

pytestmark = pytest.mark.slow

# Acting at random returns about 22, -1,200 and 0.015.
CARTPOLE, PENDULUM, LAKE = ("CartPole-v1", 120), ("Pendulum-v1", -600), ("FrozenLake-v1", 0.4)
BUDGETS = [
    (CARTPOLE, 60_000, 3, "policy_gradient reinforce reinforce_baseline"),
    (CARTPOLE, 30_000, 3, "ppo_mc trpo_mc"),
    (CARTPOLE, 50_000, 3, "actor_critic q_actor_critic a2c vtrace pqn"),
    (CARTPOLE, 15_000, 3, "ppo ppo_penalty trpo"),
    (PENDULUM, 600_000, 3, "dpg"),
    (LAKE, 100_000, 3, "q_learning sarsa expected_sarsa mc_control"),
    (PENDULUM, 10_000, 3, "ddpg ddpg_ou td3 sac tqc crossq"),
    (CARTPOLE, 30_000, 3, "dqn double_dqn dueling_dqn per_dqn nstep_dqn noisy_dqn munchausen_dqn retrace"),
    (CARTPOLE, 20_000, 3, "c51 qr_dqn rainbow discrete_sac"),
    (PENDULUM, 2_500, 1, "redq droq"),
    (CARTPOLE, 50_000, 1, "a3c"),
]
RUNS = {name: (*task, steps, seeds) for task, steps, seeds, names in BUDGETS for name in names.split()}


def scores(name, env, steps, seeds, episodes=20):
    with composer.Trainer(load(name), env, range(seeds), steps, backend="compiled", device="cpu") as trainer:
        found = trainer.run().evaluate(episodes).means
    print(f"{name} on {env} after {steps:,} steps: {found.round(2).tolist()}")  # shown by `pytest -rP`
    return found


def test_no_algorithm_is_left_out():
    assert sorted(RUNS) == ALGORITHMS


@pytest.mark.parametrize("name", RUNS)
def test_learns(name):
    env, goal, steps, seeds = RUNS[name]
    assert np.median(scores(name, env, steps, seeds, 100 if env == LAKE[0] else 20)) >= goal


@pytest.mark.parametrize(
    ("name", "env", "steps", "goal"),
    [
        ("ppo", "CartPole-v1", 300_000, 450),
        ("dqn", "CartPole-v1", 100_000, 300),
        ("reinforce", "CartPole-v1", 500_000, 400),
        ("sac", "Pendulum-v1", 20_000, -260),
        ("ppo", "InvertedPendulum-v5", 150_000, 800),
    ],
)
def test_headline_figures(name, env, steps, goal):
    if env == "InvertedPendulum-v5":
        pytest.importorskip("mujoco")
    assert np.median(scores(name, env, steps, seeds=3)) >= goal


def test_q_learning_walks_along_the_cliff_and_sarsa_keeps_away():
    """Sutton and Barto 2018, example 6.6. Sarsa's path is longer, and earns more for as long as it explores."""
    greedy, exploring = {}, {}
    for name in ("q_learning", "sarsa"):
        with composer.Trainer(load(name), "CliffWalking-v1", range(3), 60_000, backend="compiled") as trainer:
            trainer.advance_to(50_000)
            trainer.read()
            exploring[name], greedy[name] = trainer.run().read().mean_return, trainer.evaluate(1).means
    print(f"greedy: {greedy}; exploring: {exploring}")
    assert greedy["q_learning"].tolist() == [-13] * 3
    assert set(greedy["sarsa"]) <= {-15, -17}
    assert exploring["sarsa"].min() > exploring["q_learning"].max()
