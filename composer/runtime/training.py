"""`train` and `resume`: a run from its spec to its summary."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from composer.envs.environment import Environment
from composer.errors import ComposerError, InputError, Place
from composer.runtime.authoring import as_environment, check
from composer.runtime.checkpoints import Checkpoints
from composer.runtime.directory import SPEC, SUMMARY, claimed, locked, remove, write_text, writing
from composer.runtime.logged import require_loggable
from composer.runtime.progress import Reporter
from composer.runtime.record import RECORD, Options, Record
from composer.runtime.run import Run
from composer.runtime.session import Session
from composer.runtime.settings import using_threads
from composer.runtime.trainer import Trainer
from composer.spec.loading import load_spec
from composer.spec.spec import Settings, Spec

DEFAULT_STEPS = 100_000
MOST_SEEDS = 65_536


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
    eval_every: int | None = None,
    eval_episodes: int | None = None,
    checkpoint_every: int | None = None,
    log: Sequence[str] | str = (),
    device: str | None = None,
    backend: str = "auto",
    precision: str = "float32",
    real_env: bool = False,
    workers: int = 0,
    out: str | Path | None = None,
    progress: bool = True,
) -> Run:
    """Trains `seeds` seeds, counted from `seed`, for `steps` environment steps each.

    A seed that diverges has that status in the summary, and the others go on. Any other failure raises `RunError`.
    """
    if not 1 <= seeds <= MOST_SEEDS:
        raise InputError(f"cannot train {seeds:,} seeds", f"give a number from 1 to {MOST_SEEDS:,}", Place("--seeds"))
    reporter = Reporter(silent=not progress)
    resolved, environment = load_spec(spec), as_environment(env)
    resolved = load_spec(resolved.tuned(environment.name) if tuned else resolved, set, without)
    checked = check(resolved, environment)
    options = Options.given(
        steps=resolved.steps or DEFAULT_STEPS if steps is None else steps,
        seeds=list(range(seed, seed + seeds)),
        backend=backend,
        device=None if device is None else str(device),
        precision=precision,
        real_env=real_env or bool(workers),  # also if it is resumed with none
        workers=workers,
        eval_every=eval_every,
        eval_episodes=eval_episodes,
        checkpoint_every=checkpoint_every,
        log=list(dict.fromkeys([log] if isinstance(log, str) else log)),
    )
    require_loggable(checked.graph, options.log)
    for warning in checked.warnings:
        reporter.say(f"warning: {warning}")
    record = Record.of(checked.graph, environment, options)
    with claimed(out, f"{resolved.name}-{environment.name}") as path:
        # Before compiling, so that a run can be resumed however early it is killed.
        _describe(path, record)
        return _complete(path, record, resolved, environment, reporter)


def resume(
    directory: str | Path,
    env: Any = None,
    *,
    steps: int | None = None,
    checkpoint_every: int | None = None,
    device: str | None = None,
    backend: str | None = None,
    workers: int | None = None,
    progress: bool = True,
) -> Run:
    """Goes on from the latest checkpoint, to the run's own number of steps or to `steps` in all."""
    path, reporter = Path(directory).expanduser(), Reporter(silent=not progress)
    Record.read(path)  # no lock is made where there is no run
    with locked(path):
        run = Run(path)
        record = run.record.model_copy()
        changes = {"steps": steps, "checkpoint_every": checkpoint_every, "backend": backend, "workers": workers}
        changes["device"] = None if device is None else str(device)
        record.options = Options.given(**dict(record.options) | {k: v for k, v in changes.items() if v is not None})
        taken = max(max(Checkpoints(path, record, seeds).steps(), default=0) for seeds in record.groups)
        if record.options.steps != run.record.options.steps and record.options.steps < taken:
            cause = f"the run has already taken {taken:,} steps"
            raise InputError(cause, "give the total, counted from the run's start", Place(f"--steps {steps}"))
        if record.options.steps == run.record.options.steps and run.is_finished:
            reporter.say("this run has finished; `--steps N` trains it for longer")
            return run
        return _complete(path, record, record.load_spec(), record.load_environment(env), reporter)


def _describe(path: Path, record: Record) -> None:
    write_text(path / RECORD, record.model_dump_json(indent=2) + "\n")
    if not (path / SPEC).exists():
        write_text(path / SPEC, record.spec)


def _complete(path: Path, record: Record, spec: Spec, environment: Environment, reporter: Reporter) -> Run:
    options, outcome = record.options, _Outcome(path, record, f"{spec.title} on {environment.name}")
    try:
        for seeds in record.groups:
            # The trainer sets its own threads; for the bookkeeping, more than one would only wait on a busy machine.
            with (
                using_threads(1),
                Trainer(
                    spec,
                    environment,
                    seeds,
                    options.steps,
                    backend=options.backend,
                    device=options.device,
                    precision=options.precision,
                    real_env=options.real_env,
                    workers=options.workers,
                    say=reporter.say,
                ) as trainer,
            ):
                kind = "its tensor version" if trainer.program.env else "the real environment"
                which = f", seed {seeds[0]}" if len(record.groups) > 1 else ""
                how = f"{trainer.backend}, {trainer.device}, {kind}{which}"
                reporter.say(f"{spec.title} ({trainer.checked.taxonomy}) on {environment.name}: {how}")
                session = Session(path, record, trainer, reporter)
                # Only now that the checkpoint and the options have proved usable does a resumed run's record change.
                with writing(path / SUMMARY):
                    remove(path / SUMMARY)
                _describe(path, record)
                try:
                    session.run()
                finally:
                    outcome.add(session)
            del session, trainer  # two replay buffers might not fit
    except (ComposerError, KeyboardInterrupt, SystemExit) as error:
        with suppress(ComposerError):  # the first error is the one to show
            outcome.write({"status": "failed", "cause": error.cause} if isinstance(error, ComposerError) else {})
        raise
    outcome.write({})
    return Run(path)


class _Outcome:
    """The summary and the learning curve, gathered from one trainer after another."""

    def __init__(self, path: Path, record: Record, title: str) -> None:
        self.path, self.record, self.title = path, record, title
        self.facts: dict[str, Any] = {}
        self.results: dict[int, dict[str, Any]] = {}

    def add(self, session: Session) -> None:
        trainer = session.trainer
        self.results |= session.results()
        self.facts = {
            "algorithm": self.record.algorithm,
            "env": trainer.environment.name,
            "steps": max(trainer.steps, self.facts.get("steps", 0)),
            "backend": trainer.backend,
            "device": str(trainer.device),
            "seconds": session.seconds + self.facts.get("seconds", 0),
        }

    def write(self, unfinished: dict[str, str]) -> None:
        if not self.facts:
            return
        from composer.runtime.curve import draw_run  # matplotlib is slow to import

        runs = [
            {"seed": seed, "status": "interrupted", "eval_return": None, **self.results.get(seed, unfinished)}
            for seed in self.record.options.seeds
        ]
        draw_run(self.path, self.title)
        write_text(self.path / SUMMARY, json.dumps({**self.facts, "runs": runs}, indent=2) + "\n")
