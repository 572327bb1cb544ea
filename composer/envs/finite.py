"""Dynamic programming on a transition table (Sutton and Barto 2018, chapter 4). Time limits are ignored."""

import math
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import spsolve

from composer.envs.environment import Environment
from composer.errors import InputError, suggest

_TOLERANCE = 1e-12
_TIE = 1e-9
_MOST_SWEEPS = 100_000


@dataclass(frozen=True)
class Table:
    rewards: np.ndarray  # [state, action]: the expected reward
    endings: np.ndarray  # [state, action]: the chance that the episode terminates
    onward: sparse.csr_array  # [state * actions + action, next state]: the chance of arriving without terminating
    start: np.ndarray  # [state]

    @classmethod
    def from_outcomes(cls, outcomes: Any, start: Any) -> "Table":
        """From Gymnasium's form: `outcomes[state][action]` lists (chance, next state, reward, terminated)."""
        try:
            states, actions = len(outcomes), len(outcomes[0])
            listed = [(s * actions + a, *one) for s in range(states) for a in range(actions) for one in outcomes[s][a]]
            rows, chance, following, reward, over = np.array(listed, float).T
            rows, start = rows.astype(int), np.asarray(start, float).reshape(states)
            onward = sparse.csr_array((chance * (1 - over), (rows, following.astype(int))), (states * actions, states))
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(
                f"the transition table cannot be read ({error!r})",
                "`P[state][action]` lists (chance, next state, reward, terminated), with states and actions from 0",
            ) from None
        total, rewards, endings = (
            np.bincount(rows, chance * weight, states * actions).reshape(states, actions)
            for weight in (1, reward, over)
        )
        if not (
            np.allclose(total, 1) and np.isclose(start.sum(), 1) and chance.min() >= 0 and np.isfinite(rewards).all()
        ):
            raise InputError("the transition table is not a valid one", "chances must sum to 1, and rewards be finite")
        onward.eliminate_zeros()
        return cls(rewards, endings, onward, start)

    def expect(self, values: np.ndarray) -> np.ndarray:
        """For each state and action, the expected next value, which is 0 after termination."""
        return (self.onward @ values).reshape(self.rewards.shape)

    def backup(self, values: np.ndarray, gamma: float) -> np.ndarray:
        return self.rewards + gamma * self.expect(values)


@dataclass(frozen=True)
class Solution:
    values: np.ndarray
    action_values: np.ndarray
    policy: np.ndarray  # one action for each state
    start_value: float
    iterations: int


def read_table(env: str | Environment | gymnasium.Env) -> Table:
    """The table of an environment that has `P` and `initial_state_distrib`, as Gymnasium's toy-text ones do."""
    if not isinstance(env, gymnasium.Env):
        environment = env if isinstance(env, Environment) else Environment(env)
        if environment.wrappers or environment.frames > 1:
            raise InputError("a transition table does not describe wrappers or stacked frames", "leave them out")
        with closing(environment.make()) as made:
            return read_table(made)
    core: Any = env.unwrapped
    name = core.spec.id if core.spec else type(core).__name__
    if not isinstance(getattr(core, "P", None), Mapping | list) or not hasattr(core, "initial_state_distrib"):
        raise InputError(
            f"`{name}` has no transition table (`P` and `initial_state_distrib`)",
            "dynamic programming needs a model, as FrozenLake and Taxi have; without one, use `composer train`",
        )
    if getattr(core, "fickle_passenger", False):
        raise InputError(f"the table of `{name}` leaves out its fickle passenger", "set fickle_passenger=False")
    return Table.from_outcomes(core.P, core.initial_state_distrib)


def evaluate_policy(table: Table, policy: np.ndarray, gamma: float) -> np.ndarray:
    """Exact values. `policy` is an action for each state, or probabilities [state, action]."""
    _check_gamma(gamma)
    states, actions = table.rewards.shape
    policy = np.asarray(policy)
    chances = policy[:, None] == np.arange(actions) if policy.ndim == 1 else policy
    if chances.shape != (states, actions) or not np.allclose(chances.sum(1), 1) or (chances < 0).any():
        raise InputError(
            "that is not a policy for this table", f"give {states} actions, or {states}x{actions} probabilities"
        )
    pairs = np.arange(states * actions)
    moves = sparse.csr_array((chances.ravel().astype(float), (pairs // actions, pairs))) @ table.onward
    moves.eliminate_zeros()
    rewards = (chances * table.rewards).sum(1)
    solvable = np.ones(states, bool)
    if gamma == 1:
        solvable = ~_endless(moves, (chances * table.endings).sum(1) > 0)
        if (stuck := np.flatnonzero(~solvable & (rewards != 0))).size:
            raise _diverges(f"from state {stuck[0]} a policy collects rewards for ever")
    values, kept = np.zeros(states), np.flatnonzero(solvable)
    if kept.size:
        system = sparse.eye_array(kept.size) - gamma * moves[kept][:, kept]
        values[kept] = spsolve(system.tocsc(), rewards[kept])
    return values


def policy_iteration(table: Table, gamma: float) -> Solution:
    policy, iterations = _first_policy(table, gamma), 0
    while True:
        values, iterations = evaluate_policy(table, policy, gamma), iterations + 1
        action_values = table.backup(values, gamma)
        # Changing only for a clear gain stops cycles among ties, and at gamma 1 keeps the policy one that ends.
        better = action_values.max(1) > values + _TIE * _scale(values)
        if not better.any():
            return Solution(values, action_values, policy, float(table.start @ values), iterations)
        policy = np.where(better, action_values.argmax(1), policy)


def value_iteration(table: Table, gamma: float) -> Solution:
    # Without a discount, a start above the true values can settle on a wrong fixed point. Any policy's lie below.
    policy = _first_policy(table, gamma)
    values = evaluate_policy(table, policy, gamma) if gamma == 1 else np.zeros(len(policy))
    for iterations in range(1, _MOST_SWEEPS + 1):
        action_values = table.backup(values, gamma)
        values, before = action_values.max(1), values
        if np.abs(values - before).max() <= _TOLERANCE * _scale(values):
            policy = action_values.argmax(1)
            if gamma == 1:  # walking into a wall for ever can tie with walking to the goal
                tie = _TIE * _scale(values)
                policy = _ending_policy(table, action_values >= values[:, None] - tie, np.abs(values) <= tie)
            return Solution(values, action_values, policy, float(table.start @ values), iterations)
    raise InputError(
        f"value iteration with gamma {gamma} did not converge in {_MOST_SWEEPS:,} sweeps",
        "use a smaller gamma, or policy iteration",
    )


METHODS = {"value-iteration": value_iteration, "policy-iteration": policy_iteration}


def solve(
    env: str | Environment | gymnasium.Env | Table, gamma: float = 0.99, method: str = "value-iteration"
) -> Solution:
    """The optimal values and a policy that attains them."""
    if (key := method.replace("_", "-")) not in METHODS:
        raise InputError(f"there is no method `{method}`", suggest(key, METHODS))
    return METHODS[key](env if isinstance(env, Table) else read_table(env), gamma)


def _check_gamma(gamma: float) -> None:
    if math.isnan(gamma) or not 0 <= gamma <= 1:
        raise InputError(f"gamma is {gamma}", "give a number from 0 to 1")


def _scale(values: np.ndarray) -> float:
    return float(np.abs(values).max())


def _diverges(reason: str) -> InputError:
    return InputError(f"with gamma 1 the values do not converge: {reason}", "use a gamma below 1")


def _endless(moves: sparse.csr_array, can_end: np.ndarray) -> np.ndarray:
    """The states in groups that a chain neither leaves nor terminates in."""
    _, group = connected_components(moves, connection="strong")
    origin, destination = moves.nonzero()
    leaky = np.concatenate([group[can_end], group[origin][group[origin] != group[destination]]])
    return ~np.isin(group, leaky)


def _first_policy(table: Table, gamma: float) -> np.ndarray:
    _check_gamma(gamma)
    if gamma < 1:
        return table.rewards.argmax(1)
    return _ending_policy(table, np.ones(table.rewards.shape, bool), np.ones(len(table.start), bool))


def _ending_policy(table: Table, allowed: np.ndarray, may_rest: np.ndarray) -> np.ndarray:
    """Allowed actions that surely terminate, or come to rest among `may_rest` states where nothing is paid again."""
    resting = allowed & (table.rewards == 0) & may_rest[:, None]
    while (leaving := resting & (table.expect(~resting.any(1)) > 0)).any():
        resting &= ~leaving
    policy, settled = resting.argmax(1), resting.any(1)
    while not settled.all():
        progress = np.where(allowed, table.endings + table.expect(settled), 0)
        fresh = ~settled & (progress.max(1) > 0)
        if not fresh.any():
            raise _diverges(f"from state {np.flatnonzero(~settled)[0]} no episode ends")
        policy, settled = np.where(fresh, progress.argmax(1), policy), settled | fresh
    return policy
