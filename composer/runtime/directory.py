"""Owning a run directory, and writing to it so that a crash leaves no half-written file."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from composer.errors import InputError, Place, RunError
from composer.runtime.record import RECORD

SPEC, SUMMARY, CURVE = "spec.yaml", "summary.json", "curve.png"
METRICS, EVALUATIONS, EVENTS, CHECKPOINTS = "metrics.csv", "evaluations.csv", "tensorboard", "checkpoints"
_NAMES = (RECORD, SPEC, SUMMARY, CURVE, METRICS, EVALUATIONS, EVENTS, CHECKPOINTS)
_LOCK = ".lock"
_LOCK_SECONDS = 1  # the helpers of a killed run take a moment to end


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        fix = (
            "make room on the disk, or make it writable; earlier checkpoints are intact, and `composer resume` goes on"
        )
        raise RunError(f"cannot write this: {error.strerror or error}", fix, Place(str(path))) from None


def flush(path: Path) -> None:
    """To the disk itself, so that a power cut cannot leave a new name without its contents."""
    if os.name == "posix" or path.is_file():
        descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """A path at which to make a file or a folder, which becomes `path` only once it is whole."""
    unfinished = path.with_name(f".unfinished-{path.name}")
    with writing(path):
        try:
            remove(unfinished)
            yield unfinished
            for part in (*unfinished.glob("*"), unfinished):
                flush(part)
            unfinished.replace(path)
            flush(path.parent)
        finally:
            remove(unfinished)


def write_text(path: Path, text: str) -> None:
    with atomically(path) as unfinished:
        unfinished.write_text(text, encoding="utf-8", newline="")


@contextmanager
def locked(directory: Path) -> Iterator[None]:
    """The operating system holds the lock, so it ends with the process, however that ends."""
    lock = FileLock(directory / _LOCK, timeout=_LOCK_SECONDS)
    try:
        lock.acquire()
    except Timeout:
        fix = "wait for it to end, or stop it"
        raise InputError("another process is writing this run", fix, Place(str(directory))) from None
    except OSError as error:
        raise _unwritable(directory, error) from None
    try:
        yield
    finally:
        lock.release()


def _unwritable(directory: Path, error: OSError) -> InputError:
    return InputError(f"cannot write here: {error.strerror}", "choose another directory", Place(str(directory)))


def _require_unused(directory: Path) -> None:
    if (directory / RECORD).exists():
        fix = "choose another with `--out`, or go on with it by `composer resume`"
        raise InputError("this directory already holds a run", fix, Place(str(directory)))
    if taken := [name for name in _NAMES if (directory / name).exists()]:
        cause = f"a run would overwrite `{taken[0]}` here"
        raise InputError(cause, "choose another directory with `--out`", Place(str(directory)))


def _make(out: str | Path | None, name: str) -> tuple[Path, list[Path]]:
    """The directory, and the folders that had to be made for it, innermost first."""
    stem = re.sub(r"[^\w.-]+", "-", name)[:100]
    for number in count(1):
        path = Path("runs", f"{stem}-{number}") if out is None else Path(out).expanduser()
        try:
            made = [folder for folder in (path, *path.parents) if not folder.exists()]
            path.mkdir(parents=True, exist_ok=out is not None)
            break
        except OSError as error:
            if out is not None or not path.exists():
                raise _unwritable(path, error) from None
    return path, made


@contextmanager
def claimed(out: str | Path | None, name: str) -> Iterator[Path]:
    """A locked directory for a new run: `out`, or a new one under runs/. Refused input leaves nothing behind."""
    path, made = _make(out, name)
    _require_unused(path)
    is_ours = False
    try:
        with locked(path):
            _require_unused(path)
            is_ours = True
            yield path
    except InputError:
        if is_ours and not (path / CHECKPOINTS).exists():
            with suppress(OSError):
                for entry in (*_NAMES, _LOCK):
                    remove(path / entry)
                for folder in made:
                    folder.rmdir()
        raise


def require_file_place(path: Path) -> None:
    """Before the work that leads to writing a file."""
    if path.is_dir() or not path.parent.is_dir():
        cause = "this is a directory" if path.is_dir() else f"there is no directory {path.parent}"
        raise InputError(cause, "name a file in a directory that exists", Place(str(path)))
