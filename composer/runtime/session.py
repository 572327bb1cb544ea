"""One trainer's way to the end of a run, with readings, evaluations and checkpoints between stretches of training.

Where a stretch ends depends on the clock, so nothing that is recorded may depend on it.
"""

import math
import shlex
import time
from collections import deque
from pathlib import Path
from typing import Any

import numpy as np

from composer.compiler.collecting import FINISHED, RETURN_SUM
from composer.errors import Place, RunError
from composer.runtime.checkpoints import Checkpoints, Failure, State
from composer.runtime.directory import EVALUATIONS, METRICS
from composer.runtime.divergence import Watch
from composer.runtime.evaluation import EPISODES, Evaluation, cap_notice
from composer.runtime.logged import column, logged_values
from composer.runtime.metrics import Metrics, Row
from composer.runtime.progress import Reporter
from composer.runtime.record import Record
from composer.runtime.restoring import capture, restore
from composer.runtime.signals import Interruption
from composer.runtime.trainer import Trainer

READINGS, MOST_READINGS, STEPS_PER_READING = 100, 1_000, 10_000
EVALUATIONS_IN_A_RUN, LEAST_STEPS_PER_EVALUATION, PERIODIC_EPISODES = 10, 100_000, 5
CHECKPOINT_SECONDS = 30
_CHECKPOINT_SHARE = 0.02  # of the time, at most
_STRETCH_SECONDS = 0.3
_MARKING_SHARE = 0.05  # stretches grow where the state is slow to copy
_RECENT_STRETCHES = 4


def _after(steps: int, interval: int) -> float:
    return (steps // interval + 1) * interval if interval else math.inf


class Session:
    def __init__(self, path: Path, record: Record, trainer: Trainer, reporter: Reporter) -> None:
        """Takes up the latest checkpoint, if there is one."""
        self.path, self.options, self.trainer, self.reporter = path, record.options, trainer, reporter
        self.checkpoints = Checkpoints(path, record, trainer.seeds)
        self.failures: dict[int, Failure] = {}  # by seed
        self.seconds = 0.0
        self.final: Evaluation | None = None
        if saved := self.checkpoints.steps():
            state, place = self.checkpoints.state(saved[-1]), Place(str(self.checkpoints.path(saved[-1])))
            restore(trainer, self.checkpoints.arrays(saved[-1]), state.counters, place)
            self.failures, self.seconds = state.failures, state.seconds
            reporter.say(f"going on from step {trainer.steps:,}")
        self.metrics = Metrics(path, trainer.seeds, trainer.steps, trainer.steps >= trainer.total_steps)
        self.watch = Watch(trainer)
        program = trainer.program
        self.first_update = next((n for n in range(1, trainer.total_ticks + 1) if program.batches_due(n)), None)
        self._stretch = 1
        self._recent = deque([self._episode_totals()], _RECENT_STRETCHES)
        self._checkpoint_time = time.monotonic() + CHECKPOINT_SECONDS

    @property
    def _sound_lanes(self) -> list[tuple[int, int]]:
        return [(lane, seed) for lane, seed in enumerate(self.trainer.seeds) if seed not in self.failures]

    def run(self) -> None:
        trainer = self.trainer
        if self.first_update is None:
            fix = "raise `--steps`, or lower `source.warmup` or `source.length`"
            self.reporter.say(f"warning: {trainer.total_steps:,} steps end before the first update; {fix}")
        with Interruption() as interruption:
            with self.reporter.begin(trainer.steps, trainer.total_steps, len(trainer.seeds)):
                while trainer.steps < trainer.total_steps and self._sound_lanes and not interruption.number:
                    self._go_on()
            self._checkpoint()
        if interruption.number:
            self.reporter.say(f"stopped at step {trainer.steps:,}; go on with: {self._resume_command}")
            interruption.deliver()
        if self._sound_lanes:
            self.final = self._evaluate(self.options.eval_episodes or EPISODES)
            if notice := cap_notice(self.final):
                self.reporter.say(f"warning: {notice}")
        self.metrics.flush()

    @property
    def _resume_command(self) -> str:
        return f"composer resume {shlex.quote(str(self.path))}"

    def _go_on(self) -> None:
        trainer, options = self.trainer, self.options
        usual = max(options.steps // EVALUATIONS_IN_A_RUN, LEAST_STEPS_PER_EVALUATION)
        reading = self._next_reading()
        evaluation = _after(trainer.steps, usual if options.eval_every is None else options.eval_every)
        checkpoint = _after(trainer.steps, options.checkpoint_every or 0)
        self._train_towards(int(min(reading, evaluation, checkpoint)))
        if trainer.steps >= reading:
            self._read()
        self.reporter.update(trainer.steps, self._recent_return())
        if trainer.steps < trainer.total_steps and self._sound_lanes:
            if trainer.steps >= evaluation:
                self._evaluate(options.eval_episodes or PERIODIC_EPISODES)
            is_time = options.checkpoint_every is None and time.monotonic() > self._checkpoint_time
            if trainer.steps >= checkpoint or is_time:
                self._checkpoint()

    def _episode_totals(self) -> np.ndarray:
        return np.stack([self.trainer.machine.buffers[key].sum(1).cpu().numpy() for key in (FINISHED, RETURN_SUM)])

    def _recent_return(self) -> float | None:
        """For the progress line, which in a long run cannot wait for a reading."""
        if ((totals := self._episode_totals())[0] > self._recent[-1][0]).any():
            self._recent.append(totals)
        lanes = [lane for lane, _ in self._sound_lanes]
        episodes, returns = self._recent[-1][:, lanes] - self._recent[0][:, lanes]
        return float(np.mean(returns[episodes > 0] / episodes[episodes > 0])) if episodes.any() else None

    def _next_reading(self) -> int:
        trainer, source = self.trainer, self.trainer.program.graph.source
        count = min(max(trainer.total_steps // STEPS_PER_READING, READINGS), MOST_READINGS)
        interval = -(-trainer.total_ticks // count)
        if self.options.log and source.fresh:
            # Only at an update does fresh data make a whole batch.
            interval = -(-interval // source.length) * source.length
        return int(min(_after(trainer.steps, interval * trainer.envs), trainer.total_steps))

    def _train_towards(self, steps: int) -> None:
        """For a fraction of a second, so that the bar moves and a signal is heard however slow a step is."""
        trainer, began = self.trainer, time.perf_counter()
        now = trainer.steps // trainer.envs
        ticks = min(self._stretch, -(-steps // trainer.envs) - now)
        if self.first_update and now < self.first_update:
            # Steps before the first update say nothing about the speed of those after it.
            ticks = min(ticks, self.first_update - now)
        self.watch.mark(ticks)
        marked = time.perf_counter()
        try:
            trainer.advance_to((now + ticks) * trainer.envs)
        except RunError:
            self._save_what_is_sound()
            raise
        broken = {lane for lane, _ in self._sound_lanes} & self.watch.broken()
        ended = time.perf_counter()
        self.seconds += ended - began
        wanted = max(_STRETCH_SECONDS, (marked - began) / _MARKING_SHARE)
        fitting = int(ticks * wanted / max(ended - marked, 1e-6))
        self._stretch = 1 if now + ticks == self.first_update else max(1, min(2 * self._stretch, fitting))
        for lane, failure in sorted(self.watch.diagnose(broken).items()) if broken else ():
            self.failures[trainer.seeds[lane]] = failure
            self.reporter.say(f"seed {trainer.seeds[lane]} diverged at step {failure.steps:,}: {failure.cause}")

    def _save_what_is_sound(self) -> None:
        """A real environment or a worker failed before its step was recorded, so all before that step can be kept."""
        trainer = self.trainer
        is_whole = (trainer.host or trainer.workers) and trainer.steps
        if is_whole and not {lane for lane, _ in self._sound_lanes} & self.watch.broken():
            self._checkpoint()
            self.reporter.say(f"saved step {trainer.steps:,}; once the fault is mended: {self._resume_command}")

    def _read(self) -> None:
        trainer, names = self.trainer, self.options.log
        reading, ticks = trainer.read(), trainer.steps // trainer.envs
        has_learned = self.first_update is not None and ticks >= self.first_update
        has_batch = has_learned and (not trainer.program.graph.source.fresh or trainer.program.batches_due(ticks))
        rows: list[Row] = []
        for lane, seed in self._sound_lanes:
            values = logged_values(trainer, lane, names) if names and has_batch else [math.nan] * len(names)
            rows.append(
                {
                    "steps": reading.steps,
                    "seed": seed,
                    "episodes": int(reading.episodes[lane]),
                    "return": float(reading.mean_return[lane]),
                    "length": float(reading.mean_length[lane]),
                    **{name: float(loss[lane]) if has_learned else math.nan for name, loss in reading.losses.items()},
                    **{column(trainer.program.graph, name): value for name, value in zip(names, values, strict=True)},
                }
            )
        self.metrics.add(METRICS, rows)

    def _evaluate(self, episodes: int) -> Evaluation:
        evaluation = self.trainer.evaluate(episodes)
        rows = [{"steps": self.trainer.steps, "seed": seed, **evaluation.row(lane)} for lane, seed in self._sound_lanes]
        self.metrics.add(EVALUATIONS, rows)
        return evaluation

    def _checkpoint(self) -> None:
        self.metrics.flush()
        if self._sound_lanes:
            began, (arrays, counters) = time.monotonic(), capture(self.trainer)
            state = State(steps=self.trainer.steps, seconds=self.seconds, counters=counters, failures=self.failures)
            self.checkpoints.write(state, arrays)
            now = time.monotonic()
            self._checkpoint_time = now + max(CHECKPOINT_SECONDS, (now - began) / _CHECKPOINT_SHARE)

    def results(self) -> dict[int, dict[str, Any]]:
        """The summary's entry for each seed whose outcome is known."""
        found: dict[int, dict[str, Any]] = {
            seed: {"status": "diverged", "diverged_at": failure.steps, "cause": failure.cause}
            for seed, failure in self.failures.items()
        }
        for lane, seed in self._sound_lanes:
            if self.final is not None:
                found[seed] = {"status": "ok", **{f"eval_{key}": x for key, x in self.final.row(lane).items()}}
        return found
