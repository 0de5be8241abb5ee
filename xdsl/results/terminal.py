"""Text that is safe to show on a terminal, in colour only if it is one."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TextIO

from xdsl.errors import SpecErrors, XplError

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
# Control characters, those that reorder text, and those that no file can hold.
_UNSAFE = re.compile(
    "[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def harmless(text: object) -> str:
    """A name or a category on one line, with nothing that a terminal would obey."""
    escaped = _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))
    return escaped.replace("\n", "\\n")


@dataclass(frozen=True, slots=True)
class Style:
    colour: bool = False

    @staticmethod
    def of(stream: TextIO) -> Style:
        return Style(stream.isatty() and not os.environ.get("NO_COLOR"))

    def __call__(self, text: object, look: str | None = None) -> str:
        safe = harmless(text)
        return f"\x1b[{_CODES[look]}m{safe}\x1b[0m" if self.colour and look and safe else safe

    def table(self, rows: Sequence[Sequence[str]], *looks: str | None) -> list[str]:
        """Aligned columns, each with its look."""
        cells = [[harmless(cell) for cell in row] for row in rows]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        styles = [*looks, *[None] * len(widths)]
        return [
            "  ".join(
                self(cell, look) + " " * (width - len(cell))
                for cell, width, look in zip(row, widths, styles, strict=False)
            ).rstrip()
            for row in cells
        ]


def error_text(error: XplError, style: Style) -> str:
    """The place and the cause, the line with a caret, and a likely fix."""
    if isinstance(error, SpecErrors):
        return "\n".join(error_text(each, style) for each in error.errors)
    span = error.span
    place = style(f"{span}: ", "bold") if span else ""
    lines = [f"{place}{style('error', 'red')}: {style(error.cause)}"]
    if span is not None:
        line = span.source.text.split("\n")[span.line - 1].replace("\t", " ").rstrip("\r")
        first = max(0, span.column - 81)  # of a very long line, the part around the place
        before, rest = line[first : span.column - 1], line[span.column - 1 : span.column + 119]
        marks = "^" * max(1, len(harmless(rest[: span.end - span.start])))
        margin = " " * len(str(span.line))
        lines.append(f"  {style(f'{span.line} |', 'dim')} {style(before + rest)}")
        lines.append(
            f"  {margin} {style('|', 'dim')} {' ' * len(style(before))}{style(marks, 'red')}"
        )
    if error.hint:
        lines.append(f"  {style('hint', 'cyan')}: {style(error.hint)}")
    return "\n".join(lines) + "\n"
