"""From a spec's expressions to the notation of a paper.

An axis becomes an index: a reduction binds it, and every model or name under the reduction shows it. That turns
`max(Q(s_next))` into a maximum over a' of Q(s', a'). Time is an index in the same way.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from composer.graph.building import FORMS
from composer.graph.nodes import Node, inputs_of, models_in, upstream
from composer.site.formulas import called, formula
from composer.site.latex import Level, Tex, fenced, number, product, scripted, upright
from composer.site.reading import Reading
from composer.site.symbols import BEHAVIOUR, INPUTS, OLD, Symbol, Symbols
from composer.spec.expression import Call, Expression, Items, Literal, Name, walk

ANY = r"\cdot"
_INDICES = {"copy": "i", "atom": "j", "target_atom": "l", "draw": "m", "action_dim": "p", "feature": "f"}
_ALWAYS_INDEXED = ("draw", "copy", "atom", "target_atom")
_REDUCTIONS = {
    "max": r"\max_{<i>}",
    "min": r"\min_{<i>}",
    "sum": r"\sum_{<i>}",
    "mean": r"\frac{1}{<n>} \sum_{<i>}",
    "argmax": r"\arg\max_{<i>}",
    "logsumexp": r"\log \sum_{<i>} \exp",
}


@dataclass(frozen=True)
class Scope:
    bound: Mapping[str, str | None] = field(default_factory=dict)  # None: the whole axis is meant
    time: tuple[str, int] | None = None
    old: bool = False

    def binding(self, axis: str, index: str | None) -> "Scope":
        return replace(self, bound={**self.bound, axis: index})

    def later(self, by: str = "", steps: int = 0) -> "Scope":
        base, offset = self.time or ("t", 0)
        return replace(self, time=(f"{base}+{by}" if by else base, offset + steps))

    @property
    def moment(self) -> str:
        base, offset = self.time or ("t", 0)
        return f"{base}{offset:+}" if offset else base


class Notation:
    """The names in `inlined` are replaced by their equations. `used` collects the names that are shown."""

    def __init__(self, reading: Reading, inlined: frozenset[str] = frozenset()) -> None:
        self.reading, self.inlined = reading, inlined
        self.symbols = Symbols(reading)
        self.used: dict[str, None] = {}

    def equation(self, name: str) -> str:
        expression, node = self.reading.written[name], self.reading.graph.names[name]
        calls = [part for part in walk(expression) if isinstance(part, Call) and not part.operator]
        scope = Scope(time=("t", 0) if any(self._is_over_time(call) for call in calls) else None)
        if "action" in node.type.names:
            scope = scope.binding("action", "b" if "a" in inputs_of(node) else "a")
        left = self.symbol(name, scope).text
        if isinstance(expression, Call) and not self.reading.is_application(expression):
            args = expression.args
            if expression.function == "sample" and len(args) == 1:
                return rf"{left} \sim {self.tex(args[0], scope).text}"
            if expression.function in ("gaussian_noise", "normal", "uniform"):
                return rf"{left} \sim {self.tex(expression, scope).text}"
            if expression.function == "scan_back" and len(args) == 2 and self.reading.node(args[1]).type.rows:
                carried = product(self.tex(args[1], scope), self.symbol(name, scope.later(steps=1)))
                return f"{left} = {self.tex(args[0], scope).at(Level.SUM)} + {carried.text}"
        return f"{left} = {self.tex(expression, scope).at(Level.SUM)}"

    def _is_over_time(self, call: Call) -> bool:
        is_component = call.function not in FORMS and not self.reading.is_application(call)
        return is_component and "over_time" in self.reading.component(call).traits

    def tex(self, expression: Expression, scope: Scope | None = None) -> Tex:
        scope = scope or Scope()
        match expression:
            case Literal(value):
                return Tex(upright(str(value).lower())) if value is None or isinstance(value, bool) else number(value)
            case Items(items):
                return Tex(fenced(", ".join(self.tex(item, scope).text for item in items), "[", "]"))
            case Name(name) if name in self.inlined:
                return self.tex(self.reading.written[name], scope)
            case Name(name):
                return self.symbol(name, scope)
        return self._call(expression, scope)

    def symbol(self, name: str, scope: Scope | None = None) -> Tex:
        scope = scope or Scope()
        if name not in self.reading.written:
            return self._input(name, scope)
        self.used[name] = None
        node = self.reading.graph.names[name]
        if name in self.reading.functions:
            takes_action = self._takes_action(node) or (not node.is_model and "a" in inputs_of(node))
            action = self._input("a", scope).text if takes_action else None
            return self._applied(self._head(name, node, scope), node, self._input("s", scope).text, action, scope)
        symbol = self.symbols.of(name).sub(*self._indices(node, scope))
        if scope.time and node.type.rows:
            symbol = symbol.sub(scope.moment)
        if scope.old and any(m.is_model for m in upstream(node, stop=lambda n: n.once_per_batch or n.is_model)):
            symbol = symbol.sup(OLD)
        if "action" in node.type.names or node.type.kind == "policy":
            return Tex(f"{symbol}({scope.bound.get('action') or ANY})")
        return Tex(str(symbol), Level.OPERATOR if symbol.base.startswith(r"\log") else Level.ATOM)

    def _takes_action(self, node: Node) -> bool:
        return node.is_model and node.role == "action_values" and not self.reading.graph.problem.actions.discrete

    def _input(self, name: str, scope: Scope) -> Tex:
        if name == "logp_act":
            inside = rf"{BEHAVIOUR}({self._input('a', scope).text} \mid {self._input('s', scope).text})"
            return Tex(rf"\log {inside}", Level.OPERATOR, inside)
        if name not in INPUTS:
            return Tex(upright(name))
        axis = {"s": "feature", "o": "feature", "a": "action_dim"}.get(INPUTS[name].base, "")
        entry = [index] if (index := scope.bound.get(axis)) else []
        if not scope.time or name == "action_size":
            return Tex(str(INPUTS[name].sub(*entry)))
        if name == "t":
            return Tex(scope.moment, Level.ATOM if len(scope.moment) == 1 else Level.SUM)
        return Tex(str(Symbol(INPUTS[name].base).sub(scope.later(steps=name.endswith("_next")).moment, *entry)))

    def _index(self, node: Node, axis: str, scope: Scope) -> str | None:
        found = node.type.axis(axis)
        if found is None or axis == "action" or (found.size == 1 and axis == "copy"):
            return None
        return scope.bound.get(axis, _INDICES[axis] if axis in _ALWAYS_INDEXED else None)

    def _indices(self, node: Node, scope: Scope, but: str = "") -> list[str]:
        return [index for axis in node.type.names if axis != but and (index := self._index(node, axis, scope))]

    def _head(self, name: str, node: Node, scope: Scope) -> Symbol:
        return self.symbols.function(name, scope.old, self._index(node, "copy", scope))

    def _applied(self, head: Symbol, node: Node, x: str, action: str | None, scope: Scope) -> Tex:
        indices = self._indices(node, scope, but="copy")
        below = f"_{{{','.join(indices)}}}" if indices else ""
        if node.type.kind == "policy" or (node.is_model and node.role == "policy"):
            return Tex(rf"{head}({scope.bound.get('action') or ANY} \mid {x}){below}")
        if action is None and "action" in node.type.names:
            action = scope.bound.get("action") or ANY
        inside = x if action is None else f"{x}, {action}"
        return Tex(f"{head}{fenced(inside)}{below}")

    def _call(self, call: Call, scope: Scope) -> Tex:
        reading, node = self.reading, self.reading.node(call)
        if reading.is_application(call):
            self.used[call.function] = None
            function = reading.graph.names[call.function]
            whole = scope.binding("feature", None).binding("action_dim", None)
            x, *action = (self.tex(argument, whole).text for argument in call.args)
            head = self._head(call.function, function, scope)
            return self._applied(head, function, x, next(iter(action), None), scope)
        if call.function == "old":
            return self.tex(call.args[0], replace(scope, old=True))
        if call.function == "together":  # the second call only lends its batch statistics
            first, second = (self.tex(argument, scope).text for argument in call.args)
            return Tex(rf"\left[{first}\right]_{{\text{{with }} {second}}}")
        if call.function == "lagged":
            return called("lagged", [self.tex(call.args[0], scope).text])
        if node.is_model:  # made in passing, with no name
            head = Symbol("f").sub(*self.symbols.letters([node], scope.old))
            return self._applied(head, node, "s", "a" if self._takes_action(node) else None, scope)
        name, args = reading.callee(call), reading.arguments(call)
        special = self._reduction(name, args, node, scope) or self._choice(name, args, scope)
        return special or self._over_time(name, args, scope) or self._general(call, args, node, scope)

    def _general(self, call: Call, args: Mapping[str, Expression], node: Node, scope: Scope) -> Tex:
        component = self.reading.component(call)
        pieces: dict[str, Tex] = {}
        passed_on: set[str] = set()
        for parameter in (parameter for parameter in component.written if parameter.name in args):
            port, given = parameter.port, self.reading.node(args[parameter.name])
            whole = node.over if port.core == "over" else "action" if port.kind == "policy" else port.core
            piece = self.tex(args[parameter.name], scope.binding(whole, None) if whole else scope)
            if port.kind == "real" and given.type.kind == "flag" and piece.level <= Level.RELATION:
                piece = Tex(r"\mathbf{1}" + fenced(piece.text, "[", "]"))
            pieces[parameter.name] = piece
            passed_on.update(axis for axis in given.type.names if axis != whole)
        result = formula(component, pieces, dict(call.keywords))
        indices = [i for axis in node.type.names if axis not in passed_on and (i := self._index(node, axis, scope))]
        if "action" not in passed_on and ("action" in node.type.names or component.result.kind == "policy"):
            indices += filter(None, [scope.bound.get("action")])
        if not indices:
            return result
        return Tex(scripted(result.at(Level.OPERATOR), f"_{{{','.join(indices)}}}"), max(result.level, Level.OPERATOR))

    def _fresh_action(self, node: Node, scope: Scope) -> str:
        reads = inputs_of(node)
        options = ["a'"] * ("s_next" in reads and "a_next" not in reads) + ["b", "b'", "b''"]
        return next((option for option in options if option not in scope.bound.values()), "c")

    def _reduction(self, name: str, args: Mapping[str, Expression], node: Node, scope: Scope) -> Tex | None:
        if name not in (*_REDUCTIONS, "first", "expectation", "expected"):
            return None
        x = next(iter(args.values()))
        given = self.reading.node(x)
        if name == "expected":
            return None if given.type.kind == "returns" else self.tex(x, scope)
        axis = given.type.axis(node.over or "action")
        if axis is None:
            return None
        if name == "first" or (axis.name == "copy" and axis.size == 1):
            return self.tex(x, scope.binding(axis.name, "1"))
        index = self._fresh_action(given, scope) if axis.name == "action" else _INDICES[axis.name]
        inside = self.tex(x, scope.binding(axis.name, index))
        if name == "expectation":
            policy = self.tex(args["policy"], scope.binding("action", None)).text
            return Tex(rf"\mathbb{{E}}_{{{index} \sim {policy}}}" + fenced(inside.text, "[", "]"))
        size = INPUTS["action_size"] if axis.name in ("action", "action_dim") else axis.size
        head = _REDUCTIONS[name].replace("<i>", index).replace("<n>", str(size))
        if name == "argmax" and given.type.kind == "returns":
            inside = Tex(r"\mathbb{E}" + fenced(inside.text, "[", "]"))
        body = fenced(inside.text) if name == "logsumexp" else f" {inside.at(Level.OPERATOR)}"
        return Tex(head + body, Level.OPERATOR)

    def _choice(self, name: str, args: Mapping[str, Expression], scope: Scope) -> Tex | None:
        """Picking by an action or by a condition."""
        if name in ("index", "log_prob"):
            action = self.tex(args["action"], scope).text
            picked = self.tex(next(iter(args.values())), scope.binding("action", action))
            return picked if name == "index" else Tex(rf"\log {picked.at(Level.POWER)}", Level.OPERATOR, picked.text)
        if name == "exp" and isinstance(x := args["x"], Call) and x.function == "subtract" and len(x.args) == 2:
            above, below = (self.tex(side, scope).log_of for side in x.args)
            return Tex(rf"\frac{{{above}}}{{{below}}}", Level.POWER) if above and below else None
        if name == "where" and isinstance(args["condition"], Name) and args["x"] == Literal(0, args["x"].place):
            return product(self.tex(args["y"], scope), Tex(f"1 - {self.tex(args['condition'], scope).text}", Level.SUM))
        return None

    def _over_time(self, name: str, args: Mapping[str, Expression], scope: Scope) -> Tex | None:
        if name == "next":
            return self.tex(args["x"], scope.later(steps=1))
        if name == "episode_sum":
            return Tex(
                rf"\sum_{{k}} {self.tex(args['x'], replace(scope, time=('k', 0))).at(Level.OPERATOR)}", Level.OPERATOR
            )
        if name not in ("scan_back", "window", "window_product", "window_end"):
            return None
        n = self.tex(args["n"], scope).at(Level.PRODUCT) if "n" in args else None
        if name == "window_end":
            return self.tex(args["x"], scope.later(str(n), -1))
        c = self.tex(args["c"], scope.later("j"))
        varies = self.reading.node(args["c"]).type.rows

        def decay(steps: str) -> Tex:
            if varies:
                return Tex(rf"\prod_{{j=0}}^{{{steps}-1}} {c.at(Level.PRODUCT)}", Level.OPERATOR)
            return Tex(scripted(c.at(Level.ATOM), f"^{{{steps}}}"), Level.POWER)

        if name == "window_product":
            return decay(str(n))
        term = product(decay("k"), self.tex(args["x"], scope.later("k")))
        return Tex((rf"\sum_{{k=0}}^{{{n}-1}} " if n else r"\sum_{k \ge 0} ") + term.text, Level.OPERATOR)


def reads_old_parameters(reading: Reading) -> list[Node]:
    """The models that an `old(...)` of the spec freezes."""
    calls = (part for expression in reading.written.values() for part in walk(expression) if isinstance(part, Call))
    frozen = [reading.node(call.args[0]) for call in calls if call.function == "old"]
    return [model for model in models_in(*frozen) if model.op != "lagged"]
