"""From the designs that a study names to its variants, and the contrasts between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from math import prod
from typing import Any, Literal

from composer.errors import InputError, Place, suggest
from composer.spec.library import ROOT
from composer.spec.parts import Change
from composer.spec.spec import Spec
from composer.study.file import Request

BASE = "base"
MAX_VARIANTS = 256


@dataclass(frozen=True)
class Variant:
    """A recipe, since the spec that it starts from may be tuned for each environment."""

    name: str
    place: Place
    spec: Spec
    without: tuple[str, ...] = ()
    changes: tuple[Change, ...] = ()
    against: str = BASE
    listed: bool = False  # one of a list of choices, which may hold the base's own
    inherited: bool = False  # a built-in idea that nobody asked for by name


@dataclass(frozen=True)
class Contrast:
    """`scale` times the mean of the variants in `plus` less the mean of those in `minus`."""

    name: str
    kind: Literal["variant", "main effect", "interaction"]
    plus: tuple[str, ...]
    minus: tuple[str, ...]
    scale: int = 1


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text).strip()


def shown(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {shown(inner)}" for key, inner in value.items()) + "}"
    return f"[{', '.join(map(shown, value))}]" if isinstance(value, list) else str(value)


class Design:
    def __init__(self, request: Request) -> None:
        self.request, file = request, request.file
        self.base = request.load(file.spec, "spec")
        self.variants = {BASE: Variant(BASE, request.place("spec"), self.base)}
        self.effects: list[Contrast] = []
        self._check_groups()
        if file.leave_one_out is not None:
            for factor, place in self._factors("leave_one_out").items():
                self._removing([factor], place, inherited=self._is_inherited(factor, file.leave_one_out))
        if file.factorial is not None:
            self._factorial()
        if file.add_one is not None:
            self._add_one()
        for variant in self._others():
            self._add(variant)
        if len(self.variants) == 1:
            for factor in self._all_ideas():
                self._removing([factor], self._place_of(factor), inherited=self._is_inherited(factor, ["all"]))

    def _add(self, variant: Variant) -> str:
        if variant.name in self.variants or not variant.name:
            raise InputError(f"two variants are called `{variant.name}`", "keep or rename one of them", variant.place)
        self._require_room(1, variant.place)
        self.variants[variant.name] = variant
        return variant.name

    def _require_room(self, count: int, place: Place) -> None:
        if len(self.variants) + count > MAX_VARIANTS:
            fix = "join some ideas under `groups`, or split the study"
            raise InputError(f"the study has more than the limit of {MAX_VARIANTS} variants", fix, place)

    def _check_groups(self) -> None:
        for group, ideas in self.request.file.groups.items():
            if group in self.base.ideas or not ideas:
                cause = f"`{group}` is already an idea" if ideas else f"the group `{group}` is empty"
                raise InputError(cause, "give a new name and a list of ideas", self.request.place("groups", group))
            for i, idea in enumerate(ideas):
                self._require_idea(idea, list(self.base.ideas), self.request.place("groups", group, i))

    def _require_idea(self, name: str, known: Sequence[str], place: Place) -> None:
        if name not in known:
            fix = suggest(name, known) if known else "name its ideas under `without:` in the spec"
            raise InputError(f"{self.base.name} has no idea called `{name}`", fix, place)

    def _all_ideas(self) -> list[str]:
        if not self.base.ideas:
            fix = "name them under `without:` in the spec, or use `--vary` or `--compare`"
            raise InputError(f"{self.base.name} names no ideas to ablate", fix, Place(str(self.base.path)))
        return list(self.base.ideas)

    def _place_of(self, idea: str) -> Place:
        entries = self.base.ideas[idea].entries().values()
        return next((entry.place for entry in entries), Place(str(self.base.path)))

    def _is_inherited(self, factor: str, asked: list[str]) -> bool:
        return asked == ["all"] and factor != "all" and self._place_of(factor).file.startswith(str(ROOT))

    def _factors(self, design: str) -> dict[str, Place]:
        names, known = getattr(self.request.file, design), [*self.base.ideas, *self.request.file.groups]
        if names == ["all"] and "all" not in known:
            return {idea: self._place_of(idea) for idea in self._all_ideas()}
        factors: dict[str, Place] = {}
        for i, name in enumerate(names):
            self._require_idea(name, known, place := self.request.place(design, i))
            if name in factors:
                raise InputError(f"`{name}` is listed twice", "keep one of the two", place)
            factors[name] = place
        if len(factors) < (fewest := 1 if design == "leave_one_out" else 2):
            cause = f"this design needs at least {fewest} idea{'s' * (fewest > 1)}"
            raise InputError(cause, f"choose from {', '.join(known)}", self.request.place(design))
        return factors

    def _ideas(self, factors: Sequence[str]) -> tuple[str, ...]:
        groups = self.request.file.groups
        return tuple(sorted({idea for factor in factors for idea in groups.get(factor, [factor])}))

    def _removing(self, factors: Sequence[str], place: Place, name: str = "", inherited: bool = False) -> str:
        """The name of the variant that lacks these ideas. Designs share one that several need."""
        ideas = self._ideas(factors)
        for variant in self.variants.values():
            if variant.without == ideas and variant.against == BASE and not variant.inherited:
                return variant.name
        name = printable(name or f"without {', '.join(factors)}")
        if name in self.variants and self.variants[name].inherited:
            del self.variants[name]
        return self._add(Variant(name, place, self.base, ideas, inherited=inherited))

    def _require_disjoint(self, factors: dict[str, Place]) -> None:
        for first, second in combinations(factors, 2):
            if shared := set(self._ideas([first])) & set(self._ideas([second])):
                cause = f"`{first}` and `{second}` both remove `{min(shared)}`"
                raise InputError(cause, "keep each idea in one factor", factors[second])

    def _add_one(self) -> None:
        factors = self._factors("add_one")
        self._require_disjoint(factors)
        bare = self._removing(list(factors), self.request.place("add_one"), f"none of the {len(factors)}")
        for factor, place in factors.items():
            others = self._ideas([other for other in factors if other != factor])
            self._add(Variant(printable(f"only {factor}"), place, self.base, others, against=bare))

    def _factorial(self) -> None:
        factors, place = self._factors("factorial"), self.request.place("factorial")
        self._require_disjoint(factors)
        self._require_room(2 ** len(factors) - 1, place)
        subsets = [chosen for size in range(1, len(factors) + 1) for chosen in combinations(factors, size)]
        cells = {(): BASE} | {removed: self._removing(removed, place) for removed in subsets}
        for chosen in subsets:
            odd = {name: len(set(removed) & set(chosen)) % 2 for removed, name in cells.items()}
            plus, minus = (tuple(name for name in odd if odd[name] == side) for side in (0, 1))
            kind: Any = "main effect" if len(chosen) == 1 else "interaction"
            # Scaled so that an interaction is a difference of differences.
            self.effects.append(Contrast(printable(" × ".join(chosen)), kind, plus, minus, 2 ** (len(chosen) - 1)))

    def _others(self) -> Iterator[Variant]:
        request, file = self.request, self.request.file
        for key, values in file.vary.items():
            for i in range(len(values)):
                yield self._choosing("vary", {key: i})
        if file.grid:
            self._require_room(prod(map(len, file.grid.values())), request.place("grid"))
            for indices in product(*(range(len(values)) for values in file.grid.values())):
                yield self._choosing("grid", dict(zip(file.grid, indices, strict=True)))
        for i, reference in enumerate(file.compare):
            spec = request.load(reference, "compare", i)
            name = str(reference) if spec.name in self.variants and not isinstance(reference, Spec) else spec.name
            yield Variant(printable(name), request.place("compare", i), spec, listed=True)
        for name, entry in file.variants.items():
            spec = self.base if entry.spec is None else request.load(entry.spec, "variants", name, "spec")
            changes = request.changes(entry.set, "variants", name, "set")
            yield Variant(printable(name), request.place("variants", name), spec, tuple(entry.without), changes)

    def _choosing(self, design: str, indices: dict[str, int]) -> Variant:
        values = getattr(self.request.file, design)
        changes = tuple(self.request.change(key, values[key][i], design, key, i) for key, i in indices.items())
        name = ", ".join(f"{key.rpartition('.')[2]}={shown(values[key][i])}" for key, i in indices.items())
        place = self.request.place(design, *next(iter(indices.items())))
        return Variant(printable(name), place, self.base, changes=changes, listed=True)
