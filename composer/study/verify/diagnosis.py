"""From the pattern of misses among the value probes to the fault that explains them."""

from collections.abc import Mapping
from dataclasses import replace

from composer.graph.nodes import inputs_of
from composer.study.verify.anatomy import Anatomy
from composer.study.verify.report import FOLLOWS, Finding, Label, Outcome, shown
from composer.study.verify.settings import GAMMA

_RUNAWAY = 12  # far beyond any value of the probes

_OTHERWISE = {
    "one step": "the value is not the reward: `G` or the loss scales or shifts it. Write a meant scale in `reward`",
    "echo": "rows are mixed up: each value should follow its own observation and its own reward. Look for a mean over"
    " the batch, a shift in time, or an `observation` that hides the difference",
    "chain": "the reward is passed back wrongly: check the discount, and which step each term of `G` comes from",
    "two rooms": "values do not settle at reward / (1 - gamma): check the discount, and that lagged copies are moved",
    "doorway": "bootstrap from the wrong state: at a time limit `v_next` must be the value of the true `s_next`",
    "lambda meter": "sampled rewards and learned values are mixed in the wrong proportion: check `lam`, `n` and traces",
}


def diagnosed(outcomes: Mapping[str, Outcome], label: Label, anatomy: Anatomy) -> list[Finding]:
    """The findings with hints. One fault moves many values, and is named at the probe that shows it best."""
    findings: list[Finding] = [*outcomes.values(), label]
    missed = [found.name for found in findings if found.status == "missed"]
    if not missed:
        return findings
    culprit, hint = _fault(outcomes, anatomy)
    if culprit not in missed:
        culprit = missed[0]
        hint = _OTHERWISE.get(culprit, f"`G` does not behave as {label.derived}: see how `v_next` enters it")
    follows = f"{FOLLOWS} {culprit}"
    return [
        replace(found, hint=hint if found.name == culprit else follows) if found.name in missed else found
        for found in findings
    ]


def _fault(outcomes: Mapping[str, Outcome], anatomy: Anatomy) -> tuple[str, str]:
    one, chain, rooms = outcomes["one step"], outcomes["chain"], outcomes["two rooms"]
    value, truth = one.answers[0].measured, one.answers[0].expected
    if not abs(value) < _RUNAWAY:
        return one.name, (
            "the values run away from their target: a wrong sign in the loss or the step, or neither a terminal mask"
            " nor a discount"
        )
    if value * truth < -0.5:
        return one.name, "wrong sign: a reward of 1 is learned as a loss. Check the signs in `reward`, `G` and the loss"
    echo = outcomes["echo"].answers
    if value > 3 * abs(truth) and anatomy.bootstraps:
        return one.name, (
            "no terminal mask: `G` bootstraps after the episode has terminated. Make the discount"
            " `where(terminated, 0, gamma)`"
        )
    if abs(echo[0].measured - echo[1].measured) < 0.5:
        if abs(value) < 0.3 and all(abs(answer.measured) < 0.3 for answer in rooms.answers):
            return one.name, "nothing is learned: the rate is 0, or `G` does not carry the reward to the value"
        return "echo", _OTHERWISE["echo"]
    if one.error > 3 or not chain.answers:
        return "", ""
    return _passing_back(chain, rooms, outcomes["doorway"], anatomy)


def _passing_back(chain: Outcome, rooms: Outcome, doorway: Outcome, anatomy: Anatomy) -> tuple[str, str]:
    # `last` also holds where a batch ends, so this fault can cut the chain too. Only it shuts both door and room.
    is_cut = rooms.answers and 0 < rooms.answers[0].measured < 0.7 * rooms.answers[0].expected
    if is_cut and abs(doorway.answers[0].measured) < 0.15 and "last" in inputs_of(anatomy.graph.names["G"]):
        return rooms.name, (
            "truncation is taken as termination: where a time limit or the batch cuts an episode, `G` must still"
            " bootstrap. Mask the discount with `terminated`, and not with `last`"
        )
    if rooms.status == "passed" and chain.error > 1.5:
        # A room leads to itself, so it is the one probe in which `s` serves as well as `s_next`.
        return chain.name, "bootstrap from the wrong state: `v_next` must be the value of `s_next`, and not of `s`"
    if chain.status == "missed":
        first = chain.answers[0]
        if len(chain.answers) > 1 and chain.answers[1].measured < -0.2:
            return chain.name, "wrong sign: `G` subtracts the value of what follows"
        implied = GAMMA * max(first.measured / first.expected, 0) ** 0.5
        unread = "" if "gamma" in anatomy.graph.names else " Nothing reads `gamma`."
        other = "" if rooms.answers or not anatomy.bootstraps else ", and `v_next` must be the value of `s_next`"
        return chain.name, (
            f"wrong discount: with `gamma` at {GAMMA}, each step discounts by about {shown(implied)}.{unread}"
            f" `G` must apply `gamma` once for each step{other}"
        )
    if rooms.status == "missed":
        high, low = rooms.answers
        if low.error > 1 and low.measured > low.expected and high.measured < high.expected:
            return rooms.name, "bootstrap from the wrong state: at a time limit one room takes the value of another"
        if high.error > 1 and high.measured > 1:
            implied = 1 - (1 - GAMMA) * high.expected / high.measured
            return rooms.name, (
                f"wrong discount: with `gamma` at {GAMMA}, a bootstrap discounts by about {shown(implied)}. Otherwise"
                " `v_next` is biased"
            )
    return "", ""
