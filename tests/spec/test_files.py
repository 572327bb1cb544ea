"""Spec files as people save them, and files past the limits."""

import codecs
import json
import time

import pytest

import composer
from composer import InputError
from composer.spec import document, expression

SPEC = """\
title: Münchhausen
extends: dqn
source:
  capacity: 1000000
learner:
  lr: 0.0003
  careful: false
  v_next: where(careful, min(Q_targ(s_next)), max(Q_targ(s_next)))
"""


def fingerprint(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    graph = composer.check(path).graph
    return graph.spec.title, graph.fingerprint


@pytest.mark.parametrize(
    "content",
    [
        codecs.BOM_UTF8 + SPEC.encode(),
        codecs.BOM_UTF16_LE + SPEC.replace("\n", "\r\n").encode("utf-16-le"),
        codecs.BOM_UTF16_BE + SPEC.encode("utf-16-be"),
        SPEC.replace("\n", "\r\n"),
        SPEC.replace("\n", "\r"),
        SPEC.replace("\n", "  # why\n"),
        SPEC.rstrip(),
        f"---\n{SPEC}...\n",
        *(SPEC.replace("0.0003", lr) for lr in ("3e-4", "3E-4", "3.0e-04", ".0003", "'3e-4'")),
        *(SPEC.replace("1000000", count) for count in ("1e6", "1_000_000", "1.0e+6", "10 ** 6")),
        *(SPEC.replace("false", word) for word in ("off", "no", "False", "OFF")),
        SPEC.replace("careful", "µ"),  # the micro sign, which Python reads as a Greek letter
        SPEC.replace("careful", "pre\N{COMBINING ACUTE ACCENT}cis"),
        SPEC.replace("v_next: where(careful,", "v_next: |\n    where(careful,\n    "),
    ],
    ids=lambda _: "",
)
def test_the_same_spec_saved_another_way(tmp_path, content):
    assert fingerprint(tmp_path / "b.yaml", content) == fingerprint(tmp_path / "a.yaml", SPEC)


def test_json_is_read_too():
    assert composer.parse_spec(json.dumps({"title": "Go 🚀", "extends": "dqn"})).title == "Go 🚀"


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}]\n" for i in range(1, 60))
DOUBLING = "".join(f"  x{i}: x{i - 1}(s + 1) + x{i - 1}(s * 2)\n" for i in range(1, 50))
REFUSED = {
    "repeated; line 6": (SPEC + "  lr: 1\n", 9),
    "gamma": (SPEC + "target: {gamma: 1.5}\n", 9),
    "capacity": (SPEC.replace("1000000", "-1"), 4),
    "whole number": (SPEC.replace("1000000", "2.5"), 4),
    "100_000": (SPEC.replace("1000000", "100k"), 4),
    "no comma": (SPEC.replace("0.0003", "0,5"), 6),
    "write the signs": (SPEC.replace("0.0003", "3e−4"), 6),
    "loop": (SPEC.replace("dqn", "spec.yaml"), 2),
    "not tabs": (SPEC.replace("  lr", "\tlr"), 6),
    "Markdown fence": (f"```yaml\n{SPEC}```\n", 1),
    "no-break space in": (SPEC.replace("  capacity", "\xa0\xa0capacity"), 4),
    "no-break spaces": (SPEC.replace("extends: ", "extends:\xa0"), 2),
    "comment inside": (SPEC.replace("0.0003", ">\n    0.0003  # the usual\n    * 2"), 6),
    "merge key": (SPEC + "target: {<<: {gamma: 0.9}}\n", 9),
    "splits at every comma": (SPEC + "target: {reward: clip(r, -1, 1)}\n", 9),
    "tags": (SPEC.replace("0.0003", "!!python/name:os.getcwd"), 6),
    "second YAML document": (f"{SPEC}---\n{SPEC}", 10),
    "no character": (SPEC.replace("Münchhausen", r'"\ud800"'), 1),
    "escape": (SPEC.replace("Münchhausen", r'"\UFFFFFFFF"'), None),
    "UTF-8": (SPEC.encode("latin-1"), None),
    "empty": ("# nothing\n", None),
    "limit of 256 kB": (SPEC + "#" * document.MAX_BYTES, None),
    "limit of 16 levels": ("a: " + "[" * 100_000, 1),
    "aliases expanded": (ALIASES, 11),
    "limit of 2,000 characters": (SPEC.replace("0.0003", "1 + " * expression.MAX_LENGTH + "1"), 6),
    "limit of 40 levels": (SPEC.replace("0.0003", "-" * 1_900 + "1"), 6),
    "larger than the limit": (SPEC.replace("0.0003", "9" * 1_900), 6),
    "not a number within": (SPEC.replace("0.0003", "9 ** 9 ** 9 ** 9"), 6),
    "operations": (SPEC.split("  careful")[0] + f"  v_next: x49\n  x0: max(Q_targ(s))\n{DOUBLING}", ...),
}


@pytest.mark.parametrize("phrase", REFUSED)
def test_refused_quickly_with_the_line_and_the_cause(tmp_path, phrase):
    content, line = REFUSED[phrase]
    check, began = composer.check, time.process_time()
    (path := tmp_path / "spec.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(InputError) as refusal:
        check(path)
    assert time.process_time() - began < 3
    assert phrase in str(refusal.value)
    assert refusal.value.place.file.endswith("spec.yaml")
    assert line in (refusal.value.place.line, ...)


def test_a_chain_of_files_has_a_limit(tmp_path):
    for i in range(40):
        (tmp_path / f"{i}.yaml").write_text(f"extends: {i + 1}.yaml\n")
    with pytest.raises(InputError, match="limit of 32 files"):
        composer.load_spec(tmp_path / "0.yaml")
