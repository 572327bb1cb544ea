"""Boxes and arrows, as SVG or as Mermaid. Graphviz, from the pygraphviz wheel, only places them: it sees no text."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from html import escape
from typing import Literal

import pygraphviz

Shape = Literal["box", "pill", "model", "step", "dashed"]

# Fill, outline. They stay apart for the common kinds of colour blindness.
COLOURS = {
    "source": ("#fdf0d5", "#b26a00"),
    "target": ("#d9f2e8", "#00795c"),
    "learner": ("#e4e8fb", "#4352b8"),
    "value": ("#e0effa", "#1c6ea4"),
    "policy": ("#fde6dc", "#b84a1b"),
    "actor-critic": ("#f1e4f5", "#82459b"),
    "overlay": ("#ffffff", "#6b7280"),
}
_MERMAID_STYLES = {"model": "stroke-width:3px", "step": "fill:{},color:#ffffff", "dashed": "stroke-dasharray:4 3"}
_FONT_SIZE, _HEIGHT, _MARGIN = 13, 26, 6
_POINTS_PER_INCH = 72
_LEGIBLE = 0.68  # a narrow page shrinks a diagram to this share of its size, and then scrolls it


@dataclass(frozen=True)
class Vertex:
    label: str
    colour: str
    shape: Shape = "box"
    tip: str = ""
    page: str | None = None

    @property
    def width(self) -> float:
        # In a monospaced font the width is known without measuring.
        cells = sum(1.7 if unicodedata.east_asian_width(character) in "WF" else 1 for character in self.label)
        return max(cells * 0.61 * _FONT_SIZE + 16, _HEIGHT + 2)


@dataclass
class Diagram:
    title: str
    direction: Literal["TB", "LR"] = "TB"
    vertices: dict[object, Vertex] = field(default_factory=dict)
    edges: dict[tuple[object, object], None] = field(default_factory=dict)

    @property
    def _ids(self) -> dict[object, str]:
        return {key: f"n{i}" for i, key in enumerate(self.vertices)}

    def mermaid(self) -> str:
        ids = self._ids
        lines = []
        for key, vertex in self.vertices.items():
            label = re.sub(r"[^\w ,.-]|(?<![^\W_])_|_(?![^\W_])", lambda found: f"#{ord(found[0])};", vertex.label)
            form = '(["{}"])' if vertex.shape == "pill" else '["{}"]'
            lines.append(f"{ids[key]}{form.format(label)}:::{vertex.colour.replace('-', '_')}")
        lines += [f"{ids[start]} --> {ids[end]}" for start, end in self.edges]
        for colour in dict.fromkeys(vertex.colour for vertex in self.vertices.values()):
            fill, outline = COLOURS[colour]
            lines.append(f"classDef {colour.replace('-', '_')} fill:{fill},stroke:{outline},color:#1f2430")
        for key, vertex in self.vertices.items():
            if style := _MERMAID_STYLES.get(vertex.shape):
                lines.append(f"style {ids[key]} {style.format(COLOURS[vertex.colour][1])}")
        return "\n  ".join([f"flowchart {self.direction}", *lines]) + "\n"

    def _placed(self) -> pygraphviz.AGraph:
        ids = self._ids
        gaps = "nodesep=0.2; ranksep=0.36" if self.direction == "TB" else "nodesep=0.11; ranksep=0.55"
        lines = [f"rankdir={self.direction}; {gaps}; mclimit=4; edge [arrowsize=0.6]"]
        lines.append(f'node [label="", shape=box, fixedsize=true, height={_HEIGHT / _POINTS_PER_INCH}]')
        lines += [f"{ids[key]} [width={v.width / _POINTS_PER_INCH:.3f}]" for key, v in self.vertices.items()]
        ports = "[tailport=e, headport=w]" if self.direction == "LR" else ""
        lines += [f"{ids[start]} -> {ids[end]} {ports}" for start, end in self.edges]
        graph = pygraphviz.AGraph(string=f"digraph {{ {'; '.join(lines)} }}")
        graph.layout("dot")
        return graph

    def svg(self, href: Callable[[str], str] | None = None) -> str:
        graph, ids = self._placed(), self._ids
        _, _, right, top = map(float, graph.graph_attr["bb"].split(","))

        def point(written: str) -> complex:
            x, y = map(float, written.split(",")[-2:])
            return complex(x + _MARGIN, top - y + _MARGIN)

        width, height = round(right + 2 * _MARGIN), round(top + 2 * _MARGIN)
        lines = [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}"'
            f' font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="{_FONT_SIZE}"'
            f' style="min-width: {width * _LEGIBLE:.0f}px" text-anchor="middle" role="group"'
            f' aria-label="{escape(_printable(self.title))}">'
        ]
        for start, end in self.edges:
            tip, *curve = map(point, graph.get_edge(ids[start], ids[end]).attr["pos"].replace("\\\n", "").split())
            lines.append(_arrow(curve, tip, COLOURS[self.vertices[start].colour][1]))
        for key, vertex in self.vertices.items():
            drawn = _box(vertex, point(graph.get_node(ids[key]).attr["pos"]))
            lines.append(f'<a href="{escape(href(vertex.page))}">{drawn}</a>' if href and vertex.page else drawn)
        return "\n".join([*lines, "</svg>\n"])


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _at(point: complex) -> str:
    return f"{point.real:.1f},{point.imag:.1f}"


def _arrow(curve: list[complex], tip: complex, colour: str) -> str:
    wing = (tip - curve[-1]) * 0.42j
    head = " ".join(map(_at, (tip, curve[-1] + wing, curve[-1] - wing)))
    path = f'<path d="M{_at(curve[0])}C{" ".join(map(_at, curve[1:]))}" fill="none" stroke="{colour}"/>'
    return f'<g opacity="0.7">{path}<polygon points="{head}" fill="{colour}"/></g>'


def _box(vertex: Vertex, centre: complex) -> str:
    fill, outline = COLOURS[vertex.colour]
    fill, ink = (outline, "#ffffff") if vertex.shape == "step" else (fill, "#1f2430")
    style = {"model": ' stroke-width="2.5"', "dashed": ' stroke-dasharray="4 3"'}.get(vertex.shape, "")
    corner = centre - complex(vertex.width, _HEIGHT) / 2
    return (
        f"<g><title>{escape(_printable(vertex.tip or vertex.label))}</title>"
        f'<rect x="{corner.real:.1f}" y="{corner.imag:.1f}" width="{vertex.width:.1f}" height="{_HEIGHT}"'
        f' rx="{_HEIGHT // 2 if vertex.shape == "pill" else 4}" fill="{fill}" stroke="{outline}"{style}/>'
        f'<text x="{centre.real:.1f}" y="{centre.imag + 4.5:.1f}" fill="{ink}">'
        f"{escape(_printable(vertex.label))}</text></g>"
    )
