"""What every rendering reads out of a result."""

from __future__ import annotations

from collections.abc import Mapping

from xdsl.results.records import Answer, Result, Scene, Shown, Values
from xdsl.results.wording import value_text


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
    return answer.changes is not None and len(result.open_instances) == 1


def ranked(shares: Mapping[str, float]) -> list[tuple[str, float]]:
    """Those above 0, the largest first."""
    return sorted((item for item in shares.items() if item[1]), key=lambda item: -item[1])


def side_by_side(instances: Mapping[str, Values]) -> tuple[list[list[str]], list[list[str]]]:
    """A row for each feature with its name and its values: those that differ, and the others."""
    names = next(iter(instances.values()))
    rows = [[name, *(value_text(values[name]) for values in instances.values())] for name in names]
    return [r for r in rows if len(set(r[1:])) > 1], [r for r in rows if len(set(r[1:])) == 1]
