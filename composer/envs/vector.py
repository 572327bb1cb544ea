"""Gymnasium vector environments: what differs among their kinds and autoreset modes."""

import copy
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv, VectorWrapper
from gymnasium.vector.utils import concatenate, create_empty_array, iterate
from gymnasium.wrappers.vector import RecordEpisodeStatistics

from composer.envs.wrappers import KeepFinal, MaskInInfo, with_masks
from composer.errors import InputError


def autoreset_mode(vector: VectorEnv) -> AutoresetMode:
    # The attribute comes first: some classes keep the mode in a metadata dict that all their instances share.
    mode = getattr(vector.unwrapped, "autoreset_mode", None) or vector.metadata.get("autoreset_mode")
    return AutoresetMode(mode or AutoresetMode.NEXT_STEP)


def seeded_reset(vector: VectorEnv, seeds: Sequence[int]) -> tuple[Any, dict[str, Any]]:
    """Only Gymnasium's two general classes are sure to take a list; some others need a signed 32-bit number."""
    seed: Any = list(seeds) if isinstance(vector.unwrapped, SyncVectorEnv | AsyncVectorEnv) else seeds[0] >> 2
    return vector.reset(seed=seed)


def send(vector: VectorEnv, actions: Sequence[Any]) -> tuple[Any, ...]:
    space = vector.single_action_space
    batch: Any = create_empty_array(space, len(actions))
    return vector.step(concatenate(space, actions, batch))


def unbatch(vector: VectorEnv, observations: Any) -> list[Any]:
    return list(iterate(vector.observation_space, observations))


def single(vector: VectorEnv, owned: bool) -> gymnasium.Env:
    """One environment like those inside, which shares nothing with a vector that is not `owned`."""
    inner = vector
    while isinstance(inner, RecordEpisodeStatistics):
        inner = inner.env
    if isinstance(inner, SyncVectorEnv) and owned:
        env = inner.envs.pop(0)
        vector.close()
        return env
    if isinstance(inner, SyncVectorEnv | AsyncVectorEnv):
        env = inner.env_fns[0]()
        if owned:
            vector.close()
        shared = isinstance(inner, SyncVectorEnv) and env.unwrapped is inner.envs[0].unwrapped
        return copy.deepcopy(env) if shared else env
    if not owned:
        if isinstance(vector.unwrapped, AsyncVectorEnv):
            raise InputError(
                "evaluation needs a second copy of this vector environment, and its processes cannot be copied",
                "pass a function that makes it",
            )
        vector = copy.deepcopy(vector)
    return First(repaired(vector))


def repaired(vector: VectorEnv) -> VectorEnv:
    """The same environments, mended where Gymnasium would lose a final observation or a mask, or add a filler step."""
    core = vector.unwrapped
    if isinstance(core, SyncVectorEnv):
        if core.autoreset_mode == AutoresetMode.SAME_STEP or core.envs[0].has_wrapper_attr("action_masks"):
            core.envs[:] = [env if isinstance(env, KeepFinal) else KeepFinal(with_masks(env)) for env in core.envs]
    elif isinstance(core, AsyncVectorEnv) and _needs_repair(core):
        # Nothing can be wrapped inside running workers, so they are started afresh.
        makers = [partial(_guarded, maker) for maker in core.env_fns]
        fresh = AsyncVectorEnv(makers, context=core.context, autoreset_mode=core.autoreset_mode)
        return _with_core(vector, fresh)
    return vector


def _with_core(vector: VectorEnv, core: VectorEnv) -> VectorEnv:
    if not isinstance(vector, VectorWrapper):
        return core
    layer = copy.copy(vector)
    layer.env = _with_core(vector.env, core)
    return layer


def _guarded(maker: Callable[[], gymnasium.Env]) -> gymnasium.Env:
    return KeepFinal(with_masks(maker()))


def _needs_repair(core: AsyncVectorEnv) -> bool:
    same_step = core.autoreset_mode == AutoresetMode.SAME_STEP
    if not same_step and not core.shared_memory:
        return True  # such a worker does not forget its pending autoreset when it is reset
    with closing(with_masks(core.env_fns[0]())) as env:
        if isinstance(env, MaskInInfo):
            return True
        if not same_step:
            return False
        observation, info = env.reset(seed=0)
        if "action_mask" in info:
            return True
        env.action_space.seed(0)
        stepped = env.step(env.action_space.sample())[0]
        return _overlap(observation, stepped) or _overlap(env.reset()[0], stepped)


def _overlap(one: Any, other: Any) -> bool:
    """Whether changing one observation in place could change the other."""
    if isinstance(one, np.ndarray):
        return bool(np.may_share_memory(one, other))
    if isinstance(one, dict):
        return one is other or any(_overlap(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple):
        return (one is other and isinstance(one, list)) or any(map(_overlap, one, other))
    return False


class First(gymnasium.Env):
    """The first environment of a vector. The others start from the same seed and follow the same actions."""

    def __init__(self, vector: VectorEnv) -> None:
        self._vector, self._mode = vector, autoreset_mode(vector)
        self.observation_space, self.action_space = vector.single_observation_space, vector.single_action_space

    def _first(self, observations: Any, info: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        mask = {"action_mask": copy.deepcopy(info["action_mask"][0])} if "action_mask" in info else {}
        return copy.deepcopy(unbatch(self._vector, observations)[0]), mask

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        return self._first(*seeded_reset(self._vector, [int(self.np_random.integers(1 << 32))] * self._vector.num_envs))

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = send(self._vector, [action] * self._vector.num_envs)
        ended = np.logical_or(terminated, truncated)
        observation, mask = self._first(observations, info)
        if self._mode == AutoresetMode.SAME_STEP and ended[0]:
            observation, mask = (
                copy.deepcopy(info["final_obs"][0]),
                self._first(observations, info.get("final_info", {}))[1],
            )
        result = observation, float(rewards[0]), bool(terminated[0]), bool(truncated[0]), mask
        if self._mode == AutoresetMode.DISABLED and ended.any() and not ended[0]:
            self._vector.reset(options={"reset_mask": ended})
        return result

    def close(self) -> None:
        self._vector.close()
