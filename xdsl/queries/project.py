"""`project`: regions whose union is exactly the set of values that some variables can take."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import TypeAlias

from xdsl.clock import uncounted
from xdsl.errors import InternalFault, XplError
from xdsl.ir.domains import Points
from xdsl.ir.formulas import FALSE, Var, about, all_of, calls_in, negate
from xdsl.ir.models import DecisionTree, Model
from xdsl.ir.paths import Route, only_trees, paths
from xdsl.ir.problem import Problem
from xdsl.ir.simplify import Known, propagate
from xdsl.ir.spec import Project, Task
from xdsl.protocol import Deadline, Found, OutOfTime, Session
from xdsl.queries.points import present, show
from xdsl.queries.solver import Solver
from xdsl.regions.boxes import outermost
from xdsl.regions.cells import Cell
from xdsl.regions.guessing import uncovered
from xdsl.regions.oracle import Oracle, without_redundant_bounds, without_redundant_rows
from xdsl.regions.shadows import shadows
from xdsl.regions.splitting import values_of
from xdsl.regions.union import MANY, Region, Union
from xdsl.regions.wording import constraints
from xdsl.results.conditions import path_rule
from xdsl.results.records import Answer, Outcome, PathRule

Calls: TypeAlias = list[tuple[Model, str]]

MOST_REGIONS = 20_000  # comparing them takes memory that grows with the square
SEARCH_SHARE = 0.8  # of the time, so that some is left to show what was found


def project(task: Task, problem: Problem, solver: Solver) -> Outcome:
    goal, limit = task.query.goal, task.query.limit
    assert isinstance(goal, Project)
    if problem.contradictory:
        return Outcome("infeasible")
    union, timely = Union(_oracle(solver), solver.deadline), False
    with suppress(OutOfTime):
        # To list the largest regions first, it takes them all.
        _gather(union, problem, goal.variables, solver, None if goal.support else limit)
        timely = True
    ranked = _ranked(union.regions, goal)
    trees = _trees(task, goal)
    answers: list[Answer] = []
    try:
        for region, support in ranked[:limit]:
            answers.append(_answer(task, problem, region, support, trees, solver))
    except OutOfTime:
        timely = False
    if not timely:
        return Outcome("timeout", tuple(answers), more=True)
    return Outcome(
        "solved" if answers else "infeasible", tuple(answers), len(ranked) > len(answers)
    )


def _gather(
    union: Union, problem: Problem, kept: Sequence[Var], solver: Solver, limit: int | None
) -> None:
    """Until the union is complete, or has more regions than `limit`."""
    deadline = Deadline(SEARCH_SHARE * solver.deadline.remaining)
    most = min(limit or MOST_REGIONS, MOST_REGIONS)
    search = _every_case if only_trees(problem) else _point_by_point
    try:
        with closing(search(problem, kept, solver, deadline)) as batches:
            for regions in batches:
                union.regions += regions
                if len(union.regions) > most:
                    union.tidy()
                if len(union.regions) > most:
                    if most == limit:
                        return
                    hint = "project fewer features, or set a lower `limit` and no `support`"
                    raise XplError(f"there are more than {most:,} regions", hint=hint)
    finally:
        union.tidy()


def _every_case(
    problem: Problem, kept: Sequence[Var], solver: Solver, deadline: Deadline
) -> Generator[list[Region], None, None]:
    for batch in shadows(problem, kept, _oracle(solver), deadline):
        cells = [batch[index] for index in outermost(batch)]
        yield [Region(cell, (cell,)) for cell in cells if not cell.rows]
        for cell in (cell for cell in cells if cell.rows):
            deadline.check()
            if isinstance(found := solver.check(_case(problem, cell)), Found):
                yield [_region(cell, found.points(), solver)]


def _point_by_point(
    problem: Problem, kept: Sequence[Var], solver: Solver, deadline: Deadline
) -> Generator[list[Region], None, None]:
    """Ensembles and networks have too many cases to list, so each new point leads to its own."""
    cells: list[Cell] = []
    with solver.open(problem) as session:
        while isinstance(found := session.check(), Found):
            points: Points | None = found.points()
            known = len(cells)
            while points is not None:
                batch = next(shadows(problem, kept, _oracle(solver), deadline, points), None)
                if batch is None:
                    raise InternalFault(f"a point from {solver.backend} lies in no case")
                yield [region := _region(batch[0], points, solver)]
                cells.append(region.cell)
                # A back end that the user chose finds every point itself.
                guessing = solver.backends.choice == "auto"
                points = uncovered(problem, cells, points) if guessing else None
            for cell in cells[known:]:
                if (beyond := Known(problem.boxes).formula(negate(all_of(cell.atoms())))) == FALSE:
                    return
                session.require(beyond)


def _oracle(solver: Solver) -> Oracle:
    """The native engine spares loading z3 for one row, but z3 is far quicker on more."""

    def session(problem: Problem) -> Session:
        if len(problem.constraints) <= 1:
            return solver.exact(problem)
        return solver.backends["smt"].open(problem, solver.deadline)

    return session


def _region(cell: Cell, points: Points, solver: Solver) -> Region:
    cell = without_redundant_rows(cell, _oracle(solver))
    return Region(cell, (cell,), points, [values_of(points)])


def _case(problem: Problem, cell: Cell) -> Problem:
    """The problem on the cell, and on the paths that it came by."""
    boxes = {**problem.boxes, **{route.instance: route.path.box for route in cell.routes}}
    for instance in {var.instance for var in cell.box}:
        domains = enumerate(boxes[instance])
        boxes[instance] = tuple(cell.box.get(Var(instance, f), domain) for f, domain in domains)
    turns = (about(route.instance, turn) for route in cell.routes for turn in route.path.rest)
    leaves = {(route.model, route.instance): route.path.leaf for route in cell.routes}
    return propagate(replace(problem, boxes=boxes), *turns, *cell.comparisons(), leaves=leaves)


def _ranked(regions: list[Region], goal: Project) -> Sequence[tuple[Region, int | None]]:
    if goal.support is None:
        return [(region, None) for region in regions]
    with uncounted():
        from xdsl.regions.support import Support
    support = Support(goal.support, (var.feature for var in goal.variables))
    return sorted(((r, support.count(r.cell)) for r in regions), key=lambda pair: -pair[1])


def _answer(
    task: Task, problem: Problem, region: Region, support: int | None, trees: Calls, solver: Solver
) -> Answer:
    case, points, cell = _case(problem, region.sources[0]), region.points, region.cell
    if points is None:
        if not isinstance(found := solver.check(case), Found):
            raise InternalFault(f"the {solver.backend} back end finds no point in a region")
        points = found.points()
    shown = present(task, case, points, solver)
    if cell.rows:
        with suppress(OutOfTime):
            cell = without_redundant_bounds(cell, task.features, _oracle(solver))
    return Answer(
        constraints=constraints(cell, task.features),
        example=show(task.features, shown.points),
        support=support,
        rules=_rules(task, trees, region, shown.points),
        near_tie=shown.near_tie,
    )


def _trees(task: Task, goal: Project) -> Calls:
    """The trees whose rules are shown. Those on a fixed instance would be the same each time."""
    shown = {var.instance for var in goal.variables}
    return [
        (model, instance)
        for model, instance in calls_in(*(c.formula for c in task.query.constraints))
        if isinstance(model.body, DecisionTree)
        and (instance in shown or len(task.given[instance]) < len(task.features))
    ]


def _rules(task: Task, trees: Calls, region: Region, example: Points) -> tuple[PathRule, ...]:
    """Those of the paths that the region came from or, failing those, of its example."""
    sources = region.sources if len(region.sources) <= MANY else region.sources[:1]
    routes = [route for source in sources for route in source.routes]
    known = {(route.model, route.instance) for route in routes}
    for model, instance in trees:
        if (model, instance) not in known:
            assert isinstance(model.body, DecisionTree)
            values = zip(task.features, example[instance], strict=True)
            (path,) = paths(model.body, tuple(feature.domain.only(v) for feature, v in values))
            routes.append(Route(model, instance, path))
    return tuple(dict.fromkeys(path_rule(route, task.features) for route in routes))
