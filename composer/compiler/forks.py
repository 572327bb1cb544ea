"""Forked processes that carry out the parent's commands, and never outlive it."""

import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

import torch

from composer.errors import ComposerError, RunError

_STOP_SECONDS = 5


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def can_fork() -> bool:
    return sys.platform == "linux" and not multiprocessing.current_process().daemon


def settle_after_fork() -> None:
    def exit_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    parent = os.getppid()
    threading.Thread(target=exit_with_parent, daemon=True).start()
    torch.set_num_threads(1)  # OpenMP's threads do not survive a fork


class Forks:
    """Process i calls `prepare(i)` once, and then what that returned for each command."""

    def __init__(self, count: int, prepare: Callable[[int], Callable[[Any], Any]]) -> None:
        context = multiprocessing.get_context("fork")
        self.processes: dict[Connection, Any] = {}
        for index in range(count):
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs, prepare, index), name=f"worker {index}", daemon=True)
            process.start()
            theirs.close()
            self.processes[ours] = process

    def run(self, command: Any) -> Any:
        """Waits for all, and returns one's answer. If any fails, or on Ctrl-C, all are stopped."""
        if not self.processes:
            raise RunError("the worker processes have been stopped")
        try:
            for link in self.processes:
                with suppress(OSError):  # a dead process is reported below
                    link.send(command)
            busy = set(self.processes)
            while busy:
                for link in busy.intersection(wait(busy)):
                    answer = self._receive(link)
                    busy.remove(link)
        except BaseException:
            self.close()
            raise
        return answer

    def _receive(self, link: Connection) -> Any:
        try:
            answer = link.recv()
        except (EOFError, OSError):
            (process := self.processes[link]).join(_STOP_SECONDS)
            cause = f"{process.name} died with exit code {process.exitcode}, so the others were stopped"
            raise RunError(cause) from None
        if isinstance(answer, ComposerError):
            raise answer
        return answer

    def close(self) -> None:
        processes, self.processes = self.processes, {}
        for process in processes.values():
            process.kill()
        for link, process in processes.items():
            process.join()
            link.close()


def _serve(link: Connection, prepare: Callable[[int], Callable[[Any], Any]], index: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    # A scheduler's SIGTERM reaches the whole group, and the parent still needs its workers to finish a checkpoint.
    os.setpgrp()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    settle_after_fork()
    try:
        carry_out = prepare(index)
        while True:
            link.send(carry_out(link.recv()))
    except ComposerError as error:
        link.send(error)
    except Exception:
        link.send(RunError(f"a worker failed:\n{traceback.format_exc()}"))
