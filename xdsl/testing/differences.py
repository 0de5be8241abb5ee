"""How a result differs from the recorded one, in the user's terms."""

from __future__ import annotations

from math import isclose

from xdsl.results.json_format import Json
from xdsl.results.wording import listed, measure_text, value_text

MOST_SHOWN = 10  # answers of each side


def differences(before: Json | None, now: Json | None) -> list[str]:
    if before is None or now is None:
        return ["it is not in the record" if now else "it is in the record, but was not asked"]
    lines = []
    if before["status"] != now["status"]:
        lines.append(f"the status was {before['status']}, and is now {now['status']}")
    elif before.get("conflict") != now.get("conflict"):
        old, new = (listed(entry.get("conflict", ())) or "nothing" for entry in (before, now))
        lines += [f"was ruled out by: {old}", f"now ruled out by: {new}"]
    if before.get("id") != now["id"]:
        lines.append(f"this row was {before.get('id')}, and is now {now['id']}")
    gone, come = _unmatched(before, now), _unmatched(now, before)
    if len(gone) == len(come) == 1:
        lines += _gist(gone[0], come[0])
    for label, answers in ("was", gone), ("now", come):
        lines += [f"{label}: {_described(answer)}" for answer in answers[:MOST_SHOWN]]
        lines += [f"{label}: {len(answers) - MOST_SHOWN:,} more"] * (len(answers) > MOST_SHOWN)
    if not lines and before.get("more") != now["more"]:
        lines.append(f"the list of answers is {'no longer' if now['more'] else 'now'} complete")
    return lines


def _unmatched(entry: Json, other: Json) -> list[Json]:
    return [a for a in entry["answers"] if not any(_alike(a, b) for b in other["answers"])]


def _gist(old: Json, new: Json) -> list[str]:
    """Which names came, went or moved. Two long answers are hard to compare by eye."""
    before, now = (
        list(next((a[key] for key in ("ranking", "groups", "features", "changes") if key in a), ()))
        for a in (old, new)
    )
    changes = [
        f"{verb} {listed(names)}"
        for verb, these, those in (("adds", now, before), ("drops", before, now))
        if (names := [name for name in these if name not in those])
    ]
    if not changes and before != now:
        changes = ["has the same reasons in another order"]
    return [f"the answer {'; it '.join(changes)}"] if changes else []


def _alike(old: object, new: object, measured: bool = False) -> bool:
    """What a solver measured is compared to the 1e-6 that it is proved to, and the rest exactly."""
    match old, new:
        case dict(), dict():
            return old.keys() == new.keys() and all(
                _alike(old[key], new[key], measured or key in ("value", "changes")) for key in old
            )
        case list(), list():
            pairs = zip(old, new, strict=False)
            return len(old) == len(new) and all(_alike(a, b, measured) for a, b in pairs)
        case int() | float(), int() | float() if measured and float in (type(old), type(new)):
            return isclose(old, new, rel_tol=2e-6, abs_tol=2e-6)
    return old == new


def _described(answer: Json) -> str:
    parts = []
    if "prediction" in answer:
        parts.append(f"{answer['prediction']}")
    if names := answer.get("ranking") or answer.get("groups"):
        parts.append(f"reasons {listed(names)}")
    if "constraints" in answer:
        parts.append(" and ".join(answer["constraints"]) or "any values")
    elif "features" in answer:
        values = (f"{name} = {value_text(value)}" for name, value in answer["features"].items())
        parts.append(listed(values) or "no feature")
    for rule in answer.get("rules", ()):
        parts.append(f"if {rule['text']} then {rule['class']} [{rule['confidence']}]")
    if "shares" in answer:
        shares = (f"{name} {share:.1%}" for name, share in answer["shares"].items() if share)
        parts.append(f"{listed(shares)} of {answer['explanations']} explanations")
    if "value" in answer:
        parts.append(f"value {measure_text(answer['value'])}")
    for name, (old, new) in answer.get("changes", {}).items():
        parts.append(f"{name} {value_text(old)} → {value_text(new)}")
    if "support" in answer:
        parts.append(f"{answer['support']:,} rows")
    return "; ".join(parts)
