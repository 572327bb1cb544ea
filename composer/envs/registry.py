"""Gymnasium ids: finding them, making them, and knowing which have a tensor version."""

import importlib
from typing import TYPE_CHECKING, Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, find_highest_version, get_env_id, parse_env_id

from composer.errors import InputError, suggest

if TYPE_CHECKING:
    from composer.envs.tensor import TensorEnv

_CLASSIC = "gymnasium.envs.classic_control"
_CLASSIC_TWINS = {
    "CartPole-v0": (f"{_CLASSIC}.cartpole:CartPoleEnv", "CartPole"),
    "CartPole-v1": (f"{_CLASSIC}.cartpole:CartPoleEnv", "CartPole"),
    "Pendulum-v1": (f"{_CLASSIC}.pendulum:PendulumEnv", "Pendulum"),
    "Acrobot-v1": (f"{_CLASSIC}.acrobot:AcrobotEnv", "Acrobot"),
    "MountainCar-v0": (f"{_CLASSIC}.mountain_car:MountainCarEnv", "MountainCar"),
    "MountainCarContinuous-v0": (
        f"{_CLASSIC}.continuous_mountain_car:Continuous_MountainCarEnv",
        "MountainCarContinuous",
    ),
}


def install(extra: str) -> str:
    return f"pip install 'rl-composer[{extra}]'"


def find(name: str) -> EnvSpec:
    """The registration of an id, after importing the module of a `module:Name-v0`."""
    module, _, name = name.rpartition(":")
    if module:
        importlib.import_module(module)
    try:
        namespace, base, version = parse_env_id(name)
    except gymnasium.error.Error:
        namespace, base, version = None, name, 0
    if version is None:
        name = get_env_id(namespace, base, find_highest_version(namespace, base))
    if name not in gymnasium.registry:
        otherwise = "for an environment of your own, give the module that registers it: `module:Name-v0`"
        raise InputError(f"there is no environment `{name}`", suggest(name, gymnasium.registry, otherwise))
    return gymnasium.registry[name]


def make(spec: EnvSpec, kwargs: dict[str, Any]) -> gymnasium.Env:
    try:
        return gymnasium.make(spec, **{"disable_env_checker": True, **kwargs})
    except (gymnasium.error.DependencyNotInstalled, ImportError) as error:
        extra = next((name for name in ("mujoco", "box2d") if f"envs.{name}" in str(spec.entry_point)), None)
        fix = install(extra) if extra else "install what it asks for"
        raise InputError(f"`{spec.id}` needs a package that is not installed: {error}", fix) from error


def tensor_version(spec: EnvSpec, kwargs: dict[str, Any], time_limit: int | None) -> "TensorEnv | None":
    """The tensor environment with exactly these dynamics, if there is one."""
    settings = {**spec.kwargs, **kwargs}
    for harmless in ("render_mode", "max_episode_steps", "disable_env_checker"):
        settings.pop(harmless, None)
    entry_point, name = _CLASSIC_TWINS.get(spec.id, (None, ""))
    if spec.entry_point != entry_point or settings or spec.additional_wrappers:
        return None
    return getattr(importlib.import_module("composer.envs.classic"), name)(time_limit)
