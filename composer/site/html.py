"""Pages as HTML that needs no network: mathematics is MathML, and graphs are inline SVG."""

import re
from functools import lru_cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markupsafe import Markup
from math_core import LatexError, LatexToMathML

from composer.site.diagram import COLOURS
from composer.site.latex import terms
from composer.site.markdown import Figure, Page

NAVIGATION = {
    "index": "Map",
    "primer": "Primer",
    "chooser": "Chooser",
    "compare": "Compare",
    "parts": "Parts",
    "components": "Components",
}
_MATH = re.compile(r"\$`([^`]+)`\$")
# The font's prime is small and raised already, and Chromium would shrink and raise it again.
_PRIMED = re.compile(r"<msup>(<mi>.</mi>|<mover[^>]*><mi>.</mi><mo[^>]*>.</mo></mover>)<mo>′</mo></msup>")
_CONVERTER = LatexToMathML()


@lru_cache(maxsize=4096)
def mathml(latex: str, display: bool = False) -> Markup:
    """A browser breaks no line inside a formula, so each term is a formula of its own."""
    first, *others = terms(latex)
    style = r"\displaystyle " if display else ""
    try:
        pieces = [
            _CONVERTER.convert_with_local_state(style + piece, displaystyle=False)
            for piece in (first, *(f"{{}}{other}" for other in others))
        ]
    except LatexError:  # a component's own `latex` may use commands that only TeX has
        return Markup('<code class="latex">{}</code>').format(latex)
    return Markup(_PRIMED.sub(r"<mrow>\1<mi>′</mi></mrow>", "<wbr>".join(pieces)))


def _math_rule(state: StateInline, silent: bool) -> bool:
    if not (found := _MATH.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("math", "", 0).content = found[1]
    state.pos = found.end()
    return True


def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    parser.inline.ruler.before("escape", "math", _math_rule)

    def link(renderer: Any, tokens: Any, i: int, options: Any, env: Any) -> str:
        href = re.sub(r"README\.md$", "index.md", tokens[i].attrs["href"])
        tokens[i].attrs["href"] = re.sub(r"\.md(?=$|#)", ".html", href)
        return str(renderer.renderToken(tokens, i, options, env))

    def heading(renderer: Any, tokens: Any, i: int, options: Any, env: Any) -> str:
        if tokens[i].tag == "h2":
            words = "".join(child.content for child in tokens[i + 1].children)
            tokens[i].attrs["id"] = re.sub(r"[^\w -]", "", words).lower().replace(" ", "-")
        return str(renderer.renderToken(tokens, i, options, env))

    def fence(renderer: Any, tokens: Any, i: int, options: Any, env: Any) -> str:
        if tokens[i].info == "math":
            return f'<div class="display">{mathml(tokens[i].content.strip(), display=True)}</div>\n'
        return str(renderer.fence(tokens, i, options, env))

    parser.add_render_rule("math", lambda _r, tokens, i, _o, env: str(mathml(tokens[i].content, "display" in env)))
    parser.add_render_rule("link_open", link)
    parser.add_render_rule("heading_open", heading)
    parser.add_render_rule("fence", fence)
    parser.add_render_rule("table_open", lambda *_: '<div class="scroll"><table>\n')
    parser.add_render_rule("table_close", lambda *_: "</table></div>\n")
    return parser


class Renderer:
    def __init__(self) -> None:
        parser = _parser()
        self.templates = Environment(
            loader=PackageLoader("composer.site"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self.templates.filters.update(
            blocks=lambda source: Markup(parser.render(source)),
            inline=lambda source: Markup(parser.renderInline(source)),
            display=lambda source: Markup(parser.renderInline(source, {"display": True})),
            mathml=mathml,
        )
        self.templates.globals.update(colours=COLOURS, navigation=NAVIGATION)

    def page(self, page: Page, mark: str) -> str:
        def href(path: str) -> str:
            return page.href(path, ".html")

        figures = self.templates.get_template("figures.html").make_module({"href": href})
        blocks = self.templates.filters["blocks"]
        body = [getattr(figures, b.macro)(*b.arguments) if isinstance(b, Figure) else blocks(b) for b in page.blocks]
        return self.templates.get_template("page.html").render(
            page=page, mark=mark, body=body, href=href, assets=page.href("assets", "")
        )
