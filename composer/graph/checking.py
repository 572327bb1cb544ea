"""Build a spec's graph, refuse what cannot work, and classify the rest."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import networkx as nx

from composer.errors import InputError, Place, suggest
from composer.graph.biases import RULES, Bias, biases
from composer.graph.building import build_nodes
from composer.graph.graph import Graph
from composer.graph.problem import GENERIC, Problem
from composer.graph.rules import enforce
from composer.graph.taxonomy import Taxonomy, classify
from composer.spec.library import is_builtin
from composer.spec.spec import Spec

_ABOUT_SPACES = ("discrete-actions", "continuous-actions")
_ABOUT_THE_ENVIRONMENT = (*_ABOUT_SPACES, "finite-observations", "bounded-actions")


@dataclass(frozen=True)
class Checked:
    graph: Graph
    taxonomy: Taxonomy
    warnings: tuple[Bias, ...]
    acknowledged: tuple[Bias, ...]
    actions: tuple[str, ...]  # the kinds of action space that it was checked on and suits

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.graph.spec.name,
            "title": self.graph.spec.title,
            "taxonomy": self.taxonomy.labels,
            "reasons": {axis: str(finding) for axis, finding in self.taxonomy.findings.items()},
            "actions": list(self.actions),
            "warnings": [str(warning) for warning in self.warnings],
            "acknowledged": [bias.rule for bias in self.acknowledged],
        }


def _is_shipped(place: Place) -> bool:
    return place.line is not None and is_builtin(Path(place.file))


def _at_the_users_line(spec: Spec, error: InputError) -> InputError:
    """A fault that shows in a shipped file was caused by the nearest thing that the user wrote."""
    if error.place is None or not _is_shipped(error.place) or error.rule in _ABOUT_THE_ENVIRONMENT:
        return error
    names = [name for name, found in spec.equations.items() if found.place == error.place]
    near = nx.bfs_layers(spec.mentions.subgraph(spec.equations).to_undirected(), names)
    written = [spec.equations[name].place for layer in near for name in sorted(layer)]
    chosen = [spec.parts[kind].place for kind in ("target", "source", "learner")]
    own = next((place for place in (*written, *chosen) if not _is_shipped(place)), None)
    shipped = f"{Path(error.place.file).name}:{error.place.line}"
    return InputError(f"{error.cause} (see {shipped})", error.fix, own, error.rule) if own else error


def check_spec(spec: Spec, problem: Problem | None = None) -> Checked:
    """With no problem given, the spec must suit discrete or continuous actions."""
    graphs: dict[str, Graph] = {}
    errors = []
    problems = {"discrete" if problem.actions.discrete else "continuous": problem} if problem else GENERIC
    for kind, candidate in problems.items():
        try:
            graph = build_nodes(spec, candidate)
            enforce(graph)
            graphs[kind] = graph
        except InputError as error:
            errors.append(error)
    if not graphs:
        # A complaint about the kind of actions says less than one that would hold for the right kind too.
        raise _at_the_users_line(spec, min(errors, key=lambda error: error.rule in _ABOUT_SPACES))
    graph = next(iter(graphs.values()))
    taxonomy = classify(graph)
    for axis, (claimed, place) in spec.claims.items():
        if (found := taxonomy.findings[axis]).value != claimed:
            cause = f"the spec claims {claimed}, but it is {found.value}: {found}"
            raise InputError(cause, "correct the claim or the equations", place, "taxonomy")
    for rule, place in spec.acknowledged.items():
        if rule not in RULES:
            raise InputError(f"there is no warning called `{rule}`", suggest(rule, RULES), place)
    found_biases = list(biases(graph, taxonomy))
    return Checked(
        graph,
        taxonomy,
        tuple(bias for bias in found_biases if bias.rule not in spec.acknowledged),
        tuple(bias for bias in found_biases if bias.rule in spec.acknowledged),
        tuple(graphs),
    )
