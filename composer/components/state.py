"""One seed's state as a stage sees it: named tensors, read and then replaced."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from composer.graph.signature import Port

PER_ENVIRONMENT = "each/"  # begins the key of a memory that has one row for each environment


@dataclass(frozen=True)
class Slot:
    shape: tuple[int, ...]
    dtype: torch.dtype
    fill: float = 0


class State:
    """Writes wait in `written` until the stage ends; only `scatter` changes a buffer at once.

    Given a `layout` to fill in, it is a rehearsal: entries are declared by their first use, and no buffer changes.
    """

    def __init__(self, buffers: Mapping[str, Tensor], device: torch.device, layout: dict[str, Slot] | None = None):
        self.buffers, self.device, self.layout = buffers, device, layout
        self.written: dict[str, Tensor] = {}
        self.read: dict[str, None] = {}  # the buffers whose old contents matter, in order
        self._only_if: Tensor | None = None

    def get(self, key: str, shape: Sequence[int] = (), dtype: torch.dtype = torch.float32, fill: float = 0) -> Tensor:
        if self.layout is not None:
            self.layout.setdefault(key, Slot(tuple(shape), dtype, fill))
        return self[key]

    def count(self, key: str) -> Tensor:
        return self.get(key, (), torch.int64)

    def __getitem__(self, key: str) -> Tensor:
        if key in self.written:
            return self.written[key]
        self.read[key] = None
        if self.layout is not None and key not in self.buffers:
            slot = self.layout[key]
            return torch.full((), slot.fill, dtype=slot.dtype, device=self.device).expand(slot.shape)
        return self.buffers[key]

    def __setitem__(self, key: str, value: Tensor) -> None:
        if self.layout is not None:
            self.layout.setdefault(key, Slot(tuple(value.shape), value.dtype))
        self.written[key] = value if self._only_if is None else torch.where(self._only_if, value, self[key])

    def scatter(self, key: str, size: int, index: Tensor, values: Tensor) -> None:
        """Set rows of a table of `size` rows in place, so that a step never costs more as the table grows."""
        table = self.get(key, (size, *values.shape[index.dim() :]), values.dtype)
        if self.layout is None:
            table.index_put_((index,), values)

    @contextmanager
    def only_if(self, condition: Tensor | None) -> Iterator[None]:
        """Writes inside keep the old value where `condition` is false."""
        self._only_if = condition
        yield
        self._only_if = None


@dataclass(frozen=True)
class Memory:
    """The state of one call in a spec. It may change only while `moving`: once for each step of the environments."""

    port: ClassVar[Port] = Port("memory", "supplied")
    state: State
    prefix: str
    ended: Tensor | None  # while moving, which environments have just ended an episode

    @property
    def moving(self) -> bool:
        return self.ended is not None

    def get(self, key: str, shape: Sequence[int] = (), dtype: torch.dtype = torch.float32, fill: float = 0) -> Tensor:
        return self.state.get(f"{self.prefix}/{key}", shape, dtype, fill)

    def count(self, key: str) -> Tensor:
        return self.get(key, (), torch.int64)

    def __setitem__(self, key: str, value: Tensor) -> None:
        self.state[f"{self.prefix}/{key}"] = value
