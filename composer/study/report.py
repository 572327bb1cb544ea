"""Writing a study's outputs."""

import base64
import json
import re
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from composer.runtime.directory import atomically, write_text, writing
from composer.study import figures
from composer.study.analysis import Results
from composer.study.tables import csv_files, latex_table
from composer.study.wording import NOT_RETUNED, Wording

_OWN_FIGURE = re.compile(r"(forest|effects|aggregates|profiles|curves-\d+-.*)\.(pdf|png)")


def _embedded(figure: Figure) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(figures.rendered(figure, "svg")).decode()


def _overviews(results: Results) -> dict[str, Figure]:
    drawn = {"forest": figures.forest(results, results["variants"])}
    if results["effects"]:
        drawn["effects"] = figures.forest(results, results["effects"])
    if len(results["environments"]) > 1:
        drawn |= {"aggregates": figures.aggregates(results), "profiles": figures.profiles(results)}
    return drawn


def _page(results: Results, overviews: dict[str, Figure]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("report.html.jinja").render(
        results,
        words=Wording(results),
        not_retuned=NOT_RETUNED,
        pictures={name: _embedded(figure) for name, figure in overviews.items()},
        panel=lambda env, row: _embedded(figures.curve_panel(results, env, row)),
    )


def _write_figures(folder: Path, drawn: dict[str, Figure]) -> None:
    with writing(folder):
        folder.mkdir(exist_ok=True)
        for path in folder.iterdir():
            if _OWN_FIGURE.fullmatch(path.name) and path.stem not in drawn:
                path.unlink()  # of an earlier study here, and it would pass for this one's
    for name, figure in drawn.items():
        for kind in ("png", "pdf"):
            with atomically(folder / f"{name}.{kind}") as unfinished:
                unfinished.write_bytes(figures.rendered(figure, kind))


def write_outputs(directory: Path, results: Results) -> None:
    write_text(directory / "results.json", json.dumps(results, indent=1, allow_nan=False))
    for name, text in {**csv_files(results), "table.tex": latex_table(results)}.items():
        write_text(directory / name, text)
    with figures.styled():
        drawn = _overviews(results)
        write_text(directory / "report.html", _page(results, drawn))
        for number, env in enumerate(results["environments"], 1):
            stem = re.sub(r"[^\w-]+", "-", env["name"])[:60]
            drawn[f"curves-{number}-{stem}"] = figures.curves(results, env)
        _write_figures(directory / "figures", drawn)
