"""Counter-based random numbers.

A draw is a hash of the seed, a counter and the name of the node that draws. Nothing is consumed, so backends and
devices agree, a seed ignores its neighbours, and removing one component leaves every other draw as it was.
"""

import hashlib
import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from composer.graph.signature import Port

_LOW_32 = 0xFFFFFFFF


def words(*labels: object) -> tuple[int, int]:
    """Two 32-bit words that depend only on the labels."""
    digest = hashlib.blake2b(repr(labels).encode(), digest_size=8).digest()
    return int.from_bytes(digest[:4]), int.from_bytes(digest[4:])


def _mix(x: Any) -> Any:
    # A 32-bit hash from Wellons' hash-prospector search. Both factors are below 2**31, so int64 never overflows.
    x = ((x ^ (x >> 16)) * 0x21F0AAAD) & _LOW_32
    x = ((x ^ (x >> 15)) * 0x735A2D97) & _LOW_32
    return x ^ (x >> 15)


def _uniform(bits: Tensor) -> Tensor:
    return ((bits >> 9).float() + 0.5) * 2.0**-23


SHAPERS: dict[str, Callable[[Tensor], Tensor]] = {
    "bits": lambda bits: bits,
    "order": lambda bits: bits.argsort(-1),
    "uniform": _uniform,
    "normal": lambda bits: torch.erfinv(2 * _uniform(bits) - 1) * math.sqrt(2),
    "gumbel": lambda bits: -torch.log(-torch.log(_uniform(bits))),
}


def generate(key: Tensor, counter: Tensor, site: str, kind: str, shape: Sequence[int], numpy: bool = False) -> Tensor:
    """One draw of `shape` for each `key[..., :]` and `counter`, which broadcast.

    `numpy` gives the same numbers several times faster, for real tensors on the CPU.
    """
    offset, salt = words(site)
    moment = _mix(key[..., 0] ^ (counter & _LOW_32)) ^ (counter >> 32)
    terms = [torch.arange(math.prod(shape), device=key.device), moment[..., None] ^ offset, key[..., 1:] ^ salt]
    position, inner, outer = (term.numpy().astype(np.uint32) if numpy else term for term in terms)
    bits = _mix(_mix(position ^ inner) ^ outer).reshape((*moment.shape, *shape))
    if numpy and kind == "order":
        return torch.from_numpy(bits.argsort(-1))
    return SHAPERS[kind](torch.from_numpy(bits.astype(np.int64)) if numpy else bits)


class Noise:
    """One stream. Successive calls give independent draws."""

    port: ClassVar[Port] = Port("noise", "supplied")
    quiet = False

    def __init__(self, key: Tensor, counter: Tensor, name: str) -> None:
        self._key, self._counter, self._name, self._calls = key, counter, name, 0

    def _site(self) -> str:
        self._calls += 1
        return f"{self._name}#{self._calls}"

    def draw(self, kind: str, shape: Sequence[int]) -> Tensor:
        return generate(self._key, self._counter, self._site(), kind, shape)

    def bits(self, shape: Sequence[int]) -> Tensor:
        """Uniform 32-bit integers, all different within one call."""
        return self.draw("bits", shape)

    def uniform(self, shape: Sequence[int]) -> Tensor:
        """Strictly between 0 and 1."""
        return self.draw("uniform", shape)

    def normal(self, shape: Sequence[int]) -> Tensor:
        return self.draw("normal", shape)

    def gumbel(self, shape: Sequence[int]) -> Tensor:
        return self.draw("gumbel", shape)

    def integers(self, shape: Sequence[int], below: Tensor | int) -> Tensor:
        return (self.bits(shape) * below) >> 32

    def permutation(self, size: int) -> Tensor:
        return self.draw("order", (size,))


class Quiet(Noise):
    """The centre of every draw, for acting without exploration."""

    quiet = True

    def __init__(self, device: torch.device) -> None:
        self._device = device

    def draw(self, kind: str, shape: Sequence[int]) -> Tensor:
        if kind == "order":
            return torch.arange(shape[-1], device=self._device).expand(tuple(shape))
        return torch.full(tuple(shape), {"bits": 1 << 31, "uniform": 0.5}.get(kind, 0.0), device=self._device)
