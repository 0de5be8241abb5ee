"""What every report reads out of a result."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from xdsl.results.records import Answer, PathRule, Result, Scene, Shown


def variable(key: str, scene: Scene) -> tuple[str | None, str]:
    """The instance and the feature that `CE.age` or a bare `age` names. Either may hold a dot."""
    for instance in scene.given:
        if key.startswith(f"{instance}.") and (name := key[len(instance) + 1 :]) in scene.extents:
            return instance, name
    return scene.subject, key


def changes_of(result: Result, answer: Answer) -> Mapping[str, tuple[Shown, Shown]]:
    """Before and after, by feature, for a contrast or an optimum."""
    if result.kind != "contrast":
        return {variable(key, result.scene)[1]: e for key, e in (answer.changes or {}).items()}
    before, (after,) = answer.features or {}, (answer.instances or {}).values()
    return {name: (old, after[name]) for name, old in before.items() if old != after[name]}


def changes_suffice(result: Result, answer: Answer) -> bool:
    """Whether the changes tell the whole story: they lead from a fixed instance to the open one."""
    if result.kind == "contrast":
        return not result.open_instances
    return bool(answer.changes) and len(result.open_instances) == 1


def outcome_text(rule: PathRule) -> str:
    return f"{rule.model}({rule.instance}) = {rule.label}"


def confidence_text(rule: PathRule) -> str:
    return "" if rule.confidence is None else f" (confidence {rule.confidence:.3g})"


def ranked(shares: Mapping[str, float]) -> list[tuple[str, float]]:
    """Those above 0, the largest first."""
    return sorted((item for item in shares.items() if item[1]), key=lambda item: -item[1])


def cautions(result: Result) -> list[str]:
    warnings = [f"Warning: {warning}." for warning in result.warnings]
    return warnings + [f"FAILED: {complaint}." for complaint in result.unmet]


def statuses_text(statuses: Counter[str], skipped: int = 0) -> str:
    counts = [*statuses.most_common(), ("skipped", skipped)]
    return ", ".join(f"{count:,} {status}" for status, count in counts if count)
