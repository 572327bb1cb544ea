"""Options that several commands share."""

from typing import Annotated

import typer

from composer.errors import InputError


def count(text: str | int) -> int:
    """A whole number as people write one: 100000, 100_000, 1e5, 100k or 0.1M."""
    written = str(text).strip()
    factor = {"k": 10**3, "K": 10**3, "m": 10**6, "M": 10**6}.get(written[-1:], 1)
    try:
        number = round(float(written[:-1] if factor > 1 else written) * factor, 6)
    except ValueError:
        number = -1
    if not 0 <= number < 2**53 or number != int(number):
        raise InputError(f"`{text}` is not a count", "write a whole number such as 100000, 1e5 or 100k")
    return int(number)


SpecArgument = Annotated[str, typer.Argument(metavar="SPEC", help="A built-in algorithm, or a YAML file.")]
EnvOption = Annotated[str | None, typer.Option("--env", metavar="ID", help="A Gymnasium id.")]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Replace an equation or a part: learner.lr=1e-3, target=td."),
]
WithoutOption = Annotated[list[str] | None, typer.Option("--without", metavar="IDEAS", help="Ideas to leave out: a,b.")]
ImportOption = Annotated[
    list[str] | None, typer.Option("--import", metavar="MODULE", help="A module with your components or environments.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
StepsOption = Annotated[
    int | None, typer.Option("--steps", parser=count, metavar="N", help="Environment steps for each seed.")
]
DeviceOption = Annotated[str | None, typer.Option("--device", help="cpu, cuda or cuda:N; the GPU if there is one.")]
PRECISION_HELP = "Of a GPU's matrix products: float32, tf32 or bf16."
BackendOption = Annotated[str, typer.Option("--backend", help="auto, eager or compiled.")]


def listed(options: list[str] | None) -> list[str]:
    """The words of a repeated or comma-separated option."""
    return [word.strip() for option in options or () for word in option.split(",") if word.strip()]


def load_imports(modules: list[str] | None) -> None:
    if modules:
        from composer.components.plugins import import_modules

        import_modules(listed(modules))
