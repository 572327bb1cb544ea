"""Filming one episode of a policy."""

from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import gymnasium
import numpy as np

from composer.envs.environment import Environment
from composer.envs.faults import blaming
from composer.envs.host import environment_seed
from composer.errors import InputError, Place
from composer.runtime.directory import atomically, require_file_place
from composer.runtime.evaluation import STEP_CAP
from composer.runtime.policy import Policy

_INSTALL = "pip install 'rl-composer[video]'"
_FRAME_RATE = 30  # where the environment names none


def _rendering(environment: Environment) -> gymnasium.Env:
    try:
        env = environment.make(render_mode="rgb_array")
    except InputError:  # a factory may set the mode itself
        env = environment.make()
    if env.render_mode != "rgb_array":
        env.close()
        raise _no_pictures(environment)
    return env


def _no_pictures(environment: Environment) -> InputError:
    fix = 'have it accept `render_mode="rgb_array"` and return an image from `render`, or leave out `--video`'
    return InputError(f"`{environment.name}` does not render to images", fix)


def _picture(env: gymnasium.Env, environment: Environment) -> np.ndarray:
    try:
        picture = np.asarray(env.render())
    except gymnasium.error.DependencyNotInstalled as error:
        raise InputError(f"`{environment.name}` cannot render: {error}", _INSTALL) from None
    if picture.ndim != 3:
        raise _no_pictures(environment)
    return picture if picture.dtype == np.uint8 else (np.clip(picture, 0, 1) * 255).astype(np.uint8)


def record_video(policy: Policy, environment: Environment, path: Path, cap: int | None = None) -> None:
    """The episode is the first that evaluation plays."""
    if (suffix := path.suffix.lower()) not in (".mp4", ".gif"):
        raise InputError("a video is an .mp4 or a .gif file", "end its name with one of these", Place(str(path)))
    if not all(map(find_spec, ("imageio", "imageio_ffmpeg"))):
        raise InputError("a video needs the video extra, which is not installed", _INSTALL)
    require_file_place(path)
    import imageio.v2 as imageio

    policy.reset()
    with closing(_rendering(environment)) as env, atomically(path) as unfinished:
        rate = env.metadata.get("render_fps") or _FRAME_RATE
        # H.264 takes only even sizes.
        options = {"duration": 1000 / rate, "loop": 0} if suffix == ".gif" else {"fps": rate, "macro_block_size": 2}
        with imageio.get_writer(unfinished, **options) as writer:
            with blaming(environment.name, "while it was filmed"):
                observation, info = env.reset(seed=environment_seed(policy.seed, "evaluate", 0))
                picture = _picture(env, environment)
            writer.append_data(picture)
            for _ in range(cap or environment.problem.time_limit or STEP_CAP):
                action = policy.act(observation, info["action_mask"] if policy.codec.actions.masked else None)
                with blaming(environment.name, "while it was filmed"):
                    observation, _, terminated, truncated, info = env.step(action)
                    picture = _picture(env, environment)
                writer.append_data(picture)
                if terminated or truncated:
                    break
