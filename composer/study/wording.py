"""The phrases and number formats that the terminal, the report, the figures and the LaTeX table share."""

import math
from collections.abc import Sequence
from typing import Any

from composer.study.analysis import METRICS, Results
from composer.study.design import BASE
from composer.study.statistics import MAX_SEEDS_ADVISED

NOT_RETUNED = (
    "Variants were not retuned: each keeps the settings of the spec that it comes from. "
    "One that does worse here may do as well with other settings or a longer budget."
)


class Wording:
    def __init__(self, results: Results) -> None:
        self.results = results
        first = results["environments"][0]
        self.several = len(results["environments"]) > 1
        self.span = 1 if self.several else first["high"] - first["low"]
        self.metric = METRICS[results["metric"]]
        self.other_key = next(key for key in METRICS if key != results["metric"])
        self.other = METRICS[self.other_key]
        self.quantity = f"normalised {self.metric}" if self.several else self.metric
        self.confidence = f"{100 * (1 - results['alpha']):g}%"

    def number(self, value: float, signed: bool = False, span: float | None = None) -> str:
        """To about a thousandth of the range of scores."""
        span = self.span if span is None else span
        digits = min(max(3 - math.floor(math.log10(span)), 0), 8) if span > 0 else 1
        return f"{value + 0.0:{'+' if signed else 'z'},.{digits}f}".replace("-", "−")

    def interval(self, limits: Sequence[float], signed: bool = True, span: float | None = None) -> str:
        return f"[{', '.join(self.number(limit, signed, span) for limit in limits)}]"

    def name(self, row: dict[str, Any]) -> str:
        against = row.get("against", BASE)
        return str(row["name"]) if against == BASE else f"{row['name']} (against {against})"

    def advice(self, row: dict[str, Any]) -> str:
        if row["verdict"] != "inconclusive":
            return ""
        return f"about {row['seeds_needed']}" if row["seeds_needed"] else f"over {MAX_SEEDS_ADVISED:,}"

    @property
    def setting(self) -> str:
        budgets = ", ".join(f"{env['name']} ({env['steps']:,} steps)" for env in self.results["environments"])
        return f"{len(self.results['seeds'])} paired seeds on {budgets}"

    @property
    def method(self) -> str:
        count = self.results["comparisons"]
        corrected = f", corrected for {count} comparisons" * (count > 1)
        margin = self.number(self.results["margin"])
        intervals = f"{self.confidence} intervals{corrected}"
        return f"Differences in {self.quantity}, with {intervals}. Equivalent means within ±{margin}."

    @property
    def failures(self) -> list[dict[str, Any]]:
        return [run for run in self.results["runs"] if run["status"] != "ok"]

    @property
    def failure_note(self) -> str:
        scores = ", ".join(
            f"{self.number(env['diverged_score'], span=env['high'] - env['low'])} on {env['name']}"
            for env in self.results["environments"]
        )
        return f"{len(self.failures)} of {len(self.results['runs'])} runs diverged. They are kept, and score {scores}."
