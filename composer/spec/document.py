"""YAML read into plain text, lists and mappings, remembering the line of each.

Every scalar stays text and the expression parser gives it meaning, so YAML's own guesses (`3e-4` as text, `on` as a
boolean key) never apply.
"""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

from composer.errors import InputError, Place, suggest

MAX_BYTES = 256 * 1024
MAX_DEPTH = 16
MAX_VALUES = 10_000  # counted with aliases expanded

_NO_BREAK_HINT = "replace the no-break spaces, which come with text copied from a web page, with ordinary ones"
COMMA_HINT = "inside {...} or [...] YAML splits at every comma: quote the expression, or give it a line of its own"

Keys = tuple[str | int, ...]
Model = TypeVar("Model", bound=BaseModel)


@dataclass
class Document:
    data: Any
    file: str
    lines: dict[Keys, int] = field(default_factory=dict)

    def place(self, *keys: str | int) -> Place:
        """The line of the value at `keys`, or of the nearest thing that holds it."""
        known = (self.lines[keys[:end]] for end in range(len(keys), -1, -1) if keys[:end] in self.lines)
        return Place(self.file, next(known, None))

    def validate(self, model: type[Model]) -> Model:
        try:
            return model.model_validate(self.data)
        except ValidationError as error:
            # An unknown key explains a missing one, so it goes first.
            detail = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        keys = detail["loc"]
        path = ".".join(map(str, keys)) or "the file"
        if detail["type"] == "extra_forbidden":
            fix = suggest(str(keys[-1]), _fields_at(model, keys[:-1]))
            raise InputError(f"unknown key `{path}`", fix, self.place(*keys))
        if detail["type"] == "missing":
            raise InputError(f"`{path}` is missing", f"add a line `{keys[-1]}: ...`", self.place(*keys))
        message = detail["msg"].removeprefix("Value error, ")
        if detail["type"] in ("model_type", "dict_type"):
            message = "expected `name: value` lines"
        raise InputError(f"{path}: {message}", place=self.place(*keys))


def _fields_at(model: type[BaseModel], keys: Keys) -> list[str]:
    for key in keys:
        if key in model.model_fields:
            annotation = model.model_fields[str(key)].annotation
            inner = (a for a in (annotation, *get_args(annotation)) if isinstance(a, type) and issubclass(a, BaseModel))
            model = next(inner, model)
    return list(model.model_fields)


def read_document(path: Path) -> Document:
    try:
        if path.exists() and not path.is_file():
            raise InputError("this is not a file", "name a YAML file", Place(str(path)))
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}", place=Place(str(path))) from None
    return parse_document(content, str(path))


def parse_document(content: bytes | str, file: str) -> Document:
    if len(content) > MAX_BYTES:
        raise InputError(f"the file is larger than the limit of {MAX_BYTES // 1024} kB", place=Place(file))
    reader = _Reader(file)
    try:
        return reader.read(yaml.parse(content, yaml.BaseLoader))
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, file) from None
    except yaml.reader.ReaderError as error:
        raise InputError(f"not readable as text: {error.reason}", "save the file as UTF-8", Place(file)) from None
    except (ValueError, OverflowError) as error:  # PyYAML lets these through for an absurd escape or version
        raise InputError(f"not valid YAML: {error}", "remove any `\\U` escape or `%YAML` line", Place(file)) from None


def _syntax_error(error: yaml.MarkedYAMLError, file: str) -> InputError:
    unclosed = error.context_mark if any(word in str(error.context) for word in ("flow", "quoted", "key")) else None
    mark = unclosed or error.problem_mark
    lines = (mark.buffer or "").splitlines()[: mark.line + 1] if mark else []
    place = Place(file, mark.line + 1 if mark else None)
    fix = "check the indentation, and that each entry reads `name: value` with a space after the colon"
    if any(line.startswith("```") for line in lines):
        fix = "remove the Markdown fence, the lines that begin with ```"
    elif any(":\xa0" in line or "\xa0:" in line or line.lstrip(" ").startswith("\xa0") for line in lines):
        fix = _NO_BREAK_HINT
    elif "flow" in str(error.context):
        fix = "close the bracket; " + COMMA_HINT
    elif "\\t" in str(error.problem):
        fix = "use spaces, not tabs"
    return InputError(f"not valid YAML: {error.problem}", fix, place)


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


class _Reader:
    def __init__(self, file: str) -> None:
        self.document = Document(None, file)
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.values = 0

    def read(self, events: Iterator[yaml.Event]) -> Document:
        for event in events:
            if isinstance(event, yaml.DocumentStartEvent):
                first = next(events)
                value = self.value(first, events, ())
                if value is not None and self.document.data is not None:
                    raise self.error(first, "the file holds a second YAML document", "remove the `---` line above")
                self.document.data = self.document.data if value is None else value
        if self.document.data is None:
            raise InputError("the file is empty", place=Place(self.document.file))
        return self.document

    def error(self, event: Any, cause: str, fix: str = "") -> InputError:
        return InputError(cause, fix, Place(self.document.file, _line(event)))

    def value(self, event: Any, events: Iterator[yaml.Event], keys: Keys) -> Any:
        if len(keys) > MAX_DEPTH:
            raise self.error(event, f"nested deeper than the limit of {MAX_DEPTH} levels")
        self.document.lines.setdefault(keys, _line(event))
        before = self.values
        result: Any
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.error(event, f"`*{event.anchor}` names no earlier anchor")
            result, size = self.anchors[event.anchor]
            self.values += size
        elif event.tag:
            raise self.error(event, f"YAML tags such as `{event.tag}` are not read", "remove the tag")
        elif isinstance(event, yaml.ScalarEvent):
            result = None if not event.style and event.value in ("", "~", "null") else self.text(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            result = []
            while not isinstance(item := next(events), yaml.SequenceEndEvent):
                result.append(self.value(item, events, (*keys, len(result))))
        else:
            result = self.mapping(events, keys)
        self.values += 1
        if self.values > MAX_VALUES:
            raise self.error(event, f"more than the limit of {MAX_VALUES:,} values, with aliases expanded")
        if event.anchor and not isinstance(event, yaml.AliasEvent):
            self.anchors[event.anchor] = (result, self.values - before)
        return result

    def mapping(self, events: Iterator[yaml.Event], keys: Keys) -> dict[str, Any]:
        result: dict[str, Any] = {}
        while not isinstance(key := next(events), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise self.error(key, "a key must be a plain name")
            if "\xa0" in key.value:
                raise self.error(
                    key, f"the key `{key.value.strip()}` has a no-break space in it or before it", _NO_BREAK_HINT
                )
            # As Python does with the names in an expression, so that µ matches μ.
            name = unicodedata.normalize("NFKC", self.text(key))
            if name == "<<":
                raise self.error(key, "YAML's merge key `<<` is not read", "share equations through `extends`")
            if name.count("(") != name.count(")"):
                raise self.error(key, f"`{name}` is a piece of an expression, not a name", COMMA_HINT)
            if name in result:
                first = self.document.lines[(*keys, name)]
                raise self.error(key, f"`{name}` is repeated; line {first} has it too", "keep one of the two")
            self.document.lines[(*keys, name)] = _line(key)
            result[name] = self.value(next(events), events, (*keys, name))
        return result

    def text(self, event: yaml.ScalarEvent) -> str:
        try:
            # JSON writes a character beyond 16 bits as two escapes, which YAML leaves apart.
            return event.value.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeError:
            raise self.error(event, "a `\\u` escape stands for no character", "write the character itself") from None
