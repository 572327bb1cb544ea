"""What to train on: where environments come from, and everything derived from that."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from gymnasium.vector import VectorEnv

from composer.envs import names, record, registry, vector
from composer.envs.codec import Codec
from composer.envs.faults import blaming, their_traceback
from composer.envs.wrappers import Frames, time_limit, with_masks
from composer.errors import ComposerError, InputError
from composer.graph.problem import Problem

if TYPE_CHECKING:
    from composer.envs.tensor import TensorEnv


def _is_tensor_env(thing: Any) -> bool:
    # By its attributes, so that subprocess workers need not import torch.
    return not isinstance(thing, type) and all(hasattr(thing, name) for name in ("problem", "reset", "step", "observe"))


class Environment:
    """A recipe for environments, checked by making one.

    `source` is a Gymnasium id, a vector environment, a tensor environment, or a function that returns a Gymnasium,
    vector or tensor environment. `kwargs` go to the id or the function. `wrappers` are callables or text, innermost
    first. `frames` observations are stacked: by default 4 for Atari, otherwise 1.
    """

    def __init__(
        self,
        source: Any,
        kwargs: Mapping[str, Any] | None = None,
        wrappers: Sequence[str | Callable[[gymnasium.Env], gymnasium.Env]] = (),
        frames: int | None = None,
    ) -> None:
        self.source, self.kwargs = source, dict(kwargs or {})
        self.wrappers = (wrappers,) if isinstance(wrappers, str) or callable(wrappers) else tuple(wrappers)
        self.name: str = source if isinstance(source, str) else _label(source)
        self._check_arguments(frames)
        self._atari = (
            isinstance(source, str)
            and source.rpartition(":")[2].startswith("ALE/")
            and "obs_type" not in self.kwargs
            and not any("AtariPreprocessing" in str(wrapper) for wrapper in self.wrappers)
        )
        self.frames: int = frames or (4 if self._atari else 1)
        self.tensor: TensorEnv | None = None
        self.vectorized = False
        self.envs: int | None = None  # the number of environments per seed, where the source fixes it
        self._probe()

    @classmethod
    def factory(
        cls, name: str, kwargs: Mapping[str, Any] | None = None, wrappers: Sequence[Any] = (), frames: int | None = None
    ) -> "Environment":
        """From the text `module:function`."""
        environment = cls(names.resolve(name), kwargs, wrappers, frames)
        environment.name = name
        return environment

    def make(self, **overrides: Any) -> gymnasium.Env:
        """One real environment. `codec` translates for it, and any mask is in its `info["action_mask"]`."""
        env = self.make_unstacked(**overrides)
        return Frames(env, self.frames) if self.frames > 1 else env

    def make_unstacked(self, **overrides: Any) -> gymnasium.Env:
        if self._resizable:
            overrides = {"num_envs": 1, **overrides}
        return self._single(self._build(overrides))

    def make_vector(self, envs: int) -> VectorEnv:
        """The vector environment of one seed."""
        if self.envs not in (None, envs):
            raise InputError(
                f"`{self.name}` holds {self.envs} environments, but the source asks for {envs}",
                f"pass `--set source.envs={self.envs}`",
            )
        return self._build({"num_envs": envs} if self._resizable else {})

    def action_mask(self, env: gymnasium.Env, info: dict[str, Any]) -> np.ndarray:
        """The actions allowed after the `reset` or `step` of `env` that returned `info`."""
        return self.codec.encode_mask(info["action_mask"])

    def to_json(self) -> dict[str, Any]:
        return record.describe(self.name, self.source, self.kwargs, self.wrappers, self.frames)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Environment":
        """The environment that `to_json` described, from modules that are already imported."""
        try:
            environment = cls(*record.read(data))
        except registry.UnknownId as error:
            raise InputError(error.cause, "pass `--import MODULE` with the module that registers it") from None
        environment.name = str(data.get("name", environment.name))
        return environment

    @property
    def _resizable(self) -> bool:
        return self.vectorized and self.envs is None

    def _check_arguments(self, frames: int | None) -> None:
        if frames is not None and (isinstance(frames, bool) or not isinstance(frames, int) or frames < 1):
            raise InputError(f"cannot stack {frames!r} frames", "give a whole number, 1 or more")
        if isinstance(self.source, gymnasium.Env):
            raise InputError(
                "training and evaluation each need their own copies, so one Gymnasium environment is not enough",
                "pass its id, or a function that makes one: `lambda: gymnasium.make(...)`",
            )
        if isinstance(self.source, VectorEnv) or _is_tensor_env(self.source):
            if self.kwargs:
                raise InputError(f"`{self.name}` is already built, so it takes no arguments", "pass a factory instead")
        elif not isinstance(self.source, str) and not callable(self.source):
            raise InputError(
                f"a {type(self.source).__name__} is not an environment",
                "pass a Gymnasium id, a factory, a vector environment, or a tensor environment "
                "(`problem`, `reset`, `step` and `observe`)",
            )

    @contextmanager
    def _making(self, what: str) -> Iterator[None]:
        try:
            yield
        except ComposerError:
            raise
        except Exception as error:
            raise InputError(
                f"making `{what}` failed in its own code:\n{their_traceback(error)}\n{type(error).__name__}: {error}",
                "check its arguments, or mend it at the line shown",
            ) from error

    def _build(self, overrides: dict[str, Any]) -> Any:
        """What the source gives, before any wrapper."""
        source, kwargs = self.source, {**self.kwargs, **overrides}
        with self._making(self.name):
            if isinstance(source, str):
                return (registry.make_atari if self._atari else registry.make)(registry.find(source), kwargs)
            if isinstance(source, VectorEnv) or _is_tensor_env(source):
                if overrides:
                    raise InputError(
                        f"`{self.name}` is already built, so it takes no `{min(overrides)}`", "pass a factory"
                    )
                return source
            names.check_call(source, self.name, **kwargs)
            return source(**kwargs)

    def _single(self, built: Any) -> gymnasium.Env:
        if isinstance(built, VectorEnv):
            if self.wrappers:
                raise InputError("wrappers cannot be added to a vector environment", "wrap each environment inside it")
            with self._making(self.name):
                env = vector.single(built, owned=built is not self.source)
        elif _is_tensor_env(built):
            from composer.envs.adapter import adapt

            env = adapt(built)
        else:
            env = _expect_env(built, self.name)
        for wrapper in self.wrappers:
            label = wrapper if isinstance(wrapper, str) else _label(wrapper)
            name, args, kwargs = names.parse_wrapper(wrapper) if isinstance(wrapper, str) else ("", [], {})
            function = names.resolve(name) if isinstance(wrapper, str) else wrapper
            with self._making(label):
                names.check_call(function, label, env, *args, **kwargs)
                env = _expect_env(function(env, *args, **kwargs), label)
        return with_masks(env)

    def _probe(self) -> None:
        resizable = (
            callable(self.source) and "num_envs" in names.parameters(self.source) and "num_envs" not in self.kwargs
        )
        built = self._build({"num_envs": 1} if resizable else {})
        if isinstance(built, VectorEnv):
            self.vectorized, self.envs = True, None if resizable else built.num_envs
        own_tensor = _is_tensor_env(built)
        if own_tensor:
            from composer.envs.adapter import check_protocol

            check_protocol(built, self.name)
        with closing(self._single(built)) as env, blaming(self.name, "on a trial reset"):
            if not (hasattr(env, "observation_space") and hasattr(env, "action_space")):
                raise InputError(f"`{self.name}` has no spaces", "set `observation_space` and `action_space`")
            spaces = env.observation_space, env.action_space
            Codec.from_spaces(*spaces)  # an unsupported space is the better message when a reset would fail too
            observation, info = env.reset(seed=0)
            self.codec = Codec.from_spaces(*spaces, self.frames, "action_mask" in info, channels_first=own_tensor)
            self.codec.encode([observation] * self.frames if self.frames > 1 else observation)
            if self.codec.actions.masked:
                self.action_mask(env, info)
            self.problem = Problem(self.codec.observations, self.codec.actions, time_limit(env))
        if self.wrappers or self.frames > 1:
            return
        if own_tensor:
            self.tensor, self.problem = built, built.problem
        elif isinstance(self.source, str):
            self.tensor = registry.tensor_version(registry.find(self.source), self.kwargs, self.problem.time_limit)


def _label(thing: Any) -> str:
    spec = getattr(thing, "spec", None) if isinstance(thing, VectorEnv) else None
    return spec.id if spec else names.name_of(thing) or getattr(thing, "__name__", type(thing).__name__)


def _expect_env(thing: Any, origin: str) -> gymnasium.Env:
    if not isinstance(thing, gymnasium.Env):
        raise InputError(f"`{origin}` returned a {type(thing).__name__}", "return a gymnasium.Env")
    return thing
