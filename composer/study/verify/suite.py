"""Running the probes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from composer.errors import InputError, suggest
from composer.runtime.authoring import check
from composer.runtime.settings import using_threads
from composer.runtime.trainer import MAX_SEED
from composer.spec.loading import load_spec
from composer.spec.spec import Settings, Spec
from composer.study.verify import control, meters, values
from composer.study.verify.anatomy import Anatomy
from composer.study.verify.report import FOLLOWS, Finding, Outcome, Verification, first_cause, line
from composer.study.verify.trial import Unsuited

Probe = Callable[[Anatomy, int, int], list[Finding]]  # (algorithm, seed, multiple of the usual training)

# Simplest first, so that the first miss is the nearest to its cause.
GROUPS: dict[str, Probe] = {
    "values": values.values,
    "rare prize": meters.rare_prize,
    "finite MDP": control.finite_mdp,
    "offset box": control.offset_box,
    "LQR": control.lqr,
    "on/off meter": meters.on_off,
    "soft bandit": meters.soft_bandit,
}
_SECOND_EFFORT = 3


def verify(
    spec: Spec | str | Path,
    *,
    set: Settings = (),
    without: Sequence[str] | str = (),
    only: Sequence[str] | str = (),
    seed: int = 0,
    say: Callable[[str], None] = lambda _: None,
) -> Verification:
    """Trains a spec on tiny problems with known answers. `only` names some of `GROUPS`; `say` gets each line."""
    groups = _chosen([only] if isinstance(only, str) else only)
    if not 0 <= seed < MAX_SEED:
        raise InputError("the seed is out of range", f"use a seed from 0 to {MAX_SEED - 1}")
    anatomy = Anatomy(check(load_spec(spec, set, without)))
    notes = []
    if workers := anatomy.graph.source.workers:
        notes.append(f"verified with workers=0 in place of {workers}: the update is tested, and its asynchrony is not")
    for note in notes:
        say(f"note: {note}")
    findings: list[Finding] = []
    for group in groups:
        earlier = first_cause(findings)
        for found in _attempted(group, anatomy, seed, again=earlier is None):
            if earlier and earlier.name in values.PROBES and found.status == "missed":
                found = replace(found, hint=f"{FOLLOWS} {earlier.name}")
            findings.append(found)
            say(line(found))
    resolved = anatomy.graph.spec
    return Verification(resolved.name, resolved.title, tuple(findings), tuple(notes))


def _chosen(only: Sequence[str]) -> list[str]:
    def plain(name: str) -> str:
        return "".join(filter(str.isalnum, name.lower()))

    for name in only:
        if plain(name) not in map(plain, GROUPS):
            raise InputError(f"there is no group of probes called `{name}`", suggest(name, GROUPS))
    return [group for group in GROUPS if not only or plain(group) in map(plain, only)]


def _attempted(group: str, anatomy: Anatomy, seed: int, again: bool) -> list[Finding]:
    """A miss may be bad luck or slow learning, so it counts only if a longer run from another seed repeats it."""
    try:
        with using_threads(1):
            findings = GROUPS[group](anatomy, seed, 1)
            if again and any(found.status == "missed" for found in findings):
                findings = GROUPS[group](anatomy, seed + 1, _SECOND_EFFORT)
    except Unsuited as error:
        return [Outcome(group, reason=str(error))]
    return findings
