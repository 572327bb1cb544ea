"""Components as the graph sees them: a function whose annotations are typed ports."""

import inspect
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args, get_origin

from composer.errors import InputError
from composer.graph.problem import Problem
from composer.graph.types import Type

REQUIRED = inspect.Parameter.empty


@dataclass(frozen=True)
class Port:
    """One argument or result.

    `mode` says what the function receives: a `tensor` aligned with the others, a `static` Python value that may set
    a shape, the `node` itself to evaluate later, or something `supplied` by the engine and never written in a spec.
    """

    kind: str
    mode: Literal["tensor", "static", "node", "supplied"] = "tensor"
    core: str | None = None  # the axis handed over last; `over` is whichever one the call works along
    core_optional: bool = False
    scalar: bool = False  # the same for every row, with no axes
    low: float | None = None
    high: float | None = None
    choices: tuple[str, ...] = ()
    keeps_draw: bool = False  # receives a sample together with what it was drawn from


@dataclass(frozen=True)
class Parameter:
    name: str
    port: Port
    default: Any = REQUIRED
    variadic: bool = False


@dataclass(frozen=True, eq=False)
class Component:
    name: str
    function: Callable[..., Any]
    parameters: tuple[Parameter, ...]
    result: Port
    traits: frozenset[str] = frozenset()
    latex: str | None = None  # the typeset call, with `<x>` standing for the argument x
    retype: Callable[..., Type] | None = None  # (derived type, arguments, problem) -> the result's type
    fold: Callable[..., Any] | None = None  # the same function on Python numbers

    @property
    def written(self) -> tuple[Parameter, ...]:
        return tuple(parameter for parameter in self.parameters if parameter.port.mode != "supplied")

    @property
    def takes_over(self) -> bool:
        return any(parameter.port.core == "over" for parameter in self.parameters)

    def needs(self, supplied: str) -> bool:
        return any(p.port.mode == "supplied" and p.port.kind == supplied for p in self.parameters)

    @property
    def doc(self) -> str:
        return inspect.cleandoc(self.function.__doc__ or "")

    def __str__(self) -> str:
        def shown(parameter: Parameter) -> str:
            default = "" if parameter.default is REQUIRED else f"={str(parameter.default).lower()}"
            return "*" * parameter.variadic + parameter.name + default

        return f"{self.name}({', '.join([*map(shown, self.written), *['over='] * self.takes_over])})"


# Several components may share a name; a call takes the first whose ports accept its arguments.
REGISTRY: dict[str, list[Component]] = {}

_PLAIN_PORTS: dict[Any, Port] = {
    int: Port("int", "static"),
    float: Port("float", "static"),
    bool: Port("bool", "static"),
    list[int]: Port("sizes", "static"),
    Problem: Port("problem", "supplied"),
}


def port_of(annotation: Any, what: str) -> Port:
    if get_origin(annotation) is Annotated:
        return next(extra for extra in get_args(annotation) if isinstance(extra, Port))
    if get_origin(annotation) is Literal:
        return Port("word", "static", choices=get_args(annotation))
    if isinstance(port := _PLAIN_PORTS.get(annotation) or getattr(annotation, "port", None), Port):
        return port
    fix = "annotate it with a type from `composer.ports`, such as `Real`, or with `int`, `float`, `bool` or `list[int]`"
    raise InputError(f"{what} has no port type", fix)


def parameters_of(function: Callable[..., Any], name: str, skip: int = 0) -> tuple[Parameter, ...]:
    hints = typing.get_type_hints(function, include_extras=True)
    return tuple(
        Parameter(p.name, port_of(hints.get(p.name), f"`{p.name}` of `{name}`"), p.default, p.kind is p.VAR_POSITIONAL)
        for p in list(inspect.signature(function).parameters.values())[skip:]
    )


def register(component: Component) -> None:
    siblings = REGISTRY.setdefault(component.name, [])
    if siblings and not component.function.__module__.startswith("composer."):
        # Running a notebook cell again replaces its component; taking another module's name would change its specs.
        if siblings[0].function.__module__ != component.function.__module__:
            cause = f"a component called `{component.name}` already exists in {siblings[0].function.__module__}"
            raise InputError(cause, "give yours another name")
        siblings.clear()
    siblings.append(component)


def known_words() -> set[str]:
    return {word for group in REGISTRY.values() for c in group for p in c.parameters for word in p.port.choices}
