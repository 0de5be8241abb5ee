"""`query`: its goal, and the instances and constraints in its scope."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import cast, get_args

from xdsl.analysis import literals
from xdsl.analysis.constraints import Stated, conditions_of
from xdsl.analysis.formulas import presence, variables_in
from xdsl.analysis.goals import goal_of, what_it_reads
from xdsl.analysis.names import Environment
from xdsl.analysis.options import (
    expectations_of,
    limit_of,
    options_of,
    timeout_of,
)
from xdsl.analysis.scope import Scope
from xdsl.analysis.terms import Context
from xdsl.errors import XplError
from xdsl.ir.formulas import (
    BARE,
    Distance,
    Same,
    Var,
    all_of,
    conjuncts,
    walk,
)
from xdsl.ir.models import Branch, DecisionTree
from xdsl.ir.problem import Constraint
from xdsl.ir.spec import (
    EARLIER,
    Explain,
    Goal,
    Instance,
    Optimize,
    Query,
    QueryKind,
    Rule,
    Verify,
)
from xdsl.syntax import ast


def query_of(
    written: ast.Query, env: Environment, instances: Mapping[str, Instance], scope: Scope
) -> Query:
    kind = cast(QueryKind, literals.word(written.kind, get_args(QueryKind)))
    options = options_of(written, kind)
    goal = goal_of(written, kind, options, context := Context(env))
    named = set(context.named) - {EARLIER}
    if not named:
        raise XplError("this names no instance", written.subjects[0].span)
    if isinstance(goal, Explain):
        applying = [*scope.background, *_own_conditions(written.where, goal.subject, env)]
        seen = named | ({goal.order.name} if isinstance(goal.order, Instance) else set())
    else:
        own = conditions_of(written.where, Context(env, min(named) if len(named) == 1 else None))
        named = named.union(*(stated.instances for stated in own))
        seen = scope.with_fixed(named) if isinstance(goal, Rule | Verify) else scope.tied(named)
        applying = [*scope.constraints([name for name in instances if name in seen]), *own]
    constraints = [stated.constraint for stated in applying]
    if isinstance(goal, Optimize):  # an objective has no value where it reads a missing one
        present = presence(variables_in(goal.objective), context)
        constraints += [Constraint(part, written.subjects[0].span) for part in conjuncts(present)]
    readings = [*context.readings, *(reading for stated in applying for reading in stated.readings)]
    models = dict.fromkeys(reading.model for reading in readings)
    surrogates = tuple(env.surrogates[model] for model in models if model in env.surrogates)
    seen |= {surrogate.near.name for surrogate in surrogates if surrogate.near}
    in_scope = tuple(instance for name, instance in instances.items() if name in seen)
    if len(several := [instance.name for instance in in_scope if instance.several]) > 1:
        cause = f"`{several[0]}` and `{several[1]}` both run over several rows"
        raise XplError(cause, written.name.span, "a query can involve only one such instance")
    _check_distances(goal, constraints, env)
    read = [written.span, *(c.span for c in constraints if c.span)]
    trees = (model.body for model in models if isinstance(model.body, DecisionTree))
    read += (n.span for tree in trees for n in tree.nodes if isinstance(n, Branch) and n.span)
    return Query(
        written.name.text,
        kind,
        goal,
        in_scope,
        tuple(constraints),
        limit_of(options, kind),
        timeout_of(options),
        tuple(expectations_of(written, kind)),
        tuple({r.text: r for r in readings if r.instance in seen}.values()),
        surrogates,
        ", ".join(subject.span.text for subject in written.subjects),
        written.span,
        tuple(doubt for at, doubt in env.doubts.items() if any(at in span for span in read)),
    )


def _own_conditions(where: ast.Expression | None, subject: str, env: Environment) -> list[Stated]:
    """An explanation's `where` is over bare features, and may refer to the subject's values."""
    conditions = conditions_of(where, Context(env, BARE))
    hint = f"write `x` for the feature that may vary, and `{subject}.x` for its given value"
    for constraint, names, _ in conditions:
        if names and (BARE not in names or names - {BARE, subject}):
            raise XplError("an explanation's `where` is about bare features", constraint.span, hint)
        if subject in names and not env.is_fixed(subject):
            cause = f"`{subject}` must fix every feature to be named here"
            raise XplError(cause, constraint.span, hint)
    return conditions


def _check_distances(goal: Goal, constraints: Sequence[Constraint], env: Environment) -> None:
    """`l1` and `linf` need the width of each feature that may differ."""
    formulas = [constraint.formula for constraint in constraints]
    frozen = {
        frozenset((same.left, same.right))
        for same in conjuncts(all_of(formulas))
        if isinstance(same, Same) and same.equal
    }
    read = [*what_it_reads(goal), *formulas]
    for node in (node for root in read for node in walk(root)):
        if not isinstance(node, Distance) or node.norm == "l0":
            continue
        for index, scale in zip(node.features, node.scales, strict=True):
            feature = env.features[index]
            ends = frozenset((Var(node.left, index), Var(node.right, index)))
            if scale is None or feature.width is not None or ends in frozen:
                continue
            left, right = (env.instances.meanings.get(name) for name in (node.left, node.right))
            if left and right and left.given.get(index, ()) == right.given.get(index, ""):
                continue
            cause = f"`{node.norm}` needs a range for `{feature.name}`, which is unbounded"
            raise XplError(cause, node.span, f"declare one, or add `except {feature.name}`")
