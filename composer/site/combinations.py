"""Every source with every target and every learner: its class, or the reason that it is refused."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import yaml

from composer.errors import InputError
from composer.graph.checking import Checked, check_spec
from composer.spec.library import builtin_names
from composer.spec.loading import parse_spec
from composer.spec.models import KINDS, Kind


@dataclass(frozen=True)
class Combination:
    uses: Mapping[Kind, str]
    outcome: Checked | InputError

    @property
    def yaml(self) -> str:
        return _yaml(self.uses)

    @property
    def verdict(self) -> str:
        if isinstance(self.outcome, InputError):
            return "refused"
        return "biased" if self.outcome.warnings else "works"


def _yaml(uses: Mapping[Kind, str]) -> str:
    return yaml.safe_dump(dict(uses), sort_keys=False, allow_unicode=True)


def combinations(choices: Mapping[Kind, Sequence[str]] | None = None) -> list[Combination]:
    """Of the given names or paths of parts, or else of the built-in parts."""
    found = []
    for picked in product(*(choices[kind] if choices else builtin_names(f"{kind}s") for kind in KINDS)):
        uses = dict(zip(KINDS, picked, strict=True))
        try:
            found.append(Combination(uses, check_spec(parse_spec(_yaml(uses)))))
        except InputError as error:
            found.append(Combination(uses, error))
    return found


def placeless(message: str) -> str:
    """A message without its pointer into a shipped file, which the site's reader does not have open."""
    return re.sub(r" \(see \S+\.yaml:\d+\)", "", message)
