"""A query on one of its rows: the given values, and the features that hold them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from xdsl.errors import XplError
from xdsl.ir.domains import Feature, Interval, between
from xdsl.ir.numbers import Number, compare, number_text
from xdsl.ir.problem import Problem
from xdsl.ir.simplify import propagate
from xdsl.ir.spec import Instance, Query, Task
from xdsl.queries.posing import box_of


def row_instance(query: Query) -> Instance | None:
    """The instance whose rows the query runs on."""
    from_rows = [instance for instance in query.instances if instance.rows is not None]
    return max(from_rows, key=lambda instance: instance.several, default=None)


def rows_of(query: Query) -> Sequence[int | None]:
    instance = row_instance(query)
    return [None] if instance is None or instance.rows is None else instance.rows.numbers


class Batch(NamedTuple):
    query: Query
    rows: Sequence[int | None]


def batches_of(queries: Sequence[Query], start: int = 0) -> list[Batch]:
    """Every query with its rows, but for the first `start` tasks."""
    batches = []
    for query in queries:
        if rest := (rows := rows_of(query))[start:]:
            batches.append(Batch(query, rest))
        start = max(0, start - len(rows))
    return batches


def task_of(query: Query, features: tuple[Feature, ...], row: int | None) -> tuple[Task, list[str]]:
    """With a warning for each range that had to be widened."""
    given = {
        instance.name: instance.rows.given(row)
        if instance.several and instance.rows is not None and row is not None
        else instance.given
        for instance in query.instances
    }
    warnings = []
    for instance, values in given.items():
        for index, value in values.items():
            feature = features[index]
            domain = feature.domain
            if not feature.inferred or feature.labels or value is None:
                continue
            if compare(value, domain.low) >= 0 >= compare(value, domain.high):
                continue
            assert isinstance(domain, Interval)
            low, high = min(domain.low, value), max(domain.high, value)
            wider = replace(
                feature, domain=between(low, high, missing=domain.missing, grid=domain.grid)
            )
            _check_accepted(query, index, wider, value)
            features = (*features[:index], wider, *features[index + 1 :])
            warnings.append(
                f"{instance}.{feature.name} = {number_text(value)} is outside the range inferred"
                " from the table, which is widened for this instance"
            )
    return Task(query, features, given, row), warnings


def _check_accepted(query: Query, index: int, wider: Feature, given: Number) -> None:
    """A model was checked against the range that it was bound to, and no wider one."""
    for model in dict.fromkeys(reading.model for reading in query.readings):
        refused = [wider.domain & values for feature, values in model.refused if feature == index]
        if picks := [value for values in refused if (value := values.pick()) is not None]:
            value = given if any(given in values for values in refused) else picks[0]
            raise XplError(
                f"`{model.name}` does not take the value {number_text(value)} of `{wider.name}`",
                hint=f"declare `{wider.name}` as a nominal of the values that the model knows",
            )


def is_skipped(task: Task) -> bool:
    """Whether this is one row of several, and fails its instance's `where`."""
    return any(i.several and breaks_its_where(task, i.name) for i in task.query.instances)


def breaks_its_where(task: Task, name: str) -> bool:
    for instance in task.query.instances:
        if instance.name == name and instance.conditions:
            boxes = {name: box_of(task.features, task.given[name])}
            return propagate(Problem(task.features, boxes, instance.conditions)).contradictory
    return False
