"""Rewrites of a traced stage that make it faster on the CPU and leave its mathematics as it is."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, fx

from composer.compiler.tracing import is_view, mutates, operations, root, trace

aten = torch.ops.aten

THIN = 8  # a blocked product is slow where one side is at most this wide
_LARGE_TABLE, _MAX_COPIES = 8_192, 200
_MULTIPLIES = re.compile("mm|mv|conv|linear|linalg|attention|rnn|dist")


def _stored(x: Tensor) -> Tensor:
    """Has Inductor compute `x` once and keep it in row-major order, and not afresh inside each reader's loops."""
    from torch._inductor.inductor_prims import force_stride_order

    return force_stride_order(x, torch.empty(x.shape, device="meta").stride())  # type: ignore[no-any-return]


def _product(a: Tensor, b: Tensor) -> Tensor:
    """A thin matrix product as plain loops, which fuse with their neighbours and vectorise along a long side."""
    (rows, inner), columns = a.shape[-2:], b.shape[-1]
    if min(rows, inner, columns) > THIN:
        # Only in this form does Inductor write a product of two changing matrices itself.
        return torch.bmm(_stored(a), _stored(b)) if a.dim() == 3 else _product(a[None], b[None])[0]
    if columns <= THIN < rows:
        return _stored(_product(b.mT, a.mT)).mT
    if inner <= THIN:
        b = _stored(b)
        first, *others = (a[..., k : k + 1] * b[..., k : k + 1, :] for k in range(inner))
        return sum(others, first)
    if columns <= THIN or b.stride(-2) == 1:
        return _stored((_stored(a)[..., :, None, :] * _stored(b.mT)[..., None, :, :]).sum(-1))
    return _stored((a[..., :, :, None] * _stored(b)[..., None, :, :]).sum(-2))


def _biased_product(bias: Tensor, a: Tensor, b: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    return alpha * _product(a, b) + (beta * bias if beta else 0)


def has_only_plain_products(traced: fx.GraphModule) -> bool:
    """False where Inductor may need BLAS: for other precisions, and for operations that it could lower to products."""
    products = [node for node in operations(traced) if _MULTIPLIES.search(str(node.target))]
    return all(node.target is aten.bmm.default and node.meta["val"].dtype == torch.float32 for node in products)


# A minimax rational function in x squared, highest power first, that is within 4e-7 of tanh(x) / x relatively.
_NUMERATOR = (
    -2.76076847742355e-16, 2.00018790482477e-13, -8.60467152213735e-11, 5.12229709037114e-08,
    1.48572235717979e-05, 6.37261928875436e-04, 4.89352455891786e-03,
)  # fmt: skip
_DENOMINATOR = (1.19825839466702e-06, 1.18534705686654e-04, 2.26843463243900e-03, 4.89352518554385e-03)
_SATURATED = 7.90531110763549805


def _polynomial(x: Tensor, coefficients: Sequence[float]) -> Tensor:
    value = x * coefficients[0] + coefficients[1]
    for coefficient in coefficients[2:]:
        value = value * x + coefficient
    return value


def rational_tanh(x: Tensor) -> Tensor:
    """Several times faster than the library's, and as exact as float32 arithmetic allows."""
    x = torch.where(x > _SATURATED, _SATURATED, torch.where(x < -_SATURATED, -_SATURATED, x))
    square = x * x
    return x * _polynomial(square, _NUMERATOR) / _polynomial(square, _DENOMINATOR)


def _log_softmax(x: Tensor, axis: int, _widen: bool) -> Tensor:
    shifted = x - x.amax(axis, keepdim=True)
    return shifted - shifted.exp().sum(axis, keepdim=True).log()


# Inductor's own forms first copy to row-major order, which puts a short axis of actions or atoms innermost.
_DECOMPOSITIONS: dict[Any, Any] = {
    aten._log_softmax.default: _log_softmax,
    aten._softmax.default: lambda *args: _log_softmax(*args).exp(),
    aten._log_softmax_backward_data.default: lambda g, y, axis, _: g - y.exp() * g.sum(axis, keepdim=True),
    aten._softmax_backward_data.default: lambda g, y, axis, _: y * (g - (g * y).sum(axis, keepdim=True)),
}

_REWRITES: dict[Any, Callable[..., Tensor]] = {
    aten.tanh.default: rational_tanh,
    aten.mm.default: _product,
    aten.bmm.default: _product,
    aten.addmm.default: _biased_product,
    aten.baddbmm.default: _biased_product,
    aten.view.default: torch.reshape,  # a rewritten value may have another layout
    aten._unsafe_view.default: torch.reshape,
}


class _Rewriter(fx.Interpreter):
    def run_node(self, node: fx.Node) -> Any:
        value = super().run_node(node)
        if _is_broadcast(node):
            return _stored(value)
        return _stored(value.mT).mT if _is_narrow_and_shared(node) else value

    def call_function(self, target: Any, args: Any, kwargs: Any) -> Any:
        return _REWRITES.get(target, target)(*args, **kwargs)


def _is_pointwise(node: fx.Node) -> bool:
    return torch.Tag.pointwise in getattr(node.target, "tags", ())


def _pointwise_readers(node: fx.Node) -> Iterator[fx.Node]:
    for reader in node.users:
        yield from _pointwise_readers(reader) if is_view(reader) else [reader] * _is_pointwise(reader)


def _is_broadcast(node: fx.Node) -> bool:
    """A computed value that a much larger operation reads: a learning rate, or one side of a table of pairs."""
    value = node.meta.get("val")
    if not node.all_input_nodes or is_view(node) or mutates(node) or not isinstance(value, Tensor):
        return False
    largest = max((reader.meta["val"].numel() for reader in _pointwise_readers(node)), default=0)
    return bool(largest >= max(THIN * value.numel(), 256))


def _is_narrow_and_shared(node: fx.Node) -> bool:
    """A value that Inductor will store, whose last axis (actions, say) would fill few lanes of a vector."""
    if not _is_pointwise(node) or len(node.users) < 2 or node.meta["val"].dim() < 2:
        return False
    rows, columns = node.meta["val"].shape[-2:]
    return bool(1 < columns <= THIN and rows >= 4 * THIN)


def _size(node: fx.Node) -> int:
    return int(root(node).meta["val"].numel())


def _recompute_for_each_reader(traced: fx.GraphModule) -> None:
    """Inductor stores whatever is read twice. Flags and tables of pairwise differences cost less to compute again."""
    tables: set[fx.Node] = set()
    pointwise = [node for node in operations(traced) if _is_pointwise(node) and not mutates(node)]
    for node in pointwise:
        large = [source for source in node.all_input_nodes if THIN * _size(source) > _size(node)]
        if tables.issuperset(large) and (large or node.target is aten.sub.Tensor) and _size(node) >= _LARGE_TABLE:
            tables.add(node)
    copies_left = _MAX_COPIES
    for node in reversed(pointwise):
        if node in tables or (node.meta["val"].dtype == torch.bool and _size(node) >= 4 * THIN):
            for reader in list(node.users)[1:][:copies_left]:
                with traced.graph.inserting_after(node):
                    reader.replace_input_with(node, traced.graph.node_copy(node))
                copies_left -= 1
    traced.recompile()


def for_the_cpu(function: Callable[..., Any], buffers: Sequence[Tensor]) -> fx.GraphModule:
    traced = trace(_Rewriter(trace(function, buffers, _DECOMPOSITIONS)).run, buffers)
    _recompute_for_each_reader(traced)
    return traced
