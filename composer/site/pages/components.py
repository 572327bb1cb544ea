"""The pages of the components that equations call, and their list."""

import sys
from collections import defaultdict

from composer.graph.building import FORMS
from composer.graph.signature import REGISTRY, REQUIRED, Component, Parameter, Port
from composer.graph.types import NOUNS
from composer.site.atlas import Algorithm, Atlas
from composer.site.formulas import formula
from composer.site.latex import Tex
from composer.site.markdown import Page, code, code_block, math, prose, sentence, series, table, text
from composer.site.pages.shared import linked, used_by
from composer.site.symbols import usual
from composer.spec.expression import Call, walk

_KINDS = {
    **NOUNS,
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "sizes": "a list of whole numbers",
    "action": "an action",
    "any": "any value",
    "loss": "a number for each row",
    "models": "a model or a list of models",
    "expression": "a number",
}
_SUPPLIED = {
    "noise": "It draws random numbers.",
    "memory": "It keeps a state, which moves only while collecting.",
    "time": "It works over time, once per batch.",
    "rows": "It reads all rows of the batch.",
    "progress": "It follows the share of the run that is done.",
}


def _summary(name: str) -> str:
    return FORMS[name].partition(": ")[2] if name in FORMS else REGISTRY[name][0].doc.partition("\n\n")[0]


def components_page(atlas: Atlas) -> Page:
    page = Page("components", "Components")
    page.add("A call in an equation is a component: a Python function whose arguments have types.")
    groups = defaultdict(list)
    for name in atlas.components:
        groups["forms" if name in FORMS else REGISTRY[name][0].function.__module__].append(name)
    for module, names in sorted(groups.items(), key=lambda group: (group[0].startswith("composer."), group[0])):
        about = (
            "Calls that rewrite their argument."
            if module == "forms"
            else getattr(sys.modules.get(module), "__doc__", "")
        )
        rows = [(page.link(code(name), atlas.components[name]), prose(_summary(name))) for name in names]
        heading = module.rpartition(".")[2].replace("_", " ").capitalize()
        page.section(text(heading), prose((about or "").partition("\n\n")[0]), table(["Name", "What it does"], rows))
    return page


def _typed(port: Port) -> str:
    words = series(map(code, port.choices), "or") if port.choices else _KINDS.get(port.kind, text(port.kind))
    if port.core:
        words += f" along the axis {code('over=')} picks" if port.core == "over" else f" per {code(port.core)}"
    if port.low is not None:
        words += f", at least {port.low:g}" if port.high is None else f", from {port.low:g} to {port.high:g}"
    return words + (", fixed before training" if port.mode == "static" and port.kind in ("int", "float") else "")


def _default(parameter: Parameter) -> str:
    value = parameter.default
    return "" if value is REQUIRED else code(getattr(value, "__name__", str(value).lower()))


def _signature(component: Component) -> str:
    names = ["*" * parameter.variadic + parameter.name for parameter in component.written]
    return f"{component.name}({', '.join([*names, *['over='] * component.takes_over])})"


def component_page(atlas: Atlas, name: str) -> Page:
    page = Page(atlas.components[name], name)
    if name in FORMS:
        page.add(code_block(FORMS[name].partition(": ")[0]), sentence(prose(f"It is {_summary(name)}")))
    for component in REGISTRY.get(name, ()):
        page.add(code_block(_signature(component)), *map(prose, component.doc.split("\n\n")))
        page.add(" ".join(words for supplied, words in _SUPPLIED.items() if component.needs(supplied)))
        rows = [(code(p.name), _typed(p.port), _default(p)) for p in component.written]
        page.add(table(["Port", "Type", "Default"], [*rows, ("result", _typed(component.result), "")]))
        if component.result.mode == "tensor" and not component.takes_over and "over_time" not in component.traits:
            required = {p.name: Tex(str(usual(p.name))) for p in component.written if p.default is REQUIRED}
            page.add(f"Written as {math(formula(component, required).text)}.")
    users = [algorithm for algorithm in atlas.algorithms if name in algorithm.components]
    if users:
        simplest = min(users, key=lambda user: len(user.spec.equations))
        page.section("Example", f"From {linked(page, simplest)}:", *_example(simplest, name))
    page.section("Used by", used_by(page, users))
    return page


def _example(algorithm: Algorithm, component: str) -> list[str]:
    reading = algorithm.reading
    for name, expression in reading.written.items():
        if any(isinstance(part, Call) and reading.callee(part) == component for part in walk(expression)):
            lines = (
                f"for {line.text}" if line.opens else line.text
                for line in algorithm.box.lines
                if line.step == component
            )
            typeset = math(algorithm.equations[name]) if name in algorithm.equations else next(lines, "")
            return [code_block(f"{name}: {algorithm.spec.definitions[name].text}", "yaml"), typeset]
    passed = (d for d in algorithm.spec.equations.values() if component in d.mentions)
    return [code_block(f"{definition.name}: {definition.text}", "yaml") for definition in passed][:1]
