"""The expression language: parsed with `ast` against a whitelist, never evaluated as Python."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field

from composer.errors import InputError, Place
from composer.spec.document import COMMA_HINT

MAX_LENGTH = 2_000
MAX_DEPTH = 40
MAX_NUMBER = 1e38  # float32 ends here

WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False, "none": None}

# An operator is a call of the component named here.
OPERATORS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.Pow: "power",
    ast.USub: "negate",
    ast.Lt: "less",
    ast.LtE: "less_equal",
    ast.Gt: "greater",
    ast.GtE: "greater_equal",
    ast.Eq: "equal",
    ast.NotEq: "not_equal",
    ast.And: "both",
    ast.Or: "either",
    ast.Not: "invert",
    ast.Subscript: "index",
}

_FIXES: dict[type, str] = {
    ast.IfExp: "write `where(condition, x, y)`",
    ast.BitXor: "write powers with `**`",
    ast.BitAnd: "write `and`",
    ast.BitOr: "write `or`",
    ast.Attribute: "call a function instead: `mean(x)`, not `x.mean()`",
    ast.Tuple: "write a list as `[x, y]`, and a number as `100_000` or `0.5`, with no comma",
    ast.Compare: "join two comparisons with `and`",
    ast.Constant: "write names without inner quotes",
}


@dataclass(frozen=True)
class Literal:
    value: float | bool | None
    place: Place = field(compare=False)


@dataclass(frozen=True)
class Name:
    name: str
    place: Place = field(compare=False)


@dataclass(frozen=True)
class Items:
    items: tuple["Expression", ...]
    place: Place = field(compare=False)


@dataclass(frozen=True)
class Call:
    function: str
    args: tuple["Expression", ...]
    keywords: tuple[tuple[str, "Expression"], ...]
    place: Place = field(compare=False)
    operator: bool = False


Expression = Literal | Name | Items | Call


def parse(text: str, place: Place) -> Expression:
    text = " ".join(text.split())
    if len(text) > MAX_LENGTH:
        raise InputError(f"the expression is longer than the limit of {MAX_LENGTH:,} characters", _SPLIT, place)
    if "#" in text:  # Python would drop all that follows, later lines included
        raise InputError(f"`{text}` has a comment inside it", "put the comment on a line above the name", place)
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text, mode="eval").body
    except (SyntaxError, ValueError) as error:
        raise InputError(f"cannot read `{text}`: {getattr(error, 'msg', error)}", _syntax_fix(text), place) from None
    except (RecursionError, MemoryError):
        raise _too_deep(place) from None
    return _convert(tree, text, place, 0)


_SPLIT = "split it into several named equations"


def _too_deep(place: Place) -> InputError:
    return InputError(f"the expression is nested deeper than the limit of {MAX_DEPTH} levels", _SPLIT, place)


def _syntax_fix(text: str) -> str:
    if text.count("(") != text.count(")"):
        return "balance the brackets; " + COMMA_HINT
    if re.search(r"[−–—×÷·²]", text):
        return "write the signs as `-`, `*`, `/` and `**`"
    if re.fullmatch(r"[\d_.]+ ?[kKM%]|\d+( \d{3})+|\d+(,\d{3})+", text):
        return "write a number as `100_000`, `1e5` or `0.05`"
    if re.search(r"\blambda\b", text):
        return "`lambda` is reserved: call it `lam`"
    return "write arithmetic on names and calls, such as `r + gamma * max(Q(s_next))`"


def _convert(node: ast.expr, text: str, place: Place, depth: int) -> Expression:
    if depth > MAX_DEPTH:
        raise _too_deep(place)

    def inner(child: ast.expr) -> Expression:
        return _convert(child, text, place, depth + 1)

    def operator(kind: object, *operands: ast.expr) -> Call:
        return Call(OPERATORS[type(kind)], tuple(map(inner, operands)), (), place, operator=True)

    match node:
        case ast.Constant(value=bool() | None as value):
            return Literal(value, place)
        case ast.Constant(value=int() | float() as number):
            if abs(number) > MAX_NUMBER:
                raise InputError(f"a number is larger than the limit of {MAX_NUMBER:g}", place=place)
            return Literal(number, place)
        case ast.Name(id=name):
            is_word = name.lower() in WORDS
            return Literal(WORDS[name.lower()], place) if is_word else Name(name, place)
        case ast.List(elts=items):
            return Items(tuple(map(inner, items)), place)
        case ast.UnaryOp(op=ast.UAdd(), operand=operand):
            return inner(operand)
        case ast.UnaryOp(op=op, operand=operand) if type(op) in OPERATORS:
            return operator(op, operand)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in OPERATORS:
            return operator(op, left, right)
        case ast.Compare(left=left, ops=[op], comparators=[right]) if type(op) in OPERATORS:
            return operator(op, left, right)
        case ast.BoolOp(op=op, values=[first, *rest]):
            return operator(op, first, rest[0] if len(rest) == 1 else ast.BoolOp(op, rest))
        case ast.Subscript(value=value, slice=index):
            return operator(node, value, index)
        case ast.Call(func=ast.Name(id=function), args=args, keywords=keywords) if all(k.arg for k in keywords):
            named = tuple((str(keyword.arg), inner(keyword.value)) for keyword in keywords)
            if len(dict(named)) < len(named):
                raise InputError(f"`{function}` is given one argument twice", "keep one of the two", place)
            return Call(function, tuple(map(inner, args)), named, place)
    culprit = getattr(node, "op", None) or getattr(node, "func", node)
    fix = _FIXES.get(type(culprit), "expressions have numbers, names, calls, lists, arithmetic and comparisons")
    raise InputError(f"`{ast.get_source_segment(text, node)}` is not part of the language", fix, place)


def walk(expression: Expression) -> Iterator[Expression]:
    """The expression and all inside it, except `over=` arguments, which name axes."""
    yield expression
    if isinstance(expression, Items):
        for item in expression.items:
            yield from walk(item)
    elif isinstance(expression, Call):
        for argument in (*expression.args, *(value for key, value in expression.keywords if key != "over")):
            yield from walk(argument)


def mentions(expression: Expression) -> list[str]:
    """Every name that is read or called, in reading order."""
    found = (
        part.name if isinstance(part, Name) else part.function
        for part in walk(expression)
        if isinstance(part, Name) or (isinstance(part, Call) and not part.operator)
    )
    return list(dict.fromkeys(found))
