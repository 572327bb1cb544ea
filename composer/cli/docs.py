"""The command `docs`."""

from pathlib import Path
from typing import Annotated

import typer

import composer
from composer.cli.options import ImportOption, load_imports


def docs(
    specs: Annotated[
        list[str] | None, typer.Argument(metavar="[SPEC]...", help="Your own specs, to place among the built-in ones.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write. Other files there are kept.")] = Path(
        "site"
    ),
    format: Annotated[str, typer.Option("--format", metavar="FORMAT", help="html or markdown.")] = "html",
    imports: ImportOption = None,
) -> None:
    """Write the taxonomy site: the map, a page for each algorithm and part, the chooser and the primer."""
    load_imports(imports)
    print(f"wrote {composer.docs(specs or (), out, format)}")
