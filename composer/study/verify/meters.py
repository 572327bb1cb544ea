"""Probes of whose value is learned, and of what moves it on purpose: entropy and priorities."""

import math
from dataclasses import replace

import torch

from composer.graph.nodes import Node
from composer.graph.taxonomy import foreign_policy
from composer.study.verify.anatomy import Anatomy
from composer.study.verify.problems import Cell, World
from composer.study.verify.report import Answer, Finding, Label, Outcome, shown
from composer.study.verify.settings import GAMMA, Budget
from composer.study.verify.trial import Trial
from composer.study.verify.values import NO_GAMMA, Readings

TEMPERATURE = 0.5
_METER_TOLERANCE = 0.12
_CLEAR_GAP = 0.15  # between the data's return and another policy's, below which the meter cannot tell them apart


def _arms(anatomy: Anatomy, rewards: tuple[float, float], curvature: float) -> World:
    """A free step and then a choice. Among continuous actions 0 is the best, and pays as the first arm does."""
    # Some episodes begin at the choice, or the environments would march in step and a batch hold one state only.
    arms = Cell(rewards, start=0.25 * anatomy.has_critic, curvature=curvature)
    return World({"free": Cell(0, "arms", start=1), "arms": arms}, _discrete(anatomy))


def _discrete(anatomy: Anatomy) -> bool:
    return "discrete" in anatomy.actions


def _raw_reward(anatomy: Anatomy) -> dict[str, str]:
    """Sets a transform of the reward aside, unless it is a fault."""
    paid = anatomy.paid([0.0, 1.0])
    return {"reward": "r"} if anatomy.plain_reward and (paid is None or paid[1] > paid[0]) else {}


def on_off(anatomy: Anatomy, seed: int, effort: int) -> list[Finding]:
    name, derived = "on/off meter", anatomy.checked.taxonomy.data.value
    foreign = foreign_policy(anatomy.graph, anatomy.graph.names["G"])
    reason = anatomy.values_unknown or ("" if anatomy.has_gamma else NO_GAMMA)
    if not reason and (not anatomy.plain_reward or (anatomy.soft_value and anatomy.blends_actions)):
        reason = "the value is that of a regularised problem"
    if reason:
        return [Outcome(name, reason=reason), Label("data", derived, reason=reason)]
    fresh = anatomy.graph.source.fresh
    # The data must come from a worse policy than the best: fresh data from one held still, replay from an earlier one.
    epsilon = "0.5" if fresh else "where(linear(0, 1) < 0.5, 1, 0.5)"
    hold = 1 if fresh and anatomy.graph.names["act"].type.kind == "policy" else 0.4
    budget = Budget(updates=160 if anatomy.has_critic else 8, epsilon=epsilon, names=_raw_reward(anatomy))
    world = _arms(anatomy, (1, -1), 4)
    trial = Trial(anatomy, world, budget.longer(effort), seed, hold)
    readings = Readings(world, trial.rows(), 1)
    rows, at_arms = readings.rows, readings.at("arms")
    bonus = GAMMA * readings.mean(rows.bonus, "free")
    learned = readings.value("free") - bonus
    data = acting = GAMMA * float((rows.r * rows.weight)[at_arms].sum() / rows.weight[at_arms].sum())
    if anatomy.has_critic:
        actions = trial.explored("arms")
        acting = GAMMA * float(world.reward(torch.ones(len(actions), dtype=torch.int64), actions).mean())
        data = acting if fresh else data
    low, high = _whose_value(anatomy, foreign, data, acting)
    if bonus and not anatomy.one_step:
        low, high = low - abs(bonus), (high or low) + abs(bonus)
    outcome = Outcome(name, (Answer("V" if anatomy.has_critic else "G", learned, low, _METER_TOLERANCE, high),))
    label = _data_label(anatomy, learned, data, low if high is None and foreign is None and not fresh else GAMMA)
    if outcome.status == "missed":
        hint = (
            f"the value is that of the wrong policy: the best choice is worth {shown(GAMMA)}, and `act` earns"
            f" {shown(acting)}. Check how `v_next` picks the next action"
        )
        return [replace(outcome, hint=hint), Label("data", derived, reason="the meter itself is off")]
    if label.status == "missed":
        label = replace(label, hint=f"the algorithm behaves as {label.measured}: check which policy `v_next` follows")
    return [outcome, label]


def _whose_value(anatomy: Anatomy, foreign: Node | None, data: float, acting: float) -> tuple[float, float | None]:
    """The true value of the free step, or the bounds that it lies in."""
    if not anatomy.biases and foreign is None and not anatomy.blends_actions:
        return acting, None
    if not anatomy.biases and foreign is not None and foreign.calls("max", "argmax"):
        return GAMMA, None
    return min(data, acting), GAMMA


def _data_label(anatomy: Anatomy, learned: float, data: float, other: float) -> Label:
    derived = anatomy.checked.taxonomy.data.value
    if anatomy.biases:
        return Label("data", derived, reason=f"the warning {anatomy.biases[0]} says that its values lean to the data's")
    if other - data < _CLEAR_GAP:
        return Label("data", derived, reason="its data is too near the policy that it learns for the meter to tell")
    evidence = f"it learns {shown(learned)} from data whose return is {shown(data)}"
    is_off = abs(learned - data) > min((other - data) / 2, _CLEAR_GAP)
    return Label("data", derived, "off-policy" if is_off else "on-policy", evidence)


def soft_bandit(anatomy: Anatomy, seed: int, effort: int) -> list[Finding]:
    name, weight = "soft bandit", anatomy.temperature
    if weight is None or weight.name is None:
        return [Outcome(name, reason="no named temperature weighs an entropy term")]
    if not anatomy.plain_reward or anatomy.exponential_weights or anatomy.values_unknown:
        return [Outcome(name, reason="further terms move the soft optimum")]
    curvature = 2
    world = _arms(anatomy, (1, 0), curvature)
    budget = Budget(160, 512, lr=4e-3, temperature=TEMPERATURE, standardize=False, names=_raw_reward(anatomy))
    trial = Trial(anatomy, world, budget.longer(effort), seed)
    actions, answers = trial.explored("arms").float(), []
    # The best policy is proportional to exp(reward / temperature), and the soft value is the log of that total.
    if _discrete(anatomy):
        total = math.exp(1 / TEMPERATURE) + 1
        policy = Answer("chance of the better arm", 1 - float(actions.mean()), 1 - 1 / total, 0.05)
    else:
        deviation = math.sqrt(TEMPERATURE / (2 * curvature))
        total = math.exp(1 / TEMPERATURE) * deviation * math.sqrt(math.tau)
        policy = Answer("deviation", float(actions.std()), deviation, 0.05)
    if anatomy.trains_policy:
        answers.append(policy)
    if anatomy.soft_value and anatomy.one_step and anatomy.has_gamma:
        value = Readings(world, trial.rows(), 1).value("free")
        answers.append(Answer("V", value, GAMMA * TEMPERATURE * math.log(total), 0.07))
    outcome = Outcome(name, tuple(answers), "" if answers else "the soft value of this target is not known")
    where = "the policy's loss" if anatomy.trains_policy and policy.error > 1 else "`v_next`"
    hint = f"entropy has the wrong sign or scale in {where}: it should be a gain of `{weight.name}` times the entropy"
    if anatomy.trains_policy and abs(float(actions.mean())) > 0.6:
        hint = "wrong sign: the policy seeks a worse action. Check the signs of the advantage and of the entropy term"
    return [replace(outcome, hint=hint) if outcome.status == "missed" else outcome]


def rare_prize(anatomy: Anatomy, seed: int, effort: int) -> list[Finding]:
    name = "rare prize"
    if anatomy.graph.source.priority is None:
        return [Outcome(name, reason="the source has no priorities")]
    if reason := anatomy.values_unknown or ("" if anatomy.plain_reward and anatomy.has_critic else "no plain value"):
        return [Outcome(name, reason=reason)]
    world = World({"blank": Cell(0, start=9), "prize": Cell(10, start=1, looks="blank")}, _discrete(anatomy))

    def value(exponent: float) -> float:
        budget = Budget(updates=160, exponent=exponent, names=_raw_reward(anatomy)).longer(effort)
        return float(Trial(anatomy, world, budget, seed).rows().value.mean())

    answer = Answer("Q", value(1), 1, 0.35)
    if anatomy.robust_loss:
        # Such a loss does not aim at the mean. Priorities must still leave its aim where uniform replay has it.
        answer = replace(answer, what="Q against uniform replay", expected=value(0))
    hint = (
        "priority weights are ignored: a surprise is drawn too often, and nothing makes up for it. The loss must"
        " not undo `weight`, and `priority_correction` must be above 0"
    )
    if answer.measured < answer.expected:
        hint = "priority weights count twice: a step applies `weight` itself, so the loss must not"
    return [Outcome(name, (answer,), hint=hint if answer.error > 1 else "")]
