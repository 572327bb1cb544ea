"""Runs the manual's examples, each page from top to bottom in a folder of its own.

A block whose first line is `# NAME.yaml` or `# NAME.py` is saved as that file. A `text` block is a part of what the
commands before it printed, with `...` for anything.
"""

import re
import shlex
import sys
from pathlib import Path

import pytest

import composer
from composer.cli.main import main
from composer.components.plugins import ENTRY_POINTS, load_entry_points
from composer.graph.signature import REGISTRY
from tests.docs.refresh import DOCS, MANUAL

# Added to a command so that it takes seconds, and compiles nothing. A later option replaces an earlier one.
SMALL = {
    "train": "--steps 80 --set warmup=64 --backend eager --device cpu --eval-episodes 1",
    "ablate": "--steps 80 --set warmup=64 --backend eager --device cpu --episodes 1 --seeds 2 --jobs 1",
    "verify": "--only values",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    known = set(REGISTRY)
    yield tmp_path
    for name in REGISTRY.keys() - known:
        del REGISTRY[name]
    for path in tmp_path.glob("*.py"):
        sys.modules.pop(path.stem, None)


def _blocks(page: str) -> list[tuple[str, str]]:
    return re.findall(r"^```(\w+)\n(.*?)^```$", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def _run(line: str, added: dict[str, str]) -> None:
    program, verb, *arguments = shlex.split(line, comments=True)
    assert program == "composer"
    with pytest.raises(SystemExit) as exit:
        main([verb, *arguments, *added.get(verb, "").split()])
    expected = re.search(r"# exits (\d)", line)
    assert exit.value.code == (int(expected[1]) if expected else 0), line


def _follow(page: str, capsys, added: dict[str, str]) -> None:
    for language, body in _blocks(page):
        if name := re.match(r"# (\S+\.(?:yaml|py))\n", body):
            Path(name[1]).write_text(body, encoding="utf-8")
            if "define:" not in body and language == "yaml":
                composer.load_spec(name[1])
        elif language == "python":
            exec(body, {})
        elif language == "sh":
            capsys.readouterr()
            for line in body.splitlines():
                _run(line, added)
        elif language == "text":
            printed, shown = (" ".join(words.split()) for words in ("".join(capsys.readouterr()), body))
            assert re.search(".*".join(re.escape(piece.strip()) for piece in shown.split("...")), printed), printed
        else:
            assert language == "toml", f"nothing runs this block:\n{body}"


@pytest.mark.parametrize("page", MANUAL)
def test_the_examples_run(page, capsys, folder):
    _follow(page, capsys, SMALL)
    for path in folder.glob("*.yaml"):
        if "define:" not in path.read_text(encoding="utf-8"):
            composer.check(path)


@pytest.mark.slow
def test_the_tutorial_runs_as_written(capsys, folder):
    _follow("tutorial.md", capsys, {})
    assert all((folder / path).is_file() for path in ("run/curve.png", "study/report.html", "site/index.html"))


def test_an_installed_package_registers_its_components(folder):
    blocks = _blocks("extending.md")
    assert f'."{ENTRY_POINTS}"]' in next(body for language, body in blocks if language == "toml")
    (folder / "mine.py").write_text(blocks[0][1])
    (folder / "mine-1.dist-info").mkdir()
    (folder / "mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    (folder / "mine-1.dist-info/entry_points.txt").write_text(f"[{ENTRY_POINTS}]\nmine = mine\n")
    load_entry_points.cache_clear()
    composer.check(composer.parse_spec(blocks[1][1]))
