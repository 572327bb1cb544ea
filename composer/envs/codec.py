"""Translation between an environment's spaces and the arrays that training sees. Needs only numpy."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from gymnasium import spaces

from composer.errors import InputError
from composer.graph.problem import Actions, Observations

MOST_ACTIONS = 1 << 16


@dataclass(frozen=True)
class Leaf:
    """One array inside an observation. It holds categories when it has `sizes`."""

    path: tuple[Any, ...]
    shape: tuple[int, ...]
    sizes: tuple[int, ...] = ()
    starts: tuple[int, ...] = ()

    def read(self, observation: Any) -> np.ndarray:
        for key in self.path:
            observation = observation[key]
        values = np.asarray(observation).reshape(math.prod(self.shape))
        return values - self.starts if any(self.starts) else values


@dataclass(frozen=True)
class Control:
    """The form in which the environment takes an action."""

    shape: tuple[int, ...]
    dtype: str
    starts: tuple[int, ...] = ()
    scalar: bool = False


class Codec:
    """Encodes observations and decodes actions. With `frames` above 1, an observation is that many, oldest first."""

    def __init__(
        self,
        frame: Observations,
        leaves: tuple[Leaf, ...],
        actions: Actions,
        control: Control,
        channels_last: bool = False,
        frames: int = 1,
    ) -> None:
        self.frame, self.actions, self.frames = frame, actions, frames
        self.leaves, self.control, self.channels_last = leaves, control, channels_last
        self.observations = replace(
            frame,
            shape=(frame.shape[0] * frames, *frame.shape[1:]),
            sizes=frame.sizes * frames,
            frames=frames if frame.kind == "image" else 1,
        )
        self._plain = len(leaves) == 1 and not (leaves[0].path or any(leaves[0].starts) or channels_last)
        self._last = actions.size - 1
        self._low, self._high = np.array(actions.low), np.array(actions.high)
        bounded = np.isfinite(self._low) & np.isfinite(self._high)
        low, high = np.where(bounded, self._low, -1.0), np.where(bounded, self._high, 1.0)
        self.centre, self.radius = low / 2 + high / 2, high / 2 - low / 2
        self._rounds = np.dtype(control.dtype).kind != "f"
        self._bounded = bounded

    @classmethod
    def from_spaces(
        cls,
        observation: spaces.Space,
        action: spaces.Space,
        frames: int = 1,
        masked: bool = False,
        channels_first: bool = False,
    ) -> "Codec":
        frame, leaves, channels_last = _describe_observations(observation, channels_first)
        actions, control = _describe_actions(action)
        return cls(frame, leaves, replace(actions, masked=masked and actions.discrete), control, channels_last, frames)

    def encode(self, observation: Any) -> np.ndarray:
        """A new array in the stored form."""
        out = np.empty((self.frames, *self.frame.shape), self.frame.dtype)
        for index, frame in zip(range(self.frames), observation if self.frames > 1 else [observation], strict=True):
            self.write(out, index, frame)
        return out.reshape(self.observations.shape)

    def write(self, out: np.ndarray, index: int, observation: Any) -> None:
        """Copy one unstacked observation into `out[index]`."""
        if self._plain:
            # Reshaping first turns a wrong size into an error, where assignment alone would broadcast.
            out[index] = np.asarray(observation).reshape(self.frame.shape)
        elif self.channels_last:
            out[index] = np.asarray(observation).reshape(self.leaves[0].shape).transpose(2, 0, 1)
        elif self.frame.kind == "finite":
            out[index] = np.concatenate([leaf.read(observation) for leaf in self.leaves])
        else:
            out[index] = np.concatenate([_features(leaf, leaf.read(observation)) for leaf in self.leaves])

    def decode(self, action: np.ndarray) -> Any:
        """The environment's action for one action in the policy's scale."""
        return self.decode_batch(np.asarray(action).reshape((1,) if self.actions.discrete else (1, -1)))[0]

    def decode_batch(self, actions: np.ndarray) -> Any:
        """A new sequence of the environment's actions, one for each row."""
        control = self.control
        # A diverged seed may send anything, and must not take its neighbours down with it.
        if control.scalar:
            start, last = control.starts[0], self._last
            return [start + int(index) if 0 <= index <= last else start for index in actions.tolist()]
        if self.actions.discrete:
            index = np.where((actions >= 0) & (actions <= self._last), actions, 0).astype(np.int64)
            values = np.stack(np.unravel_index(index, self.actions.factors), -1) + control.starts
        else:
            if np.count_nonzero(np.isfinite(actions)) != actions.size:
                actions = np.where(np.isnan(actions) | (np.isinf(actions) & ~self._bounded), 0, actions)
                actions = np.where(self._bounded, np.clip(actions, -1, 1), actions)
            values = np.minimum(np.maximum(actions * self.radius + self.centre, self._low), self._high)
            if self._rounds:
                values = np.rint(values)
        values = values.astype(control.dtype).reshape(len(actions), *control.shape)
        return values if control.shape else [np.asarray(value) for value in values]

    def encode_mask(self, mask: Any) -> np.ndarray:
        """One flag for each action. Several factors may have one mask each, nested or laid end to end."""
        factors = self.actions.factors
        flags = _flatten(mask) != 0
        if len(factors) > 1 and flags.size == sum(factors):
            joint = np.ones((), bool)
            for part in np.split(flags, np.cumsum(factors)[:-1]):
                joint = np.logical_and.outer(joint, part)
            return joint.reshape(-1)
        if flags.size != self.actions.size:
            raise ValueError(f"the action mask has {flags.size} entries, but there are {self.actions.size} actions")
        return flags

    def to_json(self) -> dict[str, Any]:
        actions = asdict(self.actions)
        for side in ("low", "high"):  # JSON has no infinity
            actions[side] = [bound if math.isfinite(bound) else None for bound in actions[side]]
        return {
            "frame": asdict(self.frame),
            "leaves": [asdict(leaf) for leaf in self.leaves],
            "actions": actions,
            "control": asdict(self.control),
            "channels_last": self.channels_last,
            "frames": self.frames,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Codec":
        actions = _tuples(data["actions"])
        for side, infinity in (("low", -math.inf), ("high", math.inf)):
            actions[side] = tuple(infinity if bound is None else bound for bound in actions[side])
        return cls(
            Observations(**_tuples(data["frame"])),
            tuple(Leaf(**_tuples(leaf)) for leaf in data["leaves"]),
            Actions(**actions),
            Control(**_tuples(data["control"])),
            data["channels_last"],
            data["frames"],
        )


def _tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()}


def _flatten(mask: Any) -> np.ndarray:
    if isinstance(mask, tuple | list) and not np.isscalar(mask[0]):
        return np.concatenate([_flatten(part) for part in mask])
    return np.ravel(mask)


def _features(leaf: Leaf, values: np.ndarray) -> np.ndarray:
    if not leaf.sizes:
        return values
    if ((values < 0) | (values >= leaf.sizes)).any():
        raise ValueError(f"the entry at {list(leaf.path)} is {values + leaf.starts}, which is outside its space")
    hot = np.zeros(sum(leaf.sizes), np.float32)
    hot[np.cumsum(leaf.sizes) - leaf.sizes + values] = 1
    return hot


def _whole(values: Any) -> tuple[int, ...]:
    return tuple(int(value) for value in np.ravel(values))


def _leaves(space: spaces.Space, path: tuple[Any, ...] = ()) -> Iterator[Leaf]:
    if isinstance(space, spaces.Dict):
        for key, part in space.spaces.items():
            yield from _leaves(part, (*path, key))
    elif isinstance(space, spaces.Tuple):
        for position, part in enumerate(space.spaces):
            yield from _leaves(part, (*path, position))
    elif isinstance(space, spaces.Discrete):
        yield Leaf(path, (), _whole(space.n), _whole(space.start))
    elif isinstance(space, spaces.MultiDiscrete):
        yield Leaf(path, _whole(space.shape), _whole(space.nvec), _whole(space.start))
    elif isinstance(space, spaces.Box | spaces.MultiBinary):
        yield Leaf(path, _whole(space.shape))
    else:
        where = f" at {list(path)}" if path else ""
        raise InputError(
            f"observations of type {type(space).__name__}{where} are not supported",
            "use a wrapper to turn them into Box, Discrete, MultiDiscrete or MultiBinary, or a Dict or Tuple of those",
        )


def _describe_observations(space: spaces.Space, channels_first: bool) -> tuple[Observations, tuple[Leaf, ...], bool]:
    leaves = tuple(_leaves(space))
    if not sum(math.prod(leaf.shape) for leaf in leaves):
        raise InputError(f"the observation space {space} is empty", "observe at least one number, such as Discrete(1)")
    if isinstance(space, spaces.Box) and space.dtype in (np.uint8, np.bool_) and len(space.shape) in (2, 3):
        shape = leaves[0].shape
        last = len(shape) == 3 and not channels_first and _channels_last(*shape)
        stored = (1, *shape) if len(shape) == 2 else (shape[2], *shape[:2]) if last else shape
        return Observations("image", stored, brightest=max(1, int(space.high.max()))), leaves, last
    if all(leaf.sizes for leaf in leaves):
        sizes = tuple(size for leaf in leaves for size in leaf.sizes)
        return Observations("finite", (len(sizes),), sizes), leaves, False
    return Observations("vector", (sum(sum(leaf.sizes) or math.prod(leaf.shape) for leaf in leaves),)), leaves, False


def _channels_last(first: int, middle: int, last: int) -> bool:
    """A square pair of axes is the picture; failing that, the shorter end holds the channels."""
    return first == middle or (middle != last and last <= first)


def _describe_actions(space: spaces.Space) -> tuple[Actions, Control]:
    if isinstance(space, spaces.Box):
        low = np.where(space.bounded_below, space.low.astype(float), -math.inf)
        high = np.where(space.bounded_above, space.high.astype(float), math.inf)
        actions = Actions(low=tuple(low.ravel().tolist()), high=tuple(high.ravel().tolist()))
        return actions, Control(_whole(space.shape), str(space.dtype))
    if isinstance(space, spaces.Discrete):
        return Actions(factors=_whole(space.n)), Control((), str(space.dtype), _whole(space.start), scalar=True)
    if isinstance(space, spaces.MultiDiscrete):
        factors, starts = _whole(space.nvec), _whole(space.start)
    elif isinstance(space, spaces.MultiBinary):
        factors, starts = (2,) * math.prod(space.shape), (0,) * math.prod(space.shape)
    else:
        raise InputError(
            f"actions of type {type(space).__name__} are not supported",
            "use a wrapper to turn them into Discrete, Box, MultiDiscrete or MultiBinary",
        )
    if math.prod(factors) > MOST_ACTIONS:
        raise InputError(
            f"the action space {space} has {math.prod(factors):,} combinations, and the limit is {MOST_ACTIONS:,}",
            "use a wrapper that offers fewer combinations, or one that takes a Box and rounds it",
        )
    return Actions(factors=factors), Control(_whole(space.shape), str(space.dtype), starts)
