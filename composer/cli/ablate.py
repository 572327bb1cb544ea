"""The command `ablate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import composer
from composer.cli.environment import EnvArgOption, EnvFactoryOption, FramesOption, WrapperOption, described_environment
from composer.cli.options import (
    PRECISION_HELP,
    DeviceOption,
    ImportOption,
    SetOption,
    StepsOption,
    listed,
    load_imports,
)

Words = list[str] | None


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


def ablate(
    spec: Annotated[str, typer.Argument(metavar="SPEC", help="An algorithm or a study: built in, or a YAML file.")],
    env: Annotated[Words, _option("ID", "A Gymnasium id; repeat it for several.")] = None,
    without: Annotated[Words, _option("IDEAS", "The ideas to study: a,b. By default all that the spec names.")] = None,
    design: Annotated[Words, _option("NAME", "leave-one-out (the default), add-one or factorial.")] = None,
    vary: Annotated[Words, _option("NAME=A,B", "Try each value in turn: target=td,n_step or lr=1e-4,1e-3.")] = None,
    grid: Annotated[Words, _option("NAME=A,B", "Like --vary, but every combination of the names given.")] = None,
    compare: Annotated[Words, _option("SPECS", "Other specs to compare with this one.")] = None,
    settings: SetOption = None,
    tuned: Annotated[bool, typer.Option("--tuned", help="Start from the shipped settings for each id.")] = False,
    steps: StepsOption = None,
    seeds: Annotated[int | None, _option("K", "Seeds for each variant; 10 by default.")] = None,
    seed: Annotated[int | None, _option("FIRST", "The first seed.")] = None,
    metric: Annotated[str | None, _option("NAME", "What the verdicts judge: final (the default) or auc.")] = None,
    margin: Annotated[str | None, _option("SIZE", "A difference too small to matter: 20, or 5% (default).")] = None,
    episodes: Annotated[int | None, _option("N", "Episodes in an evaluation; 20 by default.")] = None,
    evaluations: Annotated[int | None, _option("N", "Make the curves from N evaluations, not from training.")] = None,
    imports: ImportOption = None,
    env_arg: EnvArgOption = None,
    env_factory: EnvFactoryOption = None,
    wrapper: WrapperOption = None,
    frames: FramesOption = None,
    real_env: Annotated[bool, typer.Option("--real-env", help="Step Gymnasium's own, not a tensor version.")] = False,
    device: DeviceOption = None,
    backend: Annotated[str | None, _option("NAME", "auto, eager or compiled.")] = None,
    precision: Annotated[str | None, _option("NAME", PRECISION_HELP)] = None,
    batch: Annotated[int | None, _option("N", "The most runs in one batch: 20 on a CPU, 256 on a GPU.")] = None,
    threads: Annotated[int | None, _option("N", "Threads for each batch; 1 by default.")] = None,
    jobs: Annotated[int | None, _option("N", "Batches at once; by default one for each core or GPU.")] = None,
    executor: Annotated[str, _option("NAME", "local or ray.")] = "local",
    address: Annotated[str | None, _option("HOST:PORT", "The Ray cluster; by default the one running here.")] = None,
    out: Annotated[Path | None, _option("DIR", "The study directory. Runs that it holds are not repeated.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check and show the variants, and stop.")] = False,
) -> None:
    """Find out which parts of an algorithm matter, and write a report."""
    load_imports(imports)
    envs: list[Any] = listed(env)
    if env_factory or env_arg or wrapper or frames or any(":" in name for name in envs):
        envs = [described_environment(name, env_factory, env_arg, wrapper, frames) for name in envs or [None]]
    try:
        study = composer.ablate(
            spec,
            envs,
            without=listed(without),
            design=listed(design),
            vary=vary or (),
            grid=grid or (),
            compare=listed(compare),
            set=settings or (),
            tuned=tuned,
            steps=steps,
            seeds=seeds,
            seed=seed,
            metric=metric,
            margin=margin,
            episodes=episodes,
            evaluations=evaluations,
            batch=batch,
            threads=threads,
            device=device,
            backend=backend,
            precision=precision,
            real_env=real_env,
            imports=listed(imports),
            executor=executor,
            address=address,
            jobs=jobs,
            out=out,
            dry_run=dry_run,
        )
    except KeyboardInterrupt:
        typer.echo("interrupted; the same command goes on from here", err=True)
        raise typer.Exit(130) from None
    if dry_run:
        print(study.preflight)
        return
    from rich.console import Console

    from composer.study.tables import print_table

    console = Console(highlight=False)
    print_table(study.results, console if console.is_terminal else Console(highlight=False, width=200))
    print(f"report: {study.path / 'report.html'}")
