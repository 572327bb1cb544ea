"""Running batches on this machine: one worker process for each core or GPU.

Workers are new interpreters. Forking breaks CUDA and OpenMP, and `multiprocessing` would run the user's script again.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue

import cloudpickle
import psutil
import torch

from composer.compiler.forks import cores
from composer.errors import ComposerError, InputError, RunError
from composer.study.directory import Finished
from composer.study.job import Job, run_job
from composer.study.worker import Message

ATTEMPTS = 3  # of a batch whose worker dies

Listener = Callable[[int, Message], None]  # told a job's index, and its progress, result or error


def pickled(job: Job) -> bytes:
    try:
        return bytes(cloudpickle.dumps(job))
    except (TypeError, pickle.PicklingError) as error:
        fix = "give its id or a function that makes it, or train in this process with `--jobs 1`"
        raise InputError(f"`{job.environment.name}` cannot be sent to a worker: {error}", fix) from None


def lost_worker() -> RunError:
    return RunError(f"its worker died {ATTEMPTS} times", "if memory ran out, lower `--jobs` or `--batch`")


def slots(device: torch.device, jobs: int | None, threads: int) -> list[str]:
    """The device of each worker."""
    if device.type == "cpu":
        return ["cpu"] * (jobs or max(cores() // threads, 1))
    gpus = range(torch.cuda.device_count()) if device.index is None else [device.index]
    return [f"cuda:{gpus[i % len(gpus)]}" for i in range(jobs or len(gpus))]


class _Slot(threading.Thread):
    def __init__(self, device: str, waiting: SimpleQueue[tuple[int, bytes]], events: SimpleQueue) -> None:
        super().__init__(daemon=True)
        self.device, self.waiting, self.events = device, waiting, events
        self.process: subprocess.Popen[bytes] | None = None
        self.lock, self.is_closed = threading.Lock(), False

    def run(self) -> None:
        with suppress(Empty):
            while not self.is_closed:
                index, job = self.waiting.get_nowait()
                results = (self.attempt(index, job) for _ in range(ATTEMPTS))
                self.events.put((index, next(filter(None, results), None) or lost_worker()))
        self.end_process()

    def attempt(self, index: int, job: bytes) -> Finished | ComposerError | None:
        try:
            with self.lock:
                if self.is_closed:
                    return None
                process = self.process = self.process or self.start_process()
            assert process.stdin and process.stdout
            pickle.dump(job, process.stdin)
            process.stdin.flush()
            while isinstance(message := pickle.load(process.stdout), float | str):
                self.events.put((index, message))
            return message  # type: ignore[no-any-return]
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self.end_process()
            return None

    def start_process(self) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-P", "-m", "composer.study.worker", self.device, str(os.getpid())]
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        pipe = subprocess.PIPE
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, start_new_session=True)

    def end_process(self) -> None:
        with self.lock:
            process, self.process = self.process, None
            if process is None:
                return
            with suppress(psutil.Error):
                for child in psutil.Process(process.pid).children(recursive=True):
                    child.kill()
            process.kill()
            with suppress(OSError), process:  # closes the pipes and waits
                pass


def _run_here(jobs: Sequence[Job], device: str, tell: Listener) -> None:
    for index, job in enumerate(jobs):
        result: Message
        try:
            result = run_job(job, device, partial(tell, index))
        except ComposerError as error:
            result = error
        tell(index, result)


def run_locally(jobs: Sequence[Job], devices: Sequence[str], tell: Listener) -> None:
    if len(jobs) == 1 or len(devices) == 1:
        return _run_here(jobs, devices[0], tell)
    waiting: SimpleQueue[tuple[int, bytes]] = SimpleQueue()
    events: SimpleQueue[tuple[int, Message]] = SimpleQueue()
    for index, job in enumerate(jobs):
        waiting.put((index, pickled(job)))
    workers, left = [_Slot(device, waiting, events) for device in devices[: len(jobs)]], len(jobs)
    try:
        for worker in workers:
            worker.start()
        while left:
            index, message = events.get()
            left -= not isinstance(message, float | str)
            tell(index, message)
    finally:
        for worker in workers:
            worker.is_closed = True
            worker.end_process()
