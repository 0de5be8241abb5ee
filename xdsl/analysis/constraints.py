"""Constraints and background knowledge, and the check that everything is piecewise linear."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from xdsl.analysis.formulas import formula, presence, split, variables_in
from xdsl.analysis.names import Environment
from xdsl.analysis.terms import Context
from xdsl.errors import XplError, located
from xdsl.ir.formulas import (
    BARE,
    Distance,
    Formula,
    Output,
    Product,
    Reciprocal,
    Sum,
    Term,
    Var,
    any_of,
    instances_in,
    negate,
    walk,
)
from xdsl.ir.problem import Constraint
from xdsl.ir.spec import Reading
from xdsl.syntax import ast


class Stated(NamedTuple):
    """A constraint, with what its text names."""

    constraint: Constraint
    instances: frozenset[str]
    readings: tuple[Reading, ...]


def stated(expression: ast.Expression, context: Context) -> Stated:
    with located(expression.span):
        resolved = formula(expression, context := context.afresh())
    check_linear(resolved, context.env)
    constraint = Constraint(resolved, expression.span)
    return Stated(constraint, frozenset(context.named), tuple(context.readings))


def conditions_of(where: ast.Expression | None, context: Context) -> list[Stated]:
    return [stated(part, context) for part in split(where)] if where else []


def block_constraints(block: ast.Block, env: Environment) -> Iterator[Stated]:
    for part in (part for written in block.constraints for part in split(written)):
        with env.report.catching(part.span):
            found = stated(part, Context(env, BARE))
            yield _as_background(found, part, env) if BARE in found.instances else found


def _as_background(found: Stated, written: ast.Expression, env: Environment) -> Stated:
    """It is waived where it reads a missing value, unless it speaks of missing values itself."""
    if len(found.instances) > 1:
        hint = "name an instance for every feature, or for none to state background knowledge"
        raise XplError("this mixes bare features with those of an instance", written.span, hint)
    if any(isinstance(node, ast.Missing) for node in ast.walk(written)):
        return found
    knowledge = found.constraint.formula
    waiver = negate(presence(variables_in(knowledge), Context(env)))
    return found._replace(constraint=Constraint(any_of([waiver, knowledge]), written.span))


def check_linear(root: Formula | Term, env: Environment) -> None:
    """A factor or a divisor must be fixed, so that a row's values turn it into a constant."""

    def is_constant(term: Sum) -> bool:
        for node in walk(term):
            if isinstance(node, Var):
                instance = env.instances.meanings.get(node.instance)
                if instance is None or node.feature not in instance.fixed:
                    return False
            whole_points = instances_in(node) if isinstance(node, Output | Distance) else ()
            if not all(map(env.is_fixed, whole_points)):
                return False
        return True

    for node in walk(root):
        if isinstance(node, Reciprocal) and not is_constant(node.term):
            cause = "dividing by an open value is not linear"
            raise XplError(cause, node.span, "write `a / b <= 0.4` as `a <= 0.4 * b`")
    for node in walk(root):
        if isinstance(node, Product) and not (is_constant(node.left) or is_constant(node.right)):
            cause = "a product of two open values is not linear"
            raise XplError(cause, node.span, "one side must be a number or a fixed value")
