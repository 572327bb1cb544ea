"""Loading users' components and environments. Only an option or an installed entry point does, never a spec file."""

import sys
import traceback
from collections.abc import Iterable
from functools import cache
from importlib import import_module, metadata
from pathlib import Path

from composer.errors import ComposerError, InputError, Place

ENTRY_POINTS = "composer.components"


def import_modules(names: Iterable[str]) -> None:
    """Modules by name, from the working directory too, or by the path of a `.py` file."""
    for name in names:
        is_file = name.endswith(".py")
        folder = str(Path(name).resolve().parent if is_file else Path.cwd())
        if folder not in sys.path:
            sys.path.insert(0, folder)
        module = Path(name).stem if is_file else name
        try:
            import_module(module)
        except ComposerError:
            raise
        except Exception as error:
            if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
                raise InputError(
                    f"there is no module `{name}`", "give its import name, or the path of its file"
                ) from None
            frames = [f for f in traceback.extract_tb(error.__traceback__) if "importlib" not in f.filename][1:]
            place = Place(frames[0].filename, frames[0].lineno) if frames else None
            raise InputError(f"importing `{name}` failed: {type(error).__name__}: {error}", place=place) from error


@cache
def load_entry_points() -> None:
    import_modules(entry.module for entry in metadata.entry_points(group=ENTRY_POINTS))
