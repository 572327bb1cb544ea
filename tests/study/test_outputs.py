import csv
import json
import re
import shutil
import subprocess

import pytest
import yaml

from composer.cli.main import main
from composer.study.tables import latex_table

NAME = r"=1+1 <script>x</script> $\bad{$ & 50%_#^~ [/red]"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outputs")
    text = {
        "title": NAME,
        "spec": "q_learning",
        "set": {"lr": 0.5},
        "env": [{"id": "Levers-v0", "name": f"../{NAME}"}, {"id": "Levers-v0", "args": {"prize": 100}}],
        "variants": {NAME: {"set": {"lr": 0}}},
    }
    (folder / "s.yaml").write_text(yaml.safe_dump(text))
    options = ["--steps", "50", "--seeds", "4", "--episodes", "2", "--jobs", "1", "--backend", "eager"]
    with pytest.raises(SystemExit) as raised:
        main(["ablate", str(folder / "s.yaml"), *options, "--out", str(folder / "out")])
    assert raised.value.code == 0
    return folder / "out"


def test_results_have_the_promised_keys_and_aggregates(study):
    results = json.loads((study / "results.json").read_text())
    (variant,) = results["variants"]
    assert (variant["name"], variant["verdict"]) == (NAME, "worse")
    assert -1.5 < variant["interval"][0] <= variant["difference"] <= variant["interval"][1] < 0
    assert [found["difference"] for found in variant["environments"].values()] == pytest.approx([-10, -100])
    assert variant["aggregates"]["probability_of_improvement"]["value"] == 0
    assert results["base"]["aggregates"]["iqm"]["value"] > 0.9


def test_the_report_stands_alone_and_keeps_text_as_text(study):
    page = (study / "report.html").read_text()
    assert "<script" not in page and "&lt;script&gt;" in page
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert re.findall("<h2.*?>(.*?)</h2>", page)[0] == "Verdicts"
    for words in ("not retuned", "Learning curves", "+ lr: 0", "Failures", "worker time", "torch", "composer ablate"):
        assert words in page


def test_figures_and_csv_files(study):
    kinds = sorted(path.stem.split("-")[0] for path in (study / "figures").glob("*.pdf"))
    assert kinds == ["aggregates", "curves", "curves", "forest", "profiles"]
    with (study / "runs.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 16 and {row["variant"] for row in rows} == {"base", f"'{NAME}"}


def test_latex_escapes_names(study):
    table = latex_table(json.loads((study / "results.json").read_text()))
    assert r"\$\textbackslash{}bad\{\$ \& 50\%\_\#" in table and r"\bad" not in table


@pytest.mark.slow
def test_the_latex_table_compiles(study, tmp_path):
    if not shutil.which("pdflatex") or subprocess.run(["kpsewhich", "booktabs.sty"], check=False).returncode:
        pytest.skip("needs pdflatex and booktabs")
    shutil.copy(study / "table.tex", tmp_path)
    paper = r"\documentclass{article}\usepackage{booktabs,tabularx}\begin{document}\input{table}\end{document}"
    (tmp_path / "paper.tex").write_text(paper)
    subprocess.run(["pdflatex", "-halt-on-error", "-no-shell-escape", "paper.tex"], check=True, timeout=120)
