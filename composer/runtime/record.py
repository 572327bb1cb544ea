"""`run.json`: all that is needed to open a run, or to go on with it."""

import inspect
import platform
import sys
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt, ValidationError
from pydantic_core import from_json

from composer.envs.codec import Codec
from composer.envs.environment import Environment
from composer.errors import InputError, Place
from composer.graph.graph import Graph
from composer.graph.problem import Problem
from composer.runtime.authoring import as_environment, check
from composer.runtime.settings import Precision
from composer.spec.loading import parse_spec
from composer.spec.spec import Spec

FORMAT = 1  # of run.json and of checkpoints
RECORD = "run.json"

Model = TypeVar("Model", bound=BaseModel)


class Options(BaseModel):
    """How a run trains. For an interval, None takes the default and 0 leaves only the final one."""

    steps: PositiveInt
    seeds: list[NonNegativeInt] = Field(min_length=1)
    backend: str = "auto"
    device: str | None = None
    precision: Precision = "float32"
    real_env: bool = False
    workers: NonNegativeInt = 0
    eval_every: NonNegativeInt | None = None
    eval_episodes: PositiveInt | None = None
    checkpoint_every: NonNegativeInt | None = None
    log: list[str] = []

    @classmethod
    def given(cls, **values: Any) -> "Options":
        try:
            return cls(**values)
        except ValidationError as error:
            detail = error.errors()[0]
            option = "--" + str(detail["loc"][0]).replace("_", "-")
            raise InputError(f"cannot use {detail['input']!r}", detail["msg"].lower(), Place(option)) from None


class Record(BaseModel):
    format: int = FORMAT
    algorithm: str
    options: Options
    environment: dict[str, Any]
    spaces: dict[str, Any]
    time_limit: PositiveInt | None
    one_by_one: bool  # each seed has a trainer and checkpoints of its own
    modules: list[str]  # where the spec's outside components came from
    versions: dict[str, str]
    spec: str

    @classmethod
    def of(cls, graph: Graph, environment: Environment, options: Options) -> "Record":
        functions = (inspect.unwrap(node.component.function) for node in graph.nodes if node.component)
        return cls(
            algorithm=graph.spec.name,
            options=options,
            environment=environment.to_json(),
            spaces=environment.codec.to_json(),
            time_limit=environment.problem.time_limit,
            one_by_one=graph.source.workers > 0,
            modules=sorted({f.__module__ for f in functions if not f.__module__.startswith("composer.")}),
            versions=versions(),
            spec=graph.spec.to_yaml(),
        )

    @classmethod
    def read(cls, directory: Path) -> "Record":
        path = directory / RECORD
        try:
            return parse_stored(cls, path.read_bytes(), path)
        except (FileNotFoundError, NotADirectoryError):
            fix = f"name a directory that `composer train` wrote; it holds {RECORD}"
            raise InputError("there is no run here", fix, Place(str(directory))) from None
        except (OSError, ValueError) as error:
            raise InputError(f"cannot read the run: {error}", "restore this file", Place(str(path))) from None

    @property
    def groups(self) -> list[list[int]]:
        """The seeds that train together."""
        return [[seed] for seed in self.options.seeds] if self.one_by_one else [self.options.seeds]

    @property
    def codec(self) -> Codec:
        try:
            return Codec.from_json(self.spaces)
        except (KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
            raise InputError(f"the run's spaces are damaged ({error!r})", "restore this file", Place(RECORD)) from None

    @property
    def problem(self) -> Problem:
        codec = self.codec
        return Problem(codec.observations, codec.actions, self.time_limit)

    def load_spec(self) -> Spec:
        """The equations as they were trained, whatever has become of the files that they came from."""
        spec = parse_spec(self.spec, self.algorithm)
        if missing := [module for module in self.modules if module not in sys.modules]:
            try:
                check(spec)
            except InputError as error:
                if error.rule == "unknown-name":
                    cause = f"the run's spec uses components of `{missing[0]}`, and a run directory never imports code"
                    raise InputError(cause, f"if you trust that module, pass `--import {missing[0]}`") from None
        return spec

    def load_environment(self, env: Any = None) -> Environment:
        """The recorded environment, or `env` if it has the same spaces."""
        environment = Environment.from_json(self.environment) if env is None else as_environment(env)
        ours, theirs = self.codec, environment.codec
        for what, trained, offered in (
            ("observations", ours.observations, theirs.observations),
            ("actions", ours.actions, theirs.actions),
        ):
            if trained != offered:
                cause = f"`{environment.name}` has other {what} than the run was trained on: {offered}, not {trained}"
                raise InputError(cause, "use the same environment, arguments, wrappers and `--frames`")
        return environment


def parse_stored(model: type[Model], content: bytes, path: Path) -> Model:
    """Raises ValueError where the content is damaged."""
    data = from_json(content)
    if isinstance(data, Mapping) and data.get("format", FORMAT) != FORMAT:
        cause = f"this has format {data['format']}, and this version of Composer reads format {FORMAT}"
        raise InputError(cause, f"use the version of rl-composer that {RECORD} names", Place(str(path)))
    try:
        return model.model_validate(data)
    except ValidationError as error:
        detail = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, detail['loc'])) or path.name}: {detail['msg']}") from None


def versions() -> dict[str, str]:
    found = {"python": platform.python_version(), "platform": f"{platform.system()} {platform.machine()}"}
    for name in ("torch", "gymnasium", "numpy", "mujoco", "ale_py", "Box2D"):
        if version := getattr(sys.modules.get(name), "__version__", None):
            found[name] = str(version)
    try:
        return {"rl-composer": metadata.version("rl-composer"), **found}
    except metadata.PackageNotFoundError:  # imported from a checkout
        return found
