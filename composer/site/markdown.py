"""Pages are written once, as Markdown. Whatever comes from a spec passes through `text`, `code` or `math`."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from posixpath import dirname, relpath

_MARKUP = re.compile(r"[\\`*_\[\]<>&$~#!]|^[-+=]|:(?=//)")


def text(value: object) -> str:
    words = _MARKUP.sub(r"\\\g<0>", " ".join(str(value).split()))
    return re.sub(r"^(\d+)([.)])", r"\1\\\2", words)  # or it would begin a numbered list


def code(value: object) -> str:
    words = " ".join(str(value).split())
    fence = _fence(words, 1)
    return f"{fence} {words} {fence}" if len(fence) > 1 else f"`{words}`"


def prose(value: object) -> str:
    """A message or a docstring: text in which only backticks mean anything."""
    pieces = re.split(r"`([^`]+)`", " ".join(str(value).split()))
    return "".join(
        code(piece)
        if i % 2
        else " " * piece.startswith(" ") + text(piece) + " " * bool(piece.strip() and piece[-1] == " ")
        for i, piece in enumerate(pieces)
    )


def math(latex: str) -> str:
    """The form of inline mathematics that GitHub and GitLab both read."""
    return f"$`{latex}`$"


def sentence(words: str) -> str:
    return words[:1].upper() + words[1:] + ("" if words.endswith(".") else ".")


def series(items: Iterable[str], last: str = "and") -> str:
    *others, final = list(items) or ["none"]
    return f"{', '.join(others)} {last} {final}" if others else final


def _fence(content: str, least: int) -> str:
    return "`" * max(least, 1 + max(map(len, re.findall("`+", content)), default=0))


def code_block(content: str, language: str = "") -> str:
    fence = _fence(content, 3)
    return f"{fence}{language}\n{content.rstrip()}\n{fence}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"

    return "\n".join([line(header), "|" + "---|" * len(header), *map(line, rows)])


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


@dataclass(frozen=True)
class Figure:
    """What a browser can show better than a code host: a template of `templates/figures.html`, with its arguments."""

    markdown: str
    macro: str
    arguments: tuple[object, ...] = ()


@dataclass
class Page:
    path: str  # from the site's root, with no suffix
    title: str
    blocks: list[str | Figure] = field(default_factory=list)
    script: str | None = None  # a page that needs one exists only as HTML

    def add(self, *blocks: str | Figure | None) -> None:
        self.blocks.extend(block for block in blocks if block)

    def section(self, heading: str, *blocks: str | Figure | None) -> None:
        self.add(f"## {heading}", *blocks)

    def href(self, path: str, suffix: str = ".md") -> str:
        return relpath(file_name(path, suffix), dirname(self.path) or ".")

    def link(self, label: str, path: str, anchor: str = "") -> str:
        return f"[{label}]({self.href(path)}{f'#{anchor}' if anchor else ''})"

    def markdown(self) -> str:
        blocks = (block.markdown if isinstance(block, Figure) else block for block in self.blocks)
        return "\n\n".join([f"# {text(self.title)}", *filter(None, blocks)]) + "\n"


def file_name(path: str, suffix: str) -> str:
    """A code host shows a folder's README, where a browser looks for its index."""
    return ("README" if path == "index" and suffix == ".md" else path) + suffix
