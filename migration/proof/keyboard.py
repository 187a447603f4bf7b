"""What a program reads from standard input, which a replay gives it again."""

import builtins
import getpass
import io
import sys
from dataclasses import dataclass
from typing import Any, Callable, Optional

from ...callbacks.secrets import secrecy
from ...callbacks.shapes import REDACTED


@dataclass
class Typed:
    text: str = ""
    at_terminal: bool = False


class Keyboard(io.TextIOBase):
    """Stands in for `sys.stdin`. It gives what was `recorded`, unless something is piped in."""

    def __init__(self, recorded: Optional[Typed], learn_secret: Callable[[str], None]) -> None:
        self._learn_secret = learn_secret
        self._stdin: Any = sys.stdin or io.TextIOWrapper(io.BufferedReader(io.BytesIO()))
        self._input: Callable[[object], str] = builtins.input
        self._getpass = getpass.getpass
        self._recorded, self._source = recorded, None if recorded else self._stdin
        self._read: list[str] = []

    def attach(self) -> None:
        sys.stdin, builtins.input, getpass.getpass = self, self._ask, self._ask_unseen

    def typed(self) -> Typed:
        return Typed("".join(self._read), self.isatty())

    def read(self, size: Optional[int] = -1, /) -> str:
        return self._noted(self._stream().read(size))

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        return self._noted(self._stream().readline(size))

    def readable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._recorded.at_terminal if self._recorded else bool(self._stdin.isatty())

    def fileno(self) -> int:
        return int(self._stdin.fileno())

    @property
    def encoding(self) -> str:  # type: ignore[override]
        return str(self._stdin.encoding)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stdin, name)

    def _stream(self) -> Any:
        if self._source is None and self._recorded:
            is_piped = not self._stdin.isatty() and self._stdin.buffer.peek(1)
            self._source = self._stdin if is_piped else io.StringIO(self._recorded.text)
        return self._source

    def _noted(self, text: str) -> str:
        self._read.append(text)
        return text

    def _answer(self) -> str:
        if not (line := self.readline()):
            raise EOFError("EOF when reading a line")
        return line.removesuffix("\n")

    def _ask(self, prompt: object = "", /) -> str:
        if sys.stdin is not self:  # the program supplies the answers itself
            return self._input(prompt)
        print(prompt, end="", flush=True)
        start = len(self._read)
        answer: str = self._answer()
        if secrecy(str(prompt).rstrip(" \n:?>")) == 2:
            self._hide(answer, start)
        return answer

    def _ask_unseen(self, prompt: str = "Password: ", *args: Any, **kwargs: Any) -> str:
        start = len(self._read)
        is_replayed = self._recorded and sys.stdin is self
        answer = self._answer() if is_replayed else self._getpass(prompt, *args, **kwargs)
        self._hide(answer, start)
        return answer

    def _hide(self, answer: str, start: int) -> None:
        self._learn_secret(answer)
        self._read[start:] = [f"{REDACTED if answer else ''}\n"]
