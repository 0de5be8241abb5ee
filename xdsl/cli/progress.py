"""A progress bar for runs over many rows, on a terminal only."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from time import monotonic
from typing import TypeVar

Event = TypeVar("Event")

WIDTH = 30
_ERASE = "\r\x1b[K"


def with_progress(events: Iterable[Event], total: int) -> Iterator[Event]:
    """The bar is erased before each event is passed on, so that it never mixes with other text."""
    if not sys.stderr.isatty():
        yield from events
        return
    start = drawn = monotonic()
    showing = False
    try:
        for done, event in enumerate(events, start=1):
            if showing and (sys.stdout.isatty() or getattr(event, "error", None)):
                showing = not _show("")
            yield event
            if (now := monotonic()) - drawn > 0.1 and done < total:
                bar = ("█" * (WIDTH * done // total)).ljust(WIDTH, "░")
                left = (now - start) * (total - done) / done
                drawn, showing = now, _show(f"{bar} {done:,} of {total:,}, {left:,.0f} s left")
    finally:
        if showing:
            _show("")


def _show(line: str) -> bool:
    sys.stdout.flush()
    print(_ERASE + line, end="", file=sys.stderr, flush=True)
    return True
