"""composer solve: exact answers for environments that have a transition table."""

from json import dumps
from typing import Annotated

import typer

_MOST_ROWS = 64


def solve(
    env: Annotated[str, typer.Argument(help="A Gymnasium id with a transition table, such as FrozenLake-v1.")],
    gamma: Annotated[float, typer.Option(help="The discount, from 0 to 1.")] = 0.99,
    method: Annotated[str, typer.Option(help="value-iteration or policy-iteration.")] = "value-iteration",
    json: Annotated[bool, typer.Option("--json", help="Print every value and the policy as JSON.")] = False,
) -> None:
    """Find the optimal values and policy by dynamic programming."""
    from composer.envs import finite

    solution = finite.solve(env, gamma, method)
    if json:
        arrays = {name: getattr(solution, name).tolist() for name in ("values", "action_values", "policy")}
        summary = {"start_value": solution.start_value, "iterations": solution.iterations}
        typer.echo(dumps({"env": env, "gamma": gamma, "method": method, **summary, **arrays}))
        return
    states, actions = solution.action_values.shape
    typer.echo(f"{env}: {states} states, {actions} actions, gamma {gamma}, no time limit")
    typer.echo(f"optimal value at the start: {solution.start_value:.6g} ({method}, {solution.iterations} iterations)")
    if states > _MOST_ROWS:
        typer.echo("--json lists the value and best action of every state")
        return
    typer.echo(f"\n{'state':>5}  {'value':>10}  action")
    for state, (value, action) in enumerate(zip(solution.values, solution.policy, strict=True)):
        typer.echo(f"{state:>5}  {value:>10.4f}  {action:>6}")
