"""The one trace that every backend runs."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from torch import Tensor, fx


def trace(
    function: Callable[..., Any], buffers: Sequence[Tensor], decompositions: Mapping[Any, Any] | None = None
) -> fx.GraphModule:
    """On fake tensors, so the buffers stay as they are and any read of a value by the host is an error."""
    from torch.fx.experimental.proxy_tensor import make_fx  # slow to import, and a cached run never traces

    traced = make_fx(lambda *tensors: function(*tensors), decompositions, tracing_mode="fake")(*buffers)
    share_common_work(traced)
    return traced


def operations(traced: fx.GraphModule) -> list[fx.Node]:
    return [node for node in traced.graph.nodes if node.op == "call_function"]


def mutates(node: fx.Node) -> bool:
    schema = getattr(node.target, "_schema", None)
    return schema is not None and schema.is_mutable


def is_view(node: fx.Node) -> bool:
    return bool(getattr(node.target, "is_view", False))


def root(node: fx.Node) -> fx.Node:
    while is_view(node):
        node = node.all_input_nodes[0]
    return node


def share_common_work(traced: fx.GraphModule) -> None:
    """Merges equal operations on equal inputs. New parameters and other draws are other inputs, so never merge."""
    changed = {root(node.all_input_nodes[0]) for node in operations(traced) if mutates(node)}
    seen: dict[str, fx.Node] = {}
    for node in operations(traced):
        if mutates(node):
            target = root(node.all_input_nodes[0])
            seen = {key: kept for key, kept in seen.items() if target not in map(root, kept.all_input_nodes)}
        elif root(node) not in changed:
            first = seen.setdefault(repr((node.target, node.args, node.kwargs)), node)
            if first is not node:
                node.replace_all_uses_with(first)
                traced.graph.erase_node(node)
    traced.graph.eliminate_dead_code()
    traced.recompile()
