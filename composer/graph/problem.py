"""What a graph needs to know of an environment: its spaces, as the language sees them."""

import math
from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Observations:
    """How one observation is stored. Equations see it as a flat vector of `features` floats.

    - vector: float32 of shape (n,)
    - image: uint8 of shape (channels, height, width), seen as stored value / `brightest`
    - finite: int64 of shape (len(sizes),), each entry counted from 0, seen as one-hot vectors laid end to end
    """

    kind: Literal["vector", "image", "finite"]
    shape: tuple[int, ...]
    sizes: tuple[int, ...] = ()
    brightest: int = 255
    frames: int = 1  # an image's channels are this many frames, oldest first; a reset repeats the first frame

    @property
    def dtype(self) -> str:
        return {"vector": "float32", "image": "uint8", "finite": "int64"}[self.kind]

    @property
    def features(self) -> int:
        return sum(self.sizes) if self.kind == "finite" else math.prod(self.shape)


@dataclass(frozen=True)
class Actions:
    """Actions in the policy's own scale.

    - discrete: one int64 index from 0. With several `factors` (MultiDiscrete, MultiBinary) the index is their
      row-major combination.
    - continuous: float32 of shape (len(low),). Where both bounds are finite, -1 and 1 stand for them.
    """

    factors: tuple[int, ...] = ()
    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()
    masked: bool = False  # each observation comes with `size` flags: which actions are allowed

    @property
    def discrete(self) -> bool:
        return bool(self.factors)

    @property
    def size(self) -> int:
        return math.prod(self.factors) if self.discrete else len(self.low)

    @property
    def unbounded(self) -> list[int]:
        return [i for i, bounds in enumerate(zip(self.low, self.high, strict=True)) if any(map(math.isinf, bounds))]


@dataclass(frozen=True)
class Problem:
    observations: Observations
    actions: Actions
    time_limit: int | None = None

    def seen_as(self, features: int) -> "Problem":
        """The problem as a network sees it that is given another network's outputs."""
        return replace(self, observations=Observations("vector", (features,)))


# Stand-ins for checking a spec when no environment is named. Finite observations suit networks and tables alike.
_ANY_OBSERVATION = Observations("finite", (1,), (4,))
GENERIC = {
    "discrete": Problem(_ANY_OBSERVATION, Actions(factors=(3,))),
    "continuous": Problem(_ANY_OBSERVATION, Actions(low=(-1.0, -1.0), high=(1.0, 1.0))),
}
