"""The dependency graph of one algorithm, at the grain of its names. Settings are left out."""

from collections.abc import Iterator

from composer.graph.building import SOURCE_OUTPUTS
from composer.graph.graph import changed_by
from composer.site.diagram import Diagram, Vertex
from composer.site.reading import Reading
from composer.spec.expression import Call, Expression, Name


def dependencies(reading: Reading) -> Diagram:
    spec = reading.spec
    diagram = Diagram(f"The dependency graph of {spec.title}")

    def draw(key: object, vertex: Vertex, *expressions: Expression) -> None:
        if key in diagram.vertices:
            return
        diagram.vertices[key] = vertex
        for name in (name for expression in expressions for name in reading.reads(expression)):
            if draw_name(name):
                diagram.edges[name, key] = None

    def draw_name(name: str) -> bool:
        if name in SOURCE_OUTPUTS and name != "action_size":
            draw(name, Vertex(name, "source", "pill", SOURCE_OUTPUTS[name]))
        elif (role := reading.roles.get(name)) in ("model", "equation"):
            tip = f"{name}: {spec.definitions[name].text}"
            vertex = Vertex(name, str(spec.part_of(name)), "model" if role == "model" else "box", tip)
            draw(name, vertex, reading.written[name])
        return name in diagram.vertices

    draw_name("act")
    for call in _steps(reading, reading.written["update"]):
        args = reading.arguments(call)
        # A step's label names what it changes; only one that reads nothing else needs an arrow from there.
        read = [value for key, value in args.items() if key not in ("models", "variable")]
        changed = [
            item for key in ("models", "copies", "variable") if key in args for item in reading.listed(args[key])
        ]
        names = [item.name for item in changed if isinstance(item, Name)]
        names = names or [model.label for model in changed_by(reading.node(call))]
        draw(id(call), Vertex(f"{call.function} {', '.join(names)}", "learner", "step"), *read)
    for name in reading.reads(reading.written["batches"]):
        draw_name(name)
    if not isinstance(reading.written["observation"], Name):
        draw_name("observation")
        diagram.edges.update({("observation", name): None for name in ("s", "s_next") if name in diagram.vertices})
    return diagram


def _steps(reading: Reading, expression: Expression) -> Iterator[Call]:
    for item in map(reading.resolved, reading.listed(expression)):
        assert isinstance(item, Call)
        inner = reading.arguments(item).get("steps")
        yield from _steps(reading, inner) if inner else [item]
