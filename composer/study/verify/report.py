"""What verifying finds, as data and as text."""

import math
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

Status = Literal["passed", "missed", "not applicable"]
FOLLOWS = "probably follows from the miss on"


@dataclass(frozen=True)
class Answer:
    """One number beside its truth. Where only bounds are known, the truth lies from `expected` to `up_to`."""

    what: str
    measured: float
    expected: float
    tolerance: float
    up_to: float | None = None

    @property
    def error(self) -> float:
        """In tolerances."""
        if not math.isfinite(self.measured + self.expected):
            return math.inf
        high = self.expected if self.up_to is None else self.up_to
        return max(self.expected - self.measured, self.measured - high, 0) / self.tolerance

    @property
    def truth(self) -> str:
        return shown(self.expected) + ("" if self.up_to is None else f" to {shown(self.up_to)} ± {self.tolerance:.2f}")

    def to_json(self) -> dict[str, Any]:
        numbers = {key: getattr(self, key) for key in ("measured", "expected", "up_to", "tolerance")}
        return {"what": self.what} | {
            key: number if math.isfinite(number) else None for key, number in numbers.items() if number is not None
        }


@dataclass(frozen=True)
class Outcome:
    """One probe. With no answers it does not apply, and `reason` says why."""

    name: str
    answers: tuple[Answer, ...] = ()
    reason: str = ""
    hint: str = ""  # what a miss points to

    @property
    def error(self) -> float:
        return max((answer.error for answer in self.answers), default=0)

    @property
    def status(self) -> Status:
        return "not applicable" if not self.answers else "missed" if self.error > 1 else "passed"

    @property
    def detail(self) -> str:
        if not self.answers:
            return self.reason
        measured = ", ".join(f"{answer.what} = {shown(answer.measured)}" for answer in self.answers)
        return f"{measured} (truth {', '.join(answer.truth for answer in self.answers)})"

    def to_json(self) -> dict[str, Any]:
        answers = [answer.to_json() for answer in self.answers]
        return {"name": self.name, "status": self.status, "answers": answers, "reason": self.reason, "hint": self.hint}


@dataclass(frozen=True)
class Label:
    """One axis of the taxonomy, as the graph gives it and as a meter finds it."""

    axis: str
    derived: str
    measured: str | None = None
    reason: str = ""  # the evidence, or why there is none
    hint: str = ""

    @property
    def name(self) -> str:
        return f"{self.axis} label"

    @property
    def status(self) -> Status:
        return "not applicable" if self.measured is None else "passed" if self.measured == self.derived else "missed"

    @property
    def error(self) -> float:
        return 2 if self.status == "missed" else 0

    @property
    def detail(self) -> str:
        if self.measured is None:
            return f"derived {self.derived}; {self.reason}"
        return f"derived {self.derived}, measured {self.measured}: {self.reason}"

    def to_json(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("derived", "measured", "status", "reason", "hint")}


Finding = Outcome | Label


def first_cause(findings: Iterable[Finding]) -> Finding | None:
    """The first miss that no other explains."""
    return next((found for found in findings if found.status == "missed" and not found.hint.startswith(FOLLOWS)), None)


@dataclass(frozen=True)
class Verification:
    """`print` it for the report. It is true when it has passed."""

    name: str
    title: str
    findings: tuple[Finding, ...]
    notes: tuple[str, ...] = ()

    @property
    def probes(self) -> dict[str, Outcome]:
        return {found.name: found for found in self.findings if isinstance(found, Outcome)}

    @property
    def labels(self) -> dict[str, Label]:
        return {found.axis: found for found in self.findings if isinstance(found, Label)}

    @property
    def misses(self) -> list[Finding]:
        return [found for found in self.findings if found.status == "missed"]

    @property
    def hint(self) -> str:
        """What to look at first; empty where nothing missed."""
        cause = first_cause(self.findings)
        return cause.hint if cause else ""

    @property
    def passed(self) -> bool:
        """Nothing missed, and at least one probe applied."""
        return not self.misses and any(found.status == "passed" for found in self.findings)

    def __bool__(self) -> bool:
        return self.passed

    @property
    def verdict(self) -> str:
        statuses = [found.status for found in self.findings]
        counts = ", ".join(f"{statuses.count(s)} {s}" for s in ("missed", "passed", "not applicable") if s in statuses)
        outcome = "passes" if self.passed else "fails" if self.misses else "is not verified"
        if self.passed and 3 * statuses.count("passed") < len(statuses):
            outcome = "passes the little that applies"
        return f"{self.title} {outcome}: {counts}\n{wrapped('', self.hint)}".rstrip()

    def __str__(self) -> str:
        return "\n".join([*(f"note: {note}" for note in self.notes), *map(line, self.findings), "", self.verdict])

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "passed": self.passed,
            "hint": self.hint,
            "probes": [probe.to_json() for probe in self.probes.values()],
            "labels": {axis: label.to_json() for axis, label in self.labels.items()},
            "notes": list(self.notes),
        }


def shown(number: float) -> str:
    return f"{round(number, 2) + 0.0:.2f}" if abs(number) < 1e4 else f"{number:.1e}"


def wrapped(lead: str, text: str) -> str:
    return textwrap.fill(text, 120, initial_indent=lead, subsequent_indent=" " * len(lead), break_on_hyphens=False)


def line(found: Finding) -> str:
    status = "MISSED" if found.status == "missed" else found.status
    text = wrapped(f"{found.name:<14}{status:<16}", found.detail)
    return f"{text}\n{wrapped(' ' * 30 + '-> ', found.hint)}" if found.status == "missed" else text
