"""What one does with a spec before training it: list, check, show and start one."""

import json
import os
from pathlib import Path
from typing import Any

from composer.components.plugins import load_entry_points
from composer.envs.environment import Environment
from composer.errors import InputError, Place
from composer.graph.checking import Checked, check_spec
from composer.spec.library import builtin_names
from composer.spec.loading import load_spec, parse_spec
from composer.spec.models import KINDS
from composer.spec.spec import Settings, Spec


def as_environment(env: Any) -> Environment:
    return env if isinstance(env, Environment) else Environment(env)


def check(spec: Spec | str | Path, env: Any = None, set: Settings = ()) -> Checked:
    """Validates and classifies a spec, for an environment if one is given. Raises `InputError` where it cannot work."""
    load_entry_points()
    return check_spec(load_spec(spec, set), None if env is None else as_environment(env).problem)


def catalog() -> dict[str, Any]:
    """The built-in algorithms, each with its derived class, and the built-in parts."""
    algorithms = [check(name).to_json() for name in builtin_names("algorithms")]
    return {
        "algorithms": [{key: found[key] for key in ("name", "title", "taxonomy", "actions")} for found in algorithms],
        **{folder: builtin_names(folder) for folder in ("sources", "targets", "learners", "overlays")},
    }


def show(spec: Spec | str | Path, env: Any = None, set: Settings = ()) -> str:
    """The resolved equations with where each came from, the class and why, and what can be ablated."""
    checked = check(spec, env, set)
    resolved = checked.graph.spec
    lines = [resolved.title + (f" ({resolved.paper})" if resolved.paper else ""), ""]
    lines += [f"{finding.value}: {finding}" for finding in checked.taxonomy.findings.values()]
    for kind in KINDS:
        part = resolved.parts[kind]
        lines += ["", f"{kind}: {part.name}"]
        for name, definition in part.definitions.items():
            if name in resolved.equations:
                origin = f"  # from {definition.origin}" if name in part.overrides else ""
                if isinstance(definition.written, list) and name == "update":
                    lines += [f"  {name}:{origin}", *(f"    - {step}" for step in definition.written)]
                else:
                    lines.append(f"  {name}: {definition.text}{origin}")
    if pruned := [name for name in resolved.definitions if name not in resolved.equations]:
        lines += ["", f"pruned, since nothing reads them: {', '.join(pruned)}"]
    if resolved.ideas:
        lines += ["", "without:"]
    for idea, change in resolved.ideas.items():
        swaps = [f"{kind}: {use.path.stem}" for kind, use in change.uses.items()]
        edits = [f"{name}: {found.text}" for group in change.definitions.values() for name, found in group.items()]
        is_live = swaps or any(name in resolved.equations for group in change.definitions.values() for name in group)
        remark = "" if is_live else "  # does nothing here: it changes only pruned names"
        lines += [f"  {idea}:{remark}", *(f"    {edit}" for edit in (*swaps, *edits))]
    return "\n".join(lines)


def new(name: str | Path, source: str = "replay", target: str = "td", learner: str = "q_learning") -> Path:
    """Writes a starter spec of three parts that combine, with their equations as comments to edit."""
    path = Path(name) if str(name).endswith((".yaml", ".yml")) else Path(f"{name}.yaml")
    uses = dict(zip(KINDS, (source, target, learner), strict=True))
    try:
        resolved = check(parse_spec(json.dumps(uses), path.stem)).graph.spec
    except InputError as error:
        place = None if error.place and error.place.file.startswith("<") else error.place
        raise InputError(error.cause, error.fix, place, error.rule) from None
    lines = ["# Remove a `#` to change that equation, or add names of your own.", f"title: {_scalar(path.stem)}"]
    for kind, use in uses.items():
        part = resolved.parts[kind]
        is_builtin = use in builtin_names(f"{kind}s")
        lines += ["", f"{kind}:", f"  use: {_scalar(use if is_builtin else os.path.relpath(use, path.parent))}"]
        for key, definition in part.definitions.items():
            if key == "update" and isinstance(definition.written, list):
                lines += ["  # update:", *(f"  #   - {step}" for step in definition.written)]
            elif key in resolved.equations and key != "batches":
                lines.append(f"  # {key}: {definition.text}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write("\n".join(lines) + "\n")
    except OSError as error:
        raise InputError(f"cannot write the spec: {error.strerror}", "choose another name", Place(str(path))) from None
    return path


def _scalar(text: str) -> str:
    return text if text.isidentifier() else json.dumps(text, ensure_ascii=False)
