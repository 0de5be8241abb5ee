"""Runs a query on one row. Whatever goes wrong costs that result and no other."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from threading import RLock
from typing import Any

from xdsl.clock import now
from xdsl.errors import XplError, as_error
from xdsl.ir.spec import Explain, Given, Query, Spec
from xdsl.protocol import DEFAULT_TIMEOUT, Deadline
from xdsl.queries.answering import answer
from xdsl.queries.solver import Backends, Solver
from xdsl.results.records import Outcome, Result, Skipped
from xdsl.runner.expectations import judged
from xdsl.runner.scenes import scene_of
from xdsl.runner.surrogates import refitted, with_real_classes
from xdsl.runner.tasks import breaks_its_where, is_skipped, row_instance, task_of

# Threads take turns, row by row: solvers have global state, and prepared models are shared.
TURN = RLock()


def run_row(
    spec: Spec, query: Query, row: int | None, backends: Backends, timeout: float | None = None
) -> Result | Skipped:
    """`timeout` overrides the query's own."""
    with TURN:
        return _run_row(spec, query, row, backends, timeout)


def _run_row(
    spec: Spec, query: Query, row: int | None, backends: Backends, timeout: float | None
) -> Result | Skipped:
    start = now()
    solver = Solver(backends, Deadline(timeout or query.timeout or DEFAULT_TIMEOUT))
    outcome, error = Outcome("invalid"), None
    warnings: list[str] = []
    given: Mapping[str, Given] = {}
    try:
        task, warnings = task_of(query, spec.features, row)
        given, task = task.given, refitted(task)
        if row is not None and is_skipped(task):
            return Skipped(query.name, row, query.is_test)
        if isinstance(goal := query.goal, Explain) and breaks_its_where(task, goal.subject):
            warnings.append(f"{goal.subject} fails its own `where`, which an explanation ignores")
        outcome = answer(task, solver)
        if query.surrogates:
            answers = tuple(with_real_classes(found, task) for found in outcome.answers)
            outcome = replace(outcome, answers=answers)
    except Exception as raised:
        error = as_error(raised)
    result = Result(
        **_identity(spec, query, row, error),
        status=outcome.status,
        backend=solver.backend,
        proof="exact" if solver.proof_is_exact else "numeric",
        seconds=now() - start,
        more=outcome.more,
        answers=outcome.answers,
        conflict=outcome.conflict,
        warnings=(*query.warnings, *warnings),
        scene=scene_of(spec, query, given),
    )
    return judged(result, query)


def lost_row(spec: Spec, query: Query, row: int | None, error: XplError) -> Result:
    """The result of a row that never came back from its worker."""
    scene = scene_of(spec, query, {})
    return judged(
        Result(**_identity(spec, query, row, error), status="invalid", scene=scene), query
    )


def _identity(spec: Spec, query: Query, row: int | None, error: XplError | None) -> dict[str, Any]:
    instance = row_instance(query)
    if error is not None:
        error.span = error.span or query.span
    return {
        "query": query.name,
        "kind": query.kind,
        "asked": query.asked,
        "open_instances": tuple(
            i.name for i in query.instances if len(i.fixed) < len(spec.features)
        ),
        "several": instance is not None and instance.several,
        "row": row,
        "id": instance.rows.identity(row)
        if instance and instance.rows and row is not None
        else None,
        "message": error.message if error else None,
        "error": error,
    }
