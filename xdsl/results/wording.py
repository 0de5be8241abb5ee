"""Numbers, lists and conflicts in words, for every rendering that a person reads."""

from __future__ import annotations

from collections.abc import Iterable
from decimal import Decimal

from xdsl.results.records import Answer, Mimicry, Result, Shown


def value_text(value: Shown) -> str:
    """Every digit of a value, since a point is valid only as it is printed."""
    if value is None:
        return "missing"
    if isinstance(value, str | bool):
        return str(value)
    if not 1e-7 < abs(value) < 1e16 and value:
        return str(value)
    return format(Decimal(str(value)), ",f" if abs(value) >= 10_000 else "f")


def measure_text(value: float) -> str:
    """A distance, a score or a mean, to six digits."""
    return value_text(int(value) if float(value).is_integer() else float(f"{value:.6g}"))


def seconds_text(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:,.1f} s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(items: Iterable[str], last_joint: str = "and") -> str:
    *others, last = [*items] or [""]
    return f"{', '.join(others)} {last_joint} {last}" if others else last


def row_title(query: str, row: int | None, identity: Shown) -> str:
    if row is None:
        return query
    return f"{query}, row {row}" + ("" if identity is None else f" ({identity})")


def claim_text(result: Result, answer: Answer) -> str:
    """What an explanation explains."""
    names_class = answer.prediction is not None and result.asked.endswith(")")
    return f"{result.asked} = {answer.prediction}" if names_class else result.asked


def conflict_text(result: Result) -> str:
    """Why an infeasible result has no answer. The lines of its conflict follow this."""
    conflict = result.conflict or ()
    opening, verb = {
        "verify": ("Nothing was proved, since the premises can never hold", "them"),
        "contrast": ("There is no contrast", "it"),
        "abduce": ("There is nothing to explain", "this instance"),
        "attribute": ("There is nothing to explain", "this instance"),
    }.get(result.kind, ("There is no answer", "it"))
    if not conflict:
        return f"{opening}: the outcome is the same across the declared domains."
    lines = listed(str(clash.line) for clash in conflict)
    if len(conflict) == 1:
        return f"{opening}: line {lines} rules {verb} out."
    return f"{opening}: lines {lines} together rule {verb} out."


def remarks(answer: Answer) -> list[str]:
    """What a reader must know before relying on the answer."""
    notes = [_mimicry_text(mimicry) for mimicry in answer.surrogates]
    if answer.near_tie:
        notes.append("This is a near tie: the library's rounding could tip it.")
    return notes


def _mimicry_text(mimicry: Mimicry) -> str:
    text = f"{mimicry.model} is a surrogate of {mimicry.of}, with fidelity {mimicry.fidelity:.1%}."
    if not mimicry.real:
        return text
    real = listed(f"{mimicry.of}({name}) = {label}" for name, label in mimicry.real.items())
    return f"{text} The real model {'agrees' if mimicry.confirmed else 'DISAGREES'}: {real}."
