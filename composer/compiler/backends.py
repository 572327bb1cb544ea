"""Turning a program's stages into calls on fixed buffers."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Literal

import torch
from torch import Tensor

from composer.compiler import cache, native
from composer.compiler.program import Program
from composer.compiler.replaying import Call, Replayed
from composer.compiler.rewrites import for_the_cpu
from composer.compiler.stage import Stage
from composer.compiler.tracing import operations, trace

Backend = Literal["eager", "compiled"]
Arguments = Callable[[Stage], Sequence[Tensor]]

_CALLS_BEFORE_TRACING = 50
_TOO_SMALL_TO_COMPILE = 6  # operations
_EAGER = "eager"


class Eager:
    """Runs the stage's own Python at first, and once that has proved worth it, the same operations from a trace."""

    def __init__(self, function: Callable[..., Any], buffers: Sequence[Tensor], patience: float) -> None:
        self._function, self._buffers, self._patience = function, buffers, patience

    def __call__(self) -> None:
        if self._patience == 0:
            self._function = trace(self._function, self._buffers).forward
        self._patience -= 1
        self._function(*self._buffers)


class Linker:
    """Settles a program's layout, from the cache where it can, and then gives a call for each stage."""

    def __init__(self, program: Program, backend: Backend, device: torch.device, threads: int) -> None:
        self.program, self.backend, self.device, self.threads = program, backend, device, threads
        is_native = backend == "compiled" and device.type == "cpu"
        key = cache.program_key(program, threads) if is_native else None
        self._manifest = cache.directory() / f"{key}.json" if key else None
        self._libraries: dict[str, str] = {}

    def lay_out(self, host: Mapping[str, Tensor]) -> None:
        if self._manifest and self._manifest.exists():
            known = json.loads(self._manifest.read_text())
            if all(key == _EAGER or native.library_path(key).exists() for key in known["libraries"].values()):
                self.program.recall(known)
                self._libraries = known["libraries"]
                return
        self.program.rehearse(host)

    def link(self, arguments: Arguments, announce: Callable[[str], None]) -> dict[str, Call]:
        if self.backend == "compiled" and self.device.type == "cpu" and not self._libraries:
            self._compile(arguments, announce)
        return {stage.name: self._call(stage, arguments(stage)) for stage in self.program.stages}

    def _function(self, stage: Stage) -> Callable[..., Any]:
        return stage.function(self.program.graph, self.program.lanes)

    def _call(self, stage: Stage, buffers: Sequence[Tensor]) -> Call:
        if self.backend == "eager" and self.program.graph.source.workers:
            # Forked workers cannot use autograd's threads, which a trace has no need of.
            return partial(trace(self._function(stage), buffers).forward, *buffers)
        if self.backend == "eager":
            return Eager(self._function(stage), buffers, _CALLS_BEFORE_TRACING)
        if stage.once or self._libraries.get(stage.name) == _EAGER:
            return partial(self._function(stage), *buffers)
        if self.device.type == "cpu":
            return native.load(self._libraries[stage.name], buffers)
        from torch._inductor import compile as inductor

        compiled = inductor(trace(self._function(stage), buffers), list(buffers), {"realize_reads_threshold": 0})
        return replayed(stage, partial(compiled, *buffers), buffers)

    def _compile(self, arguments: Arguments, announce: Callable[[str], None]) -> None:
        jobs: dict[str, native.Job] = {}
        for stage in self.program.stages:
            buffers = arguments(stage)
            traced = None if stage.once else for_the_cpu(self._function(stage), buffers)
            if traced is None or (len(operations(traced)) <= _TOO_SMALL_TO_COMPILE and _only_copies(stage)):
                self._libraries[stage.name] = _EAGER
                continue
            key = self._libraries[stage.name] = native.library_key(traced, buffers, self.threads)
            if not native.library_path(key).exists():
                jobs[key] = (traced, buffers)
        if jobs:
            announce(f"compiling {len(jobs)} stage{'s' * (len(jobs) > 1)}; later runs take them from the cache")
        native.build(jobs, self.threads)
        if self._manifest:
            with cache.replacing(self._manifest) as unfinished:
                unfinished.write_text(json.dumps({**self.program.to_json(), "libraries": self._libraries}))


def _only_copies(stage: Stage) -> bool:
    """Such a stage can run as Python without a rehearsal, since it reads no batch."""
    return all(key.startswith(("parameters/", "statistics/")) for key in stage.interface.keys)


def replayed(stage: Stage, call: Call, buffers: Sequence[Tensor], **options: Any) -> Call:
    # Priorities are read before they are scattered, so a second call would not repeat the first.
    named = zip(stage.interface.keys, buffers, strict=True)
    written = [buffer for key, buffer in named if key in stage.interface.writes or key.startswith("data/priority")]
    return Replayed(stage.name, call, written, **options)
