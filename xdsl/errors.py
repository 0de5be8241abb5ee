"""Errors as records: a cause, a place and a likely fix."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

MOST_ERRORS = 100  # reading a spec stops at this many

_QUOTED_OR_SPACE = re.compile(r'("(?:\\.|[^"\\\n])*"|`[^`\n]*`|“[^”\n]*”)|(?:\s|#.*)+')


@dataclass(frozen=True, slots=True)
class Source:
    name: str
    text: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class Span:
    """The characters of a source from `start` up to `end`."""

    source: Source
    start: int
    end: int

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.text.rfind("\n", 0, self.start)

    @property
    def text(self) -> str:
        """What is written there, on one line and without comments."""
        written = self.source.text[self.start : self.end]
        return _QUOTED_OR_SPACE.sub(lambda match: match[1] or " ", written).strip()

    def __contains__(self, other: Span) -> bool:
        return self.source is other.source and self.start <= other.start and other.end <= self.end

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"


class XplError(Exception):
    """A fault in a spec, a file, a row or the usage."""

    def __init__(self, cause: str, span: Span | None = None, hint: str | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.span = span
        self.hint = hint

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.cause, self.span, self.hint)

    @property
    def message(self) -> str:
        return self.cause + (f" ({self.hint})" if self.hint else "")

    def __str__(self) -> str:
        return (f"{self.span}: " if self.span else "") + self.message


class SpecErrors(XplError):
    """Every error that was found in a spec."""

    def __init__(self, errors: list[XplError]) -> None:
        super().__init__(errors[0].cause, errors[0].span, errors[0].hint)
        self.errors = errors

    def __str__(self) -> str:
        return "\n".join(map(str, self.errors))


class Refusal(XplError):
    """A back end cannot express or decide a problem. Another one may."""


class InternalFault(XplError):
    """xpl or a solver went wrong, as when an answer fails its replay."""


def as_error(raised: Exception) -> XplError:
    """A bad file, or running out of stack, floats or memory, is no internal fault."""
    match raised:
        case XplError():
            return raised
        case RecursionError():
            error = XplError("this is nested too deeply")
        case OverflowError():
            error = XplError("a number grows too large here", hint="keep values below 1e300")
        case OSError():
            error = XplError(f"{raised.filename or 'output'}: {raised.strerror}")
        case MemoryError():
            error = XplError("there is not enough memory for this")
        case _:
            error = InternalFault(f"internal fault: {type(raised).__name__}: {raised}")
    error.__cause__ = raised
    return error


@contextmanager
def located(span: Span | None) -> Iterator[None]:
    """Give `span` to errors that have no place of their own."""
    try:
        yield
    except (XplError, RecursionError, OverflowError, MemoryError, OSError) as raised:
        error = as_error(raised)
        error.span = error.span or span
        raise error from raised.__cause__


def no_such_file(path: Path, name: object, pattern: str = "*.*") -> XplError:
    neighbours = sorted(other.name for other in path.parent.glob(pattern))
    return XplError(f"there is no file {name}", hint=did_you_mean(path.name, neighbours))


def did_you_mean(name: object, known: Iterable[object]) -> str | None:
    """A hint that names the closest known spelling or, failing that, the choices."""
    from difflib import get_close_matches

    spellings = {str(choice).casefold(): str(choice) for choice in known}
    if close := get_close_matches(str(name).casefold(), spellings, n=1):
        return f"did you mean `{spellings[close[0]]}`?"
    if not spellings:
        return None
    choices = [f"`{choice}`" for choice in spellings.values()]
    return "the choices are " + ", ".join(choices[:12]) + (", ..." if len(choices) > 12 else "")
