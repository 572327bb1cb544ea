"""The algorithm box of a paper: collecting, the target, and each step with the equations that it needs."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace

from composer.graph.graph import changed_by
from composer.graph.nodes import Node, gradient_reach, upstream
from composer.graph.taxonomy import POLICY_ROLES
from composer.site.formulas import MEAN, called
from composer.site.latex import Level, fenced, number, product, upright
from composer.site.markdown import math
from composer.site.notation import Notation, reads_old_parameters
from composer.site.reading import Reading
from composer.site.symbols import has_weights
from composer.spec.expression import Call, Expression, Literal, Name
from composer.spec.models import Kind

# Names that join parts together. A paper writes them out where they are used.
_JOINTS = ("reward", "discount", "v_next", "q_next", "q_new", "error")
_BATCH = math(r"B \leftarrow")
_OPTIMIZERS = {"adam": "Adam", "rmsprop": "RMSProp"}


@dataclass(frozen=True)
class Line:
    """`text` and `note` are Markdown with nothing but mathematics in it. A line that `opens` is a for loop's head."""

    depth: int
    text: str
    part: Kind | None = None
    opens: bool = False
    note: str = ""
    step: str | None = None  # the component that it states


@dataclass(frozen=True)
class Box:
    given: list[str]  # the settings that the lines mention, with their values
    lines: list[Line]


def box(reading: Reading) -> Box:
    writer = _Writer(reading)
    lines = list(writer.lines())
    shown = [name for name in reading.named("setting") if name in writer.notation.used]
    return Box([writer.notation.equation(name) for name in shown], lines)


def _inlined(reading: Reading) -> frozenset[str]:
    def is_joint(name: str) -> bool:
        expression = reading.written[name]
        if name in reading.functions or name in ("G", "observation", "act"):
            return False
        if reading.roles[name] == "setting":
            return expression == Literal(1, expression.place) and name.endswith("_weight")
        is_long = name == "reward" and isinstance(expression, Call)
        is_draw = reading.graph.names[name].needs("noise")
        once = name in _JOINTS and reading.mentions[name] == 1 and not is_long and not is_draw
        return reading.roles[name] == "equation" and (isinstance(expression, Name) or once)

    return frozenset(filter(is_joint, reading.written))


def _count(amount: float, noun: str) -> str:
    return f"{amount:,g} {noun}" + ("" if amount == 1 else "es" if noun.endswith("ch") else "s")


class _Writer:
    def __init__(self, reading: Reading) -> None:
        self.reading, self.graph = reading, reading.graph
        self.notation = Notation(reading, _inlined(reading))
        self.symbols = self.notation.symbols
        self.stated: set[str] = set()
        self.has_target = False

    def tex(self, expression: Expression) -> str:
        return self.notation.tex(expression).text

    def lines(self) -> Iterator[Line]:
        trained = [model for model in self.graph.models if model.op != "lagged"]
        trained.sort(key=lambda model: model.role not in POLICY_ROLES)
        copies = [model for model in self.graph.models if model.op == "lagged"]
        memory = f"with memory, a network reads the episode up to {math('s')}" if self.graph.recurrent else ""
        start = f"Initialise {math(', '.join(self.symbols.letters(trained)))}"
        yield Line(0, f"{start}, and set {math(self.copied(copies))}" if copies else start, "learner", note=memory)
        source = self.graph.source
        if source.workers:
            note = "on shared parameters, each waiting for no other"
            yield Line(0, f"each of {_count(source.workers, 'worker')} in parallel", "source", True, note)
        depth = int(bool(source.workers))
        yield Line(depth, "each iteration", None, opens=True)
        depth = yield from self.collecting(depth + 1)
        yield from self.steps(self.reading.written["update"], depth)
        if source.priority is not None:
            priority = self.reading.arguments(self.call(self.reading.written["batches"]))["priority"]
            yield from self.needed(priority, depth)
            size = rf"\left\lvert {self.tex(priority)}\right\rvert"
            yield Line(depth, f"Set the priority of each drawn transition to {math(size)}", "source")

    def call(self, expression: Expression) -> Call:
        found = self.reading.resolved(expression)
        assert isinstance(found, Call)
        return found

    def collecting(self, depth: int) -> Generator[Line, None, int]:
        """Ends with a batch in hand, and returns the depth at which it is learned from."""
        source, written = self.graph.source, self.reading.written
        ticks = getattr(source, "length" if source.fresh else "interval", 1)
        inner = depth + (ticks > 1 or source.envs > 1)
        if inner > depth:
            counts = [_count(ticks, "step")] * (ticks > 1)
            counts += [f"each of {_count(source.envs, 'environment')}"] * (source.envs > 1)
            yield Line(depth, " of ".join(counts), "source", opens=True)
        if not isinstance(written["observation"], Name):
            yield from self.stating("observation", inner)
        self.stated.add("observation")
        if self.graph.names["act"].type.kind == "policy":
            yield from self.needed(written["act"], inner)
            yield Line(inner, math(r"a \sim " + self.tex(written["act"])), "learner")
            self.stated.add("act")
        else:
            yield from self.stating("act", inner)
        is_ahead = "a_next" in self.graph.learning_inputs
        following = f"{math(self.notation.symbol('a_next').text)} is the action taken next" if is_ahead else ""
        seen = f"Take {math('a')}; observe {math('r')}, {math(self.notation.symbol('s_next').text)}"
        yield Line(inner, f"{seen} and the terminal flag {math('d')}", "source", note=following)
        if source.fresh:
            what = "episodes that have ended" if source.whole_episodes else "new transition" + "s" * (source.rows > 1)
            yield Line(depth, f"{_BATCH} the {what}", "source")
            return depth
        store = math(r"\mathcal{D}")
        yield Line(inner, f"Store the transition in {store}", "source", note=f"the latest {source.capacity:,}")
        if (batches := source.updates * ticks) > 1:
            yield Line(depth, _count(batches, "update"), "source", opens=True)
        elif batches < 1:
            yield Line(depth, f"one iteration in {1 / batches:,.3g}", "source", opens=True)
        depth += batches != 1
        what = _count(source.batch, "transition" if source.sequence == 1 else "run")
        what += f" of {source.sequence} steps" if source.sequence > 1 else ""
        how = "uniformly" if source.priority is None else "by priority, with importance weights"
        note = f"after the first {source.warmup:,} steps" if source.warmup else ""
        yield Line(depth, f"{_BATCH} {what} drawn from {store} {how}", "source", note=note)
        return depth

    def needed(self, expression: Expression, depth: int) -> Iterator[Line]:
        for name in self.reading.reads(expression):
            yield from self.stating(name, depth)

    def stating(self, name: str, depth: int) -> Iterator[Line]:
        if name in self.stated or self.reading.roles.get(name) not in ("equation", "model"):
            return
        self.stated.add(name)
        yield from self.needed(self.reading.written[name], depth)
        if self.reading.roles[name] == "equation" and name not in self.notation.inlined:
            note = "once per batch, with no gradient" if name == "G" else ""
            yield Line(depth, math(self.notation.equation(name)), self.reading.spec.part_of(name), note=note)

    def target(self, depth: int) -> Iterator[Line]:
        if self.has_target:
            return
        self.has_target = True
        if frozen := reads_old_parameters(self.reading):
            frozen.sort(key=lambda model: model.role not in POLICY_ROLES)
            old, now = (", ".join(self.symbols.letters(frozen, old)) for old in (True, False))
            yield Line(depth, math(rf"{old} \leftarrow {now}"), "learner")
        yield from self.stating("G", depth)

    def steps(self, expression: Expression, depth: int) -> Iterator[Line]:
        for call in map(self.call, self.reading.listed(expression)):
            args = self.reading.arguments(call)
            if call.function != "repeat":
                yield from self.target(depth)
            if "steps" not in args:
                *before, line = self.step(call, args, depth)
                yield from (*before, replace(line, step=call.function))
                continue
            if head := self.loop(call.function, args):
                yield Line(depth, head, "learner", opens=True, step=call.function)
            yield from self.steps(args["steps"], depth + bool(head))

    def loop(self, name: str, args: dict[str, Expression]) -> str | None:
        counts = {key: math(self.tex(value)) for key, value in args.items() if key != "steps"}
        if name == "repeat":
            return f"{counts['times']} rounds, each with a new {math('B')}"
        if name == "passes":
            return f"{counts['epochs']} epochs of {counts['minibatches']} minibatches of {math('B')}"
        if name == "every":
            return f"one update in {counts['period']}" if self.reading.node(args["period"]).value > 1 else None
        return math(called(name, [self.tex(args[key]) for key in counts]).text)

    def step(self, call: Call, args: dict[str, Expression], depth: int) -> Iterator[Line]:
        models = changed_by(self.reading.node(call))
        letters = ", ".join(self.symbols.letters(models))
        if call.function == "minimize" and (rule := self.table_rule(args, models)):
            yield from (line for side in rule for line in self.needed(side, depth))
            entry, goal = (self.notation.tex(side) for side in rule)
            rate = self.notation.tex(self.reading.arguments(self.call(args["optimizer"]))["lr"])
            change = rate.at(Level.PRODUCT) + r"\, " + fenced(f"{goal.text} - {entry.text}")
            yield Line(
                depth, math(rf"{entry.text} \leftarrow {entry.text} + {change}"), "learner", note="at each visit"
            )
            return
        for key, argument in args.items():
            if key not in ("models", "copies"):
                yield from self.needed(argument, depth)
        if call.function == "minimize":
            yield self.descent(args, letters, depth)
        elif call.function == "trust_region":
            best = rf"{letters} \leftarrow \arg\min_{{{letters}}} {self.average(args['loss'])}"
            limit = rf"{self.average(args['divergence'])} \le {self.tex(args['limit'])}"
            note = "by conjugate gradient and a line search"
            yield Line(depth, f"{math(best)} subject to {math(limit)}", "learner", note=note)
        elif call.function == "sync":
            yield Line(depth, math(self.copied(models)), "learner")
        elif call.function == "polyak":
            tau = self.notation.tex(args["tau"]).at(Level.PRODUCT)
            for copy, original in self.pairs(models).items():
                yield Line(depth, math(rf"{copy} \leftarrow {tau}\, {original} + (1 - {tau})\, {copy}"), "learner")
        elif call.function == "assign":
            yield Line(depth, math(rf"{letters} \leftarrow {self.tex(args['value'])}"), "learner")
        else:
            yield Line(depth, math(self.tex(call)), "learner")

    def pairs(self, copies: list[Node]) -> dict[str, str]:
        return {self.symbols.letter(copy): self.symbols.letter(copy.args["model"]) for copy in copies}

    def copied(self, copies: list[Node]) -> str:
        pairs = self.pairs(copies)
        return rf"{', '.join(pairs)} \leftarrow {', '.join(pairs.values())}"

    def average(self, loss: Expression) -> str:
        value, copies = self.notation.tex(loss), self.reading.node(loss).type.axis("copy")
        if self.graph.source.priority is not None:
            value = product(self.notation.symbol("weight"), value)
        mean = MEAN + fenced(value.text, "[", "]")
        return rf"\textstyle\sum_{{i}} {mean}" if copies and copies.size > 1 else mean

    def descent(self, args: dict[str, Expression], letters: str, depth: int) -> Line:
        optimizer = self.call(args["optimizer"])
        settings = self.reading.arguments(optimizer)
        gradient = rf"\nabla_{{{letters}}} {self.average(args['loss'])}"
        if optimizer.function != "sgd":
            gradient = upright(_OPTIMIZERS.get(optimizer.function, optimizer.function)) + fenced(gradient)
        rate = self.notation.tex(settings.pop("lr")).at(Level.PRODUCT) + r"\, " if "lr" in settings else ""
        values = {key: self.reading.node(value) for key, value in settings.items()}
        notes = [
            f"gradient norm at most {math(number(node.value).text)}"
            if key == "max_norm"
            else math(f"{upright(key)} = {number(node.value).text}")
            for key, node in values.items()
            if node.op == "constant" and node.type.kind == "real" and key != "eps"
        ]
        left = f"({letters})" if ", " in letters else letters
        return Line(depth, math(rf"{left} \leftarrow {left} - {rate}{gradient}"), "learner", note=", ".join(notes))

    def table_rule(self, args: dict[str, Expression], models: list[Node]) -> tuple[Expression, Expression] | None:
        """The entry and its goal, where the step is plain descent on half a table's squared error."""
        optimizer, resolved = self.call(args["optimizer"]), self.reading.resolved
        if any(map(has_weights, models)) or optimizer.function != "sgd" or len(self.reading.arguments(optimizer)) > 1:
            return None
        match resolved(args["loss"]):
            case Call("multiply", (Literal(0.5), Call("power", (error, Literal(2))))):
                match resolved(error):
                    case Call("subtract", (entry, goal)):
                        reads = upstream(self.reading.node(entry), stop=lambda node: node.op == "apply")
                        is_entry = all(node.op in ("apply", "input") or node.calls("index") for node in reads)
                        return (entry, goal) if is_entry and not gradient_reach(self.reading.node(goal)) else None
        return None
