"""Numbers, lists and conflicts in words, for every rendering that a person reads."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal

from xdsl.results.records import Answer, Mimicry, PathRule, Result, Scene, Shown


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
    rounded = value if float(value).is_integer() else float(f"{value:.6g}")
    return value_text(int(rounded) if float(rounded).is_integer() else rounded)


def reading_text(value: float) -> str:
    """To six digits, or more where those would pass for a round bound that it lies just beyond."""
    for digits in range(6, 16):
        rounded = float(f"{value:.{digits}g}")
        if rounded != float(f"{value:.{digits - 1}g}") and not rounded.is_integer():
            break
    return value_text(int(rounded) if rounded.is_integer() else rounded)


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


def lead(result: Result, answer: Answer) -> tuple[str, str, str]:
    """What an answer says, up to its details: the words before its claim, the claim, the rest."""
    claim = claim_text(result, answer)
    match result.kind:
        case "abduce" if not answer.features:
            return "", claim, f", whatever the features are{_reach_text(result.scene)}."
        case "abduce":
            reach = _reach_text(result.scene)
            return "", claim, f", whatever the other features are{reach}, because:"
        case "contrast":
            names = answer.groups or answer.features or ()
            what = listed(names) if len(names) <= 5 else counted(len(names), "feature")
            return f"Changing {what} can overturn ", claim, ", for example:"
        case "attribute":
            among = counted(answer.explanations or 0, "explanation")
            return f"Shares of the {among}{' found so far' * answer.estimate} of ", claim, ":"
        case "project" if answer.support is not None:
            return f"{counted(answer.support, 'row')} of the table:", "", ""
        case "verify":
            return "It is violated by this counterexample:", "", ""
    if answer.value is None:
        return "", "", ""
    unproved = result.status == "timeout" and answer.bound is not None
    bound = f" (proved bound {measure_text(answer.bound or 0)})" * unproved
    change = ", with no change" * (answer.changes == {})
    value = (measure_text if answer.changes else reading_text)(answer.value)
    return "", f"{result.asked} = {value}", change + bound


def _reach_text(scene: Scene) -> str:
    """What an explanation takes for granted of the free features."""
    limits = [] if scene.within is None else [f"they move at most {scene.within:g} in linf"]
    if len(scene.assumed) > 3:
        limits.append(f"the {len(scene.assumed)} constraints on them hold")
    else:
        limits += (f"({text})" if " or " in text else text for text in scene.assumed)
    return f" (as long as {listed(limits)})" if limits else ""


def verdict_text(result: Result) -> str:
    """What a status says, where the answers do not say it all."""
    match result.status:
        case "infeasible":
            return conflict_text(result)
        case "unbounded":
            return f"There is no optimum: {result.asked} is unbounded."
        case "holds":
            return "It holds."
        case "timeout":
            sound = " What follows is sound, but not proved best or complete."
            return "Time ran out." + sound * bool(result.answers)
        case "invalid":
            return f"Not answered: {result.message}"
    return ""


def predictions_text(result: Result, answer: Answer) -> str:
    """What the models say of the points that were found, and not of those that were given."""
    given = [f"({name})" for name in result.scene.given if name not in result.open_instances]
    said = [
        f"{text} = {reading_text(value) if isinstance(value, float) else value}"
        for text, value in (answer.predictions or {}).items()
        if result.kind in ("contrast", "verify") or not any(name in text for name in given)
    ]
    return f"Then {listed(said)}." if said else ""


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
        reach = _reach_text(replace(result.scene, assumed=()))
        return f"{opening}: the outcome is the same for all values of the features{reach}."
    lines = listed(str(clash.line) for clash in conflict)
    spare = " It was not proved that each line is needed for that." * result.more
    if len(conflict) == 1:
        return f"{opening}: line {lines} rules {verb} out.{spare}"
    return f"{opening}: lines {lines} together rule {verb} out.{spare}"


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


def outcome_text(rule: PathRule) -> str:
    return f"{rule.model}({rule.instance}) = {rule.label}"


def confidence_text(rule: PathRule) -> str:
    return "" if rule.confidence is None else f" (confidence {rule.confidence:.3g})"


def cautions(result: Result) -> list[str]:
    warnings = [f"Warning: {warning}." for warning in result.warnings]
    return warnings + [f"FAILED: {complaint}." for complaint in result.unmet]


NOTHING_CHECKED = "Nothing was checked, since every row fails its instance's `where`."


def statuses_text(statuses: Counter[str], skipped: int = 0) -> str:
    counts = [*statuses.most_common(), ("skipped", skipped)]
    return ", ".join(f"{count:,} {status}" for status, count in counts if count)
