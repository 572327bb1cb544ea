"""A study's directory: which runs are finished, and which batches were begun."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel

from composer.errors import InputError, Place
from composer.runtime.directory import locked, remove, write_text

FORMAT = 1
RECORD = "study.json"
OUTPUTS = ("report.html", "results.json", "runs.csv", "curves.csv", "comparisons.csv", "table.tex", "figures")
_BATCHES, _CHECKPOINTS = "batches", "unfinished"

Lane = tuple[str, int]  # an arm's key and a seed
Model = TypeVar("Model", bound=BaseModel)


class Outcome(BaseModel):
    key: str
    seed: int
    status: Literal["ok", "diverged"]
    final: float | None
    curve: list[float | None]  # at evenly spaced steps; None where no episode ended, and after diverging
    diverged_at: int | None = None  # the index of the first such point


class Finished(BaseModel):
    """One batch."""

    runs: list[Outcome]
    setup_seconds: float  # mostly compiling
    seconds: float
    backend: str
    device: str
    versions: dict[str, str]


class _Version(BaseModel):
    format: int


class _Record(_Version):
    batches: list[list[Lane]] = []


def batch_name(lanes: Sequence[Lane]) -> str:
    return hashlib.sha256(repr([tuple(lane) for lane in lanes]).encode()).hexdigest()[:20]


def _read(model: type[Model], path: Path, fix: str) -> Model:
    try:
        return model.model_validate_json(path.read_bytes())
    except (OSError, ValueError) as error:
        why = error.strerror if isinstance(error, OSError) else "it is damaged"
        raise InputError(f"cannot read this file of the study: {why}", fix, Place(str(path))) from None


class StudyDirectory:
    """Reading needs no lock, since every file appears whole or not at all."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def _record(self) -> _Record:
        path, elsewhere = self.path / RECORD, "choose another directory with `--out`"
        if not path.exists():
            for name in (*OUTPUTS, _BATCHES, _CHECKPOINTS, "summary.json"):
                if (self.path / name).exists():
                    raise InputError(f"this is no study, and it holds `{name}`", elsewhere, Place(str(self.path)))
            return _Record(format=FORMAT)
        if (found := _read(_Version, path, elsewhere).format) != FORMAT:
            cause = f"this study has format {found}, and this version of Composer reads format {FORMAT}"
            raise InputError(cause, elsewhere, Place(str(path)))
        return _read(_Record, path, elsewhere)

    def begun(self) -> list[list[Lane]]:
        return self._record().batches

    def finished(self) -> list[Finished]:
        self._record()
        paths = sorted((self.path / _BATCHES).glob("[!.]*.json"))
        return [_read(Finished, path, "remove it, and its runs are trained again") for path in paths]

    @contextmanager
    def writing(self) -> Iterator[None]:
        self._record()
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            place = Place(str(self.path))
            raise InputError(f"cannot write here: {error.strerror}", "choose another directory", place) from None
        with locked(self.path):
            yield

    def begin(self, batches: list[list[Lane]]) -> None:
        write_text(self.path / RECORD, _Record(format=FORMAT, batches=batches).model_dump_json())
        for folder in (_BATCHES, _CHECKPOINTS):
            (self.path / folder).mkdir(exist_ok=True)
        for stale in set((self.path / _CHECKPOINTS).iterdir()) - set(map(self.checkpoint, batches)):
            remove(stale)

    def checkpoint(self, lanes: Sequence[Lane]) -> Path:
        return self.path / _CHECKPOINTS / f"{batch_name(lanes)}.safetensors"

    def store(self, batch: Finished) -> None:
        lanes = [(run.key, run.seed) for run in batch.runs]
        write_text(self.path / _BATCHES / f"{batch_name(lanes)}.json", batch.model_dump_json())
        remove(self.checkpoint(lanes))
