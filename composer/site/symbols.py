"""The blackboard symbol for each name of a spec, and a letter for each group of parameters."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain, count

from composer.graph.graph import changed_by
from composer.graph.nodes import Node, models_in
from composer.graph.taxonomy import POLICY_ROLES
from composer.site.latex import upright
from composer.site.reading import Reading
from composer.spec.expression import Call, Name


@dataclass(frozen=True)
class Symbol:
    base: str
    below: tuple[str, ...] = ()
    above: tuple[str, ...] = ()

    def sub(self, *more: str) -> "Symbol":
        return replace(self, below=(*self.below, *more))

    def sup(self, *more: str) -> "Symbol":
        return replace(self, above=(*self.above, *more))

    def __str__(self) -> str:
        above = "'" if self.above == (PRIME,) else f"^{{{' '.join(self.above)}}}" if self.above else ""
        return self.base + above + (f"_{{{','.join(self.below)}}}" if self.below else "")


PRIME = r"\prime"
OLD = r"\mathrm{old}"
BEHAVIOUR = Symbol(r"\pi", (r"\mathrm{data}",))
INPUTS = {
    "s": Symbol("s"),
    "a": Symbol("a"),
    "r": Symbol("r"),
    "t": Symbol("t"),
    "s_next": Symbol("s", above=(PRIME,)),
    "a_next": Symbol("a", above=(PRIME,)),
    "terminated": Symbol("d"),
    "last": Symbol(r"\ell"),
    "weight": Symbol("w"),
    "raw": Symbol("o"),
    "action_size": Symbol(r"\lvert\mathcal{A}\rvert"),
}

_GREEK = (
    *("alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "kappa", "mu", "nu", "xi", "pi", "rho"),
    *("sigma", "tau", "phi", "chi", "psi", "omega"),
)
# The field's habits. A name that is not here is set as it is written.
_USUAL = {
    **{name: Symbol(f"\\{name}") for name in _GREEK},
    "act": Symbol(r"\pi", (r"\mathrm{act}",)),
    "observation": Symbol("s"),
    "lr": Symbol(r"\eta"),
    "lam": Symbol(r"\lambda"),
    "reward": Symbol(r"\tilde{r}"),
    "discount": Symbol(r"\tilde{\gamma}"),
    "trace": Symbol(r"\tilde{\lambda}"),
    "v_next": Symbol("v", above=(PRIME,)),
    "q_next": Symbol("q", above=(PRIME,)),
    "q_new": Symbol("q"),
    "a_then": Symbol(r"\tilde{a}", above=(PRIME,)),
    "a_new": Symbol(r"\tilde{a}"),
    "advantage": Symbol(r"\hat{A}"),
    "ratio": Symbol(r"\rho"),
    "error": Symbol("e"),
    "loss": Symbol("L"),
    "surrogate": Symbol("J"),
    "divergence": Symbol("D"),
    "mean_kl": Symbol(r"\bar{D}"),
    "exploration": Symbol(r"\xi"),
    "pairs": Symbol("u"),
    "clip_range": Symbol(r"\epsilon"),
    "kl_limit": Symbol(r"\delta"),
    "kl_goal": Symbol("D", (r"\mathrm{goal}",)),
    "entropy_goal": Symbol(r"\bar{\mathcal{H}}"),
    "entropy_weight": Symbol("c", (r"\mathcal{H}",)),
    "value_weight": Symbol("c", ("V",)),
    "period": Symbol("C"),
    "epochs": Symbol("K"),
    "value_epochs": Symbol("K", ("V",)),
    "minibatches": Symbol("M"),
}


def plain(name: str) -> Symbol:
    return Symbol(name if len(name) == 1 and name.isascii() and name.isalpha() else upright(name))


def usual(name: str) -> Symbol:
    if name in _USUAL:
        return _USUAL[name]
    head, _, tail = name.rpartition("_")
    if head == "log" and tail in _GREEK:
        return Symbol(rf"\log \{tail}")
    if head and tail == "loss":
        return Symbol("L", (f"\\{head}" if head in _GREEK else plain(head).base,))
    if tail and (head in _GREEK or (len(head) == 1 and head.isalpha())):
        return usual(head).sub(plain(tail).base)
    return plain(name)


class Symbols:
    """No two names share a symbol: the later one is spelt out."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self._names = dict(INPUTS)
        for name in reading.written:
            symbol = usual(name)
            is_taken = symbol in self._names.values() and name != "observation"
            self._names[name] = Symbol(upright(name, "mathsf")) if is_taken else symbol
        if reading.graph.names["act"].type.kind != "policy":
            self._names["act"] = INPUTS["a"]
        self._letters = self._lettered()

    def _lettered(self) -> dict[Node, str]:
        """Models of one kind that the same steps change share a letter, and a policy has the first."""
        graph, taken = self.reading.graph, {symbol.base for symbol in self._names.values()}
        greek = (r"\theta", r"\phi", r"\psi", r"\omega", r"\chi", r"\nu")
        free = (letter for letter in chain(greek, (rf"\theta^{{({k})}}" for k in count(1))) if letter not in taken)
        groups: dict[object, str] = {}
        letters = {}
        for model in sorted(graph.models, key=lambda model: model.role not in POLICY_ROLES):
            if model.op == "lagged":
                continue
            if not has_weights(model) and model.label in self._names:
                letters[model] = str(self._names[model.label])
                continue
            group = (model.role in POLICY_ROLES, frozenset(s for s in graph.steps if model in changed_by(s)))
            letters[model] = groups[group] = groups.get(group) or next(free)
        return letters

    def letter(self, model: Node, old: bool = False) -> str:
        if model.op == "lagged":
            followed = model.args["model"]
            copies = [other for other in self.reading.graph.models if other.args.get("model") is followed]
            bar = rf"\bar{{{self.letter(followed)}}}"
            return f"{{{bar}}}^{{({copies.index(model) + 1})}}" if len(copies) > 1 and model in copies else bar
        return f"{{{self._letters[model]}}}_{{{OLD}}}" if old else self._letters[model]

    def letters(self, models: Iterable[Node], old: bool = False) -> list[str]:
        return list(dict.fromkeys(self.letter(model, old) for model in models if model in self.reading.graph.dag))

    def of(self, name: str) -> Symbol:
        return self._names.get(name) or plain(name)

    def function(self, name: str, old: bool = False, copy: str | None = None) -> Symbol:
        """A model's symbol with its parameters. A lagged copy has its original's, with a bar on the parameters."""
        written = self.reading.written
        models = [model for model in models_in(self.reading.graph.names[name]) if has_weights(model)]
        if name == "act" or not models:
            symbol = self.of(name).sup(OLD) if old else self.of(name)
            return symbol.sub(copy) if copy else symbol
        while True:
            expression = written[name]
            if isinstance(expression, Call) and expression.function == "lagged" and self._is_sole_copy(expression):
                expression = expression.args[0]
            if not isinstance(expression, Name) or expression.name not in written:
                break
            name = expression.name
        letters = self.letters(models, old)
        return self.of(name).sub(*(f"{{{letter}}}_{{{copy}}}" if copy else letter for letter in letters))

    def _is_sole_copy(self, call: Call) -> bool:
        return sum(expression == call for expression in self.reading.written.values()) == 1


def has_weights(model: Node) -> bool:
    """A table or a single number is its own parameter."""
    network = model.original.args.get("network")
    return network is not None and not network.has("table")
