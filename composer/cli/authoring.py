"""The commands `list`, `check`, `show` and `new`."""

import json
import shlex
from typing import Annotated

import typer

import composer
from composer.cli.options import (
    EnvOption,
    ImportOption,
    JsonOption,
    SetOption,
    SpecArgument,
    WithoutOption,
    listed,
    load_imports,
)


def list_specs(as_json: JsonOption = False) -> None:
    """List the built-in algorithms, with their derived classes, and the parts."""
    found = composer.catalog()
    if as_json:
        print(json.dumps(found, indent=2))
        return
    from rich.console import Console
    from rich.table import Table

    table = Table("algorithm", "data", "learner", "target", "actions", box=None, pad_edge=False)
    for algorithm in found.pop("algorithms"):
        actions = "any" if len(algorithm["actions"]) > 1 else algorithm["actions"][0]
        table.add_row(algorithm["name"], *algorithm["taxonomy"].values(), actions)
    console = Console(highlight=False)
    console.print(table, "")
    for kind, names in found.items():
        console.print(f"[bold]{kind}[/bold]: {', '.join(names)}")


def check(
    spec: SpecArgument,
    env: EnvOption = None,
    settings: SetOption = None,
    without: WithoutOption = None,
    imports: ImportOption = None,
    as_json: JsonOption = False,
) -> None:
    """Validate a spec and derive its class."""
    load_imports(imports)
    checked = composer.check(composer.load_spec(spec, settings or (), listed(without)), env)
    if as_json:
        print(json.dumps(checked.to_json(), indent=2))
        return
    print(
        f"{checked.graph.spec.title}: ok {f'on {env}' if env else 'for ' + ' and '.join(checked.actions) + ' actions'}"
    )
    for finding in checked.taxonomy.findings.values():
        print(f"  {finding.value}: {finding}")
    for warning in checked.warnings:
        print(f"warning: {warning}")
    resolved = checked.graph.spec
    for idea in (idea for idea, change in resolved.own_ideas.items() if change):
        try:
            composer.check(resolved.without(idea), env)
        except composer.InputError as error:
            print(f"note: without `{idea}` it is refused: {error}")


def show(
    spec: SpecArgument,
    env: EnvOption = None,
    settings: SetOption = None,
    without: WithoutOption = None,
    imports: ImportOption = None,
    format: Annotated[
        str,
        typer.Option(
            "--format", metavar="FORMAT", help="text; latex for the algorithm box; svg or mermaid for the graph."
        ),
    ] = "text",
) -> None:
    """Print a spec's resolved equations, where each came from, and what can be ablated."""
    load_imports(imports)
    resolved = composer.load_spec(spec, settings or (), listed(without))
    print(composer.show(resolved, env) if format == "text" else composer.render(resolved, format, env).rstrip())


def new(
    name: Annotated[str, typer.Argument(help="Written as NAME.yaml.")],
    source: Annotated[str, typer.Option(help="Where the data comes from.")] = "replay",
    target: Annotated[str, typer.Option(help="How the return is estimated.")] = "td",
    learner: Annotated[str, typer.Option(help="What is learned.")] = "q_learning",
    imports: ImportOption = None,
) -> None:
    """Write a starter spec from three parts."""
    load_imports(imports)
    path = composer.new(name, source, target, learner)
    checked = composer.check(path)
    print(f"wrote {path}: {checked.taxonomy}")
    for warning in checked.warnings:
        print(f"warning: {warning}")
    env = "CartPole-v1" if "discrete" in checked.actions else "Pendulum-v1"
    env = "FrozenLake-v1" if any(node.has("table") for node in checked.graph.nodes) else env
    print(f"next: composer train {shlex.quote(str(path))} --env {env}")
