"""A value is a tensor, or a dataclass of tensors such as a distribution."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from torch import Tensor


@dataclass(frozen=True)
class Drawn:
    """A squashed sample with the value before squashing, which cannot be recovered once tanh saturates."""

    value: Tensor
    unsquashed: Tensor


def map_leaves(function: Callable[..., Tensor], value: Any, *others: Any) -> Any:
    if isinstance(value, Tensor):
        return function(value, *others)
    names = [field.name for field in fields(value) if isinstance(getattr(value, field.name), Tensor)]
    return replace(value, **{name: function(*(getattr(v, name) for v in (value, *others))) for name in names})


def leaves(value: Any) -> list[Tensor]:
    found: list[Tensor] = []

    def keep(leaf: Tensor) -> Tensor:
        found.append(leaf)
        return leaf

    map_leaves(keep, value)
    return found


def with_leaves(template: Any, new: Sequence[Tensor]) -> Any:
    supply = iter(new)
    return map_leaves(lambda _: next(supply), template)


def spread(flags: Tensor, like: Tensor) -> Tensor:
    """`flags` with unit axes added at the end, to broadcast against `like`."""
    return flags.reshape(*flags.shape, *[1] * (like.dim() - flags.dim()))
