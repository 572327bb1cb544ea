"""Asynchronous training: worker processes that each collect their own rollouts and update shared parameters."""

import signal
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

import torch
from torch import Tensor

from composer.compiler.collecting import FINISHED, LENGTH_SUM, RETURN_SUM
from composer.compiler.frame import OTHERS_TICKS
from composer.compiler.machine import Machine
from composer.compiler.native import exit_with_parent
from composer.components.noise import words
from composer.components.sources import TICKS
from composer.components.state import PER_ENVIRONMENT
from composer.errors import ComposerError, InputError, RunError

# A worker adds its changes to these, so that no update overwrites another's.
_ADDED = ("parameters/", "optimizer/", FINISHED, RETURN_SUM, LENGTH_SUM)
# These are not sums, and the latest to be written stands.
_REPLACED = ("statistics/", "log/", "memory/")
_DATA = "data/"  # the first worker shows its latest rollout, for logging
_STOP_SECONDS = 5


class Workers:
    """Each worker is a fork of `centre`, which holds the shared state between calls of `advance`.

    Within a call no worker waits for another.
    """

    def __init__(self, centre: Machine, count: int) -> None:
        if "fork" not in torch.multiprocessing.get_all_start_methods():
            raise InputError("asynchronous workers need a system that can fork", "set `source.workers=0`")
        self.centre, self._count = centre, count
        self._context = torch.multiprocessing.get_context("fork")
        self._claimed = self._context.Value("q", 0)  # ticks that workers have taken on
        self._links: dict[Connection, Any] = {}
        self._shared: dict[str, Tensor] = {}

    def _start(self) -> None:
        self._shared = {
            key: buffer.clone().share_memory_()
            for key, buffer in self.centre.buffers.items()
            if key.startswith((*_ADDED, *_REPLACED, _DATA)) and f"/{PER_ENVIRONMENT}" not in key
        }
        for index in range(self._count):
            ours, theirs = self._context.Pipe()
            process = self._context.Process(
                target=self._work, args=(theirs, index), name=f"worker {index}", daemon=True
            )
            process.start()
            theirs.close()
            self._links[ours] = process

    def advance(self, ticks: int) -> None:
        if not self._links:
            self._start()
        self._claimed.value = self.centre.ticks
        goal = self.centre.ticks + ticks
        try:
            for link in self._links:
                with suppress(OSError):  # a dead worker is reported below
                    link.send(goal)
            busy = set(self._links)
            while busy:
                for link in wait(busy):
                    self._receive(link)  # type: ignore[arg-type]
                    busy.remove(link)  # type: ignore[arg-type]
        except BaseException:
            self.close()
            raise
        for key, value in self._shared.items():
            self.centre.buffers[key].copy_(value)
        self.centre.ticks = goal
        self.centre.buffers[TICKS].fill_(goal)

    def _receive(self, link: Connection) -> None:
        process = self._links[link]
        try:
            error = link.recv()
        except (EOFError, OSError):
            process.join(_STOP_SECONDS)
            raise RunError(
                f"{process.name} died with exit code {process.exitcode}, so the others were stopped"
            ) from None
        if error is not None:
            raise error

    def close(self) -> None:
        links, self._links = self._links, {}
        for process in links.values():
            process.kill()
        for link, process in links.items():
            process.join()
            link.close()

    def _work(self, link: Connection, index: int) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        exit_with_parent()
        torch.set_num_threads(1)
        try:
            machine = self.centre
            machine.branch(words(machine.seeds[0], "worker", index, machine.ticks))
            while True:
                self._work_until(link.recv(), machine)
                for key, value in self._shared.items() if index == 0 else ():
                    if key.startswith(_DATA):
                        value.copy_(machine.buffers[key])
                link.send(None)
        except ComposerError as error:
            link.send(error)
        except Exception:
            link.send(RunError(f"a worker failed:\n{traceback.format_exc()}"))

    def _work_until(self, goal: int, machine: Machine) -> None:
        shared = {key: value for key, value in self._shared.items() if not key.startswith(_DATA)}
        length = machine.program.graph.source.length
        while True:
            with self._claimed.get_lock():
                start = self._claimed.value
                ticks = min(length - machine.ticks % length, goal - start)
                self._claimed.value += ticks
            if ticks == 0:
                return
            before = {key: value.clone() for key, value in shared.items()}
            for key, value in before.items():
                machine.buffers[key].copy_(value)
            # Schedules follow the steps of all workers together, while each ring keeps its own count.
            if OTHERS_TICKS in machine.buffers:
                machine.buffers[OTHERS_TICKS].fill_(start - machine.ticks)
            machine.advance(ticks)
            for key, value in shared.items():
                if key.startswith(_ADDED):
                    value.add_(machine.buffers[key] - before[key])
                else:
                    value.copy_(machine.buffers[key])
