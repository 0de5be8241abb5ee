"""Universal Binary JSON, as far as XGBoost writes it."""

from __future__ import annotations

import struct
from typing import Any

from xdsl.loaders.models.saved import require

_NUMBERS = {"i": "b", "U": "B", "I": "h", "l": "i", "L": "q", "d": "f", "D": "d"}
_CONSTANTS = {"Z": None, "T": True, "F": False}


def loads(content: bytes) -> Any:
    return _Reader(content).value()


class _Reader:
    def __init__(self, content: bytes) -> None:
        self._content = content
        self._at = 0

    def value(self) -> Any:
        if (marker := self._marker()) in _NUMBERS:
            return self._numbers(marker, 1)[0]
        if marker == "S":
            return self._text()
        if marker == "[":
            return self._array()
        if marker == "{":
            entries = {}
            while not self._skips("}"):
                key = self._text()
                entries[key] = self.value()
            return entries
        require(marker in _CONSTANTS, f"byte {self._at} starts no value")
        return _CONSTANTS[marker]

    def _array(self) -> list[Any]:
        marker = self._marker() if self._skips("$") else None
        if self._skips("#"):
            count = self._count()
            return self._numbers(marker, count) if marker else [self.value() for _ in range(count)]
        values = []
        while not self._skips("]"):
            values.append(self.value())
        return values

    def _take(self, size: int) -> bytes:
        start, self._at = self._at, self._at + size
        require(start <= self._at <= len(self._content), "it ends too early")
        return self._content[start : self._at]

    def _marker(self) -> str:
        return chr(self._take(1)[0])

    def _skips(self, marker: str) -> bool:
        found = self._content.startswith(marker.encode(), self._at)
        self._at += found
        return found

    def _numbers(self, marker: str, count: int) -> list[Any]:
        code = _NUMBERS[marker]
        block = self._take(count * struct.calcsize(f">{code}"))
        return list(struct.unpack(f">{count}{code}", block))

    def _count(self) -> int:
        return int(self._numbers(self._marker(), 1)[0])

    def _text(self) -> str:
        return self._take(self._count()).decode()
