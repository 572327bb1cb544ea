"""The chooser and the comparison. Every answer is worked out here, so their scripts only pick among them."""

from composer.errors import InputError
from composer.graph.biases import RULES
from composer.site.atlas import Algorithm, Atlas, use_of
from composer.site.combinations import Combination, placeless
from composer.site.markdown import Figure, Page, bullets, code, math, prose, sentence, series, text
from composer.site.pages.overview import tally
from composer.site.pages.parts import ROLES
from composer.site.pages.shared import LABELS, linked, part_link
from composer.spec.models import KINDS


def chooser_page(atlas: Atlas) -> Page:
    page = Page("chooser", "Compose an algorithm", script="chooser")
    page.add(
        "Pick one part of each kind. A part that is struck through does not combine with the other two you picked."
    )
    parts = {kind: [(use_of(part), part) for part in atlas.parts_of(kind).values()] for kind in KINDS}
    answers = [(found, _answer(page, atlas, found)) for found in atlas.combinations]
    # It opens on the parts that the most algorithms share.
    opening = max(atlas.combinations, key=lambda found: (found.verdict == "works", len(_users(atlas, found))))
    page.add(Figure("", "chooser", (parts, ROLES, answers, opening.uses)))
    page.add(f"{tally(atlas.combinations)} {page.link('See them all', 'combinations')}.")
    return page


def _users(atlas: Atlas, combination: Combination) -> list[Algorithm]:
    return [a for a in atlas.algorithms if a.uses == combination.uses]


def _answer(page: Page, atlas: Atlas, combination: Combination) -> str:
    outcome, users = combination.outcome, _users(atlas, combination)
    known = [f"With settings and equations of their own, these parts make {linked(page, *users)}."] if users else []
    if isinstance(outcome, InputError):
        rule = f" The rule is {code(outcome.rule)}." if outcome.rule else ""
        cause = sentence(prose(placeless(outcome.cause))) + rule
        return "\n\n".join(["### These do not combine", cause, f"**Fix:** {prose(outcome.fix)}.", *known])
    findings = outcome.taxonomy.findings.values()
    heading = sentence(", ".join(LABELS[finding.value] for finding in findings))[:-1]
    reasons = bullets(f"**{sentence(LABELS[f.value])[:-1]}**, because {prose(f.reason)}." for f in findings)
    warnings = [
        f"> **Warning** ({code(bias.rule)}): {prose(RULES[bias.rule][0])}. To avoid it, {prose(RULES[bias.rule][1])}."
        for bias in outcome.warnings
    ]
    return "\n\n".join([f"### {heading}", reasons, *warnings, f"For {series(outcome.actions, 'or')} actions.", *known])


def comparison_page(atlas: Atlas) -> Page:
    page = Page("compare", "Compare two algorithms", script="compare")
    page.add("Names are matched, and a row is marked where the two specs say different things.")
    facts = {algorithm: _facts(page, atlas, algorithm) for algorithm in atlas.algorithms}
    first = max(atlas.algorithms, key=lambda algorithm: len(atlas.children(algorithm)))
    second = next(iter(atlas.children(first)), first)
    page.add(Figure("", "comparison", (facts, first, second)))
    return page


def _facts(page: Page, atlas: Atlas, algorithm: Algorithm) -> list[tuple[str, str, str, str]]:
    """Rows of a group, a name, a text that is equal where two algorithms agree, and the Markdown to show."""
    spec = algorithm.spec
    about = {
        "page": linked(page, algorithm),
        "paper": text(spec.paper or ""),
        **{axis: LABELS[value] for axis, value in algorithm.labels.items()},
        "actions": series(algorithm.checked.actions, "or"),
    }
    rows = [("class", name, value, value) for name, value in about.items()]
    for kind in KINDS:
        link = part_link(page, atlas, spec.parts[kind])
        rows.append((kind, "use", link, link))
    for name, definition in spec.equations.items():
        latex = algorithm.equations.get(name)
        rows.append((str(spec.part_of(name)), name, definition.text, math(latex) if latex else code(definition.text)))
    return rows
