"""Checks any back end against brute force, on seeded problems over small finite domains.

    for seed in range(50):
        conforms(backend, random_trial(seed, families=["network"], shape="explain"))

With `continuous=True` a trial has reals without a grid, and `agrees` checks it against another
back end instead.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import product
from random import Random

from generators import (
    FAMILIES,
    KINDS,
    random_distance,
    random_domain,
    random_features,
    random_formula,
    random_model,
    random_point,
    random_target,
    random_term,
    values_of,
)

from xdsl.ir.evaluator import Evaluator
from xdsl.ir.formulas import BARE, Compare, Output, Same, Var, Within, any_of, minus, weighted
from xdsl.ir.problem import Constraint, Problem
from xdsl.ir.simplify import Known, propagate
from xdsl.protocol import Deadline, Found, Optimum, Refuted, allowed_gap, differing, members

# explain: BARE is open and has an anchor.  contrast: F is fixed and CE is open.
# pair: A and B are open, and the same in most features.
SHAPES = ("explain", "contrast", "pair")
NORMS = ("l0", "l1", "linf")


@dataclass(frozen=True)
class Trial:
    seed: int
    problem: Problem  # propagated
    later: tuple = ()  # formulas to `require`, one after another


def random_trial(
    seed,
    families=FAMILIES,
    shape=None,
    constraints="general",
    objective="general",
    later=2,
    classes=None,
    count=3,
    kinds=KINDS,
    missing=0.25,
    continuous=False,
):
    """A problem about one model of the given families, with `count` features.

    `constraints` says what is added to the model's target, at first and `later`: "none", "boxes"
    (sets of values of one feature), "clauses" (disjunctions of these) or "general" (anything).
    `objective` is None, a norm, "distances" (a positive sum of norms) or "general" (any term). An
    explanation has none. `classes` is 0 for a regressor, and by default any.
    """
    rng = Random(seed)
    shape = shape or rng.choice(SHAPES)
    features = random_features(rng, count, kinds, missing, continuous)
    classes = rng.choice([0, 2, 2, 2, 3, 3]) if classes is None else classes
    model = random_model(rng, features, rng.choice(families), classes)
    box = tuple(feature.domain for feature in features)
    if shape == "pair":
        boxes, open_ones = {"A": box, "B": box}, ["A", "B"]
        formulas = _pair(rng, features, model)
    else:
        fixed = tuple(d.only(v) for d, v in zip(box, random_point(rng, box), strict=True))
        boxes = {BARE: box} if shape == "explain" else {"F": fixed, "CE": box}
        open_ones = [list(boxes)[-1]]
        formulas = [random_target(rng, model, open_ones[0])]

    def constraint():
        if constraints == "general":
            return random_formula(rng, features, list(boxes), [model])
        indices = rng.sample(range(count), 1 if constraints == "boxes" else rng.randint(1, count))
        return any_of(
            Within(Var(rng.choice(open_ones), i), random_domain(rng, box[i])) for i in indices
        )

    if constraints == "none":
        later = 0
    elif rng.random() < 0.6:
        formulas.append(constraint())
    term = None if shape == "explain" else _objective(rng, features, list(boxes), model, objective)
    problem = propagate(Problem(features, boxes, tuple(map(Constraint, formulas)), term))
    if shape == "explain":
        problem = replace(problem, anchor=random_point(rng, problem.boxes[BARE]))
    known = Known(problem.boxes)
    return Trial(seed, problem, tuple(known.formula(constraint()) for _ in range(later)))


def solutions(problem):
    """All points in the boxes that meet the constraints."""
    points = [list(product(*map(values_of, box))) for box in problem.boxes.values()]
    found = []
    for choice in product(*points):
        evaluator = Evaluator(dict(zip(problem.boxes, choice, strict=True)))
        if all(map(evaluator.holds, problem.formulas)):
            found.append(evaluator.points)
    return found


def conforms(backend, trial):
    """`check` and `minimize` agree with brute force, at first and after each `require`."""
    remaining = solutions(trial.problem)
    with backend.open(trial.problem, Deadline(60)) as session:
        for problem, pins in _stages(trial, session):
            remaining = [
                p for p in remaining if all(map(Evaluator(p).holds, problem.formulas[-1:]))
            ]
            for pinned in pins:
                answer = _checked(session, problem, pinned, trial.seed)
                if isinstance(answer, Refuted):
                    missed = [p for p in remaining if not _moved(problem, p) & answer.core]
                    assert not missed, f"seed {trial.seed}: {answer} overlooks {missed[0]}"
            if problem.objective is not None:
                values = (Evaluator(points).value(problem.objective) for points in remaining)
                _optimal(session, problem, min(values, default=None), True, trial.seed)


def agrees(backend, reference, trial):
    """`check` and `minimize` agree with those of an exact back end."""
    deadline = Deadline(60)
    with backend.open(trial.problem, deadline) as session:  # noqa: SIM117
        with reference.open(trial.problem, deadline) as other:
            for problem, pins in _stages(trial, session, other):
                for pinned in pins:
                    answer = _checked(session, problem, pinned, trial.seed)
                    if isinstance(answer, Refuted):
                        assert isinstance(other.check(answer.core), Refuted), f"seed {trial.seed}"
                if problem.objective is not None:
                    best = other.minimize()
                    least = best.bound if isinstance(best, Optimum) else None
                    attained = least is not None and least == _value(problem, best.points)
                    _optimal(session, problem, least, attained, trial.seed)


def assert_valid(problem, points, seed=None):
    for instance, box in problem.boxes.items():
        inside = all(value in domain for value, domain in zip(points[instance], box, strict=True))
        assert inside, f"seed {seed}: {points} leaves the box of {instance!r}"
    for formula in problem.formulas:
        assert Evaluator(points).holds(formula), f"seed {seed}: {points} breaks {formula}"


def _stages(trial, *sessions):
    """The problem so far and the pins to try, at first and after each formula is required."""
    rng, problem = Random(trial.seed), trial.problem
    masks = range(1 << len(problem.features)) if problem.anchor else [0]
    yield problem, rng.sample(masks, min(len(masks), 8))
    for formula in trial.later:
        for session in sessions:
            session.require(formula)
        problem = replace(problem, constraints=(*problem.constraints, Constraint(formula)))
        yield problem, rng.sample(masks, min(len(masks), 2))


def _checked(session, problem, pinned, seed):
    answer = session.check(pinned)
    if isinstance(answer, Found):
        assert_valid(problem, points := answer.points(), seed)
        moved = _moved(problem, points)
        assert not moved & pinned, f"seed {seed}: pins {list(members(pinned))} moved in {points}"
        assert answer.changed == moved, f"seed {seed}: `changed` does not fit {points}"
    else:
        assert not answer.core & ~pinned, f"seed {seed}: the core is not among the pins"
    return answer


def _optimal(session, problem, least, attained, seed):
    answer = session.minimize()
    if least is None:
        assert isinstance(answer, Refuted), f"seed {seed}: {answer} where there is no point"
        return
    assert isinstance(answer, Optimum) and answer.proved, f"seed {seed}: {answer}, not {least}"
    assert_valid(problem, answer.points, seed)
    value = _value(problem, answer.points)
    report = f"seed {seed}: value {value} and bound {answer.bound}, but the least is {least}"
    assert answer.bound <= least <= value <= answer.bound + allowed_gap(value), report
    assert not (session.exact and attained) or value == least == answer.bound, report


def _value(problem, points):
    return Evaluator(points).value(problem.objective)


def _moved(problem, points):
    return differing(points[BARE], problem.anchor) if problem.anchor else 0


def _pair(rng, features, model):
    free, *shared = rng.sample(range(len(features)), len(features))
    formulas = [Same(Var("A", index), Var("B", index)) for index in shared]
    if features[free].kind != "nominal" and not features[free].domain.missing:
        formulas.append(Compare(minus(Var("A", free), Var("B", free)), rng.choice(["<", "<="])))
    if rng.random() < 0.5:
        return [*formulas, Compare(minus(Output(model, "B", 0), Output(model, "A", 0)), "<")]
    return [*formulas, random_target(rng, model, "A"), random_target(rng, model, "B")]


def _objective(rng, features, instances, model, kind):
    if kind is None:
        return None
    if kind == "general" and rng.random() < 0.6:
        return random_term(rng, features, instances, [model])
    norms = [kind] if kind in NORMS else rng.sample(NORMS, rng.randint(1, 3))
    weights = [1] if kind in NORMS else [1, 2, Fraction(1, 2)]
    return weighted(
        (random_distance(rng, features, *instances, norm), rng.choice(weights)) for norm in norms
    )
