"""Resolves a formula, and spells out what comparisons mean for categories and missing values."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import reduce
from itertools import pairwise
from math import log
from re import findall, search

from xdsl.analysis import literals
from xdsl.analysis.outputs import Sigmoid
from xdsl.analysis.terms import Context, Operand, Prediction, as_number, operand, pair
from xdsl.errors import XplError
from xdsl.ir.domains import Choice, Label, find_label
from xdsl.ir.evaluator import RELATIONS
from xdsl.ir.formulas import (
    FALSE,
    TRUE,
    Compare,
    Formula,
    Op,
    Predicts,
    Same,
    Sum,
    Term,
    Var,
    Within,
    all_of,
    any_of,
    calls_in,
    minus,
    negate,
    walk,
)
from xdsl.ir.numbers import number_text
from xdsl.ir.simplify import unary
from xdsl.syntax import ast

LONGEST_IFF = 10  # `iff` writes out both of its sides twice

_OPS: dict[str, Op] = {"<": "<", "<=": "<=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}


def split(expression: ast.Expression) -> Iterator[ast.Expression]:
    """A top-level `and` makes separate constraints."""
    if isinstance(expression, ast.Connective) and expression.word == "and":
        for part in expression.operands:
            yield from split(part)
    else:
        yield expression


def formula(expression: ast.Expression, context: Context) -> Formula:
    match expression:
        case ast.Connective():
            return _connective(expression, context)
        case ast.Comparison(span, operators, operands):
            middles = (span.source.text[o.span.start : o.span.end] for o in operands[1:-1])
            if any(search(r"\n\s*[-+]", middle) for middle in middles):
                cause = "a line that starts with a sign continues the line before it"
                raise XplError(cause, span, "end that line with a comma, or join the two lines")
            sides = zip(operators, pairwise(operands), strict=True)
            return all_of([_comparison(left, op, right, context) for op, (left, right) in sides])
        case ast.Membership():
            return _membership(expression, context)
        case ast.Missing(_, subject) if subject is not None:
            return _is_missing(_variable(subject, context), context)
        case ast.Call(_, ast.Name(_, "same")):
            left, right, features = pair(expression, context)
            return all_of(Same(Var(left, feature), Var(right, feature)) for feature in features)
    operand(expression, context)  # a wrong name in it is the likelier cause
    cause = f"expected a condition, but found `{expression.span.text}`"
    raise XplError(cause, expression.span, "compare it with something")


def presence(variables: Iterable[Var], context: Context) -> Formula:
    """None of these is missing."""
    return all_of(negate(_is_missing(var, context)) for var in dict.fromkeys(variables))


def variables_in(root: Formula | Term) -> list[Var]:
    return [node for node in walk(root) if isinstance(node, Var)]


def _connective(expression: ast.Connective, context: Context) -> Formula:
    parts = [formula(part, context) for part in expression.operands]
    match expression.word:
        case "not":
            return negate(parts[0])
        case "and":
            return all_of(parts)
        case "or":
            return any_of(parts)
        case "implies":
            return any_of([*map(negate, parts[:-1]), parts[-1]])
    if len(findall(r"\biff\b", expression.span.text)) > LONGEST_IFF:
        raise XplError(f"a formula can hold `iff` {LONGEST_IFF} times at most", expression.span)
    return reduce(lambda a, b: any_of([all_of([a, b]), all_of([negate(a), negate(b)])]), parts)


def _variable(expression: ast.Expression, context: Context) -> Var:
    if not isinstance(var := operand(expression, context), Var):
        raise XplError("only a feature can be missing", expression.span)
    return var


def _is_missing(var: Var, context: Context) -> Formula:
    domain = context.feature(var).domain
    return Within(var, domain.only(None)) if domain.missing else FALSE


def _membership(expression: ast.Membership, context: Context) -> Formula:
    subject, among = expression.subject, expression.among
    value = operand(subject, context)
    if isinstance(among, ast.Range):
        ends = [(among.low, subject), (subject, among.high)]
        inside = all_of([_comparison(left, "<=", right, context) for left, right in ends])
    else:
        cases = [_comparison(subject, "=", item, context) for item in among.items]
        inside = _united(cases)
    if not expression.negated:
        return inside
    read = variables_in(value) if isinstance(value, Var | Sum) else []
    return all_of([presence(read, context), negate(inside)])


def _united(cases: list[Formula]) -> Formula:
    """A disjunction, as one atom if each case picks categories or classes of the same thing."""
    match cases:
        case [Within(var, Choice(_, count)), *_]:
            domains = [c.domain for c in cases if isinstance(c, Within) and c.var == var]
            if len(choices := [d for d in domains if isinstance(d, Choice)]) == len(cases):
                values = frozenset(value for choice in choices for value in choice.values)
                return Within(var, Choice(values, count, any(c.missing for c in choices)))
        case [Predicts(model, instance), *_]:
            calls = [case for case in cases if isinstance(case, Predicts)]
            if len(calls) == len(cases) and calls_in(*calls) == ((model, instance),):
                return Predicts(model, instance, frozenset(k for c in calls for k in c.classes))
    return any_of(cases)


def _comparison(left: ast.Expression, op: str, right: ast.Expression, context: Context) -> Formula:
    if op in (">", ">="):
        left, right = right, left
    relation = _OPS[op]
    for absent, other in (left, right), (right, left):
        if isinstance(absent, ast.Missing) and absent.subject is None and relation in ("=", "!="):
            missing = _is_missing(_variable(other, context), context)
            return missing if relation == "=" else negate(missing)
    # A literal means a label if the other side has labels, so that side goes first.
    if _is_literal(left, context) and (op in (">", ">=") or not _is_literal(right, context)):
        b = operand(right, context)
        a = _beside(left, b, context)
    else:
        a = operand(left, context)
        b = _beside(right, a, context)
    if relation in ("=", "!=") and (equality := _between_labels(a, b, relation, context)):
        return equality
    _doubt_percentage(left, b, context)
    _doubt_percentage(right, a, context)
    if isinstance(a, Sigmoid) or isinstance(b, Sigmoid):
        a, b = _as_logits(a, b)
    difference = minus(as_number(a, left, context), as_number(b, right, context))
    read = [var for side in (a, b) if isinstance(side, Var | Sum) for var in variables_in(side)]
    both_missing: Formula = FALSE
    if isinstance(a, Var) and isinstance(b, Var):
        if a.feature == b.feature and relation == "=":
            return Same(a, b)
        if relation in ("=", "<="):
            both_missing = all_of(_is_missing(var, context) for var in (a, b))
    match difference.parts:
        case ():
            atom: Formula = TRUE if RELATIONS[relation](difference.constant, 0) else FALSE
        case ((Var() as var, weight),):
            atom = unary(var, context.feature(var).domain, weight, difference.constant, relation)
            read = [other for other in read if other != var]
        case _:
            atom = Compare(difference, relation)
    return any_of([all_of([presence(read, context), atom]), both_missing])


def _doubt_percentage(side: ast.Expression, other: Operand, context: Context) -> None:
    is_chance = isinstance(side, ast.Call) and side.function.text in ("prob", "confidence")
    if is_chance and isinstance(other, Sum) and not other.parts and not 0 <= other.constant <= 1:
        context.env.doubts[side.span] = (
            f"{side.span.text} lies between 0 and 1,"
            f" but line {side.span.line} compares it with {number_text(other.constant)}"
        )


def _is_literal(expression: ast.Expression, context: Context) -> bool:
    if isinstance(expression, ast.Name):
        return expression.text not in (*context.env.positions, *context.env.models)
    return isinstance(expression, ast.Numeral | ast.String)


def _labels(value: Operand, context: Context) -> tuple[Label, ...]:
    if isinstance(value, Prediction):
        return value.model.classes
    return context.feature(value).labels if isinstance(value, Var) else ()


def _beside(expression: ast.Expression, other: Operand, context: Context) -> Operand:
    """The operand, where a label of the other side stands for its position."""
    if not (labels := _labels(other, context)) or not isinstance(other, Var | Prediction):
        return operand(expression, context)
    owner = other.model if isinstance(other, Prediction) else context.feature(other)
    noun = "class" if isinstance(other, Prediction) else "category"
    name = expression.text if isinstance(expression, ast.Name) else None
    is_label = name is not None and find_label(labels, name) is not None
    if is_label and name in context.env.positions:
        hint = f'write "{name}" for the {noun}, or rename the feature'
        raise XplError(f"`{name}` is both a feature and a {noun}", expression.span, hint)
    if is_label or _is_literal(expression, context):
        return Sum((), literals.position(expression, owner))
    if isinstance(other, Var) and context.feature(other).kind == "ordinal":
        return operand(expression, context)
    # `Never-married` parses as a subtraction, and its halves are not the user's mistake.
    value = Sum() if isinstance(expression, ast.Arithmetic) else operand(expression, context)
    if not _labels(value, context):
        hint = f'if that is its name, write "{expression.span.text}"'
        raise XplError(f"expected a {noun} of `{owner.name}`", expression.span, hint)
    return value


def _between_labels(a: Operand, b: Operand, op: Op, context: Context) -> Formula | None:
    """`=` or `!=` where a side is a nominal or a class. Two such sides compare by label."""

    def unordered(side: Operand) -> bool:
        nominal = isinstance(side, Var) and context.feature(side).kind == "nominal"
        return nominal or isinstance(side, Prediction)

    def takes(side: Var | Prediction, position: int | None, wanted: bool = True) -> Formula:
        count = len(_labels(side, context))
        chosen = frozenset(() if position is None else [position])
        chosen = chosen if wanted else frozenset(range(count)) - chosen
        if isinstance(side, Prediction):
            return Predicts(side.model, side.instance, chosen) if chosen else FALSE
        return Within(side, Choice(chosen, count)) if chosen else FALSE

    if not unordered(a):
        a, b = b, a
    if not unordered(a) or not isinstance(a, Var | Prediction):
        return None
    if isinstance(b, Sum) and not b.parts:
        return takes(a, int(b.constant), op == "=")
    if not isinstance(b, Var | Prediction) or not (theirs := _labels(b, context)):
        return None
    variables = [side for side in (a, b) if isinstance(side, Var)]
    if len(variables) == 2 and variables[0].feature == variables[1].feature:
        same = Same(variables[0], variables[1], op == "=")
        return same if op == "=" else all_of([presence(variables, context), same])
    matches = [find_label(theirs, label) for label in _labels(a, context)]
    if all(match is None for match in matches):
        raise XplError("the two sides have no category or class in common")
    cases = [all_of([takes(a, i), takes(b, j, op == "=")]) for i, j in enumerate(matches)]
    if op == "=" and len(variables) == 2:
        cases.append(all_of(_is_missing(var, context) for var in variables))
    return any_of(cases)


def _as_logits(a: Operand, b: Operand) -> tuple[Operand, Operand]:
    """Two sides that compare as these do, if a sigmoid meets a constant or another sigmoid."""
    if isinstance(a, Sigmoid) and isinstance(b, Sigmoid):
        return a.logit, b.logit
    if isinstance(b, Sigmoid):
        b, a = _as_logits(b, a)
    elif isinstance(a, Sigmoid) and isinstance(b, Sum) and not b.parts:
        if 0 < (chance := b.constant) < 1:
            odds = Fraction(chance) / (1 - chance)
            return a.logit, Sum((), Fraction(log(odds.numerator) - log(odds.denominator)))
        return Sum((), Fraction(1, 2)), b  # a sigmoid is always strictly between 0 and 1
    return a, b
