"""From an algorithm file and all that it extends to one spec."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

import networkx as nx

from composer.errors import InputError
from composer.spec.document import Document, parse_document, read_document
from composer.spec.library import is_builtin
from composer.spec.models import KINDS, AlgorithmFile
from composer.spec.parts import MAX_FILES, Change, Part, change_at, follow, ideas_in
from composer.spec.spec import Settings, Spec, disagreement

_FOLDERS = ("algorithms", "overlays")


@dataclass(frozen=True)
class _Layer:
    document: Document
    file: AlgorithmFile
    change: Change
    parents: tuple[Path, ...]


def load_spec(spec: Spec | str | Path, set: Settings = (), without: Sequence[str] | str = ()) -> Spec:
    """A built-in algorithm by name, or a file by path, less some ideas and with some names replaced."""
    if not isinstance(spec, Spec):
        path = follow(str(spec), _FOLDERS[:1], (), None)
        spec = _Family(path, read_document(path)).resolve()
    return spec.without(*([without] if isinstance(without, str) else without)).set(set)


def parse_spec(text: str, name: str = "spec") -> Spec:
    """A spec from YAML text. Paths in it are relative to the working directory."""
    return _Family(Path(f"{name}.yaml"), parse_document(text, f"<{name}>")).resolve()


class _Family:
    """A file and its ancestors. An edge leads from a layer to one that may override it."""

    def __init__(self, path: Path, document: Document) -> None:
        self.top = path
        self.layers: dict[Path, _Layer] = {}
        self.order = nx.DiGraph()
        self.read(path, document, ())

    def read(self, path: Path, document: Document, trail: tuple[Path, ...]) -> None:
        file = document.validate(AlgorithmFile)
        trail = (*trail, path)
        place = document.place("extends")
        parents = tuple(follow(reference, _FOLDERS, trail, place) for reference in file.extends)
        for parent in parents:
            if parent not in self.layers:
                self.read(parent, read_document(parent), trail)
        self.layers[path] = _Layer(document, file, change_at(document, (), file, path.stem, path.parent), parents)
        if len(self.layers) > MAX_FILES:
            raise InputError(f"`extends` reaches more than the limit of {MAX_FILES} files", place=place)
        self.order.add_node(path)
        self.order.add_edges_from((parent, path) for parent in parents)

    def lineage(self, path: Path) -> set[Path]:
        return {path, *nx.ancestors(self.order, path)}

    def is_overlay(self, path: Path) -> bool:
        """An overlay gives no whole algorithm, even with its own ancestors."""
        changes = [self.layers[other].change for other in self.lineage(path)]
        given: set[str] = {kind for change in changes for kind in change.uses}
        for kind, port in (("source", "batches"), ("target", "G"), ("learner", "act")):
            given.update(kind for change in changes if port in change.entries())
        return not given.issuperset(KINDS)

    def place_overlays(self) -> None:
        """An overlay goes on top of the whole algorithms that are listed beside it."""
        overlays = {path for path in self.layers if self.is_overlay(path)}
        own_lines = {path: self.lineage(path) for path in overlays}
        for layer in self.layers.values():
            wholes = [parent for parent in layer.parents if parent not in overlays]
            for overlay in [piece for parent in layer.parents if parent in overlays for piece in own_lines[parent]]:
                self.order.add_edges_from((whole, overlay) for whole in wholes if overlay not in self.lineage(whole))

    def require_agreement(self) -> None:
        entries = {path: layer.change.entries() for path, layer in self.layers.items()}
        later = {path: nx.descendants(self.order, path) for path in self.layers}
        for first, second in combinations(self.layers, 2):
            for name in sorted(entries[first].keys() & entries[second].keys()):
                overridden = any(name in entries[other] for other in later[first] | later[second])
                if not overridden and entries[first][name] != entries[second][name]:
                    raise disagreement(name, self.layers[first].change, self.layers[second].change)

    def resolve(self) -> Spec:
        self.place_overlays()
        self.require_agreement()
        top = self.layers[self.top]
        spec = Spec(
            self.top.stem, self.top, top.file.title or self.top.stem, top.file.paper, top.file.description, top.parents
        )
        written = list(self.layers)
        for path in nx.lexicographical_topological_sort(self.order, key=written.index):
            layer = self.layers[path]
            is_overlay = path != self.top and self.is_overlay(path)
            if is_overlay:
                # An overlay's equations override a part even where that part is chosen later.
                awaited = {kind: Part(kind, layer.document.place(kind)) for kind in KINDS if getattr(layer.file, kind)}
                spec = replace(spec, parts={**awaited, **spec.parts})
            accepted = dict.fromkeys(layer.file.acknowledge, layer.document.place("acknowledge"))
            spec = replace(
                spec.apply(layer.change, inline=not is_overlay),
                own_ideas={**spec.own_ideas, **ideas_in(layer.document, layer.file, path.parent)},
                acknowledged={**spec.acknowledged, **accepted},
            )
        claims = top.file.taxonomy.model_dump(exclude_none=True) if top.file.taxonomy else {}
        places = {axis: (value, top.document.place("taxonomy", axis)) for axis, value in claims.items()}
        spec = replace(spec, claims=places).checked()
        self.require_read(spec)
        return spec

    def require_read(self, spec: Spec) -> None:
        # An inline learner may offer `v_next` to a target that does not take it, and an idea may need a spare name.
        offered = {"v_next"} if spec.parts["learner"].path is None else set()
        for idea in spec.ideas.values():
            for group in idea.definitions.values():
                offered.update(name for definition in group.values() for name in definition.mentions)
        offered.update(*(nx.ancestors(spec.mentions, name) for name in offered & spec.definitions.keys()))
        spec.require_read(self.layers[self.top].change, offered)
        # A parent's name may be left unread by its child, but one that no equation has ever heard of is a slip.
        heard_of = {name for part in spec.parts.values() for name in part.own} | offered
        for layer in self.layers.values():
            for group in layer.change.definitions.values():
                heard_of.update(name for definition in group.values() for name in definition.mentions)
        for path, layer in self.layers.items():
            if not is_builtin(path):
                spec.require_read(layer.change, heard_of | (layer.change.entries().keys() - spec.definitions.keys()))
