"""An algorithm's box or graph, to put in a paper."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from composer.errors import InputError, suggest
from composer.runtime.authoring import check
from composer.site.dependencies import dependencies
from composer.site.latex import escaped
from composer.site.markdown import math
from composer.site.pseudocode import box
from composer.site.reading import Reading
from composer.spec.spec import Settings, Spec


def _dollars(markdown: str) -> str:
    return re.sub(r"\$`([^`]+)`\$", r"$\1$", markdown)


def _latex(reading: Reading) -> str:
    found, spec = box(reading), reading.spec
    lines = [
        r"% \usepackage{amsmath, amssymb, algorithm, algpseudocode}",
        r"\begin{algorithm}",
        rf"\caption{{{escaped(spec.title + (f' ({spec.paper})' if spec.paper else ''))}}}",
        r"\begin{algorithmic}[1]",
    ]
    if found.given:
        lines.append(rf"\Require {_dollars(', '.join(map(math, found.given)))}")
    for line, depth_after in zip(found.lines, [*(line.depth for line in found.lines[1:]), 0], strict=True):
        words = rf"\For{{{_dollars(line.text)}}}" if line.opens else rf"\State {_dollars(line.text)}"
        lines.append("  " * line.depth + words + (rf" \Comment{{{_dollars(line.note)}}}" if line.note else ""))
        lines += ["  " * depth + r"\EndFor" for depth in reversed(range(depth_after, line.depth + line.opens))]
    return "\n".join([*lines, r"\end{algorithmic}", r"\end{algorithm}", ""])


_FORMATS: dict[str, Callable[[Reading], str]] = {
    "latex": _latex,
    "svg": lambda reading: dependencies(reading).svg(),
    "mermaid": lambda reading: dependencies(reading).mermaid(),
}


def render(spec: Spec | str | Path, format: str, env: Any = None, set: Settings = ()) -> str:
    """The algorithm box as `latex`, or the dependency graph as `svg` or `mermaid`."""
    if format not in _FORMATS:
        raise InputError(f"there is no format `{format}`", suggest(format, _FORMATS))
    return _FORMATS[format](Reading(check(spec, env, set).graph))
