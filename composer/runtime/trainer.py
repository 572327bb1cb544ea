"""Training in memory: lanes that advance together, and what can be read from them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch

from composer.compiler.collecting import FINISHED, LENGTH_SUM, RETURN_SUM
from composer.compiler.inference import Inference
from composer.compiler.machine import Machine
from composer.compiler.program import Program
from composer.envs.host import HostEnvs
from composer.errors import InputError
from composer.runtime.asynchronous import Workers
from composer.runtime.authoring import as_environment, check
from composer.runtime.evaluation import EPISODES, Evaluation, evaluate_lanes
from composer.runtime.settings import (
    choose_backend,
    choose_device,
    choose_precision,
    choose_processes,
    choose_threads,
    using_precision,
    using_threads,
)
from composer.spec.spec import Spec

MAX_SEED = 2**32 - 1


@dataclass(frozen=True)
class Reading:
    """One entry for each lane. Episodes are those that ended since the last reading; with none, means are NaN."""

    steps: int
    episodes: np.ndarray
    mean_return: np.ndarray
    mean_length: np.ndarray
    losses: dict[str, np.ndarray]  # at the latest step
    finite: np.ndarray  # false once a lane's parameters have diverged


class Trainer:
    """Lane i trains `specs[i]` from `seeds[i]`. Specs may differ only in numbers that set no shape or loop count."""

    def __init__(
        self,
        specs: Spec | Sequence[Spec],
        env: Any,
        seeds: Sequence[int],
        steps: int,
        *,
        backend: str = "auto",
        device: str | torch.device | None = None,
        precision: str = "float32",
        real_env: bool = False,
        workers: int = 0,
        threads: int | None = None,
        say: Callable[[str], None] = lambda _: None,
    ) -> None:
        if steps < 1 or not seeds:
            raise InputError("there is nothing to train", "give at least 1 step and 1 seed")
        if not all(0 <= seed <= MAX_SEED for seed in seeds):
            raise InputError("a seed is out of range", f"use seeds from 0 to {MAX_SEED}")
        self.device, self.seeds = choose_device(device), list(seeds)
        self.environment = as_environment(env)
        specs = [specs] * len(seeds) if isinstance(specs, Spec) else specs
        checked = {id(spec): check(spec, self.environment) for spec in {id(s): s for s in specs}.values()}
        self.checked = checked[id(specs[0])]
        self.graphs = [checked[id(spec)].graph for spec in specs]
        if len({graph.structure for graph in self.graphs}) > 1 or len(specs) != len(seeds):
            raise InputError(
                "these specs cannot train as one batch", "give one for each seed, differing only in numbers"
            )
        graph = self.graphs[0]
        self.envs: int = graph.source.envs
        if asynchronous := graph.source.workers:
            if len(seeds) > 1 or workers or (self.device.type != "cpu" and device not in (None, "auto")):
                cause = "asynchronous workers train one seed at a time, on the CPU, and step their own environments"
                raise InputError(cause, "set `source.workers=0`, or leave out the options that conflict")
            self.device, threads = torch.device("cpu"), 1
        self.total_ticks = -(-steps // self.envs)
        tensor = None if real_env or workers else self.environment.tensor
        self.precision = choose_precision(precision, self.device, say)
        self.program = Program(graph, tensor, len(seeds), bf16=self.precision == "bf16")
        self.backend = choose_backend(backend, self.program, self.total_ticks, self.device, say)
        if tensor and not threads and self.backend == "compiled" and self.device.type == "cpu":
            self.program.lanes //= (processes := choose_processes(len(seeds)))
            threads = 1 if processes > 1 else None
        self.threads = threads or choose_threads(self.program)
        self.host = None if tensor else HostEnvs(self.environment, seeds, self.envs, workers=workers)
        self.workers: Workers | None = None
        try:
            with self._computing():
                self.machine = Machine(
                    self.program,
                    self.graphs,
                    seeds,
                    self.total_ticks,
                    self.host,
                    self.backend,
                    self.device,
                    self.threads,
                    say,
                )
                self.machine.begin_episodes()
            self.workers = Workers(self.machine, asynchronous) if asynchronous else None
        except BaseException:
            if self.host:
                self.host.close()
            raise
        self._totals = self._episode_totals()

    @contextmanager
    def _computing(self) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(using_threads(self.threads))
            if self.device.type == "cuda":
                stack.enter_context(using_precision(self.precision))
                stack.enter_context(torch.cuda.device(self.device))  # a capture uses the current device's streams
            yield

    @property
    def steps(self) -> int:
        """Environment steps that each lane has taken."""
        return self.machine.ticks * self.envs

    @property
    def total_steps(self) -> int:
        return self.total_ticks * self.envs

    def advance_to(self, steps: int) -> None:
        ticks = min(-(-steps // self.envs), self.total_ticks)
        with self._computing():
            (self.workers or self.machine).advance(max(ticks - self.machine.ticks, 0))

    def run(self) -> Self:
        self.advance_to(self.total_steps)
        return self

    def _episode_totals(self) -> np.ndarray:
        return np.stack([self.machine.buffers[key].sum(1).cpu().numpy() for key in (FINISHED, RETURN_SUM, LENGTH_SUM)])

    def read(self) -> Reading:
        totals, buffers = self._episode_totals(), self.machine.buffers
        with np.errstate(invalid="ignore"):
            (episodes, returns, lengths), self._totals = totals - self._totals, totals
        count = np.where(episodes > 0, episodes, np.nan)
        losses = {key[4:]: value.cpu().numpy().copy() for key, value in buffers.items() if key.startswith("log/")}
        models = [value.flatten(1).isfinite().all(1) for key, value in buffers.items() if key.startswith("parameters/")]
        finite = torch.stack(models).all(0).cpu().numpy()
        return Reading(self.steps, episodes.astype(int), returns / count, lengths / count, losses, finite)

    def inference(self) -> Inference:
        return Inference(self.graphs, self.machine.buffers)

    def evaluate(self, episodes: int = EPISODES) -> Evaluation:
        with self._computing():
            return evaluate_lanes(self.inference(), self.environment, self.seeds, episodes)

    def close(self) -> None:
        (self.workers or self.machine).close()
        if self.host:
            self.host.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
