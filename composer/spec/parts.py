"""Definitions, the parts that hold them, and the changes that patches make."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from composer.errors import InputError, Place
from composer.spec.document import Document, Keys, read_document
from composer.spec.expression import Expression, Items, mentions, parse
from composer.spec.library import is_builtin, locate
from composer.spec.models import KINDS, Header, Kind, PartFile, Parts, is_name

MAX_FILES = 32  # reached through `extends`


@dataclass(frozen=True)
class Definition:
    """One named equation. Two are equal when they say the same, wherever they stand."""

    name: str
    expression: Expression
    written: Any = field(compare=False)  # the text, or a list of them
    place: Place = field(compare=False)
    origin: str = field(compare=False)  # the part, algorithm, idea or option that wrote it

    @property
    def text(self) -> str:
        return _text(self.written)

    @property
    def mentions(self) -> list[str]:
        return mentions(self.expression)


def _text(written: Any) -> str:
    return f"[{', '.join(map(_text, written))}]" if isinstance(written, list) else " ".join(written.split())


@dataclass(frozen=True)
class Use:
    """A choice of part. It is loaded when applied, since a part's own ideas may name other parts."""

    path: Path
    place: Place = field(compare=False)


@dataclass(frozen=True)
class Change:
    """A parsed patch. Definitions under `None` go to whichever part defines them."""

    origin: str
    uses: Mapping[Kind, Use]
    definitions: Mapping[Kind | None, Mapping[str, Definition]]

    def entries(self) -> dict[str, Use | Definition]:
        named = {name: found for group in self.definitions.values() for name, found in group.items()}
        return {**{f"{kind}.use": use for kind, use in self.uses.items()}, **named}


@dataclass(frozen=True)
class Part:
    kind: Kind
    place: Place  # where it was chosen
    path: Path | None = None  # None for a part written inline
    title: str | None = None
    paper: str | None = None
    description: str | None = None
    own: Mapping[str, Definition] = field(default_factory=dict)
    overrides: Mapping[str, Definition] = field(default_factory=dict)
    ideas: Mapping[str, Change | None] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.path.stem if self.path else "inline"

    @property
    def definitions(self) -> dict[str, Definition]:
        return {**self.own, **self.overrides}

    def swapped_for(self, new: "Part") -> "Part":
        """`new`, with the overrides that still mean something there."""
        settings = {} if self.path else {name: found for name, found in self.own.items() if not found.mentions}
        carried = {**settings, **self.overrides}
        return replace(new, overrides={n: d for n, d in carried.items() if n in new.own or n not in self.own})


def definitions_at(document: Document, keys: Keys, written: Mapping[str, Any], origin: str) -> dict[str, Definition]:
    def expression(value: Any, at: Keys) -> Expression:
        if isinstance(value, list):
            return Items(tuple(expression(item, (*at, i)) for i, item in enumerate(value)), document.place(*at))
        return parse(value, document.place(*at))

    found = {}
    for name, value in written.items():
        place = document.place(*keys, name)
        if not is_name(name):
            fix = "call it `lam`" if name == "lambda" else "use letters, digits and `_`, and no reserved word"
            raise InputError(f"`{name}` cannot be a name", fix, place)
        found[name] = Definition(name, expression(value, (*keys, name)), value, place, origin)
    return found


def change_at(document: Document, keys: Keys, patch: Parts, origin: str, base: Path) -> Change:
    uses: dict[Kind, Use] = {}
    definitions: dict[Kind | None, Mapping[str, Definition]] = {}
    for kind in KINDS:
        if (part := getattr(patch, kind)) is None:
            continue
        if part.use is not None:
            place = document.place(*keys, kind, "use")
            uses[kind] = Use(_canonical(locate(part.use, (f"{kind}s",), base, place)), place)
        definitions[kind] = definitions_at(document, (*keys, kind), part.model_extra, origin)
    definitions[None] = definitions_at(document, keys, patch.model_extra or {}, origin)
    return Change(origin, uses, definitions)


def ideas_in(document: Document, header: Header, base: Path) -> dict[str, Change | None]:
    return {
        idea: None if patch is None else change_at(document, ("without", idea), patch, f"without {idea}", base)
        for idea, patch in header.without.items()
    }


def _canonical(path: Path) -> Path:
    """One spelling for each file, short enough to print."""
    path = path.resolve()
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) and not is_builtin(path) else path


def follow(reference: str, folders: tuple[str, ...], trail: tuple[Path, ...], place: Place | None) -> Path:
    """The file that the last one of `trail` extends."""
    path = _canonical(locate(reference, folders, trail[-1].parent if trail else Path(), place))
    if path in trail:
        loop = " -> ".join(step.name for step in (*trail[trail.index(path) :], path))
        raise InputError(f"`extends` goes round in a loop: {loop}", "remove one of these links", place)
    if len(trail) >= MAX_FILES:
        raise InputError(f"`extends` reaches more than the limit of {MAX_FILES} files", place=place)
    return path


def load_part(kind: Kind, path: Path, place: Place, trail: tuple[Path, ...] = ()) -> Part:
    document = read_document(path)
    file = document.validate(PartFile)
    parent = Part(kind, place)
    if file.extends:
        trail = (*trail, path)
        parent = load_part(kind, follow(file.extends, (f"{kind}s",), trail, document.place("extends")), place, trail)
    own = definitions_at(document, ("define",), file.define, path.stem)
    ideas = {**parent.ideas, **ideas_in(document, file, path.parent)}
    return Part(kind, place, path, file.title, file.paper, file.description, {**parent.own, **own}, {}, ideas)
