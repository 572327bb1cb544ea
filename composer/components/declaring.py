"""The decorators that turn a function or a module into a component."""

import functools
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar, overload

from torch import nn

from composer.errors import InputError
from composer.graph.signature import Component, Port, parameters_of, port_of, register
from composer.graph.types import Type

Function = TypeVar("Function", bound=Callable[..., Any])
Module = TypeVar("Module", bound=type[nn.Module])


@overload
def component(function: Function, /) -> Function: ...
@overload
def component(*, name: str = ..., traits: str = ..., **options: Any) -> Callable[[Function], Function]: ...
def component(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str = "",
    traits: str = "",
    latex: str | None = None,
    retype: Callable[..., Type] | None = None,
    fold: Callable[..., Any] | None = None,
    **unknown: Any,
) -> Any:
    """Make an annotated function callable from specs, under its own name unless `name` is given."""
    if unknown:
        raise InputError(f"`component` has no option `{min(unknown)}`", "use name, traits, latex, retype or fold")

    def declare(function: Callable[..., Any]) -> Callable[..., Any]:
        called = name or function.__name__
        parameters = parameters_of(function, called)
        returned = typing.get_type_hints(function, include_extras=True).get("return")
        result = port_of(returned, f"the result of `{called}`")
        implied = {"time": "over_time", "rows": "over_rows"}
        found = {implied[p.port.kind] for p in parameters if p.port.mode == "supplied" and p.port.kind in implied}
        register(
            Component(called, function, parameters, result, frozenset(found | set(traits.split())), latex, retype, fold)
        )
        return function

    return declare(function) if function else declare


@dataclass(frozen=True)
class Network:
    """A recipe for a module, which a model completes with its numbers of inputs and outputs."""

    port: ClassVar[Port] = Port("network", "static")
    build: Callable[[int, int], nn.Module]


def network(name: str, traits: str = "", retype: Callable[..., Type] | None = None) -> Callable[[Module], Module]:
    """Make a module a network. It is built as `Module(inputs, outputs, ...)`, and a spec gives the other arguments."""

    def declare(module: Module) -> Module:
        @functools.wraps(module, updated=())
        def recipe(**settings: Any) -> Network:
            return Network(functools.partial(module, **settings))

        parameters = parameters_of(module.__init__, name, skip=3)
        register(Component(name, recipe, parameters, Network.port, frozenset(traits.split()), retype=retype))
        return module

    return declare
