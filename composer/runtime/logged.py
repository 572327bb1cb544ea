"""`--log NAME`: the mean of a named node over a batch of stored data."""

from collections.abc import Sequence

from composer.compiler.frame import Frame
from composer.components.plan import parameters_key
from composer.components.returns import expected
from composer.errors import InputError, Place, suggest
from composer.graph.graph import Graph
from composer.graph.nodes import Node, inputs_of
from composer.runtime.trainer import Trainer

_ALWAYS_STORED = {"s", "a", "r", "s_next", "terminated", "last", "weight"}


def _named(graph: Graph) -> dict[str, Node]:
    return {**{node.value: node for node in graph.nodes if node.op == "input"}, **graph.names}


def _is_loggable(node: Node, graph: Graph) -> bool:
    return node.is_model or (node.type.is_tensor and inputs_of(node) <= _ALWAYS_STORED | graph.learning_inputs)


def require_loggable(graph: Graph, names: Sequence[str]) -> None:
    named = _named(graph)
    known = [name for name, node in named.items() if _is_loggable(node, graph)]
    for name in names:
        if name in known:
            continue
        cause, fix = f"training computes nothing called `{name}`", suggest(name, known)
        if name in named:
            is_tensor = named[name].type.is_tensor
            cause = f"`{name}` is {'not kept for learning' if is_tensor else named[name].type}, so it cannot be logged"
            fix = "log `s` instead" if name in ("raw", "observation") else f"choose from {', '.join(sorted(known))}"
        raise InputError(cause, fix, Place(f"--log {name}"))


def column(graph: Graph, name: str) -> str:
    """Says which number stands for a node that is not itself one."""
    kind = _named(graph)[name].type.kind
    return {"policy": "entropy({})", "model": "norm({})"}.get(kind, "mean({})").format(name)


def _mean(frame: Frame, node: Node) -> float:
    if node.is_model:
        return float(frame.state[parameters_key(node)].norm())
    value = frame.tensor(node)
    value = value.entropy() if node.type.kind == "policy" else expected(value) if node.type.kind == "returns" else value
    value = value.float()
    if frame.valid is not None and node.type.rows:
        value = value[frame.valid]
    return float(value.mean())


def logged_values(trainer: Trainer, lane: int, names: Sequence[str]) -> list[float]:
    frame, named = trainer.machine.inspect(lane), _named(trainer.graphs[lane])
    return [_mean(frame, named[name]) for name in names]
