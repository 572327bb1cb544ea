"""Putting off Ctrl-C and SIGTERM until the state is whole and can be saved."""

import signal
import threading
from typing import Any, NoReturn, Self


class Interruption:
    """Notes the first signal. A second one has its usual effect at once."""

    def __init__(self) -> None:
        self.number: int | None = None
        self._usual: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            self._usual = {number: signal.signal(number, self._note) for number in (signal.SIGINT, signal.SIGTERM)}
        return self

    def __exit__(self, *_: object) -> None:
        while self._usual:
            number, handler = self._usual.popitem()
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def _note(self, number: int, _: object) -> None:
        self.number = number
        self.__exit__()

    def deliver(self) -> NoReturn:
        if self.number == signal.SIGINT:
            raise KeyboardInterrupt
        raise SystemExit(128 + signal.SIGTERM)
