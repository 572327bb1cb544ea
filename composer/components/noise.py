"""Counter-based random numbers.

A draw is a hash of the seed, a counter and the name of the node that draws. Nothing is consumed, so backends and
devices agree, a seed ignores its neighbours, and removing one component leaves every other draw as it was.
"""

import hashlib
import math
from collections.abc import Sequence

import torch
from torch import Tensor

_LOW_32 = 0xFFFFFFFF


def _mix(x: Tensor) -> Tensor:
    # A 32-bit hash from Wellons' hash-prospector search. Both factors are below 2**31, so int64 never overflows.
    x = ((x ^ (x >> 16)) * 0x21F0AAAD) & _LOW_32
    x = ((x ^ (x >> 15)) * 0x735A2D97) & _LOW_32
    return x ^ (x >> 15)


def words(*labels: object) -> tuple[int, int]:
    """Two 32-bit words that depend only on the labels."""
    digest = hashlib.blake2b(repr(labels).encode(), digest_size=8).digest()
    return int.from_bytes(digest[:4]), int.from_bytes(digest[4:])


class Noise:
    """One stream. Successive calls give independent draws."""

    def __init__(self, key: Tensor, counter: Tensor, name: str) -> None:
        self._key, self._counter, self._name, self._calls = key, counter, name, 0

    def bits(self, shape: Sequence[int]) -> Tensor:
        """Uniform 32-bit integers, all different within one call."""
        self._calls += 1
        offset, salt = words(self._name, self._calls)
        moment = _mix(self._key[0] ^ (self._counter & _LOW_32)) ^ (self._counter >> 32)
        position = torch.arange(math.prod(shape), device=self._key.device)
        first = _mix(position ^ (moment ^ offset))
        return _mix(first ^ (self._key[1] ^ salt)).view(*shape, 1).squeeze(-1)

    def uniform(self, shape: Sequence[int]) -> Tensor:
        """Strictly between 0 and 1."""
        return ((self.bits(shape) >> 9).float() + 0.5) * 2.0**-23

    def normal(self, shape: Sequence[int]) -> Tensor:
        return torch.erfinv(2 * self.uniform(shape) - 1) * math.sqrt(2)

    def integers(self, shape: Sequence[int], below: Tensor | int) -> Tensor:
        return (self.bits(shape) * below) >> 32

    def permutation(self, size: int) -> Tensor:
        return self.bits((size,)).argsort()


class Quiet(Noise):
    """The centre of every draw, for acting without exploration."""

    def __init__(self, device: torch.device) -> None:
        self._device = device

    def bits(self, shape: Sequence[int]) -> Tensor:
        return torch.full(tuple(shape), 1 << 31, device=self._device)

    def uniform(self, shape: Sequence[int]) -> Tensor:
        return torch.full(tuple(shape), 0.5, device=self._device)
