"""Links and tables that several kinds of page have."""

from collections.abc import Iterable

from composer.site.atlas import Algorithm, Atlas, Overlay
from composer.site.diagram import Diagram
from composer.site.markdown import Figure, Page, code, code_block, math, series, table, text
from composer.site.notation import Notation
from composer.spec.parts import Change, Definition, Part

LABELS = {
    "on-policy": "on-policy",
    "off-policy": "off-policy",
    "value": "value-based",
    "policy": "policy-based",
    "actor-critic": "actor-critic",
    "monte-carlo": "Monte Carlo",
    "td": "temporal difference",
}


def class_of(labels: dict[str, str]) -> str:
    return ", ".join(LABELS[value] for value in labels.values())


def title_of(item: Algorithm | Overlay) -> str:
    return item.spec.title if isinstance(item, Algorithm) else item.title


def linked(page: Page, *items: Algorithm | Overlay) -> str:
    return series(page.link(text(title_of(item)), item.page) for item in items)


def used_by(page: Page, users: list[Algorithm]) -> str:
    return f"{linked(page, *users)}." if users else "No algorithm here."


def part_link(page: Page, atlas: Atlas, part: Part) -> str:
    path = atlas.page_of(part)
    return page.link(code(part.name), path) if path else "written inline"


def diagram_figure(diagram: Diagram, legend: dict[str, str]) -> Figure:
    return Figure(code_block(diagram.mermaid(), "mermaid"), "diagram", (diagram, legend))


def equation_table(rows: Iterable[tuple[Definition, str]], part: str) -> Figure | None:
    """Each definition typeset, beside the text that it was made from."""
    cells = [(math(latex), f"{definition.name}: {definition.text}") for definition, latex in rows]
    markdown = table(["Equation", "In the spec"], [(typeset, code(written)) for typeset, written in cells])
    return Figure(markdown, "equations", (cells, part)) if cells else None


def typeset(notation: Notation, name: str) -> str | None:
    """A name's equation, or for a model its symbol."""
    role = notation.reading.roles.get(name)
    if role == "model":
        return notation.symbol(name).text
    return notation.equation(name) if role == "equation" else None


def setting_symbol(notation: Notation, name: str) -> str:
    symbol = str(notation.symbols.of(name))
    return "" if symbol.startswith((r"\mathrm", r"\text")) else math(symbol)


def edits(change: Change) -> str:
    swaps = [f"{kind}: {use.path.stem}" for kind, use in change.uses.items()]
    written = [f"{name}: {found.text}" for group in change.definitions.values() for name, found in group.items()]
    return ", ".join(map(code, [*swaps, *written]))
