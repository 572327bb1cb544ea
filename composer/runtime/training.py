"""`train`: a run from its spec to its directory."""

import csv
import json
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from composer.errors import InputError, Place
from composer.runtime.authoring import as_environment, check
from composer.runtime.progress import Reporter
from composer.runtime.trainer import Reading, Trainer
from composer.spec.loading import load_spec
from composer.spec.spec import Settings, Spec

DEFAULT_STEPS = 100_000
READINGS = 100  # in a run


@dataclass(frozen=True)
class Run:
    path: Path
    summary: dict[str, Any]


def _claim(out: str | Path | None, name: str) -> Path:
    stem = re.sub(r"[^\w.-]+", "-", name)
    for number in count(1):
        path = Path("runs", f"{stem}-{number}") if out is None else Path(out)
        if out is not None or not path.exists():
            break
    if (path / "summary.json").exists():
        raise InputError("this directory already holds a run", "choose another with `--out`", Place(str(path)))
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the directory: {error.strerror}", place=Place(str(path))) from None
    return path


def train(
    spec: Spec | str | Path,
    env: Any,
    *,
    steps: int | None = None,
    seeds: int = 1,
    seed: int = 0,
    set: Settings = (),
    without: Sequence[str] = (),
    tuned: bool = False,
    device: str | None = None,
    backend: str = "auto",
    real_env: bool = False,
    workers: int = 0,
    out: str | Path | None = None,
    progress: bool = True,
) -> Run:
    """Trains `seeds` seeds, counted from `seed`, for `steps` environment steps each."""
    reporter = Reporter(silent=not progress)
    resolved, environment = load_spec(spec), as_environment(env)
    resolved = load_spec(resolved.tuned(environment.name) if tuned else resolved, set, without)
    checked = check(resolved, environment)
    for warning in checked.warnings:
        reporter.say(f"warning: {warning}")
    lanes = range(seed, seed + seeds)
    steps = int(resolved.steps or DEFAULT_STEPS if steps is None else steps)
    path = _claim(out, f"{resolved.name}-{environment.name}")
    with Trainer(
        resolved,
        environment,
        lanes,
        steps,
        backend=backend,
        device=device,
        real_env=real_env,
        workers=workers,
        say=reporter.say,
    ) as trainer:
        kind = "the real environment" if trainer.host else "its tensor version"
        reporter.say(
            f"{resolved.title} ({checked.taxonomy}) on {environment.name}: {trainer.backend}, {trainer.device}, {kind}"
        )
        (path / "spec.yaml").write_text(resolved.to_yaml(), encoding="utf-8")
        began = time.perf_counter()
        readings = _train(trainer, reporter)
        seconds = time.perf_counter() - began
        scores = trainer.evaluate().means
    finite = readings[-1].finite
    summary = {
        "algorithm": resolved.name,
        "env": environment.name,
        "steps": trainer.steps,
        "backend": trainer.backend,
        "device": str(trainer.device),
        "seconds": seconds,
        "runs": [
            {"seed": lane, "status": "ok" if ok else "diverged", "eval_return": float(score) if ok else None}
            for lane, ok, score in zip(lanes, finite, scores, strict=True)
        ],
    }
    (path / "summary.json").write_text(json.dumps(summary, indent=2))
    with (path / "metrics.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["steps", "seed", "episodes", "return", "length", *readings[0].losses])
        for r in readings:
            columns = zip(lanes, r.episodes, r.mean_return, r.mean_length, *r.losses.values(), strict=True)
            writer.writerows([r.steps, *row] for row in columns)
    from composer.runtime.curve import draw_curve

    returns = np.stack([reading.mean_return for reading in readings])
    title = f"{resolved.title} on {environment.name}"
    draw_curve(path / "curve.png", title, [reading.steps for reading in readings], returns, scores[finite])
    return Run(path, summary)


def _train(trainer: Trainer, reporter: Reporter) -> list[Reading]:
    readings, latest = [], None
    with reporter.begin(0, trainer.total_steps, len(trainer.seeds)):
        for point in range(1, READINGS + 1):
            before = trainer.steps
            trainer.advance_to(trainer.total_steps * point // READINGS)
            if trainer.steps > before:
                readings.append(reading := trainer.read())
                latest = float(np.nanmean(reading.mean_return)) if np.isfinite(reading.mean_return).any() else latest
                reporter.update(trainer.steps, latest)
    return readings
