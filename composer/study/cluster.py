"""Running batches on a Ray cluster. Results come back to this process, so the nodes need no shared disk."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from composer.errors import InputError, Place, RunError
from composer.study.job import Job
from composer.study.local import ATTEMPTS, Listener, lost_worker, pickled
from composer.study.worker import attempt


@contextmanager
def _connected(address: str | None) -> Iterator[Any]:
    """Joins a running cluster, and never starts one: on one machine the local executor does the same with less."""
    try:
        import ray
    except ImportError:
        raise InputError("Ray is not installed", "pip install 'rl-composer[ray]'", Place("--executor ray")) from None
    if ray.is_initialized():
        yield ray
        return
    address = address or os.environ.get("RAY_ADDRESS") or "auto"
    fix = "start one with `ray start --head --disable-usage-stats`, or give its `--address`"
    if address == "local":
        raise InputError("`local` is not the address of a running Ray cluster", fix, Place("--address"))
    try:
        ray.init(address=address, logging_level=logging.ERROR)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise InputError(f"cannot join a Ray cluster at `{address}`: {error}", fix, Place("--address")) from None
    try:
        yield ray
    finally:
        ray.shutdown()


def run_on_ray(jobs: Sequence[Job], device: str, address: str | None, tell: Listener) -> None:
    with _connected(address) as ray:
        gpus = int(device == "cuda")
        task = ray.remote(num_cpus=jobs[0].threads, num_gpus=gpus, max_retries=ATTEMPTS - 1)(attempt)
        running = {task.remote(pickled(job), device): index for index, job in enumerate(jobs)}
        try:
            while running:
                (ready,), _ = ray.wait(list(running))
                try:
                    result = ray.get(ready)
                except ray.exceptions.WorkerCrashedError:
                    result = lost_worker()
                except ray.exceptions.RayError as error:
                    result = RunError(f"Ray could not run it: {error}", "install rl-composer on every node")
                tell(running.pop(ready), result)
        finally:
            for unfinished in running:
                ray.cancel(unfinished, force=True)
