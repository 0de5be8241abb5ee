"""Whether a result is what its query expects, and so whether it counts as a failure."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction

from xdsl.errors import InternalFault
from xdsl.ir.spec import Expectation, Query, Status
from xdsl.results.records import Fault, Result

TOLERANCE = 1e-6

_SIGNS = {"=": (0,), "!=": (-1, 1), "<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1)}


def judged(result: Result, query: Query) -> Result:
    unmet = tuple(filter(None, (_complaint(check, result) for check in query.expectations)))
    fault = fault_of(result.status, bool(unmet), query)
    if isinstance(result.error, InternalFault):
        fault = Fault.INTERNAL
    return replace(result, unmet=unmet, fault=fault) if fault else result


def fault_of(status: Status, unmet: bool, query: Query) -> Fault | None:
    """A status that was expected is no failure."""
    if not any((c.subject, c.op, c.wanted) == ("status", "=", status) for c in query.expectations):
        if status == "invalid":
            return Fault.BAD_INPUT
        if status == "timeout":
            return Fault.TIME_LIMIT
        unmet |= query.kind == "verify" and status != "holds"
    return Fault.CHECK_FAILED if unmet else None


def _complaint(check: Expectation, result: Result) -> str | None:
    actual = len(result.answers) if check.subject == "count" else getattr(result, check.subject)
    if actual is None:
        return f"expected {check.span.text}, but there is no {check.subject}"
    if isinstance(check.wanted, str):
        sign = int(actual != check.wanted)
    else:
        excess = Fraction(actual) - check.wanted
        allowance = TOLERANCE * max(1, abs(actual)) if check.subject == "value" else 0
        sign = (excess > allowance) - (excess < -allowance)
    if sign in _SIGNS[check.op]:
        return None
    return f"expected {check.span.text}, but the {check.subject} is {actual}"
