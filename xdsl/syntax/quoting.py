"""Writes the user's names and labels so that xpl reads them back."""

from __future__ import annotations

import json
from collections.abc import Container
from math import isfinite

from xdsl.ir.domains import Label

RESERVED = frozenset(["not", "and", "or", "implies", "iff", "in", "if", "then", "else", "missing"])


def is_bare(name: str) -> bool:
    return name.isidentifier() and name.replace("_", "a").isalnum() and name not in RESERVED


def quote_name(name: str) -> str:
    return name if is_bare(name) else "`" + name.replace("`", "``") + "`"


def quote_label(label: Label, feature_names: Container[str] = ()) -> str:
    """A bare name that is also a feature's would be ambiguous, so it becomes a string."""
    if isinstance(label, int | float) and isfinite(label):
        return str(label)
    text = str(label)
    if is_bare(text) and text not in feature_names:
        return text
    return json.dumps(text, ensure_ascii=not text.isprintable())
