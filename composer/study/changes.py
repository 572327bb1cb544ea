"""What a variant changes, in the words of its spec."""

from dataclasses import dataclass

from composer.graph.biases import RULES
from composer.graph.checking import Checked
from composer.spec.models import KINDS


@dataclass(frozen=True)
class Edit:
    name: str
    before: str | None
    after: str


@dataclass(frozen=True)
class Changes:
    parts: tuple[Edit, ...]
    equations: tuple[Edit, ...]
    pruned: tuple[str, ...]
    taxonomy: tuple[Edit, ...]
    warnings: tuple[str, ...]

    def lines(self) -> list[str]:
        lines = [f"{edit.name}: {edit.before} -> {edit.after}" for edit in self.parts]
        for edit in self.equations:
            lines += [f"- {edit.name}: {edit.before}"] * (edit.before is not None) + [f"+ {edit.name}: {edit.after}"]
        lines += [f"pruned: {', '.join(self.pruned)}"] * bool(self.pruned)
        lines += [f"taxonomy, {edit.name}: {edit.before} -> {edit.after}" for edit in self.taxonomy]
        return lines + [f"warning: {warning}" for warning in self.warnings]


def warnings_of(checked: Checked) -> tuple[str, ...]:
    return tuple(f"{RULES[bias.rule][0]} [{bias.rule}]" for bias in checked.warnings)


def _edits(before: dict[str, str], after: dict[str, str]) -> tuple[Edit, ...]:
    return tuple(Edit(name, before.get(name), value) for name, value in after.items() if before.get(name) != value)


def changes_between(before: Checked, after: Checked) -> Changes:
    old, new = before.graph.spec, after.graph.spec
    equations = [
        Edit(name, old.equations[name].text if name in old.equations else None, definition.text)
        for name, definition in new.equations.items()
        if old.equations.get(name) != definition
    ]
    return Changes(
        _edits(*({str(kind): spec.parts[kind].name for kind in KINDS} for spec in (old, new))),
        tuple(equations),
        tuple(name for name in old.equations if name not in new.equations),
        _edits(*({**side.taxonomy.labels, "horizon": side.taxonomy.horizon} for side in (before, after))),
        tuple(warning for warning in warnings_of(after) if warning not in warnings_of(before)),
    )
