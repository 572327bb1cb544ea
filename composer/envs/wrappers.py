"""The Gymnasium wrappers that the boundary itself needs."""

import copy
from typing import Any

import gymnasium


class Frames(gymnasium.Wrapper):
    """Observes a tuple of the last `count` observations, oldest first. A reset repeats the first one.

    Gymnasium's own stacking turns a MultiDiscrete into a Box, which would lose the categories.
    """

    def __init__(self, env: gymnasium.Env, count: int) -> None:
        super().__init__(env)
        self.observation_space = gymnasium.spaces.Tuple([env.observation_space] * count)
        self._frames: tuple[Any, ...] = (None,) * count

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._frames = (copy.deepcopy(observation),) * len(self._frames)
        return self._frames, info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._frames = (*self._frames[1:], copy.deepcopy(observation))
        return self._frames, reward, terminated, truncated, info


class MaskInInfo(gymnasium.Wrapper):
    """Puts the result of an `action_masks()` method in `info["action_mask"]`, so that masks have one home."""

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        self._masks = env.get_wrapper_attr("action_masks")

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, {**info, "action_mask": self._masks()}

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, terminated, truncated, {**info, "action_mask": self._masks()}


class KeepFinal(gymnasium.Wrapper):
    """Copies an episode's last observation and mask, which a same-step reset might otherwise overwrite."""

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if terminated or truncated:
            observation, info = copy.deepcopy(observation), dict(info)
            if "action_mask" in info:
                info["action_mask"] = copy.deepcopy(info["action_mask"])
        return observation, reward, terminated, truncated, info


def with_masks(env: gymnasium.Env) -> gymnasium.Env:
    has_method = env.has_wrapper_attr("action_masks") and callable(env.get_wrapper_attr("action_masks"))
    return MaskInInfo(env) if has_method else env


def time_limit(env: gymnasium.Env) -> int | None:
    limits = []
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, gymnasium.wrappers.TimeLimit):
            limits.append(int(env._max_episode_steps))
        env = env.env
    return min(limits, default=None)
