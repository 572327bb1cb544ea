"""How a call of each component is typeset, where that is not `name(arguments)`."""

import re
from collections.abc import Callable, Collection, Mapping

from composer.graph.signature import Component
from composer.site.latex import Level, Tex, fenced, product, scripted, upright

MEAN = r"\hat{\mathbb{E}}"

# `<x>` is the argument x. `((`...`))` and `[[`...`]]` are brackets that grow with what they hold.
_TEMPLATES = {
    "minimum": r"\min((<x>,\, <y>))",
    "maximum": r"\max((<x>,\, <y>))",
    "exp": r"\exp((<x>))",
    "tanh": r"\tanh((<x>))",
    "sin": r"\sin((<x>))",
    "cos": r"\cos((<x>))",
    "sqrt": r"\sqrt{<x>}",
    "abs": r"\left\lvert <x>\right\rvert",
    "stop_grad": r"\mathrm{sg}[[<x>]]",
    "batch_mean": MEAN + "[[<x>]]",
    "expected": r"\mathbb{E}[[<z>]]",
    "entropy": r"\mathcal{H}[[<policy>]]",
    "kl": r"\mathrm{KL}[[<p> \,\Vert\, <q>]]",
    "epsilon_greedy": r"{<epsilon>}\text{-greedy}((<values>))",
    "boltzmann": r"\mathrm{softmax}((<logits>))",
    "log_softmax": r"\log \mathrm{softmax}((<x>))",
    "project": r"\Pi_{<onto>}((<z>))",
}
_INFIX = {
    "less": ("<", Level.RELATION),
    "less_equal": (r"\le", Level.RELATION),
    "greater": (">", Level.RELATION),
    "greater_equal": (r"\ge", Level.RELATION),
    "equal": ("=", Level.RELATION),
    "not_equal": (r"\ne", Level.RELATION),
    "both": (r"\land", Level.LOGIC),
    "either": (r"\lor", Level.LOGIC),
}


def _add(x: Tex, y: Tex) -> Tex:
    return Tex(f"{x.at(Level.SUM)} + {fenced(y.text) if y.text.startswith('-') else y.at(Level.SUM)}", Level.SUM)


def _divide(x: Tex, y: Tex) -> Tex:
    if y.level == Level.ATOM and len(y.text) < 8:
        return Tex(f"{x.at(Level.PRODUCT)} / {y.text}", Level.OPERATOR)
    return Tex(rf"\frac{{{x.text}}}{{{y.text}}}", Level.POWER)


def _power(x: Tex, y: Tex) -> Tex:
    return Tex(scripted(x.at(Level.ATOM), f"^{{{y.text}}}"), Level.POWER)


def _cases(condition: Tex, x: Tex, y: Tex) -> Tex:
    """A chain of `where` is one list of cases."""
    opening = r"\begin{cases} "
    is_chain = y.text.startswith(opening) and y.level == Level.OPERATOR
    rest = y.text.removeprefix(opening) if is_chain else rf"{y.text} & \text{{otherwise}} \end{{cases}}"
    return Tex(rf"{opening}{x.text} & \text{{if }} {condition.text} \\ {rest}", Level.OPERATOR)


def _normal(mean: Tex, std: Tex) -> Tex:
    return Tex(r"\mathcal{N}" + fenced(f"{mean.text}, {_power(std, Tex('2')).text}"))


_RULES: dict[str, Callable[..., Tex]] = {
    "add": _add,
    "subtract": lambda x, y: Tex(f"{x.at(Level.SUM)} - {y.at(Level.OPERATOR)}", Level.SUM),
    "multiply": lambda x, y: product(x, y),
    "divide": _divide,
    "power": _power,
    "negate": lambda x: Tex(f"-{x.at(Level.OPERATOR)}", Level.SUM),
    "invert": lambda x: Tex(rf"\lnot {x.at(Level.ATOM)}", Level.OPERATOR),
    "log": lambda x: Tex(rf"\log {x.at(Level.POWER)}", Level.OPERATOR),
    "where": _cases,
    "normal": _normal,
    "gaussian": _normal,
    "gaussian_noise": lambda std: _normal(Tex("0"), std),
}


def called(name: str, arguments: list[str]) -> Tex:
    return Tex(upright(name) + fenced(r",\, ".join(arguments)))


def formula(component: Component, args: Mapping[str, Tex], keywords: Collection[str] = ()) -> Tex:
    name = component.name
    if component.latex and set(re.findall(r"<(\w+)>", component.latex)) <= args.keys():
        # Nothing is known of the notation round an argument, so a sum gets brackets.
        return Tex(re.sub(r"<(\w+)>", lambda m: f"{{{args[m[1]].at(Level.PRODUCT)}}}", component.latex), Level.SUM)
    if name in _RULES:
        return _RULES[name](**args)
    if name in _INFIX:
        symbol, level = _INFIX[name]
        return Tex(f" {symbol} ".join(argument.at(Level(level + 1)) for argument in args.values()), level)
    if name in _TEMPLATES:
        return Tex(_filled(_TEMPLATES[name], args), Level.OPERATOR if name == "log_softmax" else Level.ATOM)
    return called(name, [f"{upright(key)}{{=}}" * (key in keywords) + value.text for key, value in args.items()])


def _filled(template: str, args: Mapping[str, Tex]) -> str:
    def substituted(text: str) -> str:
        return re.sub(r"<(\w+)>", lambda m: args[m[1]].text, text)

    if not (found := re.search(r"\(\(|\[\[", template)):
        return substituted(template)
    inside = substituted(template[found.end() : -2])
    return substituted(template[: found.start()]) + fenced(inside, found.group()[0], template[-1])
