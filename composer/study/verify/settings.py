"""The spec as the probes train it: its own equations, with sizes and rates that suit a tiny problem.

Settings are found by the component that receives them, so a user may call them anything or write them in place. A rate
keeps its sign, so that one which is switched off or points the wrong way stays so.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import networkx as nx

from composer.errors import Place
from composer.graph.nodes import models_in
from composer.graph.signature import REGISTRY
from composer.graph.taxonomy import VALUE_ROLES
from composer.spec.expression import Call, Expression, Items, Literal, Name, mentions, parse, walk
from composer.spec.parts import Change
from composer.spec.spec import Spec
from composer.study.verify.anatomy import Anatomy

GAMMA = 0.8
LAM = 0.5
SPAN = 4  # the most steps in a rollout or a replayed sequence
SUPPORT = 12  # a categorical distribution of returns spans this much on either side of 0
_WIDTH = 64
_HERE = Place("verify")


@dataclass(frozen=True)
class Budget:
    updates: int = 240  # gradient steps
    rows: int = 256  # in a batch
    lr: float = 1e-2
    policy_lr: float = 3e-3  # of a step that trains no value
    gamma: float = GAMMA
    epsilon: str = "0.5"
    exponent: float | None = None  # of priorities
    temperature: float = 0.03  # the weight of entropy, which is low so that the best policy is the plain one
    standardize: bool = True
    weight_noise: float | None = None  # the most that a noisy network starts with
    names: Mapping[str, str] = field(default_factory=dict)  # further equations to replace, where the spec has them

    def longer(self, times: int) -> "Budget":
        return replace(self, updates=self.updates * times)


def adapted(anatomy: Anatomy, budget: Budget) -> Spec:
    spec = anatomy.graph.spec
    rewriter = _Rewriter(anatomy, budget)
    expressions = {name: rewriter.rewritten(found.expression) for name, found in spec.equations.items()}
    names = {"gamma": str(budget.gamma)}
    if 0 < (anatomy.constant("lam") or 0) < 1:
        names["lam"] = str(LAM)
    if (hidden := anatomy.graph.names.get("hidden")) and hidden.op == "list":
        names["hidden"] = str([min(int(width.value), _WIDTH) for width in hidden.args.values()])
    if (weight := anatomy.temperature) and weight.name:
        names[weight.name] = str(
            -budget.temperature if (anatomy.constant(weight.name) or 0) < 0 else budget.temperature
        )
    paid = anatomy.paid([0.0, 1.0])
    if paid and (unit := abs(paid[1] - paid[0])) not in (0, 1):
        expressions["reward"] = _call("divide", expressions["reward"], Literal(unit, _HERE))
    expressions |= {name: parse(text, _HERE) for name, text in {**names, **budget.names}.items() if name in expressions}
    changed = {name: replace(spec.definitions[name], expression=new) for name, new in expressions.items()}
    return replace(spec.apply(Change("verify", {}, {None: changed})), claims={})


def _call(function: str, *args: Expression) -> Call:
    return Call(function, args, (), _HERE, operator=True)


def _signed(old: Expression | None, new: str) -> Expression:
    return parse(new, _HERE) if old is None else _call("multiply", _call("sign", old), parse(new, _HERE))


def _arguments(call: Call) -> dict[str, Expression]:
    names = [parameter.name for parameter in REGISTRY[call.function][0].written]
    return {**dict(zip(names, call.args, strict=False)), **dict(call.keywords)}


def _with(call: Call, changes: Mapping[str, Expression | float]) -> Call:
    """The call with those of the changes that it has a parameter for."""
    names = [parameter.name for parameter in REGISTRY[call.function][0].written]
    args, keywords = list(call.args), dict(call.keywords)
    for name, value in changes.items():
        expression = Literal(value, _HERE) if isinstance(value, int | float) else value
        if name in names[: len(args)]:
            args[names.index(name)] = expression
        elif name in names:
            keywords[name] = expression
    return replace(call, args=tuple(args), keywords=tuple(keywords.items()))


class _Rewriter:
    def __init__(self, anatomy: Anatomy, budget: Budget) -> None:
        self.graph, self.spec, self.budget = anatomy.graph, anatomy.graph.spec, budget
        acting = {"act", *nx.ancestors(self.spec.mentions, "act")}
        # By equality, so that a target which spells the acting policy out again goes on meaning that policy.
        self.exploring = [
            list(_arguments(part).values())[-1]
            for name in acting
            for part in walk(self.spec.definitions[name].expression)
            if isinstance(part, Call) and part.function in ("epsilon_greedy", "gaussian_noise")
        ]

    def rewritten(self, expression: Expression) -> Expression:
        if isinstance(expression, Items):
            return replace(expression, items=tuple(map(self.rewritten, expression.items)))
        if not isinstance(expression, Call):
            return expression
        keywords = tuple((key, self.rewritten(value)) for key, value in expression.keywords)
        call = replace(expression, args=tuple(map(self.rewritten, expression.args)), keywords=keywords)
        if call.function not in REGISTRY or self.applies_model(call):
            return call
        if call.function == "standardize" and not self.budget.standardize:
            return _arguments(call)["x"]
        return _with(call, self.changes(call.function, _arguments(call)))

    def applies_model(self, call: Call) -> bool:
        """A spec may call its model `policy`, and then `policy(s)` is no call of that component."""
        own = self.graph.names.get(call.function)
        return own is not None and own.is_model and call.place != own.place

    def changes(self, function: str, given: Mapping[str, Expression]) -> Mapping[str, Expression | float]:
        def at_most(name: str, limit: int) -> dict[str, float]:
            return {name: self.at_most(given.get(name), limit)}

        match function:
            case "minimize":
                return {"optimizer": self.optimizer(given["optimizer"], given["models"])}
            case "trust_region":
                return {"limit": _signed(given["limit"], "linear(0.1, 0.002)"), **at_most("iterations", 4)}
            case "polyak":
                return {"tau": _signed(given["tau"], "0.4")}
            case "every":
                return at_most("period", 2)
            case "repeat":
                return at_most("times", 2)
            case "passes":
                return at_most("epochs", 2) | at_most("minibatches", 2)
            case "policy" if "squash" not in given:
                return {"log_std": -1}  # a Gaussian as wide as the action range is best off-centre, once clipped
            case "mlp" if "noise" in given and self.budget.weight_noise is not None:
                return {"noise": _call("minimum", given["noise"], Literal(self.budget.weight_noise, _HERE))}
            case "categorical":
                return {"low": -SUPPORT, "high": SUPPORT}
            case "epsilon_greedy" if given["epsilon"] in self.exploring:
                return {"epsilon": parse(self.budget.epsilon, _HERE)}
            case "gaussian_noise" if given["std"] in self.exploring:
                return {"std": _signed(given["std"], "0.3")}
            case "random_at_first":
                return {"steps": _signed(given["steps"], str(self.budget.updates * self.budget.rows // 16))}
        return self.source(given) if REGISTRY[function][0].result.kind == "source" else {}

    def at_most(self, expression: Expression | None, limit: int) -> int:
        value = expression.value if isinstance(expression, Literal) else None
        if isinstance(expression, Name) and expression.name in self.graph.names:
            value = self.graph.names[expression.name].value
        return min(int(value), limit) if isinstance(value, int | float) else limit

    def source(self, given: Mapping[str, Expression]) -> Mapping[str, Expression | float]:
        rows, exponent = self.budget.rows, self.budget.exponent
        if self.graph.source.fresh:
            length = self.at_most(given.get("length"), SPAN)
            return {"envs": rows // length, "length": length, "workers": 0, "horizon": 0}
        sequence = self.at_most(given.get("sequence"), SPAN) if self.graph.source.ordered else 1
        envs = rows // 4
        return {
            "envs": envs,
            "capacity": 3 * envs * self.budget.updates,  # nothing is forgotten
            "batch": rows // sequence,
            "sequence": sequence,
            "burn_in": self.at_most(given.get("burn_in", Literal(0, _HERE)), sequence // 2),
            "warmup": 8 * envs,
            "updates": 1,
            "interval": 1,
            "correction": _signed(given.get("correction"), "1"),
            **({} if exponent is None else {"exponent": _signed(given.get("exponent"), str(exponent))}),
        }

    def optimizer(self, expression: Expression, models: Expression) -> Expression:
        while isinstance(expression, Name) and expression.name in self.spec.definitions:
            expression = self.spec.definitions[expression.name].expression
        if not isinstance(expression, Call) or "lr" not in (given := _arguments(expression)):
            return expression
        trained = models_in(*(self.graph.names[name] for name in mentions(models) if name in self.graph.names))
        has_value = any(model.role in VALUE_ROLES for model in trained)
        rate = self.budget.lr if has_value else self.budget.policy_lr
        if any("network" in model.args and model.args["network"].has("table") for model in trained):
            schedule = "geometric(0.1, 1e-4)" if has_value else "geometric(0.1, 0.01)"
        else:
            # Plain descent takes steps as small as its gradients, which an adaptive optimiser does not.
            rate *= 20 if expression.function == "sgd" else 1
            schedule = f"linear({rate}, 0, until={1 if has_value else 0.85})"  # a critic has time to catch up
        return _with(expression, {"lr": _signed(given["lr"], schedule)})
