"""Whatever is written, the answer is a result or an InputError, and it comes soon."""

import random
import re
import time
from contextlib import suppress

import pytest

import composer
from composer import InputError
from composer.components.plugins import load_entry_points
from composer.errors import Place
from composer.graph.building import FORMS, SOURCE_OUTPUTS
from composer.graph.signature import REGISTRY, known_words
from composer.graph.types import AXES
from composer.spec.document import parse_document
from composer.spec.expression import parse
from composer.spec.library import ROOT, builtin_names

NUMBERS = ["0", "1", "-1", "2", "0.5", "1e9", "1e38", "1e-45", "1e999", "true", "none", "[]", "[1, 2]", "[[3]]"]
PIECES = [
    *"()[]{},:#&*!|>'\"%@`-?=.+/<\\ \t\n\r\0\x85\xa0\ufeffé😀",
    *("&a ", "*a", ": ", "- ", "? ", "\n  ", "---\n", "~", "**", '"\\U', '"\\ud800"', "%YAML 1.1\n", "!!str "),
    *("lambda ", " if ", " and ", "not ", "f'{", "1j", "...", "use: ", "extends: ", "without: ", "define: ", *NUMBERS),
]
ROUNDS = [pytest.param(1, 0, id="quick"), pytest.param(20, 1, id="long", marks=pytest.mark.slow)]


def survives(function, *arguments):
    began = time.process_time()
    try:
        with suppress(InputError):
            function(*arguments)
    except Exception as error:
        raise AssertionError(f"crashed on {arguments!r}") from error
    assert time.process_time() - began < 3, f"slow on {arguments!r}"


def mutated(text, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(text) + 1)
        end = start + rng.choice([0, 0, 1, 3, 20])
        elsewhere = rng.randrange(len(text) + 1)
        piece = rng.choice([rng.choice(PIECES), rng.choice(PIECES) * 300, "", text[elsewhere : elsewhere + 30]])
        text = text[:start] + piece + text[end:]
    return text


def invented(rng, names, depth):
    def inner():
        return invented(rng, names, depth - 1)

    match rng.randrange(8) if depth else rng.randrange(2):
        case 0:
            return rng.choice(NUMBERS + sorted(known_words()))
        case 1 | 2:
            return rng.choice(names)
        case 3:
            return f"({inner()} {rng.choice(['+', '-', '*', '/', '**', '<', '==', 'and'])} {inner()})"
        case 4:
            return rng.choice(["{}[{}]", "[{}, {}]", rng.choice(names) + "({})"]).format(inner(), inner())
    function = rng.choice([*sorted(REGISTRY), *FORMS, *FORMS])
    written = REGISTRY[function][0].written if function in REGISTRY else [None]
    arguments = [inner() for _ in range(rng.randint(min(1, len(written)), len(written)))]
    return f"{function}({', '.join(arguments + [f'over={rng.choice(AXES)}'] * (rng.random() < 0.1))})"


@pytest.fixture(scope="module")
def specs():
    load_entry_points()
    return [composer.load_spec(name) for name in builtin_names("algorithms")]


@pytest.mark.parametrize(("effort", "seed"), ROUNDS)
def test_damaged_bytes(effort, seed):
    rng, files = random.Random(seed), [path.read_text("utf-8") for path in sorted(ROOT.glob("*/*.yaml"))]
    for _ in range(600 * effort):
        content = bytearray(mutated(rng.choice(files), rng).encode(rng.choice(["utf-8", "utf-8", "utf-16"])))
        if content and rng.random() < 0.2:
            content[rng.randrange(len(content))] = rng.randrange(256)
        survives(parse_document, bytes(content), "fuzz.yaml")


@pytest.mark.parametrize(("effort", "seed"), ROUNDS)
def test_damaged_expressions(specs, effort, seed):
    rng, texts = random.Random(seed), sorted({found.text for spec in specs for found in spec.definitions.values()})
    for _ in range(5_000 * effort):
        survives(parse, mutated(rng.choice(texts), rng), Place("fuzz"))


@pytest.mark.parametrize(("effort", "seed"), ROUNDS)
def test_damaged_spec_files(specs, effort, seed):
    rng = random.Random(seed)
    files = [spec.path.read_text("utf-8") for spec in specs] + [spec.to_yaml() for spec in specs[::5]]
    for _ in range(200 * effort):
        survives(lambda text: composer.check(composer.parse_spec(text)), mutated(rng.choice(files), rng))


@pytest.mark.parametrize(("effort", "seed"), ROUNDS)
def test_invented_equations(specs, effort, seed):
    rng, environments = random.Random(seed), [None, None, composer.Environment("Taxi-v4")]
    for _ in range(600 * effort):
        spec = rng.choice(specs)
        name = rng.choice(sorted(spec.equations))
        text, new = spec.equations[name].text, invented(rng, [*spec.equations, *SOURCE_OUTPUTS], rng.randrange(3))
        word = rng.choice(list(re.finditer(r"[\w.]+", text)))
        changed = rng.choice([new, text[: word.start()] + new + text[word.end() :]])
        survives(
            lambda base, env, setting: composer.check(specs[base], env, setting),
            specs.index(spec),
            rng.choice(environments),
            {f"{spec.part_of(name)}.{name}": changed},
        )
