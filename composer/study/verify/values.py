"""Probes of the learned value. Actions change nothing in them, so the truth is the same for every policy."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import torch

from composer.graph.nodes import inputs_of, upstream
from composer.study.verify.anatomy import Anatomy
from composer.study.verify.diagnosis import diagnosed
from composer.study.verify.problems import Cell, World
from composer.study.verify.report import Answer, Finding, Label, Outcome, shown
from composer.study.verify.settings import GAMMA, Budget
from composer.study.verify.trial import Rows, Trial

NO_GAMMA = "the target has no `gamma` for the probe to set"
_TOLERANCE = 0.08
_ROOM_TOLERANCE = 0.4  # an error in one step is repeated 1 / (1 - gamma) times

PROBES: dict[str, dict[str, Cell]] = {
    "one step": {"only": Cell(1, start=1)},
    "echo": {"+1": Cell(1, start=1), "-1": Cell(-1, start=1)},
    "chain": {"1st": Cell(0, "2nd", start=1), "2nd": Cell(0, "3rd"), "3rd": Cell(1)},
    "two rooms": {"H": Cell(1, "H", start=1), "L": Cell(0, "L", start=0.5)},
    # Time runs out on the way through the door, where every target must bootstrap, however far it looks.
    "doorway": {
        "porch": Cell(0, "hall", start=1),
        "hall": Cell(0, "door"),
        "door": Cell(0, "beyond"),
        "beyond": Cell(1, start=1),
    },
    "lambda meter": {
        "A": Cell(0, "after A", start=2),
        "B": Cell(0, "after B", start=2),
        "after A": Cell(1),
        "after B": Cell(0, looks="after A"),
    },
}
_READ = {"chain": ("1st", "2nd", "3rd"), "doorway": ("door",), "lambda meter": ("A",)}


@dataclass(frozen=True)
class Readings:
    """A world's rows, in units in which a reward of 1 is worth 1 more than a reward of 0."""

    world: World
    rows: Rows
    unit: float

    @classmethod
    def of(cls, trial: Trial) -> "Readings":
        rows = trial.rows()
        # A `reward` that does not rise with `r` is a fault to show, and no change of scale to allow for.
        spread = float(rows.r.var())
        slope = float(torch.cov(torch.stack([rows.r, rows.reward]))[0, 1]) / spread if spread else 0
        if not slope * spread**0.5 > 0.5 * float(rows.reward.std()):
            return cls(trial.env, replace(rows, reward=rows.r), 1)
        return cls(trial.env, rows, slope)

    def at(self, name: str) -> torch.Tensor:
        return self.rows.seen == self.world.seen.index(self.world.cells[name].looks or name)

    def mean(self, column: torch.Tensor, name: str) -> float:
        return float(column[self.at(name)].mean()) / self.unit

    def value(self, name: str) -> float:
        return self.mean(self.rows.value, name)

    def truths(self, gamma: float) -> dict[str, float]:
        """The exact value of each state, under the spec's own reward and entropy bonus."""
        world, rows = self.world, self.rows
        paid = [
            float(rows.reward[self.at(name) & (rows.r == cell.reward)].mean()) / self.unit
            + (gamma * self.mean(rows.bonus, name) if cell.then else 0)
            for name, cell in world.cells.items()
        ]
        onward = (world.moves[:, 0] * ~world.ends[:, None]).double().numpy()
        return dict(zip(world.names, np.linalg.solve(np.eye(len(paid)) - gamma * onward, paid).tolist(), strict=True))


def values(anatomy: Anatomy, seed: int, effort: int) -> list[Finding]:
    derived = anatomy.checked.taxonomy.target.value
    if anatomy.values_unknown:
        unknown = [Outcome(name, reason=anatomy.values_unknown) for name in PROBES]
        return [*unknown, Label("target", derived, reason=anatomy.values_unknown)]
    names, why = list(PROBES), ""
    if not anatomy.has_gamma:
        names, why = ["one step", "echo"], NO_GAMMA
    elif anatomy.graph.recurrent:
        names, why = ["one step", "echo", "chain"], "a network with memory sees through shared states and time limits"
    world = World({key: cell for name in names for key, cell in PROBES[name].items()}, "discrete" in anatomy.actions)
    # With no value to learn, `G` is read from the first batch.
    updates = 300 * effort if anatomy.has_critic else 8
    budget = Budget(updates, temperature=1e-3, weight_noise=0.02)  # a maximum over noisy values is too high
    trial = Trial(anatomy, world, budget, seed)
    readings = Readings.of(trial)
    truths = readings.truths(GAMMA)
    outcomes = {name: Outcome(name, reason=why) for name in PROBES}
    for name in names:
        outcomes[name] = _outcome(name, anatomy, trial, readings, truths)
    if any(outcomes[name].status == "missed" for name in names if name != "lambda meter"):
        why = "the meter needs right values"
    label = Label("target", derived, reason=why) if why else _label(derived, readings, truths)
    return diagnosed(outcomes, label, anatomy)


def _outcome(name: str, anatomy: Anatomy, trial: Trial, readings: Readings, truths: Mapping[str, float]) -> Outcome:
    states = _READ.get(name, tuple(PROBES[name]))
    if name in ("two rooms", "doorway") and not anatomy.bootstraps:
        return Outcome(name, reason="a Monte Carlo return cannot see past a time limit")
    has_bonus = abs(readings.mean(readings.rows.bonus, "only")) > _TOLERANCE / 4
    if name not in ("one step", "echo") and has_bonus and not anatomy.one_step:
        return Outcome(name, reason="a target of several steps counts the entropy bonus of only some of them")
    if name == "lambda meter":
        share = _sampled_share(anatomy, trial)
        if isinstance(share, str):
            return Outcome(name, reason=share)
        truths = {"A": truths["A"] - (1 - share) * _half_gap(truths)}
    if not anatomy.has_critic:
        # Only in a first state do the rewards to go and the whole episode's agree.
        states = tuple(state for state in states if PROBES[name][state].start)
    letter, tolerance = "V" if anatomy.has_critic else "G", _ROOM_TOLERANCE if name == "two rooms" else _TOLERANCE
    answers = (
        Answer(letter if len(PROBES[name]) == 1 else f"{letter}({s})", readings.value(s), truths[s], tolerance)
        for s in states
    )
    return Outcome(name, tuple(answers))


def _half_gap(truths: Mapping[str, float]) -> float:
    """How far the value of A falls when it is taken from the shared observation, and not from the reward."""
    return (truths["A"] - truths["B"]) / 2


def _sampled_share(anatomy: Anatomy, trial: Trial) -> float | str:
    """The weight of the second reward itself in the target of the first step, or why it is not known."""
    graph, horizon = trial.graph, anatomy.checked.taxonomy.horizon
    if not anatomy.bootstraps:
        return 1
    if any(node.calls("drop_top") for node in upstream(graph.names["G"])):
        return "dropping atoms lowers an uncertain value on purpose"
    if anatomy.one_step:
        is_plain = not any(node.has("over_time") and not node.has("window") for node in upstream(graph.names["G"]))
        return 0 if is_plain else "it is not known how far `G` looks ahead"
    if "logp_act" in inputs_of(graph.names["G"]):
        return "importance ratios cut the traces by an amount that depends on the policy"
    source = graph.source
    # The end of a rollout or of a replayed sequence forces a bootstrap.
    uncut = 1 if source.whole_episodes or not source.ordered else 1 - 1 / getattr(source, "sequence", source.slots)
    if horizon == "n-step":
        return uncut
    lam = graph.names.get("lam")
    return uncut * lam.value if lam and lam.op == "constant" else "the traces have no constant `lam`"


def _label(derived: str, readings: Readings, truths: Mapping[str, float]) -> Label:
    share = (readings.value("A") - readings.value("B")) / (truths["A"] - truths["B"])
    if share < 0.6:
        evidence = f"a learned value stands in for {min(1 - share, 1):.0%} of the next reward"
        return Label("target", derived, "td", evidence)
    limit = readings.world.problem.time_limit or 0
    gap, longest = (readings.value("H") - readings.value("L")), (truths["H"] - truths["L"]) * (1 - GAMMA**limit)
    if gap > 1.25 * longest:
        return Label(
            "target", derived, "td", f"a room is worth {shown(gap)}, and no episode pays over {shown(longest)}"
        )
    return Label("target", derived, "monte-carlo", "values follow the sampled rewards alone")
