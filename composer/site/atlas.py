"""All that the site tells: algorithms, parts and their combinations, each with the path of its page."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from composer.errors import InputError, Place
from composer.graph.building import FORMS
from composer.graph.checking import Checked, check_spec
from composer.graph.problem import GENERIC, Observations, Problem
from composer.graph.signature import REGISTRY
from composer.runtime.authoring import check
from composer.site.combinations import Combination, combinations
from composer.site.notation import Notation
from composer.site.pseudocode import Box, box
from composer.site.reading import Reading
from composer.spec.document import Document, read_document
from composer.spec.library import ROOT, builtin_names, is_builtin
from composer.spec.loading import load_spec
from composer.spec.models import KINDS, AlgorithmFile, Kind
from composer.spec.parts import Part, follow, load_part
from composer.spec.spec import Spec

_OBSERVATIONS = {
    "finite": GENERIC["discrete"].observations,
    "vector": Observations("vector", (4,)),
    "image": Observations("image", (4, 84, 84)),
}


def reference(path: Path) -> str:
    """What to type for a file: its built-in name, or its path from the working directory."""
    return path.stem if is_builtin(path) else os.path.relpath(path)


@dataclass(eq=False)
class Algorithm:
    checked: Checked
    page: str

    @property
    def spec(self) -> Spec:
        return self.checked.graph.spec

    @property
    def labels(self) -> dict[str, str]:
        return self.checked.taxonomy.labels

    @cached_property
    def uses(self) -> dict[Kind, str]:
        return {kind: use_of(self.spec.parts[kind]) for kind in KINDS}

    @property
    def is_own(self) -> bool:
        return not is_builtin(self.spec.path)

    @cached_property
    def reading(self) -> Reading:
        return Reading(self.checked.graph)

    @cached_property
    def notation(self) -> Notation:
        return Notation(self.reading)

    @cached_property
    def equations(self) -> dict[str, str]:
        return {name: self.notation.equation(name) for name in self.reading.named("equation")}

    @cached_property
    def box(self) -> Box:
        return box(self.reading)

    @cached_property
    def components(self) -> set[str]:
        return self.reading.components()

    @property
    def imports(self) -> list[str]:
        """The modules that its own components come from."""
        modules = {REGISTRY[name][0].function.__module__ for name in self.components if name in REGISTRY}
        return sorted(module for module in modules if not module.startswith("composer."))

    @cached_property
    def observations(self) -> list[str]:
        problem = self.checked.graph.problem
        return [kind for kind, seen in _OBSERVATIONS.items() if self._suits(replace(problem, observations=seen))]

    @cached_property
    def needs_bounds(self) -> bool:
        problem, endless = GENERIC["continuous"], float("inf")
        unbounded = replace(problem.actions, low=(-endless,) * 2, high=(endless,) * 2)
        return "continuous" in self.checked.actions and not self._suits(replace(problem, actions=unbounded))

    def _suits(self, problem: Problem) -> bool:
        try:
            check_spec(self.spec, problem)
        except InputError:
            return False
        return True


@dataclass(eq=False)
class Overlay:
    """A file that is extended and is no whole algorithm."""

    path: Path
    document: Document
    page: str

    @cached_property
    def file(self) -> AlgorithmFile:
        return self.document.validate(AlgorithmFile)

    @property
    def title(self) -> str:
        return self.file.title or self.path.stem

    @property
    def parents(self) -> list[Path]:
        return [follow(name, ("algorithms", "overlays"), (self.path,), None) for name in self.file.extends]


class Atlas:
    def __init__(self, own: Iterable[Spec | str | Path] = ()) -> None:
        self._pages: set[str] = set()
        self._files: dict[Path, Algorithm | Overlay] = {}
        self.algorithms: list[Algorithm] = []
        self.overlays: list[Overlay] = []
        self.parts: dict[str, Part] = {}  # by page
        specs = [load_spec(spec) for spec in own]
        for spec in (*map(load_spec, builtin_names("algorithms")), *specs):
            known = self._files.get(spec.path.resolve())
            if not (isinstance(known, Algorithm) and known.spec.definitions == spec.definitions):
                self._add(spec)
        shipped = [ROOT / "overlays" / f"{name}.yaml" for name in builtin_names("overlays")]
        for path in (*shipped, *(parent for spec in specs for parent in spec.parents)):
            self._add_ancestor(path)
        self.algorithms.sort(key=lambda algorithm: algorithm.spec.title.casefold())
        for kind in KINDS:
            paths = [ROOT / f"{kind}s" / f"{name}.yaml" for name in builtin_names(f"{kind}s")]
            paths += filter(None, (algorithm.spec.parts[kind].path for algorithm in self.algorithms))
            for path in dict.fromkeys(paths):
                self.parts[self._new_page(f"{kind}s", path.stem)] = load_part(kind, path, Place(str(path)))
        self.components = {name: self._new_page("components", name) for name in sorted([*REGISTRY, *FORMS])}

    def _new_page(self, folder: str, name: str) -> str:
        """A name that is safe in a link, and unique also where the file system ignores case."""
        stem = re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:60] or "spec"
        page, copy = f"{folder}/{stem}", 1
        while page in self._pages:
            copy += 1
            page = f"{folder}/{stem}-{copy}"
        self._pages.add(page)
        return page

    def _add(self, spec: Spec) -> None:
        self.algorithms.append(Algorithm(check(spec), self._new_page("algorithms", spec.name)))
        self._files.setdefault(spec.path.resolve(), self.algorithms[-1])

    def _add_ancestor(self, path: Path) -> None:
        if path.resolve() in self._files:
            return
        try:
            self._add(load_spec(path))
        except InputError:
            self.overlays.append(Overlay(path, read_document(path), self._new_page("overlays", path.stem)))
            self._files[path.resolve()] = self.overlays[-1]
        for parent in _parent_paths(self._files[path.resolve()]):
            self._add_ancestor(parent)

    def parents(self, child: Algorithm | Overlay) -> list[Algorithm | Overlay]:
        return [self._files[path.resolve()] for path in _parent_paths(child)]

    def children(self, parent: Algorithm | Overlay) -> list[Algorithm]:
        return [algorithm for algorithm in self.algorithms if parent in self._parents[algorithm]]

    @cached_property
    def _parents(self) -> dict[Algorithm, list[Algorithm | Overlay]]:
        return {algorithm: self.parents(algorithm) for algorithm in self.algorithms}

    def page_of(self, part: Part) -> str | None:
        return next((page for page, other in self.parts.items() if other.path == part.path), None)

    def parts_of(self, kind: Kind) -> dict[str, Part]:
        return {page: part for page, part in self.parts.items() if part.kind == kind}

    def users(self, part: Part) -> list[Algorithm]:
        return [algorithm for algorithm in self.algorithms if algorithm.spec.parts[part.kind].path == part.path]

    @cached_property
    def combinations(self) -> list[Combination]:
        return combinations({kind: [use_of(part) for part in self.parts_of(kind).values()] for kind in KINDS})

    def working(self) -> Iterator[tuple[Combination, Checked]]:
        return ((found, found.outcome) for found in self.combinations if isinstance(found.outcome, Checked))


def use_of(part: Part) -> str:
    return reference(part.path) if part.path else part.name


def _parent_paths(child: Algorithm | Overlay) -> list[Path]:
    return list(child.spec.parents) if isinstance(child, Algorithm) else child.parents
