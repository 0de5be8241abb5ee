"""How people write numbers, names and missing values in a table."""

from __future__ import annotations

import re
from math import isfinite
from typing import Literal, TypeAlias
from unicodedata import normalize

Mark: TypeAlias = Literal[".", ","]  # the decimal mark
MARKS: tuple[Mark, Mark] = (".", ",")

TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
_UNKNOWN = {"", "?", "-", "--", "–", "—", "na", "n/a", "n.a", "#n/a", "<na>", "nan", "null", "none"}

_PLAIN = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_GROUPED = {
    mark: re.compile(
        rf"[-+]?[1-9][0-9]{{0,2}}([{other} '’])(?:[0-9]{{2,3}}\1)*[0-9]{{3}}(?:[{mark}][0-9]*)?"
    )
    for mark, other in zip(MARKS, reversed(MARKS), strict=True)
}


def tidy(text: str) -> str:
    """The text without the differences that nobody can see."""
    return normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ").strip().strip("\0")


def folded(text: str) -> str:
    """What the spellings of one category have in common."""
    return " ".join(normalize("NFKC", text).casefold().split()).removesuffix(".")


def folded_name(name: str) -> str:
    """What the spellings of one column name have in common."""
    return re.sub(r"(?<=\w)-(?=\w)|[ _]", "", folded(name))


def means_unknown(text: str) -> bool:
    """Whether the text stands for a missing value, unless it is a category."""
    return folded(text) in _UNKNOWN or text == "missing"


def read_number(text: str, mark: Mark = ".") -> int | float | None:
    """The finite number that is written with this decimal mark, as an int if it is whole."""
    if mark == "," or not _PLAIN.fullmatch(text):
        text = normalize("NFKC", text).replace("−", "-")
        if grouped := _GROUPED[mark].fullmatch(text):
            text = text.replace(grouped[1], "")
        elif mark == "," and "." in text:
            return None
        if not _PLAIN.fullmatch(text := text.replace(mark, ".")):
            return None
    value = float(text)
    if abs(value) >= 2**53 and len(text) < 300 and text.lstrip("+-").isdigit():
        return int(text)
    return narrowest(value)


def narrowest(value: int | float) -> int | float | None:
    """An int where that loses nothing, and None for what is not finite."""
    if isinstance(value, int) or (value.is_integer() and abs(value) < 2**53):
        return int(value)
    return value if isfinite(value) else None


def quoted(cell: object) -> str:
    """A cell for a message: short, on one line and harmless to a terminal."""
    text = str(cell)
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[:60])
    return f"`{shown}...`" if len(text) > 60 else f"`{shown}`"
