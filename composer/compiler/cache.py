"""The disk cache of compiled stages. It is only ever a cache: deleting it loses nothing."""

import hashlib
import inspect
import os
import platform
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs
import torch

from composer.compiler.program import Program
from composer.errors import InputError, Place

_PACKAGE = Path(__file__).resolve().parent.parent


def directory() -> Path:
    path = Path(os.environ.get("COMPOSER_CACHE") or platformdirs.user_cache_dir("composer"))
    with suppress(OSError):
        path.mkdir(parents=True, exist_ok=True)
    if not (path.is_dir() and os.access(path, os.W_OK)):
        fix = "set COMPOSER_CACHE to a directory that you can write, or use `--backend eager`"
        raise InputError("cannot write the cache of compiled stages", fix, Place(str(path)))
    return path


def digest(*parts: object) -> str:
    return hashlib.sha256(repr((_toolchain(), *parts)).encode()).hexdigest()[:32]


@cache
def _toolchain() -> tuple[str, ...]:
    """Code is built for the native processor, which Inductor's own cache key leaves out."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    processor = sorted({line for line in lines if line.startswith(("model name", "flags", "Features"))})
    return (torch.__version__, platform.machine(), *processor)


@cache
def _own_code() -> str:
    files = sorted(
        path for part in ("graph", "components", "compiler", "envs") for path in (_PACKAGE / part).rglob("*.py")
    )
    return digest([path.read_bytes() for path in files])


def program_key(program: Program, threads: int) -> str | None:
    """Names a program without tracing it. None where it runs outside code, whose behaviour only a trace shows."""
    graph = program.graph
    functions = [node.component.function for node in graph.nodes if node.component]
    functions += [graph.static(node) for node in graph.nodes if node.type.kind == "function"]
    owners: list[Any] = [*functions, *([type(program.env)] if program.env else [])]
    if not all(inspect.unwrap(owner).__module__.startswith("composer.") for owner in owners):
        return None
    env = program.env and (type(program.env).__qualname__, sorted(vars(program.env).items()))
    return digest(_own_code(), sys.version, graph.structure, env, program.lanes, threads)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write, which takes the place of `path` only once it is whole."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as scratch:
        yield Path(scratch) / path.name
        (Path(scratch) / path.name).replace(path)
