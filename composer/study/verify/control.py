"""Probes of the policy: does acting without exploration do the best thing?"""

import math
from dataclasses import replace

import numpy as np
import torch
from scipy import sparse

from composer.envs.finite import Table, evaluate_policy, value_iteration
from composer.study.verify.anatomy import Anatomy
from composer.study.verify.problems import Cell, OffsetBox, Regulator, World, make_offset_box
from composer.study.verify.report import Answer, Finding, Outcome
from composer.study.verify.settings import GAMMA, Budget
from composer.study.verify.trial import Trial
from composer.study.verify.values import NO_GAMMA

_WRONG_SIGN = "wrong sign: the policy seeks the worst action. Check the signs in the policy's loss and in `act`"
_STAGES, _STATES, _ARMS = 3, 3, 3
_LQR_GAMMA = 0.9


def random_process(seed: int) -> dict[str, Cell]:
    """Three stages of random moves, with rewards that tempt a short-sighted policy.

    The rewards are made to fit drawn values, and every mistake costs the same. So exploration and entropy lower all
    the states of a stage alike, and on-policy and soft learners have the same best policy as greedy ones.
    """
    generator = np.random.default_rng(seed)
    values = [generator.permutation(np.linspace(-1, 1, _STATES)) for _ in range(_STAGES)] + [np.zeros(_STATES)]
    cells = {}
    for stage in range(_STAGES):
        for state in range(_STATES):
            moves = 0.85 * np.eye(_STATES)[generator.permutation(_ARMS)] + 0.15 * generator.dirichlet([1] * _STATES)
            mistakes = 0.5 * (np.arange(_ARMS) != generator.integers(_ARMS))
            rewards = values[stage][state] - mistakes - GAMMA * moves @ values[stage + 1]
            then = [{f"{stage + 1}.{i}": float(chance) for i, chance in enumerate(row)} for row in moves]
            cells[f"{stage}.{state}"] = Cell(rewards.tolist(), then if stage + 1 < _STAGES else None, start=1)
    return cells


def as_table(world: World) -> Table:
    onward = (world.moves * ~world.ends[:, None, None]).flatten(0, 1).double().numpy()
    endings = world.ends[:, None].expand_as(world.rewards).double().numpy()
    return Table(world.rewards.double().numpy(), endings, sparse.csr_array(onward), world.starts.double().numpy())


def _bends_reward(anatomy: Anatomy) -> bool:
    paid = anatomy.paid([-3.0, -1.0, 0.0, 0.5, 1.0, 3.0])
    return paid is not None and not np.allclose(np.diff(paid) / [2, 1, 0.5, 0.5, 2], paid[4] - paid[2], rtol=1e-3)


def _raw_reward(anatomy: Anatomy) -> dict[str, str]:
    """Clipping rewards, say, changes which policy is best, and so is set aside."""
    paid = anatomy.paid([-1.0, 1.0])
    return {"reward": "r"} if paid and paid[1] > paid[0] and _bends_reward(anatomy) else {}


def _has_q(anatomy: Anatomy) -> bool:
    return any(model.role == "action_values" for model in anatomy.graph.models)


def _head_start(anatomy: Anatomy) -> float:
    """An actor that climbs an untrained Q can end up where it never explores again, so it waits for its critic."""
    return 0.25 * _has_q(anatomy)


def finite_mdp(anatomy: Anatomy, seed: int, effort: int) -> list[Finding]:
    name = "finite MDP"
    if "discrete" not in anatomy.actions:
        return [Outcome(name, reason="it needs discrete actions")]
    world = World(random_process(0), discrete=True)
    budget = Budget(updates=200, rows=512, lr=5e-3, names=_raw_reward(anatomy)).longer(effort)
    trial = Trial(anatomy, world, budget, seed, _head_start(anatomy))
    policy = trial.actions(torch.arange(len(world.seen))[:, None]).numpy()
    table = as_table(world)
    best = value_iteration(table, GAMMA).start_value
    chance = table.start @ evaluate_policy(table, np.full(table.rewards.shape, 1 / _ARMS), GAMMA)
    score = float((table.start @ evaluate_policy(table, policy, GAMMA) - chance) / (best - chance))
    answer = Answer("share of the best policy's lead over chance", score, 1, 0.25)
    hint = "the policy is not the best one: check that it is credited with later rewards too, and that it explores"
    if (policy == table.rewards.argmax(1)).all():
        hint = "the policy takes the largest reward at once: later rewards do not reach it"
    return [Outcome(name, (answer,), hint="" if answer.error <= 1 else _WRONG_SIGN if score < -0.35 else hint)]


def offset_box(anatomy: Anatomy, seed: int, effort: int) -> list[Finding]:
    name = "offset box"
    if "continuous" not in anatomy.actions:
        return [Outcome(name, reason="it needs continuous actions")]
    budget = Budget(updates=200, rows=128, lr=1e-2 if _has_q(anatomy) else 5e-3, names=_raw_reward(anatomy)).longer(
        effort
    )
    trial = Trial(anatomy, make_offset_box, budget, seed, _head_start(anatomy))
    scaled = trial.actions(torch.zeros(1, 1, dtype=torch.int64)).numpy()
    action = trial.trainer.environment.codec.decode_batch(scaled)[0] if np.isfinite(scaled).all() else scaled[0]
    widths = OffsetBox.HIGH - OffsetBox.LOW
    answers = tuple(
        Answer(f"a[{i}]", float(action[i]), float(OffsetBox.BEST[i]), 0.08 * float(widths[i])) for i in range(2)
    )
    outcome = Outcome(name, answers)
    hint = "the policy does not find the best action: check that `act` and the losses both use the scale -1 to 1"
    if (np.abs(scaled) > 0.95).all():
        hint = _WRONG_SIGN
    return [replace(outcome, hint=hint) if outcome.status == "missed" else outcome]


def lqr_gain(gamma: float) -> float:
    """The best action is this times s. The value is -p s², where p solves p = 1 + gamma p / (1 + gamma p)."""
    p = (2 * gamma - 1 + math.sqrt(4 * gamma**2 + 1)) / (2 * gamma)
    return 1 - p


def lqr(anatomy: Anatomy, seed: int, effort: int) -> list[Finding]:
    name = "LQR"
    if "continuous" not in anatomy.actions:
        return [Outcome(name, reason="it needs continuous actions")]
    if not anatomy.has_gamma:
        return [Outcome(name, reason=NO_GAMMA)]
    # A Q needs many steps to take its shape. A sampled policy gradient needs many rows.
    budget = Budget(320, 256) if _has_q(anatomy) else Budget(240, 1024, lr=5e-3)
    budget = replace(budget, gamma=_LQR_GAMMA, names=_raw_reward(anatomy)).longer(effort)
    s = torch.linspace(-0.8, 0.8, 17)[:, None]
    env = Regulator()
    actions = Trial(anatomy, env, budget, seed).actions(env.observe({"s": s}))
    gain = float((actions * s).sum() / (s * s).sum())
    answer = Answer("a / s", gain, lqr_gain(_LQR_GAMMA), 0.2)
    hint = "the continuous loop does not find the best gain: check the action at which `v_next` reads the critic"
    if abs(gain) < 0.2:
        hint = "the policy ignores the state that it leads to: later rewards do not reach it"
    if gain > 0.5 or float(actions.abs().mean()) > 0.9:
        hint = _WRONG_SIGN
    return [Outcome(name, (answer,), hint=hint if answer.error > 1 else "")]
