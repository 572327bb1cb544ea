"""Every source with every target and every learner."""

import itertools
from functools import cache

import composer
from composer.spec.library import builtin_names
from tests.helpers import suited

# Replay of sequences is the same part, but it suits other targets.
SOURCES = {**{name: name for name in builtin_names("sources")}, "sequences": "{use: replay, sequence: 3}"}
TARGETS, LEARNERS = builtin_names("targets"), builtin_names("learners")
ACTIONS = ("discrete", "continuous")
COMBINATIONS = list(itertools.product(SOURCES, TARGETS, LEARNERS))


@cache
def combined(parts: tuple[str, str, str]) -> composer.Spec:
    source, target, learner = parts
    return composer.parse_spec(f"source: {SOURCES[source]}\ntarget: {target}\nlearner: {learner}")


@cache
def refusal(parts: tuple[str, str, str], actions: str) -> composer.InputError | None:
    try:
        composer.check(spec := combined(parts), suited(spec, actions))
    except composer.InputError as error:
        return error
    return None
