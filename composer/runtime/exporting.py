"""`export`: a policy as an ONNX or torch.export file that needs nothing of this package."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import torch
from torch import Tensor

from composer.errors import ComposerError, InputError, Place, RunError, suggest
from composer.runtime.directory import atomically, require_file_place
from composer.runtime.run import Run, load_run
from composer.runtime.standalone import Standalone

SUFFIXES = {"onnx": ".onnx", "torch": ".pt2"}
_EXAMPLE_ROWS = 7  # tracing would take 0 or 1 for a fixed size


@dataclass(frozen=True)
class Exported:
    path: Path
    inputs: dict[str, str]  # the type and shape of each, in order
    outputs: dict[str, str]

    def __str__(self) -> str:
        groups = {"input": self.inputs, "output": self.outputs}
        lines = [f"  {kind} {name}: {form}" for kind, group in groups.items() for name, form in group.items()]
        return "\n".join([f"wrote {self.path}", *lines])


def _form(row: Tensor, is_batched: bool) -> str:
    return (
        f"{str(row.dtype).removeprefix('torch.')} [{', '.join(['batch' if is_batched else '1', *map(str, row.shape)])}]"
    )


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporters warn about packages and operators that no policy uses."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)


def _split_by_slices(x: Tensor, size: int, dim: int = 0) -> list[Tensor]:
    """The ONNX optimiser fails on a split whose size follows the batch."""
    pieces = int((x.shape[dim] + size - 1) // size)
    return [torch.ops.aten.slice(x, dim, i * size, (i + 1) * size) for i in range(pieces)]


def _program(module: Standalone) -> tuple[torch.export.ExportedProgram, bool]:
    """And whether it takes any number of rows. One that fixes the number, as `len(x)` does, takes a single row."""
    sizes = (tuple({0: torch.export.Dim.AUTO} for _ in module.inputs),)
    batch = tuple(described.batch(_EXAMPLE_ROWS) for described in module.inputs)
    program = torch.export.export(module, batch, dynamic_shapes=sizes, strict=False)
    if program.range_constraints:
        return program, True
    return torch.export.export(module, tuple(described.batch(1) for described in module.inputs), strict=False), False


def export(
    run: Run | str | Path, *, seed: int | None = None, format: str | None = None, out: str | Path | None = None
) -> Exported:
    """Writes a seed's policy with its normalisation and action scaling inside, for batches of any size."""
    run = run if isinstance(run, Run) else load_run(run)
    format = format or ("torch" if str(out).endswith(SUFFIXES["torch"]) else "onnx")
    if format not in SUFFIXES:
        raise InputError(f"there is no format called `{format}`", suggest(format, SUFFIXES), Place("--format"))
    if format == "onnx" and not all(map(find_spec, ("onnx", "onnxscript"))):
        fix = "pip install 'rl-composer[onnx]', or use `--format torch`"
        raise InputError("ONNX needs the onnx extra, which is not installed", fix)
    policy = run.policy(seed)
    path = run.path / f"policy-{policy.seed}{SUFFIXES[format]}" if out is None else Path(out).expanduser()
    require_file_place(path)
    if path.suffix != SUFFIXES[format]:
        raise InputError(
            f"this is no name for a file in {format} format", f"end it in {SUFFIXES[format]}", Place(str(path))
        )
    module = Standalone(policy)
    names = [described.name for described in module.inputs]
    with _quietly(), atomically(path) as unfinished:
        try:
            program, is_batched = _program(module)
            if format == "torch":
                program.example_inputs = None  # they would be pickled
                with unfinished.open("wb") as file:
                    torch.export.save(program, file)
            else:
                program = program.run_decompositions({torch.ops.aten.split.Tensor: _split_by_slices})
                converted = torch.onnx.export(program, input_names=names, output_names=module.outputs, verbose=False)
                assert converted is not None
                if is_batched:
                    converted.rename_axes({converted.model.graph.inputs[0].shape[0]: "batch"})  # type: ignore
                converted.save(unfinished, external_data=False)
        except (OSError, ComposerError):
            raise
        except Exception as error:
            cause = f"exporting failed: {type(error).__name__}: {str(error).strip()[-1000:]}"
            raise RunError(cause, "use only operations that the format has in `act` and its networks") from error
    results = module(*(described.batch(1) for described in module.inputs))
    outputs = zip(module.outputs, results if isinstance(results, tuple) else [results], strict=True)
    inputs = {described.name: _form(described.example, is_batched) for described in module.inputs}
    return Exported(path, inputs, {name: _form(batch[0], is_batched) for name, batch in outputs})
