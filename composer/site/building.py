"""The whole site, as HTML or as Markdown."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path

from composer.errors import InputError, suggest
from composer.site.atlas import Atlas
from composer.site.folder import mark, write_folder
from composer.site.html import Renderer
from composer.site.markdown import Page, file_name
from composer.site.pages.algorithm import algorithm_page
from composer.site.pages.components import component_page, components_page
from composer.site.pages.interactive import chooser_page, comparison_page
from composer.site.pages.overview import combinations_page, map_page, primer_page
from composer.site.pages.parts import overlay_page, part_page, parts_page
from composer.site.schema import part_schema, spec_schema
from composer.spec.spec import Spec

_SUFFIXES = {"html": ".html", "markdown": ".md"}


def docs(
    specs: Iterable[Spec | str | Path] | Spec | str | Path = (), out: str | Path = "site", format: str = "html"
) -> Path:
    """Writes the taxonomy site, with `specs` placed among the built-in algorithms, and returns its first page."""
    if format not in _SUFFIXES:
        raise InputError(f"there is no format `{format}`", suggest(format, _SUFFIXES))
    atlas = Atlas([specs] if isinstance(specs, Spec | str | Path) else specs)
    written = html_files(atlas) if format == "html" else markdown_files(atlas)
    write_folder(Path(out), written, _SUFFIXES[format])
    return Path(out) / file_name("index", _SUFFIXES[format])


def pages(atlas: Atlas) -> Iterator[Page]:
    """Those that need no script."""
    yield from (make(atlas) for make in (map_page, primer_page, combinations_page, parts_page, components_page))
    yield from (algorithm_page(atlas, algorithm) for algorithm in atlas.algorithms)
    yield from (part_page(atlas, path, part) for path, part in atlas.parts.items())
    yield from (overlay_page(atlas, overlay) for overlay in atlas.overlays)
    yield from (component_page(atlas, name) for name in atlas.components)


def markdown_files(atlas: Atlas) -> dict[str, bytes]:
    texts = {file_name(page.path, ".md"): page.markdown() for page in pages(atlas)}
    return {name: f"<!-- {mark(name)} -->\n{text}".encode() for name, text in texts.items()} | _schemas()


def html_files(atlas: Atlas) -> dict[str, bytes]:
    renderer = Renderer()
    written = {}
    for page in (*pages(atlas), chooser_page(atlas), comparison_page(atlas)):
        name = file_name(page.path, ".html")
        written[name] = renderer.page(page, mark(name)).encode()
    # Few systems have a font that can stretch a bracket. This one, STIX Two Math, has an open licence.
    font = Path(str(distribution("ziamath").locate_file("ziamath/fonts/STIXTwoMath-Regular.ttf"))).read_bytes()
    font_name = f"math-{hashlib.sha256(font).hexdigest()[:8]}.ttf"
    written[f"assets/{font_name}"] = font
    for asset in (files("composer.site") / "static").iterdir():
        name, text = f"assets/{asset.name}", asset.read_text(encoding="utf-8")
        text = renderer.templates.from_string(text).render(font=font_name) if name.endswith(".css") else text
        written[name] = f"/* {mark(name)} */\n{text}".encode()
    return written | _schemas()


def _schemas() -> dict[str, bytes]:
    schemas = {"spec.schema.json": spec_schema(), "part.schema.json": part_schema()}
    return {n: (json.dumps({"$comment": mark(n), **schema}, indent=1) + "\n").encode() for n, schema in schemas.items()}
