"""The clock behind `seconds` and time limits. It stands still while code is loaded or compiled."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

_uncounted = 0.0


def now() -> float:
    return monotonic() - _uncounted


@contextmanager
def uncounted() -> Iterator[None]:
    global _uncounted
    start = now()
    try:
        yield
    finally:
        _uncounted += now() - start
