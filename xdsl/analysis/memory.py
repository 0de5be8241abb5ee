"""Keeps tables and models from one check of a changing spec to the next.

A model that comes back as the same object keeps all that the back ends prepared from it. Keys hold
the contents of files and Python objects, so whatever was saved or fitted again is read again.
"""

from __future__ import annotations

import pickle
from collections.abc import Callable, Hashable
from hashlib import blake2b
from pathlib import Path
from typing import Any, TypeVar

Made = TypeVar("Made")


class Memory:
    def __init__(self, capacity: int = 0) -> None:
        self._capacity = capacity
        self._kept: dict[Hashable, Any] = {}

    def recall(self, make: Callable[[], Made], *key: Hashable, of: object = None) -> Made:
        """What `make` gave for this key, and for the same contents of the file or object `of`."""
        if not self._capacity:
            return make()
        try:
            contents = of.read_bytes() if isinstance(of, Path) else pickle.dumps(of)
        except Exception:  # a file that `make` will report, or an object that does not pickle
            return make()
        key = (*key, blake2b(contents).digest())
        made: Made = self._kept.pop(key) if key in self._kept else make()
        self._kept[key] = made
        if len(self._kept) > self._capacity:
            del self._kept[next(iter(self._kept))]
        return made
