"""A .py file."""

import io
import tokenize
from pathlib import Path

from .lines import restore_lines, unix_lines
from .source import Location, Source


class Module(Source):
    def __init__(self, path: Path, original: bytes) -> None:
        self._encoding, _ = tokenize.detect_encoding(io.BytesIO(original).readline)
        super().__init__(path, original, unix_lines(original.decode(self._encoding)), {})

    def locate(self, line: int) -> Location:
        return Location(line)

    def render(self, new_text: str) -> bytes:
        if new_text == self.text:
            return self.original
        saved = self.original.decode(self._encoding)
        return restore_lines(saved, self.text, new_text).encode(self._encoding)
