"""The entry point. Commands import what is heavy only when they run."""

import io
import sys
from collections.abc import Sequence

import typer

from composer.cli import ablate, authoring, docs, policies, solve, train, verify
from composer.errors import ComposerError

app = typer.Typer(
    help="Define reinforcement-learning algorithms in YAML, train them, ablate them and document them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("list")(authoring.list_specs)
app.command()(authoring.check)
app.command()(authoring.show)
app.command()(authoring.new)
app.command()(train.train)
app.command()(train.resume)
app.command()(policies.evaluate)
app.command()(policies.export)
app.command()(verify.verify)
app.command()(ablate.ablate)
app.command()(solve.solve)
app.command()(docs.docs)


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a title may hold letters that the terminal's encoding lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="composer")
    except ComposerError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
