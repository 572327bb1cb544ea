"""The command `verify`."""

import json
from functools import partial
from typing import Annotated

import typer

import composer
from composer.cli.options import ImportOption, JsonOption, SetOption, SpecArgument, WithoutOption, listed, load_imports

_ONLY = "Some of: values, rare-prize, finite-mdp, offset-box, lqr, on-off-meter, soft-bandit."


def verify(
    spec: SpecArgument,
    settings: SetOption = None,
    without: WithoutOption = None,
    imports: ImportOption = None,
    only: Annotated[list[str] | None, typer.Option(metavar="PROBES", help=_ONLY)] = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="The seed of the training runs.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Train a spec on tiny problems with known answers, and say what a miss points to. Exits 1 on a miss."""
    load_imports(imports)
    say = (lambda _: None) if as_json else partial(print, flush=True)
    found = composer.verify(spec, set=settings or (), without=listed(without), only=listed(only), seed=seed, say=say)
    print(json.dumps(found.to_json(), indent=2) if as_json else f"\n{found.verdict}")
    if not found.passed:
        raise typer.Exit(1)
