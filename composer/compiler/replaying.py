"""CUDA graphs: a stage is captured once, on buffers that never move, and then replayed."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from composer.errors import RunError

Call = Callable[[], Any]

_WARM_UP_CALLS = 3


def capture_cuda_graph(call: Call, restore: Call) -> Call:
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(_WARM_UP_CALLS):
            call()
            restore()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        call()
    return graph.replay


class Replayed:
    """Captures at its first call, when the state is real, and checks one replay against the uncaptured stage.

    `written` are the buffers that the stage replaces. Rows that it scatters into a table need no restoring: the same
    state scatters the same rows again.
    """

    def __init__(
        self,
        name: str,
        call: Call,
        written: Sequence[Tensor],
        capture: Callable[[Call, Call], Call] = capture_cuda_graph,
    ) -> None:
        self._name, self._call, self._written, self._capture = name, call, written, capture
        self._replay: Call | None = None

    def __call__(self) -> None:
        if self._replay is None:
            self._replay = self._checked_capture()
        self._replay()

    def _checked_capture(self) -> Call:
        before = [buffer.clone() for buffer in self._written]

        def restore() -> None:
            for buffer, saved in zip(self._written, before, strict=True):
                buffer.copy_(saved)

        self._call()
        expected = [buffer.clone() for buffer in self._written]
        restore()
        replay = self._capture(self._call, restore)
        restore()
        replay()
        # Atomic additions land in any order, and Adam turns that rounding into whole steps where a gradient is near 0.
        for found, wanted in zip(self._written, expected, strict=True):
            close = torch.isclose(found.double(), wanted.double(), rtol=1e-3, atol=1e-5, equal_nan=True)
            if close.double().mean() < 0.99:
                cause = f"the CUDA graph of the stage `{self._name}` does not compute what the stage itself does"
                raise RunError(cause, "use `--backend eager`, and report this with your spec")
        restore()
        return replay
