"""What to train on: an environment's source, and everything derived from it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np

from composer.envs import registry
from composer.envs.codec import Codec
from composer.errors import InputError
from composer.graph.problem import Problem

if TYPE_CHECKING:
    from composer.envs.tensor import TensorEnv


class Environment:
    """A recipe for environments, checked by making one."""

    def __init__(
        self, source: Any, kwargs: Mapping[str, Any] | None = None, wrappers: Sequence[Any] = (), frames: int = 1
    ) -> None:
        self.source, self.kwargs, self.wrappers, self.frames = source, dict(kwargs or {}), tuple(wrappers), frames
        self.name: str = source
        env = self.make()
        masked = "action_mask" in env.reset(seed=0)[1]
        self.codec = Codec.from_spaces(env.observation_space, env.action_space, frames, masked)
        self.problem = Problem(
            self.codec.observations, self.codec.actions, env.spec.max_episode_steps if env.spec else None
        )
        env.close()
        self.tensor: TensorEnv | None = None
        if not wrappers and frames == 1:
            self.tensor = registry.tensor_version(registry.find(source), self.kwargs, self.problem.time_limit)

    def make(self, **overrides: Any) -> gymnasium.Env:
        try:
            env = registry.make(registry.find(self.source), {**self.kwargs, **overrides})
        except (TypeError, ImportError) as error:
            raise InputError(f"cannot make `{self.name}`: {error}", "check its id and arguments") from error
        for wrapper in self.wrappers:
            env = wrapper(env)
        return env

    def action_mask(self, env: gymnasium.Env, info: dict[str, Any]) -> np.ndarray:
        return self.codec.encode_mask(info["action_mask"])
