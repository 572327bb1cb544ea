"""Gymnasium ids: finding them, making them, and knowing which have a tensor version."""

import importlib
import importlib.util
from typing import TYPE_CHECKING, Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, find_highest_version, get_env_id, load_env_creator, parse_env_id

from composer.envs import names
from composer.errors import InputError, suggest

if TYPE_CHECKING:
    from composer.envs.tensor import TensorEnv

# For each id: the stock entry point, and the class in `classic` with the same dynamics.
_CLASSIC = {
    "CartPole-v0": ("cartpole:CartPoleEnv", "CartPole"),
    "CartPole-v1": ("cartpole:CartPoleEnv", "CartPole"),
    "Pendulum-v1": ("pendulum:PendulumEnv", "Pendulum"),
    "Acrobot-v1": ("acrobot:AcrobotEnv", "Acrobot"),
    "MountainCar-v0": ("mountain_car:MountainCarEnv", "MountainCar"),
    "MountainCarContinuous-v0": ("continuous_mountain_car:Continuous_MountainCarEnv", "MountainCarContinuous"),
}
_ARGUMENTS_OF_MAKE = ("max_episode_steps", "disable_env_checker")


class UnknownId(InputError):
    """No environment is registered under an id."""


def _install(extra: str) -> str:
    return f"pip install 'rl-composer[{extra}]'"


def _require(name: str, extra: str, *modules: str) -> None:
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise InputError(f"`{name}` needs the module `{module}`, which is not installed", _install(extra))


def find(name: str) -> EnvSpec:
    """The registration of an id, after importing the module of a `module:Name-v0`."""
    module, _, name = name.rpartition(":")
    if module:
        names.import_module(module)
    if name.startswith("ALE/") or "NoFrameskip-" in name:
        _require(name, "atari", "ale_py")
        emulator = importlib.import_module("ale_py").ALEInterface
        emulator.setLoggerMode(importlib.import_module("ale_py").LoggerMode.Error)  # or each copy prints a banner
    elif name.startswith("MinAtar/") and "MinAtar/Breakout-v1" not in gymnasium.registry:
        _require(name, "minatar", "minatar")
        importlib.import_module("minatar.gym").register_envs()
    try:
        namespace, base, version = parse_env_id(name)
    except gymnasium.error.Error:
        namespace, base, version = None, name, 0
    if version is None and name not in gymnasium.registry:
        name = get_env_id(namespace, base, find_highest_version(namespace, base))
    if name not in gymnasium.registry:
        otherwise = "for an environment of your own, give the module that registers it: `module:Name-v0`"
        raise UnknownId(f"there is no environment `{name}`", suggest(name, gymnasium.registry, otherwise))
    return gymnasium.registry[name]


def make(spec: EnvSpec, kwargs: dict[str, Any]) -> gymnasium.Env:
    try:
        creator = load_env_creator(spec.entry_point) if isinstance(spec.entry_point, str) else spec.entry_point
        if creator is not None:
            own = {key: value for key, value in kwargs.items() if key not in _ARGUMENTS_OF_MAKE}
            names.check_call(creator, spec.id, **{**spec.kwargs, **own})
        return gymnasium.make(spec, **{"disable_env_checker": True, **kwargs})
    except (gymnasium.error.DependencyNotInstalled, ImportError) as error:
        extra = next((name for name in ("mujoco", "box2d") if f"envs.{name}" in str(spec.entry_point)), None)
        if extra:
            raise InputError(f"`{spec.id}` needs the {extra} extra, which is not installed", _install(extra)) from error
        raise InputError(f"`{spec.id}` cannot be loaded: {error}", "install what it needs") from error


def make_atari(spec: EnvSpec, kwargs: dict[str, Any]) -> gymnasium.Env:
    """Grey 84x84 frames, each the maximum of the last two skipped. Sticky actions replace random no-op starts."""
    _require(spec.id, "atari", "cv2")
    skip = {**spec.kwargs, **kwargs}.get("frameskip", 4)
    env = make(spec, {**kwargs, "frameskip": 1, "obs_type": "grayscale", "max_episode_steps": -1})
    env = gymnasium.wrappers.AtariPreprocessing(env, noop_max=0, frame_skip=skip)
    limit = kwargs.get("max_episode_steps")
    return env if limit in (None, -1) else gymnasium.wrappers.TimeLimit(env, limit)


def tensor_version(spec: EnvSpec, kwargs: dict[str, Any], time_limit: int | None) -> "TensorEnv | None":
    """The tensor environment with these dynamics, if there is one."""
    settings = {**spec.kwargs, **kwargs}
    for harmless in ("render_mode", *_ARGUMENTS_OF_MAKE):
        settings.pop(harmless, None)
    if spec.additional_wrappers:
        return None
    if spec.entry_point == "minatar.gym:BaseEnv":
        from composer.envs.minatar import GAMES

        game, minimal = settings.pop("game"), settings.pop("use_minimal_action_set", False)
        return GAMES[game](minimal, time_limit) if game in GAMES and not settings else None
    entry_point, name = _CLASSIC.get(spec.id, ("", ""))
    if spec.entry_point != f"gymnasium.envs.classic_control.{entry_point}" or settings:
        return None
    return getattr(importlib.import_module("composer.envs.classic"), name)(time_limit)
