"""The commands `evaluate` and `export`."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

import composer
from composer.cli.environment import EnvArgOption, EnvFactoryOption, FramesOption, WrapperOption, described_environment
from composer.cli.options import EnvOption, ImportOption, JsonOption, count, load_imports
from composer.cli.train import RunArgument


def evaluate(
    directory: RunArgument,
    seed: Annotated[int | None, typer.Option(help="Only this seed.")] = None,
    episodes: Annotated[int | None, typer.Option(metavar="N", help="For each seed; by default 20.")] = None,
    max_steps: Annotated[
        int | None, typer.Option(parser=count, metavar="N", help="Cuts episodes off; the time limit, or 10,000.")
    ] = None,
    video: Annotated[Path | None, typer.Option(metavar="FILE", help="Film one episode, as .mp4 or .gif.")] = None,
    imports: ImportOption = None,
    env: EnvOption = None,
    env_arg: EnvArgOption = None,
    env_factory: EnvFactoryOption = None,
    wrapper: WrapperOption = None,
    frames: FramesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score a run's policies on the real environment, without exploration."""
    if video:  # pygame would look for a screen and a sound card
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
        os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    load_imports(imports)
    environment = described_environment(env, env_factory, env_arg, wrapper, frames)
    found = composer.evaluate(directory, environment, seed=seed, episodes=episodes, max_steps=max_steps, video=video)
    for warning in found["warnings"]:
        print(f"warning: {warning}", file=sys.stderr)
    if as_json:
        print(json.dumps(found, indent=2))
        return
    for result in found["runs"]:
        score = f"{result['eval_return']:,.1f} (sd {result['eval_std']:,.1f}, {result['eval_episodes']} episodes)"
        print(f"seed {result['seed']}: eval return {score} after {result['steps']:,} steps")
    if video:
        print(f"video: {video}")


def export(
    directory: RunArgument,
    seed: Annotated[int | None, typer.Option(help="By default the first.")] = None,
    format: Annotated[str | None, typer.Option(help="onnx or torch; by default what --out ends in, or onnx.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="By default DIR/policy-SEED.onnx or .pt2.")] = None,
    imports: ImportOption = None,
) -> None:
    """Write a policy as one file that runs without Composer."""
    load_imports(imports)
    print(composer.export(directory, seed=seed, format=format, out=out))
