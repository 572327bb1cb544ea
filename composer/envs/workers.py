"""Real environments in subprocesses, which write into memory shared with the trainer.

Workers are fresh interpreters. A fork would inherit torch's threads and CUDA state, and multiprocessing's spawn would
run the user's script again.
"""

import contextlib
import dataclasses
import math
import mmap
import os
import pickle
import subprocess
import sys
import tempfile
import time
import weakref
from collections.abc import Sequence
from multiprocessing.connection import Connection, Pipe
from typing import Any

import cloudpickle
import gymnasium
import numpy as np

from composer.envs import names
from composer.envs.environment import Environment
from composer.envs.faults import blame
from composer.envs.serial import Arrays, Serial
from composer.errors import InputError, RunError

Layout = dict[str, tuple[tuple[int, ...], str]]

_GRACE_SECONDS = 2.0
_START = (
    "import sys; sys.path[:] = sys.argv[3:]; from composer.envs.workers import serve; serve(*map(int, sys.argv[1:3]))"
)


def _padded_size(shape: tuple[int, ...], dtype: str) -> int:
    return -(-math.prod(shape) * np.dtype(dtype).itemsize // 64) * 64


def _map(descriptor: int, layout: Layout) -> Arrays:
    memory, arrays, offset = mmap.mmap(descriptor, 0), {}, 0
    for name, (shape, dtype) in layout.items():
        arrays[name] = np.ndarray(shape, dtype, memory, offset)
        offset += _padded_size(shape, dtype)
    return arrays


def _registrations() -> list[bytes]:
    """The user's own ids, which a fresh interpreter would not know."""
    found = []
    for spec in gymnasium.registry.values():
        entry_point = spec.entry_point
        if isinstance(entry_point, str) and entry_point.startswith("ale_py"):
            continue
        with contextlib.suppress(Exception):  # an unrelated registration must not stop the run
            if isinstance(entry_point, str) and entry_point.startswith("__main__:"):
                spec = dataclasses.replace(spec, entry_point=names.resolve(entry_point))
            found.append(cloudpickle.dumps(spec))
    return found


def _stop(processes: list[subprocess.Popen], pipes: list[Connection]) -> None:
    for pipe in pipes:
        pipe.close()
    deadline = time.monotonic() + _GRACE_SECONDS
    for process in processes:
        try:
            process.wait(max(0.0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


class Workers:
    """Splits the rows evenly among `count` subprocesses."""

    def __init__(self, environment: Environment, layout: Layout, labels: Sequence[str], count: int) -> None:
        if os.name != "posix":
            raise InputError("subprocess workers need Linux or macOS", "use no workers, or pass an AsyncVectorEnv")
        try:
            recipe = cloudpickle.dumps(environment)
        except (TypeError, pickle.PicklingError) as error:
            raise InputError(
                f"`{environment.name}` cannot be sent to a worker: {error}",
                "have the factory create what it needs instead of holding it, or use no workers",
            ) from error
        count = min(count, len(labels))
        self._name = environment.name
        self._rows = [slice(len(labels) * i // count, len(labels) * (i + 1) // count) for i in range(count)]
        self._processes: list[subprocess.Popen] = []
        self._pipes: list[Connection] = []
        self._finalizer = weakref.finalize(self, _stop, self._processes, self._pipes)
        in_memory = hasattr(os, "memfd_create")
        with open(os.memfd_create("composer"), "r+b") if in_memory else tempfile.TemporaryFile() as file:
            file.truncate(sum(_padded_size(*entry) for entry in layout.values()))
            self.arrays = _map(file.fileno(), layout)
            for _ in self._rows:
                self._start(file.fileno())
        known = _registrations()
        self._ask([(known, recipe, layout, rows, labels[rows]) for rows in self._rows])

    def _start(self, memory: int) -> None:
        ours, theirs = Pipe()
        self._pipes.append(ours)
        with theirs:
            self._processes.append(
                subprocess.Popen(
                    [sys.executable, "-c", _START, str(theirs.fileno()), str(memory), *map(str, sys.path)],
                    pass_fds=(theirs.fileno(), memory),
                    stdin=subprocess.DEVNULL,
                    env={"OMP_NUM_THREADS": "1", **os.environ},
                    # Ctrl-C then reaches only the trainer, which may still want to step before its checkpoint.
                    start_new_session=True,
                )
            )

    def _ask(self, requests: Sequence[Any]) -> None:
        """An empty message asks for a step, and an empty reply means success."""
        if not self._finalizer.alive:
            raise RunError(f"the workers of `{self._name}` have stopped")
        index = 0
        try:
            for index, request in enumerate(requests):
                self._pipes[index].send_bytes(b"" if request is None else pickle.dumps(request))
            for index in range(len(requests)):
                if reply := self._pipes[index].recv_bytes():
                    raise pickle.loads(reply)
        except (EOFError, OSError):
            self.close()
            code = self._processes[index].returncode
            raise RunError(
                f"a worker stepping `{self._name}` died ({f'signal {-code}' if code < 0 else f'exit status {code}'})",
                "the environment crashed or ran out of memory; run with no workers to see it in this process",
            ) from None
        except BaseException:
            self.close()
            raise

    def reset(self, seeds: Sequence[int]) -> None:
        self._ask([seeds[rows] for rows in self._rows])

    def step(self) -> None:
        self._ask([None] * len(self._rows))

    def close(self) -> None:
        self._finalizer()


def serve(pipe_descriptor: int, memory: int) -> None:
    """A worker's life. It ends when the pipe closes, so it also ends when the trainer is killed."""
    pipe, serial, name = Connection(pipe_descriptor), None, "in a worker"
    # Otherwise a process that the environment starts would hold the pipe open, and hide this one's death.
    os.set_inheritable(pipe_descriptor, False)
    os.register_at_fork(after_in_child=pipe.close)
    with contextlib.suppress(EOFError, OSError):
        while True:
            request, reply = pipe.recv_bytes(), b""
            try:
                if serial is None:
                    known, recipe, layout, rows, labels = pickle.loads(request)
                    environment = pickle.loads(recipe)
                    name = environment.name
                    _register(known)
                    serial = Serial(
                        environment, {key: array[rows] for key, array in _map(memory, layout).items()}, labels
                    )
                elif request:
                    serial.reset(pickle.loads(request))
                else:
                    serial.step()
            except Exception as error:
                reply = pickle.dumps(blame(error, name, "while its worker started"))
            pipe.send_bytes(reply)
    if serial is not None:
        serial.close()


def _register(known: list[bytes]) -> None:
    for data in known:
        with contextlib.suppress(Exception):  # if this one is needed, its absence is reported by name
            spec = pickle.loads(data)
            gymnasium.registry[spec.id] = spec
