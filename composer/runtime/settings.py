"""Choosing the device, backend, precision and threads. No choice depends on a timing or on the cache."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, get_args

import torch

from composer.compiler import native
from composer.compiler.backends import Backend
from composer.compiler.forks import can_fork, cores
from composer.compiler.program import Program
from composer.errors import InputError, suggest

BACKENDS = ("auto", "eager", "compiled")
Precision = Literal["float32", "tf32", "bf16"]
PRECISIONS = get_args(Precision)

# Rough costs in seconds, which only need to be right to within a factor of two.
_EAGER_COLLECT, _EAGER_LEARN, _COMPILE_STAGE = 4e-4, 1.5e-3, 10
_WORK_FOR_THREADS = 25_000_000  # parameters times rows, below which a second thread only waits


def choose_device(name: str | torch.device | None) -> torch.device:
    if name in (None, "auto"):
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, number = str(name).partition(":")
    if kind not in ("cpu", "cuda") or not (number or "0").isdecimal():
        raise InputError(f"there is no device called `{name}`", "use cpu, cuda or cuda:N")
    if kind == "cuda" and int(number or 0) >= (count := torch.cuda.device_count()):
        why = f"it sees {count or 'no'} GPU{'s' * (count > 1)}" if torch.version.cuda else "it was built without CUDA"
        raise InputError(f"torch {torch.__version__} cannot use `{name}`: {why}", "use `--device cpu`")
    return torch.device("cpu" if kind == "cpu" else str(name))


def choose_backend(
    name: str, program: Program, ticks: int, device: torch.device, say: Callable[[str], None]
) -> Backend:
    if name not in BACKENDS:
        raise InputError(f"there is no backend called `{name}`", suggest(name, BACKENDS))
    eager_seconds = ticks * _EAGER_COLLECT + program.learning_calls(ticks) * _EAGER_LEARN
    if name == "eager" or (name == "auto" and eager_seconds < _COMPILE_STAGE * (len(program.stages) - 1)):
        return "eager"
    if device.type == "cpu" and not native.compiler_found():
        if name == "compiled":
            raise InputError("the compiled backend needs a C++ compiler", "install g++, or use `--backend eager`")
        say("no C++ compiler was found, so this runs eagerly, which is many times slower")
        return "eager"
    return "compiled"


def choose_precision(name: str, device: torch.device, say: Callable[[str], None]) -> str:
    if name not in PRECISIONS:
        raise InputError(f"there is no precision called `{name}`", suggest(name, PRECISIONS))
    if device.type == "cpu" and name != "float32":
        say(f"{name} is for GPUs; the CPU computes in float32")
        return "float32"
    return name


def choose_processes(lanes: int) -> int:
    """Into how many equal shares to split the lanes: the fewest that keep the cores busiest."""
    available = cores() if can_fork() else 1
    counts = [count for count in range(1, min(lanes, 2 * available + 1) + 1) if lanes % count == 0]
    return max(counts, key=lambda count: (min(count, available), -count))


def choose_threads(program: Program) -> int:
    size = sum(
        sum(map(torch.numel, flat.module.parameters())) * (flat.model.copies or 1) for flat in program.models.values()
    )
    return cores() if size * program.rows_per_step * program.lanes >= _WORK_FOR_THREADS else 1


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def using_precision(name: str) -> Iterator[None]:
    """Left to itself, torch would round the inputs of convolutions to TF32."""
    backends: list[Any] = [torch.backends.cuda.matmul, torch.backends.cudnn]
    before = [backend.allow_tf32 for backend in backends]
    for backend in backends:
        backend.allow_tf32 = name == "tf32"
    try:
        yield
    finally:
        for backend, allowed in zip(backends, before, strict=True):
            backend.allow_tf32 = allowed
