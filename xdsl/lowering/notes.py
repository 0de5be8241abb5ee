"""Text that maps a compiled program back to its spec."""

from __future__ import annotations

from textwrap import wrap

from xdsl.ir.domains import Feature
from xdsl.ir.formulas import BARE


def comment(marker: str, text: str) -> str:
    """Comment lines of printable ASCII, which nothing in the text can end early."""
    safe = "".join(c if " " <= c <= "~" else ascii(c)[1:-1] for c in text)
    return "\n".join(f"{marker} {line}" for line in wrap(safe, 200)) or marker


def variable_name(instance: str, feature: Feature) -> str:
    return feature.name if instance == BARE else f"{instance}.{feature.name}"


def call_name(model: str, instance: str) -> str:
    return model if instance == BARE else f"{model}({instance})"
