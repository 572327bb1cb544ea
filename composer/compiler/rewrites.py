"""Rewrites of a traced stage that make it faster on the CPU and leave its mathematics as it is."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, fx

from composer.compiler.tracing import trace

aten = torch.ops.aten

THIN = 8  # BLAS is slow where one side of a product is at most this wide


def _product(a: Tensor, b: Tensor) -> Tensor:
    """A thin matrix product as plain loops, which fuse with their neighbours."""
    if min(a.shape[-2], a.shape[-1], b.shape[-1]) > THIN:
        return a @ b
    return (a[..., :, :, None] * b[..., None, :, :]).sum(-2)


_REWRITES: dict[Any, Callable[..., Tensor]] = {aten.mm.default: _product, aten.bmm.default: _product}


class _Rewriter(fx.Interpreter):
    def call_function(self, target: Any, args: Any, kwargs: Any) -> Any:
        return _REWRITES.get(target, target)(*args, **kwargs)


def for_the_cpu(traced: fx.GraphModule, buffers: Sequence[Tensor]) -> fx.GraphModule:
    return trace(_Rewriter(traced).run, buffers)
