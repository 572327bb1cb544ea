"""`ablate`: a study from its request to its report."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from composer.components.plugins import import_modules
from composer.errors import InputError, Place, suggest
from composer.runtime.progress import Reporter
from composer.runtime.settings import choose_device
from composer.spec.spec import Settings, Spec
from composer.study.analysis import Results, analyze
from composer.study.batching import make_batches
from composer.study.cluster import run_on_ray
from composer.study.directory import Lane, StudyDirectory
from composer.study.file import read_request
from composer.study.job import make_jobs
from composer.study.local import run_locally, slots
from composer.study.options import command_line, study_keys
from composer.study.plan import Plan, make_plan
from composer.study.tracking import Tracker

EXECUTORS = ("local", "ray")
Choices = Mapping[str, Sequence[Any]] | Sequence[str] | str


@dataclass(frozen=True)
class Study:
    path: Path
    preflight: str  # each variant's changes, and what was left to train
    results: Results  # the contents of results.json; empty after a dry run


def ablate(
    spec: Spec | str | Path,
    env: Any = None,
    *,
    without: Sequence[str] | str = (),
    design: Sequence[str] | str = (),
    vary: Choices = (),
    grid: Choices = (),
    compare: Sequence[Spec | str | Path] | str = (),
    set: Settings = (),
    tuned: bool = False,
    steps: int | None = None,
    seeds: int | None = None,
    seed: int | None = None,
    metric: str | None = None,
    margin: float | str | None = None,
    episodes: int | None = None,
    evaluations: int | None = None,
    batch: int | None = None,
    threads: int | None = None,
    device: str | None = None,
    backend: str | None = None,
    precision: str | None = None,
    real_env: bool = False,
    imports: Sequence[str] = (),
    executor: str = "local",
    address: str | None = None,
    jobs: int | None = None,
    out: str | Path | None = None,
    dry_run: bool = False,
    progress: bool = True,
) -> Study:
    """Runs a study file, or a study of a spec on one environment or a list of them. Finished runs in `out` are kept.

    With no design given, each idea that the spec names is left out in turn. Arguments win over a study file's keys.
    """
    arguments = {
        **{"env": env, "without": without, "design": design, "vary": vary, "grid": grid, "compare": compare},
        **{"tuned": tuned, "steps": steps, "seeds": seeds, "seed": seed, "metric": metric, "margin": margin},
        **{"episodes": episodes, "evaluations": evaluations, "batch": batch, "threads": threads},
        **{"device": device, "backend": backend, "precision": precision, "real_env": real_env},
    }
    given = {key: value for key, value in arguments.items() if _is_given(value)}
    _check_executor(executor, address, jobs)
    import_modules(imports)
    request = read_request(spec, study_keys(given))
    plan = make_plan(request, set)
    kind = _device_kind(plan, executor, request.place("device"))
    stem = re.sub(r"[^\w.-]+", "-", plan.name)[:100]
    directory = StudyDirectory(Path("runs", f"ablate-{stem}") if out is None else Path(out).expanduser())
    if dry_run:
        return Study(directory.path, _preflight(plan, _left(plan, directory, kind)), {})
    reporter = Reporter(silent=not progress)
    with directory.writing():
        batches = _left(plan, directory, kind)
        reporter.say(preflight := _preflight(plan, batches))
        directory.begin(batches)
        if batches:
            work = make_jobs(plan, batches, directory.checkpoint if executor == "local" else lambda _: None)
            with Tracker(work, directory, reporter.console) as tracker:
                if executor == "ray":
                    run_on_ray(work, kind, address, tracker.hear)
                else:
                    run_locally(work, slots(choose_device(plan.file.device), jobs, plan.file.threads), tracker.hear)
        results = analyze(plan, directory.finished(), command_line(spec, {**given, "set": set, "import": imports}))
        from composer.study.report import write_outputs  # a dry run need not wait for matplotlib

        write_outputs(directory.path, results)
    return Study(directory.path, preflight, results)


def _is_given(value: Any) -> bool:
    return bool(value) if isinstance(value, bool | list | tuple | dict) else value is not None


def _check_executor(executor: str, address: str | None, jobs: int | None) -> None:
    if executor not in EXECUTORS:
        raise InputError(f"there is no executor called `{executor}`", suggest(executor, EXECUTORS), Place("--executor"))
    if address is not None and executor != "ray":
        raise InputError("only Ray takes an address", "add `--executor ray`", Place("--address"))
    if jobs is not None and (jobs < 1 or executor != "local"):
        cause = "Ray decides how many batches run at once" if jobs > 0 else f"cannot start {jobs} workers"
        raise InputError(cause, "give 1 or more, with the local executor", Place("--jobs"))


def _device_kind(plan: Plan, executor: str, place: Place) -> str:
    if executor == "ray":  # this machine's GPUs say nothing of the cluster's
        if plan.file.device not in (None, "auto", "cpu", "cuda"):
            raise InputError(f"Ray cannot use `{plan.file.device}`", "use cpu or cuda", place)
        return "cuda" if plan.file.device == "cuda" else "cpu"
    try:
        return choose_device(plan.file.device).type
    except InputError as error:
        raise InputError(error.cause, error.fix, place) from None


def _left(plan: Plan, directory: StudyDirectory, device: str) -> list[list[Lane]]:
    done = {(run.key, run.seed) for batch in directory.finished() for run in batch.runs}
    return make_batches(plan, device, done, directory.begun())


def _preflight(plan: Plan, batches: list[list[Lane]]) -> str:
    total = len({arm.key for arms in plan.arms.values() for arm in arms}) * len(plan.seeds)
    left = sum(map(len, batches))
    work = f"{left} runs to train, in {len(batches)} batch{'es' * (len(batches) != 1)}" if left else "nothing to train"
    return f"{plan.describe()}\n\n{work}" + f"; {total - left} are already done" * (left < total)
