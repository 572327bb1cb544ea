"""The pre-flight: every variant built and checked on every environment, before anything trains."""

import ast
import hashlib
import inspect
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from composer.envs.environment import Environment
from composer.errors import InputError, Place
from composer.graph.checking import Checked
from composer.graph.graph import Graph
from composer.runtime.authoring import as_environment, check
from composer.runtime.training import DEFAULT_STEPS
from composer.spec.parts import Change
from composer.spec.spec import Settings, Spec, require_agreement
from composer.study.changes import Changes, changes_between, warnings_of
from composer.study.design import BASE, Contrast, Design, Variant, printable
from composer.study.file import EnvEntry, Request, StudyFile
from composer.study.statistics import fewest_seeds


@dataclass(frozen=True)
class Task:
    """An environment, with its budget and what the study says of its scores."""

    name: str
    environment: Environment
    entry: EnvEntry
    steps: int


@dataclass(frozen=True)
class Arm:
    """One variant on one environment."""

    task: Task
    checked: Checked
    key: str  # names its runs by all that they compute, so that renaming a variant loses none


@dataclass(frozen=True)
class Plan:
    name: str
    title: str
    file: StudyFile
    base: Spec
    tasks: list[Task]
    variants: dict[str, Variant]
    arms: dict[str, list[Arm]]  # for each variant, in the order of the tasks
    effects: list[Contrast]
    skipped: dict[str, str]

    @property
    def seeds(self) -> range:
        return range(self.file.seed, self.file.seed + self.file.seeds)

    @cached_property
    def contrasts(self) -> list[Contrast]:
        others = [variant for variant in self.variants.values() if variant.name != BASE]
        return [Contrast(v.name, "variant", (v.name,), (v.against,)) for v in others] + self.effects

    @property
    def level(self) -> float:
        """Each comparison's share of the study's chance of a false effect (Bonferroni)."""
        return self.file.alpha / len(self.contrasts)

    def changes(self, name: str) -> dict[Changes, list[str]]:
        """With the environments on which each holds; only tuned settings make them differ."""
        found: dict[Changes, list[str]] = {}
        for before, after in zip(self.arms[self.variants[name].against], self.arms[name], strict=True):
            found.setdefault(changes_between(before.checked, after.checked), []).append(after.task.name)
        return found

    @property
    def cautions(self) -> list[str]:
        found = list(dict.fromkeys(warning for arm in self.arms[BASE] for warning in warnings_of(arm.checked)))
        if len(self.seeds) < (fewest := fewest_seeds(self.level)):
            found.append(
                f"{len(self.seeds)} seeds cannot carry a verdict in a study of this size, however large the "
                f"differences look; use at least {fewest}"
            )
        if any(arm.checked.graph.source.workers for arms in self.arms.values() for arm in arms):
            found.append("asynchronous workers are not deterministic, so their runs do not repeat exactly")
        return found

    def describe(self) -> str:
        budgets = ", ".join(f"{task.name} ({task.steps:,} steps)" for task in self.tasks)
        lines = [self.title, f"{len(self.variants)} variants × {len(self.seeds)} seeds on {budgets}", ""]
        lines.append(f"{BASE}: {printable(self.base.title)} ({self.arms[BASE][0].checked.taxonomy})")
        for name, variant in list(self.variants.items())[1:]:
            lines += ["", name + ("" if variant.against == BASE else f" (against {variant.against})")]
            for changes, where in (found := self.changes(name)).items():
                lines += [f"  on {', '.join(where)}:"] * (len(found) > 1) + [f"  {line}" for line in changes.lines()]
        notes = [f"skipped {name}: {why}" for name, why in self.skipped.items()]
        notes += [f"warning: {caution}" for caution in self.cautions]
        return "\n".join(lines + [""] * bool(notes) + notes)


def _literal(value: Any) -> Any:
    if isinstance(value, list):
        return [_literal(item) for item in value]
    if isinstance(value, dict):
        return {key: _literal(inner) for key, inner in value.items()}
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(value, value))
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return value


def _environment(request: Request, entry: EnvEntry, place: Place) -> Environment:
    if not request.is_option("env"):
        if not isinstance(entry.id, str):
            raise InputError("this does not name an environment", "give a Gymnasium id", place)
        if (module := entry.id.rpartition(":")[0]) and module not in sys.modules:
            cause = f"`{entry.id}` needs the module `{module}`, and a study file never imports code"
            raise InputError(cause, f"if you trust that module, pass `--import {module}`", place)
    try:
        return Environment(entry.id, _literal(entry.args)) if entry.args else as_environment(entry.id)
    except InputError as error:
        raise InputError(error.cause, error.fix, error.place or place, error.rule) from None


def _applied(spec: Spec, changes: Sequence[Change]) -> Spec:
    require_agreement(changes)
    for change in sorted(changes, key=lambda change: not change.uses):
        spec = spec.apply(change)
    for change in changes:
        spec.require_read(change)
    return replace(spec, claims={}).checked() if changes else spec


def outside_components(graph: Graph) -> dict[str, Any]:
    """The users' own functions and modules that a graph calls or names."""
    functions = {node.component.name: node.component.function for node in graph.nodes if node.component}
    functions |= {str(node.value): graph.static(node) for node in graph.nodes if node.type.kind == "function"}
    unwrapped = {name: inspect.unwrap(function) for name, function in sorted(functions.items())}
    return {name: found for name, found in unwrapped.items() if not found.__module__.startswith("composer.")}


def _key(graph: Graph, task: Task, file: StudyFile) -> str:
    def text(function: Any) -> str:
        try:
            return inspect.getsource(function)
        except (OSError, TypeError):
            return str(function.__qualname__)

    code = [text(function) for function in outside_components(graph).values()]
    real = file.real_env or task.environment.tensor is None
    parts = graph.fingerprint, code, task.environment.to_json(), real, task.steps, file.episodes, file.evaluations
    return hashlib.sha256(repr((*parts, file.precision)).encode()).hexdigest()[:20]


class _Preflight:
    def __init__(self, request: Request, settings: Settings) -> None:
        self.request, self.settings, self.design = request, settings, Design(request)
        self.shared = request.changes(request.file.set, "set")
        self.tasks: list[Task] = []
        for i, entry in enumerate(request.file.env):
            self.tasks.append(self.task(entry, request.place("env", i)))

    def task(self, entry: EnvEntry, place: Place) -> Task:
        request, file = self.request, self.request.file
        environment = _environment(request, entry, place)
        name = printable(entry.name or environment.name)
        if any(task.name == name for task in self.tasks):
            raise InputError(f"two environments are called `{name}`", "remove one, or give each a `name`", place)
        if entry.low is not None and entry.high is not None and entry.low >= entry.high:
            raise InputError("`low` is not below `high`", "give a poor return and a good one", place)
        tuned = self.design.base.tuned(environment.name).steps if file.tuned else None
        steps = file.steps if request.is_option("steps") else entry.steps or file.steps
        return Task(name, environment, entry, steps or tuned or DEFAULT_STEPS)

    def arm(self, variant: Variant, index: int) -> Arm:
        task, file = self.tasks[index], self.request.file
        try:
            spec = variant.spec.tuned(task.environment.name) if file.tuned else variant.spec
            spec = _applied(_applied(spec, self.shared), self.request.changes(task.entry.set, "env", index, "set"))
            spec = _applied(spec.set(self.settings).without(*variant.without), variant.changes)
            checked = check(spec, task.environment)
        except InputError as error:
            who = "" if variant.name == BASE else f"variant `{variant.name}` "
            cause = f"{who}on {task.name}: {error.cause}"
            raise InputError(cause, error.fix, error.place or variant.place, error.rule) from None
        return Arm(task, checked, _key(checked.graph, task, file))

    def arms(self) -> tuple[dict[str, list[Arm]], dict[str, str]]:
        arms: dict[str, list[Arm]] = {}
        skipped = {}
        for name, variant in self.design.variants.items():
            try:
                found = [self.arm(variant, index) for index in range(len(self.tasks))]
            except InputError as error:
                if not variant.inherited:
                    raise
                skipped[name] = f"this inherited idea does not fit the spec ({error.cause})"
                continue
            pairs = list(zip(found, arms.get(variant.against, ()), strict=False))
            if not pairs or any(ours.key != theirs.key for ours, theirs in pairs):
                arms[name] = found
            elif variant.listed and all(
                a.checked.graph.spec.equations == b.checked.graph.spec.equations for a, b in pairs
            ):
                skipped[name] = "this is the base"
            elif variant.inherited:
                skipped[name] = "this inherited idea changes nothing in the spec"
            else:
                raise _no_change(variant)
        if len(arms) == 1:
            raise _no_change(list(self.design.variants.values())[1])
        return arms, skipped


def _no_change(variant: Variant) -> InputError:
    other = "the base" if variant.against == BASE else f"`{variant.against}`"
    fix = "make it change an equation that training reads (see `composer show`), or leave it out"
    return InputError(f"the variant `{variant.name}` computes the same as {other}", fix, variant.place, "no-change")


def make_plan(request: Request, settings: Settings = ()) -> Plan:
    file = request.file
    if len(file.env) > 1 and not file.margin.endswith("%"):
        cause = "one return cannot be the margin on several environments"
        raise InputError(cause, "give a share of each one's range, such as 5%", request.place("margin"))
    preflight = _Preflight(request, settings)
    arms, skipped = preflight.arms()
    design, tasks = preflight.design, preflight.tasks
    name = request.path.stem if request.path else "-".join([design.base.name, *(task.name for task in tasks)])
    title = printable(file.title or f"{design.base.title} on {', '.join(task.name for task in tasks)}")
    variants = {name: design.variants[name] for name in arms}
    return Plan(name, title, file, design.base, tasks, variants, arms, design.effects, skipped)
