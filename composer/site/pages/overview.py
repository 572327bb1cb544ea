"""The map, the family tree, the primer and the table of combinations."""

from collections import Counter
from dataclasses import dataclass
from importlib.resources import files
from itertools import product

from jinja2 import StrictUndefined, Template

from composer.errors import InputError
from composer.site.atlas import Algorithm, Atlas, Overlay, use_of
from composer.site.combinations import Combination, placeless
from composer.site.diagram import Diagram, Vertex
from composer.site.markdown import Figure, Page, code, math, prose, series, table, text
from composer.site.pages.shared import LABELS, class_of, diagram_figure, linked, title_of
from composer.spec.models import KINDS

DATA = ("on-policy", "off-policy")
LEARNERS = ("value", "policy", "actor-critic")
TARGETS = ("td", "monte-carlo")


@dataclass(frozen=True)
class Cell:
    learner: str
    algorithms: list[Algorithm]
    why_empty: str  # Markdown


def _why_empty(page: Page, atlas: Atlas, labels: dict[str, str]) -> str:
    if labels["learner"] == "policy" and labels["target"] == "td":
        reason = "A policy that learns from a bootstrapped return has a critic, which makes it an actor-critic."
    elif labels["target"] == "monte-carlo" and labels["data"] == "off-policy":
        reason = (
            "Another policy's whole return needs an importance ratio for every step, and their product is very noisy."
        )
    elif labels["target"] == "monte-carlo" and labels["learner"] == "actor-critic":
        reason = "A critic can be fitted to whole returns, but once there is one, bootstrapping from it is cheaper."
    else:
        reason = "No algorithm here is of this class."
    if count := sum(checked.taxonomy.labels == labels for _, checked in atlas.working()):
        lands = "combination of parts lands" if count == 1 else "combinations of parts land"
        reason += f" {page.link(f'{count} {lands} here', 'combinations')}."
    return reason


def map_page(atlas: Atlas) -> Page:
    page = Page("index", "A map of reinforcement learning")
    page.add(
        f"{len(atlas.algorithms)} algorithms, sorted by three questions: **whose data** each learns from, **what** it"
        " learns, and **how** it estimates the return. The answers are derived from the equations that Composer trains."
        f" New to the field? Begin with the {page.link('primer', 'primer')}."
    )
    rows = {}
    for data, target in product(DATA, TARGETS):
        cells = []
        for learner in LEARNERS:
            labels = {"data": data, "learner": learner, "target": target}
            members = [algorithm for algorithm in atlas.algorithms if algorithm.labels == labels]
            cells.append(Cell(learner, members, "" if members else _why_empty(page, atlas, labels)))
        rows[LABELS[data], LABELS[target]] = cells
    written = [
        [f"**{', '.join(row)}**", *(c.why_empty or ", ".join(linked(page, a) for a in c.algorithms) for c in cells)]
        for row, cells in rows.items()
    ]
    page.add(Figure(table(["", *(LABELS[learner] for learner in LEARNERS)], written), "map", (rows, LABELS)))
    if own := [algorithm for algorithm in atlas.algorithms if algorithm.is_own]:
        page.add(f"Your own: {linked(page, *own)}.")
    legend = {**{learner: LABELS[learner] for learner in LEARNERS}, "overlay": "overlay"}
    page.section(
        "Family tree",
        f"An arrow leads from a spec to each one that {code('extends')} it. Most children change one or two lines.",
        diagram_figure(_family(atlas), legend),
    )
    others = {"Parts": "parts", "components": "components", "every combination of parts": "combinations"}
    page.section("Reference", f"{series(page.link(label, path) for label, path in others.items())}.")
    return page


def _family(atlas: Atlas) -> Diagram:
    diagram = Diagram("Which spec extends which", "LR")
    members: list[Algorithm | Overlay] = [*atlas.algorithms, *atlas.overlays]
    for member in reversed(members):
        title = title_of(member)
        label = title if len(title) <= 40 else f"{title[:39]}…"
        if isinstance(member, Algorithm):
            diagram.vertices[member] = Vertex(label, member.labels["learner"], tip=title, page=member.page)
        else:
            diagram.vertices[member] = Vertex(member.path.stem, "overlay", "dashed", title, member.page)
        diagram.edges.update({(parent, member): None for parent in atlas.parents(member)})
    return diagram


def primer_page(atlas: Atlas) -> Page:
    page = Page("primer", "Primer")

    def examples(label: str) -> str:
        """The members of a class that the most others extend."""
        members = [algorithm for algorithm in atlas.algorithms if label in algorithm.labels.values()]
        return linked(page, *sorted(members, key=lambda algorithm: -len(atlas.children(algorithm)))[:3])

    # One learner under two targets, and so in two cells.
    twins = [
        (parent, child)
        for parent in atlas.algorithms
        for child in atlas.children(parent)
        if (parent.labels["learner"], child.labels["learner"]) == ("actor-critic", "policy")
        and parent.spec.parts["learner"].path == child.spec.parts["learner"].path
        and not child.is_own
    ]
    rows = [
        (linked(page, member), math(member.equations["G"]), class_of(member.labels))
        for pair in twins
        for member in pair
    ]
    source = (files("composer.site") / "templates" / "primer.md").read_text(encoding="utf-8")
    template = Template(source, undefined=StrictUndefined, variable_start_string="<<", variable_end_string=">>")
    titles = [text(parent.spec.title) for parent, _ in twins]
    page.add(
        template.render(
            examples=examples,
            filed_twice=f"{series(titles)} {'is' if len(titles) == 1 else 'are'}" if twins else "one method can be",
            twins=table(["Algorithm", "Target", "Class"], rows),
        ).strip()
    )
    return page


def tally(combinations: list[Combination]) -> str:
    verdicts = Counter(combination.verdict for combination in combinations)
    return (
        f"Of {len(combinations)} combinations, {verdicts['works']} work, {verdicts['biased']} run with a warning,"
        f" and {verdicts['refused']} are refused."
    )


def combinations_page(atlas: Atlas) -> Page:
    page = Page("combinations", "Every combination of parts")
    page.add(
        f"Each part has its default settings here; a refusal often names the one to change. {tally(atlas.combinations)}"
    )
    paths = {(part.kind, use_of(part)): path for path, part in atlas.parts.items()}
    for learner in map(use_of, atlas.parts_of("learner").values()):
        rows = []
        for found in (found for found in atlas.combinations if found.uses["learner"] == learner):
            outcome = found.outcome
            if isinstance(outcome, InputError):
                result = f"**Refused:** {prose(placeless(outcome.cause))}."
            else:
                result = class_of(outcome.taxonomy.labels)
                result += "".join(f"; warning {code(bias.rule)}" for bias in outcome.warnings)
            rows.append([*(page.link(code(found.uses[k]), paths[k, found.uses[k]]) for k in KINDS[:2]), result])
        heading = f"The learner {page.link(code(learner), paths['learner', learner])}"
        page.section(heading, table(["Source", "Target", "Result"], rows))
    return page
