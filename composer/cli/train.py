"""The commands `train` and `resume`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import composer
from composer.cli.environment import EnvArgOption, EnvFactoryOption, FramesOption, WrapperOption, described_environment
from composer.cli.options import (
    PRECISION_HELP,
    BackendOption,
    DeviceOption,
    EnvOption,
    ImportOption,
    SetOption,
    SpecArgument,
    StepsOption,
    WithoutOption,
    count,
    listed,
    load_imports,
)
from composer.errors import InputError

if TYPE_CHECKING:
    from composer.runtime.run import Run

RunArgument = Annotated[Path, typer.Argument(metavar="DIR", help="A run directory.")]
CheckpointOption = Annotated[
    int | None,
    typer.Option(parser=count, metavar="STEPS", help="By default every 30 seconds; 0 leaves only the final one."),
]
WorkersOption = Annotated[int | None, typer.Option(min=0, metavar="N", help="Subprocesses that step the environments.")]


def train(
    spec: SpecArgument,
    env: EnvOption = None,
    steps: StepsOption = None,
    seeds: Annotated[int, typer.Option(min=1, metavar="K", help="How many seeds to train, as one batch.")] = 1,
    seed: Annotated[int, typer.Option(min=0, metavar="FIRST", help="The first seed.")] = 0,
    settings: SetOption = None,
    without: WithoutOption = None,
    tuned: Annotated[bool, typer.Option("--tuned", help="Apply the shipped settings for this environment.")] = False,
    imports: ImportOption = None,
    env_arg: EnvArgOption = None,
    env_factory: EnvFactoryOption = None,
    wrapper: WrapperOption = None,
    frames: FramesOption = None,
    workers: WorkersOption = None,
    real_env: Annotated[bool, typer.Option("--real-env", help="Step Gymnasium's own, not a tensor version.")] = False,
    eval_every: Annotated[
        int | None,
        typer.Option(parser=count, metavar="STEPS", help="A tenth of the run, at least 100k; 0 leaves only the final."),
    ] = None,
    eval_episodes: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="By default 5, and 20 in the final evaluation.")
    ] = None,
    checkpoint_every: CheckpointOption = None,
    log: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Record the mean of this equation.")] = None,
    device: DeviceOption = None,
    backend: BackendOption = "auto",
    precision: Annotated[str, typer.Option(metavar="NAME", help=PRECISION_HELP)] = "float32",
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The run directory; a new one under runs/.")] = None,
) -> None:
    """Train a spec on an environment."""
    if env is None and env_factory is None:
        raise InputError("no environment is given", "add `--env CartPole-v1`, or any other Gymnasium id")
    load_imports(imports)
    run = composer.train(
        spec,
        described_environment(env, env_factory, env_arg, wrapper, frames),
        steps=steps,
        seeds=seeds,
        seed=seed,
        set=settings or (),
        without=listed(without),
        tuned=tuned,
        eval_every=eval_every,
        eval_episodes=eval_episodes,
        checkpoint_every=checkpoint_every,
        log=listed(log),
        device=device,
        backend=backend,
        precision=precision,
        real_env=real_env,
        workers=workers or 0,
        out=out,
    )
    _report(run)


def resume(
    directory: RunArgument,
    steps: Annotated[
        int | None, typer.Option(parser=count, metavar="N", help="A new total for each seed, to train for longer.")
    ] = None,
    checkpoint_every: CheckpointOption = None,
    imports: ImportOption = None,
    env: EnvOption = None,
    env_arg: EnvArgOption = None,
    env_factory: EnvFactoryOption = None,
    wrapper: WrapperOption = None,
    frames: FramesOption = None,
    workers: WorkersOption = None,
    device: DeviceOption = None,
    backend: Annotated[str | None, typer.Option(help="auto, eager or compiled; by default the run's own.")] = None,
) -> None:
    """Go on with a run from its latest checkpoint."""
    load_imports(imports)
    run = composer.resume(
        directory,
        described_environment(env, env_factory, env_arg, wrapper, frames),
        steps=steps,
        checkpoint_every=checkpoint_every,
        device=device,
        backend=backend,
        workers=workers,
    )
    _report(run)


def _report(run: "Run") -> None:
    results = run.summary["runs"]
    for result in results:
        if result["status"] == "ok":
            print(f"seed {result['seed']}: eval return {result['eval_return']:,.1f}")
        else:
            print(f"seed {result['seed']}: diverged at step {result['diverged_at']:,}")
    print(f"learning curve: {run.path / 'curve.png'}")
    if any(result["status"] != "ok" for result in results):
        raise typer.Exit(1)
