"""Asynchronous training: worker processes that each collect their own rollouts and update shared parameters."""

import multiprocessing
from collections.abc import Callable
from functools import partial

from torch import Tensor

from composer.compiler.collecting import FINISHED, LENGTH_SUM, RETURN_SUM
from composer.compiler.forks import Forks
from composer.compiler.frame import OTHERS_TICKS
from composer.compiler.machine import Machine, shared_empty
from composer.components.noise import words
from composer.components.sources import TICKS
from composer.components.state import PER_ENVIRONMENT
from composer.errors import InputError

# A worker adds its changes to these, so that no update overwrites another's.
_ADDED = ("parameters/", "optimizer/", FINISHED, RETURN_SUM, LENGTH_SUM)
# These are not sums, and the latest to be written stands.
_REPLACED = ("statistics/", "log/", "memory/")
_DATA = "data/"  # the first worker shows its latest rollout, for logging


class Workers:
    """Each worker is a fork of `centre`, which holds the shared state between calls of `advance`.

    Within a call no worker waits for another.
    """

    def __init__(self, centre: Machine, count: int) -> None:
        if "fork" not in multiprocessing.get_all_start_methods():
            raise InputError("asynchronous workers need a system that can fork", "set `source.workers=0`")
        self.centre, self._count = centre, count
        self._claimed = multiprocessing.get_context("fork").Value("q", 0)  # ticks that workers have taken on
        self._shared: dict[str, Tensor] = {
            key: shared_empty(buffer.shape, buffer.dtype)
            for key, buffer in centre.buffers.items()
            if key.startswith((*_ADDED, *_REPLACED, _DATA)) and f"/{PER_ENVIRONMENT}" not in key
        }
        self.forks: Forks | None = None

    def advance(self, ticks: int) -> None:
        centre = self.centre
        for key, value in self._shared.items():
            value.copy_(centre.buffers[key])
        self._claimed.value = centre.ticks
        self.forks = self.forks or Forks(self._count, self._prepare)
        self.forks.run(centre.ticks + ticks)
        for key, value in self._shared.items():
            centre.buffers[key].copy_(value)
        centre.ticks += ticks
        centre.buffers[TICKS].fill_(centre.ticks)

    def close(self) -> None:
        if self.forks:
            self.forks.close()

    def _prepare(self, index: int) -> Callable[[int], None]:
        self.centre.branch(words(self.centre.seeds[0], "worker", index, self.centre.ticks))
        return partial(self._work, shows_data=index == 0)

    def _work(self, goal: int, shows_data: bool) -> None:
        machine = self.centre
        length = machine.program.graph.source.length
        learned = {key: value for key, value in self._shared.items() if not key.startswith(_DATA)}
        while True:
            with self._claimed.get_lock():
                start = self._claimed.value
                ticks = min(length - machine.ticks % length, goal - start)
                self._claimed.value += ticks
            if ticks == 0:
                break
            before = {key: value.clone() for key, value in learned.items()}
            for key, value in before.items():
                machine.buffers[key].copy_(value)
            # Schedules follow the steps of all workers together, while each ring keeps its own count.
            if OTHERS_TICKS in machine.buffers:
                machine.buffers[OTHERS_TICKS].fill_(start - machine.ticks)
            machine.advance(ticks)
            for key, value in learned.items():
                if key.startswith(_ADDED):
                    value.add_(machine.buffers[key] - before[key])
                else:
                    value.copy_(machine.buffers[key])
        for key in self._shared.keys() - learned.keys() if shows_data else ():
            self._shared[key].copy_(machine.buffers[key])
