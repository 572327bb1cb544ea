"""Stages compiled ahead of time by Inductor into shared libraries for the CPU."""

import multiprocessing
import os
import shutil
import sys
import tempfile
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from torch import Tensor, fx

from composer.compiler import cache
from composer.compiler.forks import can_fork, cores, settle_after_fork
from composer.errors import RunError

_OPTIONS: dict[str, Any] = {
    # Inductor otherwise inlines a value into each of its readers, and its own run time grows exponentially.
    "realize_reads_threshold": 0,
    # Lets matrix products write straight into the flat gradient.
    "max_pointwise_cat_inputs": 1,
    "max_complex_pointwise_cat_inputs": 1,
    "size_asserts": False,
    "cpp.enable_floating_point_contract_flag": "fast",  # fused multiply-add, which rounds once and not twice
    "aot_inductor.allow_stack_allocation": True,
    "cpp.dynamic_threads": False,
}

Job = tuple[fx.GraphModule, Sequence[Tensor]]
_pending: dict[str, Job] = {}  # forked workers inherit these, which cannot be pickled


def compiler_found() -> bool:
    default = {"darwin": "clang++", "win32": "cl"}.get(sys.platform, "g++")
    return shutil.which(os.environ.get("CXX", default)) is not None


def library_key(traced: fx.GraphModule, buffers: Sequence[Tensor], threads: int) -> str:
    constants = [getattr(traced, str(node.target)).tolist() for node in traced.graph.nodes if node.op == "get_attr"]
    return cache.digest(traced.code, constants, [(b.shape, b.stride(), b.dtype) for b in buffers], threads, _OPTIONS)


def library_path(key: str) -> Path:
    return cache.directory() / f"{key}.so"


def _build(key: str, threads: int) -> None:
    import torch._inductor

    traced, buffers = _pending[key]
    path = library_path(key)
    with FileLock(path.with_suffix(".lock")):
        if path.exists():
            return
        with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
            options = {**_OPTIONS, "cpp.threads": threads, "aot_inductor.output_path": f"{scratch}/stage.so"}
            try:
                built = torch._inductor.aot_compile(traced, tuple(buffers), options=options)
            except Exception as error:
                cause = f"compiling failed: {type(error).__name__}: {str(error).strip()[-1500:]}"
                fix = "Inductor needs a C++20 compiler, OpenMP and Python's headers; `--backend eager` needs none"
                raise RunError(cause, fix) from None
            with cache.replacing(path) as unfinished:
                shutil.copy(str(built), unfinished)


def build(jobs: Mapping[str, Job], threads: int) -> None:
    """Compiles side by side, the longest first. Inductor's memory goes with the workers."""
    _pending.update(jobs)
    keys = sorted(jobs, key=lambda key: -len(jobs[key][0].graph.nodes))
    try:
        if not can_fork():
            for key in keys:
                _build(key, threads)
        elif keys:

            context = multiprocessing.get_context("fork")
            with ProcessPoolExecutor(min(cores() + 1, len(keys)), context, settle_after_fork) as pool:
                list(pool.map(partial(_build, threads=threads), keys))
    finally:
        _pending.clear()


def load(key: str, buffers: Sequence[Tensor]) -> Callable[[], Any]:
    runner = torch._C._aoti.AOTIModelContainerRunnerCpu(str(library_path(key)), 1)  # type: ignore[call-arg]
    return partial(runner.run, list(buffers))  # type: ignore[attr-defined]
