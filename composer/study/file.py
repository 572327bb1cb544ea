"""The study file, and the options that stand in for one or override it."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, FiniteFloat

from composer.errors import InputError, Place
from composer.spec.document import Document, Keys, read_document
from composer.spec.library import locate
from composer.spec.loading import load_spec
from composer.spec.models import KINDS, AlgorithmFile, Names, Patch
from composer.spec.parts import Change, change_at
from composer.spec.spec import Spec

_OPTIONS = {"leave_one_out": "--without", "add_one": "--without", "factorial": "--without", "spec": "SPEC"}


def _count(value: Any) -> Any:
    """100k and 1e5, as on the command line."""
    try:
        return float(re.sub(r"[mM]$", "e6", re.sub(r"[kK]$", "e3", value))) if isinstance(value, str) else value
    except ValueError:
        return value


def _margin(text: str) -> str:
    try:
        if 0 <= float(text.removesuffix("%")) < math.inf:
            return text
    except ValueError:
        pass
    raise ValueError("write a return such as 20, or a share of the range of returns such as 5%")


def _environments(value: Any) -> Any:
    listed = value if isinstance(value, list | tuple) else [value]
    return [entry if isinstance(entry, dict | EnvEntry) else {"id": entry} for entry in listed]


Count = Annotated[int, BeforeValidator(_count), Field(gt=0, lt=2**53)]
Values = dict[str, Annotated[list[Any], Field(min_length=1)]]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class EnvEntry(_Strict):
    id: Any  # text in a file; from Python, anything that `composer.train` takes
    name: str | None = None
    args: dict[str, Any] = {}
    steps: Count | None = None
    set: dict[str, Any] = {}
    low: FiniteFloat | None = None
    high: FiniteFloat | None = None
    diverged: FiniteFloat | None = None


class VariantEntry(_Strict):
    spec: str | None = None
    without: Names = []
    set: dict[str, Any] = {}


class StudyFile(_Strict):
    title: str | None = None
    paper: str | None = None
    description: str | None = None

    spec: Any
    set: dict[str, Any] = {}
    tuned: bool = False
    env: Annotated[list[EnvEntry], BeforeValidator(_environments)] = []
    steps: Count | None = None
    seeds: int = Field(10, le=1_000)
    seed: int = Field(0, ge=0, lt=2**32 - 1_000)

    groups: dict[str, Names] = {}
    leave_one_out: Names | None = None
    add_one: Names | None = None
    factorial: Names | None = None
    vary: Values = {}
    grid: Values = {}
    compare: Annotated[list[Any], BeforeValidator(lambda value: value if isinstance(value, list) else [value])] = []
    variants: dict[str, VariantEntry] = {}

    metric: Literal["final", "auc"] = "final"
    margin: Annotated[str, AfterValidator(_margin)] = "5%"
    alpha: float = Field(0.05, ge=1e-3, le=0.5)
    episodes: Count = 20
    evaluations: int = Field(0, ge=0, le=1_000)

    batch: Count | None = None
    threads: Count = 1
    device: str | None = None
    backend: Literal["auto", "eager", "compiled"] = "auto"
    precision: Literal["float32", "tf32", "bf16"] = "float32"
    real_env: bool = False


_ONLY_IN_STUDIES = StudyFile.model_fields.keys() - AlgorithmFile.model_fields.keys()


@dataclass
class _Overridden(Document):
    given: frozenset[str] = field(default_factory=frozenset)

    def place(self, *keys: str | int) -> Place:
        if keys and keys[0] in self.given:
            return Place(_OPTIONS.get(str(keys[0]), f"--{keys[0]}".replace("_", "-")))
        return super().place(*keys)


@dataclass(frozen=True)
class Request:
    """A study as it was asked for, with the place of everything in it."""

    file: StudyFile
    document: _Overridden
    path: Path | None  # of the study file, if there is one

    def place(self, *keys: str | int) -> Place:
        return self.document.place(*keys)

    def is_option(self, key: str) -> bool:
        return key in self.document.given

    def _folder(self, keys: Keys) -> Path:
        return Path() if self.path is None or self.is_option(str(keys[0])) else self.path.parent

    def load(self, reference: Any, *keys: str | int) -> Spec:
        if isinstance(reference, Spec):
            return reference
        if not isinstance(reference, str | Path):
            raise InputError("this does not name a spec", "give a built-in algorithm or a path", self.place(*keys))
        return load_spec(locate(str(reference), ("algorithms",), self._folder(keys), self.place(*keys)))

    def change(self, name: str, value: Any, *keys: str | int) -> Change:
        """What `--set name=value` would do, blamed on the line at `keys`."""
        place = self.place(*keys)
        kind, dot, inner = name.partition(".")
        if dot and kind not in KINDS:
            raise InputError(f"`{kind}` is not a part", f"choose from {', '.join(KINDS)}", place)
        lines: dict[Keys, int] = {(): place.line} if place.line else {}
        document = Document({kind: {inner: value} if dot else value}, place.file, lines)
        return change_at(document, (), document.validate(Patch), "the study", self._folder(keys))

    def changes(self, settings: Mapping[str, Any], *keys: str | int) -> tuple[Change, ...]:
        return tuple(self.change(name, value, *keys, name) for name, value in settings.items())


def read_request(source: Spec | str | Path, options: Mapping[str, Any]) -> Request:
    """`source` is a study or a spec. `options` has the keys of a study file, and wins over it."""
    document, path = Document({}, "composer ablate"), None
    if not isinstance(source, Spec):
        found = locate(str(source), ("algorithms", "studies"), Path(), None)
        read = read_document(found)
        if isinstance(read.data, dict) and read.data.keys() & _ONLY_IN_STUDIES:
            document, path = read, found
    given = dict(options) if path else {**options, "spec": source}
    if path and "env" in given:
        # An environment picked from the file's own keeps its settings.
        known = {entry.name or str(entry.id): entry for entry in document.validate(StudyFile).env}
        ids = [entry["id"] for entry in _environments(given["env"])]
        given["env"] = [known.get(env, env) if isinstance(env, str) else env for env in ids]
    merged = _Overridden({**document.data, **given}, document.file, document.lines, frozenset(given))
    request = Request(merged.validate(StudyFile), merged, path)
    if not request.file.env:
        fix = "add a line `env: CartPole-v1`" if path else "add `--env CartPole-v1`, or any other Gymnasium id"
        raise InputError("no environment is given", fix, Place(str(path)) if path else None)
    if request.file.seeds < 2:
        raise InputError("a study needs at least 2 seeds", "use 10, the default", request.place("seeds"))
    return request
