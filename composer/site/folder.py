"""Writing into a folder that may hold other things. Only files that bear our mark are replaced or removed."""

import os
from collections.abc import Mapping
from pathlib import Path

from composer.errors import InputError, Place

_MARK_WITHIN = 400  # bytes from the start


def mark(name: str) -> str:
    """It names the file, so that a copy under another name is its maker's."""
    return f"Written by `composer docs` as {name}; it is rewritten each time."


def _is_ours(path: Path, name: str) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return mark(name).encode() in file.read(_MARK_WITHIN)


def _holds(path: Path, content: bytes) -> bool:
    """The font can bear no mark, but writing the same bytes again loses nothing."""
    return path.is_file() and path.read_bytes() == content


def write_folder(out: Path, files: Mapping[str, bytes], suffix: str) -> None:
    """Writes all of `files` or none, and removes our pages with this suffix that are no longer among them."""
    try:
        _require_free(out, files)
        for name, content in files.items():
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            (out / name).write_bytes(content)
        for folder in {(out / name).parent for name in files}:
            for path in folder.glob(f"*{suffix}"):
                if (name := path.relative_to(out).as_posix()) not in files and _is_ours(path, name):
                    path.unlink()
    except OSError as error:
        place = Place(str(error.filename or out))
        raise InputError(f"cannot write the site: {error.strerror}", "choose another `--out`", place) from None


def _require_free(out: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        path = out / name
        if path.parent.exists() and not path.parent.is_dir():
            path = path.parent
        elif not os.path.lexists(path) or _is_ours(path, name) or _holds(path, content):
            continue
        cause = "this is in the way of the site, and `composer docs` did not write it"
        raise InputError(cause, "move it, or choose another `--out`", Place(str(path)))
