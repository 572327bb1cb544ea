"""A worker process: pickled jobs come in on standard input, and messages about them go out on standard output."""

import os
import pickle
import signal
import sys
import threading
import time
import traceback

from composer.errors import ComposerError, RunError
from composer.study.directory import Finished
from composer.study.job import Progress, run_job

Message = float | str | Finished | ComposerError  # progress, the result, or why there is none


def attempt(pickled: bytes, device: str, progress: Progress = lambda _: None) -> Finished | ComposerError:
    """Errors are returned, so that they are not taken for a lost worker and tried again."""
    try:
        return run_job(pickle.loads(pickled), device, progress)
    except ComposerError as error:
        return error
    except ModuleNotFoundError as error:
        return RunError(f"a worker cannot import `{error.name}`", "install it wherever the workers run")
    except Exception:
        return RunError(traceback.format_exc().rstrip())


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os.killpg(0, signal.SIGKILL)  # the group is this worker's own: itself and its compilers


def main(device: str, parent: int) -> None:
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    jobs, messages = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What an environment prints must not mix with the messages.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def send(message: Message) -> None:
        pickle.dump(message, messages)
        messages.flush()

    try:
        while True:
            send(attempt(pickle.load(jobs), device, send))
    except (EOFError, BrokenPipeError):
        os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
