"""The pages of sources, targets, learners and overlays, and their list."""

from collections import Counter

import yaml

from composer.graph.building import SOURCE_OUTPUTS
from composer.site.atlas import Atlas, Overlay, reference, use_of
from composer.site.markdown import Page, code, code_block, prose, table, text
from composer.site.notation import Notation
from composer.site.pages.shared import edits, equation_table, setting_symbol, typeset, used_by
from composer.site.reading import Reading
from composer.spec.models import KINDS, Kind
from composer.spec.parts import Part, change_at, ideas_in

ROLES = {
    "source": "A source decides which transitions are learned from, and when.",
    "target": "A target estimates the return that follows a transition.",
    "learner": "A learner holds the models, chooses the actions and takes the steps.",
}
_GIVES: dict[Kind, tuple[str, ...]] = {"source": (), "target": ("G",), "learner": ("act", "v_next", "update")}


def parts_page(atlas: Atlas) -> Page:
    page = Page("parts", "Parts")
    page.add("An algorithm is one source, one target and one learner. Each is a YAML file of a few named equations.")
    for kind in KINDS:
        rows = [
            (page.link(code(part.name), path), text(part.description or part.title or ""), str(len(atlas.users(part))))
            for path, part in atlas.parts_of(kind).items()
        ]
        page.section(f"{kind.title()}s", ROLES[kind], table(["Name", "What it is", "Algorithms"], rows))
    rows = [
        (page.link(code(overlay.path.stem), overlay.page), text(overlay.title), str(len(atlas.children(overlay))))
        for overlay in atlas.overlays
    ]
    about = f"An overlay is a patch that any algorithm can list under {code('extends')}."
    page.section("Overlays", about, table(["Name", "What it is", "Algorithms"], rows))
    return page


def _host(atlas: Atlas, part: Part) -> Reading | None:
    """A graph that gives the part's equations their types: the one that reads the most of them."""
    graphs = [checked.graph for found, checked in atlas.working() if found.uses[part.kind] == use_of(part)]
    graphs += [algorithm.checked.graph for algorithm in atlas.users(part)]
    best = max(
        graphs, key=lambda graph: sum(graph.spec.equations.get(n) == d for n, d in part.own.items()), default=None
    )
    return Reading(best) if best else None


def part_page(atlas: Atlas, path: str, part: Part) -> Page:
    page = Page(path, part.title or part.name)
    page.add(f"The {part.kind} {code(use_of(part))}. {text(part.description or '')}".strip())
    page.add(part.paper and f"**Paper:** {text(part.paper)}")
    shown: set[str] = set()
    if reading := _host(atlas, part):
        notation = Notation(reading)
        own = {name: d for name, d in part.own.items() if reading.spec.equations.get(name) == d}
        page.section("Ports", _ports(part, reading))
        rows = [(definition, latex) for name, definition in own.items() if (latex := typeset(notation, name))]
        page.section("Equations", equation_table(rows, part.kind))
        settings = [name for name in own if reading.roles.get(name) == "setting"]
        shown = {*settings, *(definition.name for definition, _ in rows)}
    if rest := {name: d.written for name, d in part.own.items() if name not in shown}:
        page.add(code_block(yaml.safe_dump(rest, sort_keys=False, allow_unicode=True, width=10_000), "yaml"))
    if reading and settings:
        cells = [(code(name), setting_symbol(notation, name), code(part.own[name].text)) for name in settings]
        page.section("Settings", table(["Name", "Symbol", "Default"], cells))
    if ideas := [(code(idea), edits(change)) for idea, change in part.ideas.items() if change]:
        page.section("Ablations", table(["Without", "The patch"], ideas))
    verdicts = Counter(found.verdict for found in atlas.combinations if found.uses[part.kind] == use_of(part))
    tally = f"{verdicts['works']} work, {verdicts['biased']} run with a warning and {verdicts['refused']} are refused"
    combined = f"Of its {verdicts.total()} {page.link('combinations', 'combinations')} with the other parts, {tally}."
    page.section("Used by", used_by(page, atlas.users(part)), combined)
    return page


def _ports(part: Part, reading: Reading) -> str:
    def typed(name: str) -> str:
        if name in SOURCE_OUTPUTS:
            return prose(SOURCE_OUTPUTS[name])
        return "a list of steps" if name == "update" else text(reading.graph.names[name].type)

    if part.kind == "source":
        gives, reads = [name for name in SOURCE_OUTPUTS if name != "raw"], ["act"]
    else:
        gives = [name for name in _GIVES[part.kind] if name in part.own]
        mentioned = dict.fromkeys(name for definition in part.own.values() for name in definition.mentions)
        reads = [name for name in mentioned if name not in part.own and name in {*SOURCE_OUTPUTS, *reading.written}]
    rows = [("gives", code(name), typed(name)) for name in gives if name in {*SOURCE_OUTPUTS, *reading.written}]
    return table(["", "Name", "Type"], [*rows, *(("reads", code(name), typed(name)) for name in reads)])


def overlay_page(atlas: Atlas, overlay: Overlay) -> Page:
    page, file, folder = Page(overlay.page, overlay.title), overlay.file, overlay.path.parent
    usage = code(f"extends: [ALGORITHM, {reference(overlay.path)}]")
    page.add(f"An overlay: write {usage}. {text(file.description or '')}".strip())
    page.add(file.paper and f"**Paper:** {text(file.paper)}")
    change = change_at(overlay.document, (), file, overlay.path.stem, folder)
    users = atlas.children(overlay)
    page.section(
        "What it changes", *(f"It swaps the {kind} for {code(u.path.stem)}." for kind, u in change.uses.items())
    )
    for kind, group in change.definitions.items():
        rows, rest = [], []
        for name, definition in group.items():
            hosts = (user for user in users if user.spec.equations.get(name) == definition)
            if latex := next((typeset(host.notation, name) for host in hosts), None):
                rows.append((definition, latex))
            else:
                rest.append(f"  {name}: {definition.text}")
        page.add(
            equation_table(rows, kind or "learner"),
            code_block("\n".join([f"{kind}:", *rest]), "yaml") if rest else None,
        )
    if ideas := [(code(name), edits(idea)) for name, idea in ideas_in(overlay.document, file, folder).items() if idea]:
        page.section("Ablations", table(["Without", "The patch"], ideas))
    page.section("Used by", used_by(page, users))
    return page
