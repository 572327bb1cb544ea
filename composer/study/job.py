"""Training one batch, in whichever process or on whichever machine it is sent to."""

import copy
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium.envs.registration import EnvSpec
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from composer.compiler.program import Program
from composer.envs import registry
from composer.envs.environment import Environment
from composer.errors import InputError, Place
from composer.graph.signature import REGISTRY, Component
from composer.runtime.authoring import check
from composer.runtime.directory import atomically
from composer.runtime.record import versions
from composer.runtime.restoring import capture, restore
from composer.runtime.settings import choose_backend, choose_device
from composer.runtime.trainer import Trainer
from composer.spec.spec import Spec
from composer.study.batching import arms_by_key
from composer.study.directory import Finished, Lane, Outcome
from composer.study.plan import Plan, outside_components

READINGS = 50  # points on a curve of training returns
CHECKPOINT_SECONDS = 30.0
_EAGER_BATCH_COST = 4  # run eagerly, a batch takes about this many times as long as one lane

Progress = Callable[[float | str], None]  # told the share that is done, or a line for the user


@dataclass(frozen=True)
class Job:
    label: str
    lanes: list[Lane]
    specs: list[Spec]
    environment: Environment
    steps: int
    episodes: int
    evaluations: int
    backend: str
    precision: str
    threads: int
    real_env: bool
    checkpoint: Path | None
    # What this process registered, which another has not.
    components: dict[str, list[Component]]
    registration: EnvSpec | None


def make_jobs(plan: Plan, batches: list[list[Lane]], checkpoint: Callable[[list[Lane]], Path | None]) -> list[Job]:
    arms, file, jobs = arms_by_key(plan), plan.file, []
    for lanes in batches:
        keys, first = {key for key, _ in lanes}, arms[lanes[0][0]]
        names = [name for name, own in plan.arms.items() if any(arm.key in keys for arm in own)]
        source = first.task.environment.source
        job = Job(
            label=f"{'; '.join(names)} on {first.task.name}",
            lanes=lanes,
            specs=[arms[key].checked.graph.spec for key, _ in lanes],
            environment=first.task.environment,
            steps=first.task.steps,
            episodes=file.episodes,
            evaluations=file.evaluations,
            backend=file.backend,
            precision=file.precision,
            threads=file.threads,
            real_env=file.real_env,
            checkpoint=checkpoint(lanes),
            components={name: REGISTRY[name] for name in outside_components(first.checked.graph)},
            registration=registry.find(source) if isinstance(source, str) else None,
        )
        jobs.append(job)
    return jobs


def _backend(job: Job, device: torch.device, say: Progress) -> str:
    graph = check(job.specs[0], job.environment).graph
    program = Program(graph, None if job.real_env else job.environment.tensor, len(job.lanes))
    work = -(-job.steps // graph.source.envs) * (_EAGER_BATCH_COST if len(job.lanes) > 1 else 1)
    return choose_backend(job.backend, program, work, device, say)


class _Training:
    """The curve so far, and a checkpoint of it where training can go on exactly as if unbroken."""

    def __init__(self, job: Job, trainer: Trainer) -> None:
        self.job, self.trainer = job, trainer
        self.curve: list[list[float]] = []
        self.finite: list[list[bool]] = []
        self.began = time.perf_counter()
        # A real environment's state cannot be saved, so its batch starts again instead.
        self.path = None if trainer.host or trainer.workers else job.checkpoint
        self.due = self.began + CHECKPOINT_SECONDS

    def _by_lane(self) -> Trainer:
        """Checkpoints name a lane by its seed, and here several lanes have the same."""
        view = copy.copy(self.trainer)
        view.seeds = list(range(len(view.seeds)))
        return view

    def load(self) -> None:
        if self.path is None or not self.path.exists():
            return
        try:
            with safe_open(self.path, "np") as file:
                state = json.loads(file.metadata()["state"])
                arrays = ((key, file.get_tensor(key)) for key in file.keys())  # noqa: SIM118
                restore(self._by_lane(), arrays, state["counters"], Place(str(self.path)))
            self.curve, self.finite, self.began = state["curve"], state["finite"], self.began - state["seconds"]
        except (InputError, SafetensorError, OSError, ValueError, KeyError, TypeError):
            fix = "remove it, and its batch starts again"
            raise InputError("this checkpoint is damaged or out of date", fix, Place(str(self.path))) from None

    def save(self) -> None:
        if self.path is None or (now := time.perf_counter()) < self.due:
            return
        arrays, counters = capture(self._by_lane())
        state = {"counters": counters, "curve": self.curve, "finite": self.finite, "seconds": now - self.began}
        with atomically(self.path) as unfinished:
            save_file(arrays, unfinished, {"state": json.dumps(state)})
        # Large buffers are saved less often, so that saving takes about a twentieth of the time at most.
        self.due = now + max(CHECKPOINT_SECONDS, 20 * (time.perf_counter() - now))

    def run(self, progress: Progress) -> list[Outcome]:
        job, trainer, points = self.job, self.trainer, self.job.evaluations or READINGS
        for point in range(len(self.curve) + 1, points + 1):
            if not self.finite or any(self.finite[-1]):
                trainer.advance_to(job.steps * point // points)
            reading = trainer.read()
            scores = trainer.evaluate(job.episodes).means if job.evaluations else reading.mean_return
            self.curve.append(scores.tolist())
            self.finite.append(reading.finite.tolist())
            if point < points:
                self.save()
            progress(point / points)
        finals = self.curve[-1] if job.evaluations else trainer.evaluate(job.episodes).means
        curves, finite = np.array(self.curve).T, np.array(self.finite).T
        return [_outcome(*lane) for lane in zip(job.lanes, finals, curves, finite, strict=True)]


def _outcome(lane: Lane, final: Any, curve: np.ndarray, finite: np.ndarray) -> Outcome:
    finite[-1] &= np.isfinite(final)
    end = None if finite.all() else int(finite.argmin())
    known = [float(x) if np.isfinite(x) and (end is None or i < end) else None for i, x in enumerate(curve)]
    if end is None:
        return Outcome(key=lane[0], seed=lane[1], status="ok", final=float(final), curve=known)
    return Outcome(key=lane[0], seed=lane[1], status="diverged", final=None, curve=known, diverged_at=end)


def run_job(job: Job, device: str, progress: Progress = lambda _: None) -> Finished:
    began = time.perf_counter()
    REGISTRY.update(job.components)
    if job.registration:
        gymnasium.registry.setdefault(job.registration.id, job.registration)
    asynchronous = check(job.specs[0], job.environment).graph.source.workers
    chosen = choose_device("cpu" if asynchronous else device)
    with Trainer(
        job.specs,
        job.environment,
        [seed for _, seed in job.lanes],
        job.steps,
        backend=_backend(job, chosen, progress),
        device=chosen,
        precision=job.precision,
        real_env=job.real_env,
        threads=job.threads,
        say=progress,
    ) as trainer:
        setup = time.perf_counter() - began
        training = _Training(job, trainer)
        training.load()
        runs = training.run(progress)
    return Finished(
        runs=runs,
        setup_seconds=setup,
        seconds=time.perf_counter() - training.began,
        backend=trainer.backend,
        device=torch.cuda.get_device_name(chosen) if chosen.type == "cuda" else "cpu",
        versions=versions(),
    )
