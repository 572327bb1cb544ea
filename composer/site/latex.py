"""Pieces of LaTeX mathematics that know when they need brackets."""

import re
from dataclasses import dataclass
from enum import IntEnum


class Level(IntEnum):
    """How tightly a piece holds together."""

    LOGIC = 0
    RELATION = 1
    SUM = 2
    OPERATOR = 3  # `log x` or `max x`, which would swallow a factor written after it
    PRODUCT = 4
    POWER = 5
    ATOM = 6


@dataclass(frozen=True)
class Tex:
    text: str
    level: Level = Level.ATOM
    log_of: str | None = None  # set on a log-probability, so that a difference of two can become a ratio

    def at(self, level: Level) -> str:
        return self.text if self.level >= level else fenced(self.text)


_TALL = re.compile(r"\\(frac|sum|prod|left|begin)(?![a-z])")
_GREEDY = re.compile(r"\\(max|min|sum|prod)_|/")  # would take in a factor written after it
_NESTED = re.compile(r"[(\[]")
_SPECIAL = {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    **{character: f"\\{character}" for character in "&%$#_{}"},
}


def escaped(text: str) -> str:
    """Anybody's text, for LaTeX's text mode."""
    return "".join(_SPECIAL.get(character, character) for character in " ".join(text.split()))


def upright(name: str, font: str = "mathrm") -> str:
    return rf"\{font if name.isascii() else 'text'}{{{escaped(name)}}}"


def fenced(text: str, opening: str = "(", closing: str = ")") -> str:
    if _TALL.search(text):
        return rf"\left{opening}{text}\right{closing}"
    if _NESTED.search(text):
        return rf"\bigl{opening}{text}\bigr{closing}"
    return f"{opening}{text}{closing}"


def scripted(base: str, script: str) -> str:
    """Braces keep a script from colliding with another, and put it on the whole of a bracketed base."""
    return (f"{{{base}}}" if re.search(r"(['^_][^)\]]*|\\bigr.)$", base) else base) + script


def number(value: float) -> Tex:
    if value < 0:
        return Tex(f"-{number(-value).text}", Level.SUM)
    if value == int(value) and value < 1e9:
        return Tex(f"{int(value):,}".replace(",", r"\,") if value >= 10_000 else str(int(value)))
    if 0.005 <= value < 1e9:
        return Tex(f"{value:.10g}")
    digits, exponent = f"{value:.9e}".split("e")
    digits, power = digits.rstrip("0").rstrip("."), f"10^{{{int(exponent)}}}"
    return Tex(power, Level.POWER) if digits == "1" else Tex(rf"{digits} \times {power}", Level.PRODUCT)


def product(left: Tex, right: Tex) -> Tex:
    if left.text == "1":
        return right
    if left.text == "-1":
        return Tex(f"-{right.at(Level.OPERATOR)}", Level.SUM)
    is_negation = left.text.startswith("-") and len(terms(left.text)) == 1 and not _GREEDY.search(left.text)
    first = left.text if is_negation else left.at(Level.PRODUCT)
    second = right.at(Level.OPERATOR)
    first = r"\tfrac{1}{2}" if first == "0.5" else first
    is_word = re.search(r"\\(mathrm|text)\{[^{}]*\}$", first) or re.match(r"\\(mathrm|text)\{", second)
    joint = r" \cdot " if second[0].isdigit() or is_word or ("\\log" in first and is_negation) else r"\, "
    level = Level.SUM if is_negation else Level.OPERATOR if right.level == Level.OPERATOR else Level.PRODUCT
    return Tex(first + joint + second, level)


def terms(text: str) -> list[str]:
    """`text` cut before each `+` and `-` that stands outside all brackets: where a narrow page may break the line."""
    pieces, depth, start = [], 0, 0
    for token in re.finditer(r"\\[lr]vert|\\begin|\\end|\\[{}]|[(\[{}\])]| [+-] ", text):
        found = token.group()
        if found[0] == " ":
            if depth == 0:
                pieces.append(text[start : token.start()])
                start = token.start() + 1
        else:
            depth += 1 if found[-1] in "([{" or found in (r"\lvert", r"\begin") else -1
    return [*pieces, text[start:]]
