"""What each kind of query asks for."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

from xdsl.analysis import literals
from xdsl.analysis.constraints import check_linear
from xdsl.analysis.formulas import formula
from xdsl.analysis.instances import table_rows
from xdsl.analysis.options import Options, with_options
from xdsl.analysis.outputs import Sigmoid
from xdsl.analysis.terms import Context, as_number, operand
from xdsl.errors import XplError, located
from xdsl.ir.formulas import BARE, Formula, Output, Term, Var, instances_in, renaming
from xdsl.ir.models import DecisionTree, Model
from xdsl.ir.spec import EARLIER, Explain, Goal, Optimize, Project, QueryKind, Rule, Verify
from xdsl.syntax import ast


def goal_of(query: ast.Query, kind: QueryKind, options: Options, context: Context) -> Goal:
    if kind == "project":
        return _project(query.subjects, options, context)
    subject, *surplus = query.subjects
    if surplus:
        raise XplError(f"`{kind}` takes one subject", surplus[0].span, "join formulas with `and`")
    with located(subject.span):
        match kind:
            case "minimize" | "maximize":
                return _optimize(subject, options, context)
            case "rule":
                return _rule(subject, context)
            case "verify":
                return Verify(_formula(subject, context))
        return with_options(_explain(subject, context), options, context.env)


def what_it_reads(goal: Goal) -> list[Formula | Term]:
    match goal:
        case Explain(subject, Model() as model) | Rule(subject, model):
            return [Output(model, subject, 0)]
        case Explain(_, claim) | Verify(claim):
            assert not isinstance(claim, Model)
            return [claim]
        case Project(variables):
            return list(variables)
    return [goal.objective, *([] if isinstance(goal.distinct, str) else [goal.distinct])]


def _formula(written: ast.Expression, context: Context) -> Formula:
    check_linear(resolved := formula(written, context), context.env)
    return resolved


def _application(written: ast.Expression, context: Context) -> tuple[Model, str] | None:
    """The model and the instance, if this is `m(F)`."""
    if not isinstance(written, ast.Call) or written.function.text not in context.env.models:
        return None
    operand(written, context)  # checks the arguments
    return context.env.models[written.function], context.instance(written.arguments[0])


def _explain(written: ast.Expression, context: Context) -> Explain:
    if application := _application(written, context):
        model, subject = application
        if not model.classes:
            hint = f"explain a claim about it, such as `{written.span.text} >= 1000`"
            raise XplError(f"`{model.name}` is a regressor", hint=hint)
        return Explain(subject, model)
    claim = formula(written, context)
    if len(names := list(set(context.named))) != 1:
        raise XplError("an explanation is of a claim about exactly one instance")
    check_linear(claim := renaming(names[0], BARE).formula(claim), context.env)
    return Explain(names[0], claim)


def _rule(written: ast.Expression, context: Context) -> Rule:
    if (application := _application(written, context)) is None:
        operand(written, context)
        raise XplError("`rule` takes a tree applied to an instance", hint="write `rule m(F)`")
    model, subject = application
    if not isinstance(model.body, DecisionTree):
        hint = "use `abduce`, or take the rule of a `surrogate`"
        raise XplError(f"`{model.name}` is not a single tree, so it has no paths", hint=hint)
    return Rule(subject, model)


def _project(subjects: tuple[ast.Expression, ...], options: Options, context: Context) -> Project:
    variables = []
    for subject in subjects:
        if isinstance(subject, ast.Field):
            instance, features = subject.instance, context.env.selection((subject.feature,))
        elif isinstance(subject, ast.Name):
            instance, features = subject, tuple(range(len(context.env.features)))
        else:
            raise XplError("`project` takes instances or their features", subject.span)
        variables += [Var(context.instance(instance), feature) for feature in features]
    goal = Project(tuple(dict.fromkeys(variables)))
    if (table := options.get("support")) is None:
        return goal
    if not isinstance(table, ast.Name):
        raise XplError("expected the name of a table", table.span)
    rows = table_rows(table, context.env)
    for var in variables:
        if var.feature not in rows.features:
            name = context.env.features[var.feature].name
            raise XplError(f"`{table.text}` has no column for `{name}`", table.span)
    return replace(goal, support=rows)


def _optimize(written: ast.Expression, options: Options, context: Context) -> Optimize:
    value = operand(written, context)
    objective = value.logit if isinstance(value, Sigmoid) else as_number(value, written, context)
    check_linear(objective, context.env)
    names = instances_in(objective)
    pair = context.pairs[0] if context.pairs else (names[0], names[1]) if len(names) == 2 else None
    if pair and context.env.is_fixed(pair[1]) and not context.env.is_fixed(pair[0]):
        pair = pair[1], pair[0]
    distinct: Literal["features", "rule"] | Formula = "features"
    if isinstance(how := options.get("distinct"), ast.Name):
        distinct = "rule" if literals.word(how, ["features", "rule"]) == "rule" else "features"
    elif how is not None:
        distinct = _formula(how, replace(context, parameters={EARLIER: EARLIER}))
        if EARLIER not in (compared := instances_in(distinct)) or len(compared) < 2:
            hint = "compare an instance with `earlier`, as in `l1(CE, earlier) >= 1`"
            raise XplError("this cannot tell one answer from the next", how.span, hint)
    return Optimize(objective, pair, distinct, isinstance(value, Sigmoid))
