"""Reports of what went wrong inside a user's environment."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from composer.errors import ComposerError, RunError

_PACKAGE = str(Path(__file__).parent)


def their_traceback(error: BaseException) -> str:
    """The frames below this package's last one; empty when the error arose here."""
    frames = traceback.extract_tb(error.__traceback__)
    ours = [depth for depth, frame in enumerate(frames) if frame.filename.startswith(_PACKAGE)]
    theirs = [frame for frame in frames[max(ours, default=-1) + 1 :] if not frame.filename.startswith("<frozen")]
    return "".join(traceback.format_list(theirs)).rstrip()


def blame(error: Exception, name: str, when: str) -> ComposerError:
    if isinstance(error, ComposerError):
        return error
    summary = f"{type(error).__name__}: {error}"
    if trace := their_traceback(error):
        return RunError(
            f"the environment `{name}` raised an exception in its own code {when}:\n{trace}\n{summary}",
            "mend the environment at the line shown",
        )
    return RunError(
        f"the environment `{name}` returned something that does not fit its spaces {when} ({summary})",
        "`reset` returns (observation, info) and `step` returns (observation, reward, terminated, truncated, info); "
        "gymnasium.utils.env_checker.check_env tests both",
    )


@contextmanager
def blaming(name: str, when: str) -> Iterator[None]:
    try:
        yield
    except ComposerError:
        raise
    except Exception as error:
        raise blame(error, name, when) from error
