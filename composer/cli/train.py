"""The command `train`."""

from pathlib import Path
from typing import Annotated

import typer

import composer
from composer.cli.options import (
    BackendOption,
    DeviceOption,
    EnvOption,
    ImportOption,
    SetOption,
    SpecArgument,
    StepsOption,
    WithoutOption,
    listed,
    load_imports,
)
from composer.errors import InputError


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
    device: DeviceOption = None,
    backend: BackendOption = "auto",
    real_env: Annotated[bool, typer.Option("--real-env", help="Step Gymnasium's own, not a tensor version.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The run directory; a new one under runs/.")] = None,
) -> None:
    """Train a spec on an environment."""
    if env is None:
        raise InputError("no environment is given", "add `--env CartPole-v1`, or any other Gymnasium id")
    load_imports(imports)
    run = composer.train(
        spec,
        env,
        steps=steps,
        seeds=seeds,
        seed=seed,
        set=settings or (),
        without=listed(without),
        tuned=tuned,
        device=device,
        backend=backend,
        real_env=real_env,
        out=out,
    )
    for result in run.summary["runs"]:
        outcome = f"eval return {result['eval_return']:,.1f}" if result["status"] == "ok" else result["status"]
        print(f"seed {result['seed']}: {outcome}")
    print(f"learning curve: {run.path / 'curve.png'}")
    if any(result["status"] != "ok" for result in run.summary["runs"]):
        raise typer.Exit(1)
