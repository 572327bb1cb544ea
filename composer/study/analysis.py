"""From finished runs to the contents of `results.json`, which every other output is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from composer.study import aggregates
from composer.study.design import BASE, Contrast
from composer.study.directory import FORMAT, Finished
from composer.study.plan import Plan
from composer.study.scores import Scores, score_runs
from composer.study.statistics import Comparison, compare

Results = dict[str, Any]
METRICS = {"final": "final return", "auc": "area under the curve"}
_THRESHOLDS = np.linspace(0, 1, 51)


def contrasted(contrast: Contrast, scores: Mapping[str, np.ndarray], level: float, margin: float) -> Comparison:
    ours, theirs = (np.mean([scores[name] for name in side], 0) for side in (contrast.plus, contrast.minus))
    return compare(contrast.scale * ours, contrast.scale * theirs, level, margin)


class _Analysis:
    def __init__(self, plan: Plan, batches: Sequence[Finished]) -> None:
        self.plan, self.metric = plan, plan.file.metric
        self.stored = {(run.key, run.seed): (run, batch) for batch in batches for run in batch.runs}
        self.runs = [
            {name: [self.stored[arms[i].key, seed][0] for seed in plan.seeds] for name, arms in plan.arms.items()}
            for i in range(len(plan.tasks))
        ]
        self.scores = [score_runs(runs, task.entry) for runs, task in zip(self.runs, plan.tasks, strict=True)]
        self.several = len(plan.tasks) > 1
        self.margin = float(plan.file.margin.removesuffix("%"))
        if plan.file.margin.endswith("%"):
            self.margin *= (1 if self.several else self.scores[0].span) / 100
        self.diverged = {
            name: sum(run.status != "ok" for runs in self.runs for run in runs[name]) for name in plan.variants
        }

    def normalized(self, metric: str, variant: str) -> np.ndarray:
        return np.stack([scores.normalized(metric, variant) for scores in self.scores], 1)

    def by_seed(self, metric: str) -> dict[str, np.ndarray]:
        """A seed's runs on several environments share random streams, so together they count as one sample."""
        if not self.several:
            return self.scores[0].metrics[metric]
        return {name: self.normalized(metric, name).mean(1) for name in self.plan.variants}

    def comparison(self, contrast: Contrast) -> dict[str, Any]:
        def estimate(scores: Mapping[str, np.ndarray], level: float) -> dict[str, Any]:
            found = contrasted(contrast, scores, level, 0)
            return {"difference": found.difference, "interval": list(found.interval)}

        # Scores that are equal only because the runs failed, or because no return ever moved, show no equivalence.
        is_blind = any(self.diverged[name] for name in contrast.plus + contrast.minus)
        is_blind |= not any(scores.span for scores in self.scores)
        level, tasks = self.plan.level, self.plan.tasks
        found = contrasted(contrast, self.by_seed(self.metric), level, 0 if is_blind else self.margin)
        return {
            "name": contrast.name,
            "kind": contrast.kind,
            "verdict": found.verdict,
            "difference": found.difference,
            "interval": list(found.interval),
            "seeds_needed": found.seeds_needed,
            "metrics": {metric: estimate(self.by_seed(metric), level) for metric in METRICS},
            "environments": {
                task.name: estimate(scores.metrics[self.metric], level / len(tasks))
                for task, scores in zip(tasks, self.scores, strict=True)
            },
        }

    def bootstrapped(self, statistic: aggregates.Statistic, *variants: str) -> dict[str, Any]:
        samples = [self.normalized(self.metric, name) for name in variants]
        interval = aggregates.stratified_bootstrap(statistic, *samples, confidence=1 - self.plan.file.alpha)
        return {"value": statistic(*samples).tolist(), "interval": interval.tolist()}

    def variant(self, name: str) -> dict[str, Any]:
        plan, against = self.plan, self.plan.variants[name].against
        found: dict[str, Any] = {
            "name": name,
            "mean": {metric: float(self.by_seed(metric)[name].mean()) for metric in METRICS},
            "diverged": self.diverged[name],
            "taxonomy": plan.arms[name][0].checked.taxonomy.labels,
            "aggregates": {key: self.bootstrapped(summary, name) for key, summary in aggregates.SUMMARIES.items()},
            "specs": {arm.task.name: arm.checked.graph.spec.to_yaml() for arm in plan.arms[name]},
        }
        if self.several:
            profile = partial(aggregates.performance_profile, thresholds=_THRESHOLDS)
            found["profile"] = {"thresholds": _THRESHOLDS.tolist(), **self.bootstrapped(profile, name)}
        if name != BASE:
            found["against"] = against
            found["changes"] = [{"on": where, **asdict(changes)} for changes, where in plan.changes(name).items()]
            improvement = self.bootstrapped(aggregates.probability_of_improvement, name, against)
            found["aggregates"]["probability_of_improvement"] = improvement
        return found

    def environment(self, index: int) -> dict[str, Any]:
        task, scores = self.plan.tasks[index], self.scores[index]
        points = scores.curves[BASE].shape[1]
        return {
            "name": task.name,
            "steps": task.steps,
            "low": scores.low,
            "high": scores.high,
            "diverged_score": scores.penalty,
            "curve_steps": [task.steps * point // points for point in range(1, points + 1)],
        }

    def rows(self, index: int, scores: Scores) -> list[dict[str, Any]]:
        environment = self.environment(index)
        return [
            {
                "variant": name,
                "env": environment["name"],
                "seed": run.seed,
                "status": run.status,
                "diverged_by": None if run.diverged_at is None else environment["curve_steps"][run.diverged_at],
                **{metric: float(scores.metrics[metric][name][i]) for metric in METRICS},
                "curve": scores.curves[name][i].tolist(),
            }
            for name, runs in self.runs[index].items()
            for i, run in enumerate(runs)
        ]

    def provenance(self) -> dict[str, Any]:
        """What may differ between two executions of one study."""
        steps = {arm.key: arm.task.steps for arms in self.plan.arms.values() for arm in arms}
        used = [self.stored[key, seed] for key in steps for seed in self.plan.seeds]
        versions: dict[str, set[str]] = {}
        for _, batch in used:
            for package, version in batch.versions.items():
                versions.setdefault(package, set()).add(version)
        cost = {
            "runs": len(used),
            "batches": len({id(batch) for _, batch in used}),
            "steps": sum(steps[run.key] for run, _ in used),
            "training_seconds": sum(batch.seconds / len(batch.runs) for _, batch in used),
            "setup_seconds": sum(batch.setup_seconds / len(batch.runs) for _, batch in used),
            "backends": sorted({f"{batch.backend} on {batch.device}" for _, batch in used}),
        }
        return {"cost": cost, "versions": {package: sorted(found) for package, found in versions.items()}}


def analyze(plan: Plan, batches: Sequence[Finished], command: str) -> Results:
    analysis, file = _Analysis(plan, batches), plan.file
    comparisons = [analysis.comparison(contrast) for contrast in plan.contrasts]
    return {
        "format": FORMAT,
        "title": plan.title,
        "paper": file.paper,
        "description": file.description,
        "command": command,
        "metric": file.metric,
        "unit": "normalised score" if analysis.several else "return",
        "alpha": file.alpha,
        "comparisons": len(comparisons),
        "margin": analysis.margin,
        "margin_rule": file.margin,
        "seeds": list(plan.seeds),
        "episodes": file.episodes,
        "curves": "evaluation" if file.evaluations else "training",
        "tuned": file.tuned,
        "warnings": plan.cautions,
        "skipped": plan.skipped,
        "variants": [found | analysis.variant(found["name"]) for found in comparisons if found["kind"] == "variant"],
        "effects": [found for found in comparisons if found["kind"] != "variant"],
        "base": {"title": plan.base.title, **analysis.variant(BASE)},
        "environments": [analysis.environment(index) for index in range(len(plan.tasks))],
        "runs": [row for index, scores in enumerate(analysis.scores) for row in analysis.rows(index, scores)],
        **analysis.provenance(),
    }
