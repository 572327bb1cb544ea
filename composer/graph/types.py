"""What flows along an edge."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from composer.errors import InputError

# Values keep their axes in this order, after the row.
AXES = ("draw", "copy", "action", "atom", "target_atom", "action_dim", "feature")

Kind = Literal[
    "real", "flag", "choice", "policy", "returns",
    "list", "word", "function", "network", "model", "optimizer", "step", "source",
]  # fmt: skip
TENSOR_KINDS = ("real", "flag", "choice", "policy", "returns")

NOUNS: dict[str, str] = {
    "real": "a number",
    "flag": "a condition",
    "choice": "a discrete action",
    "policy": "a distribution over actions",
    "returns": "a distribution of returns",
    "list": "a list",
    "word": "a word",
    "function": "a function",
    "network": "a network",
    "model": "a model",
    "optimizer": "an optimiser",
    "step": "a step",
    "source": "a source",
}


@dataclass(frozen=True)
class Axis:
    name: str
    size: int


@dataclass(frozen=True)
class Type:
    kind: Kind
    axes: tuple[Axis, ...] = ()
    rows: bool = False  # whether it differs from one transition to the next
    atoms: Axis | None = None  # inside a distribution of returns

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(axis.name for axis in self.axes)

    @property
    def is_tensor(self) -> bool:
        return self.kind in TENSOR_KINDS

    def axis(self, name: str) -> Axis | None:
        return next((axis for axis in self.axes if axis.name == name), None)

    def __str__(self) -> str:
        return NOUNS[self.kind] + (f" per {' and '.join(self.names)}" if self.axes else "")


def joined(axes: Iterable[Axis]) -> tuple[Axis, ...]:
    """The union of axes, aligned by name."""
    found: dict[str, Axis] = {}
    for axis in axes:
        if (first := found.setdefault(axis.name, axis)) != axis:
            cause = f"the `{axis.name}` axis has {first.size} entries on one side and {axis.size} on the other"
            raise InputError(cause, "give both the same size, or reduce one of them first", rule="axes")
    return tuple(found[name] for name in AXES if name in found)
