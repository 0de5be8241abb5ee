"""Checks a whole spec, and reports all of its errors together."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from xdsl.analysis.constraints import Stated, block_constraints, conditions_of
from xdsl.analysis.features import features_of
from xdsl.analysis.instances import instance_of
from xdsl.analysis.memory import Memory
from xdsl.analysis.models import from_object, model_of
from xdsl.analysis.names import Environment, Namespace
from xdsl.analysis.queries import query_of
from xdsl.analysis.scope import Scope
from xdsl.analysis.tables import dataset_of, from_frame
from xdsl.analysis.terms import FUNCTIONS, Context, term
from xdsl.errors import XplError
from xdsl.ir.spec import Instance, Query, Spec
from xdsl.syntax import ast


def check(
    statements: Sequence[ast.Statement],
    objects: Mapping[str, object],
    frames: Mapping[str, object],
    memory: Memory,
) -> Spec:
    """`objects` and `frames` are models and tables from Python, which the spec may name."""
    env = Environment(memory)
    _declare(statements, env, objects, frames)
    env.tables.resolve_declared()
    env.set_features(features_of(statements, env))
    env.features_complete &= not env.report.errors
    instances = {instance.name: instance for instance in env.instances.resolve_declared()}
    for namespace in env.groups, env.models, env.distances:
        namespace.resolve_declared()
    constraints: list[Stated] = []
    for statement in statements:
        if isinstance(statement, ast.Block):
            constraints += block_constraints(statement, env)
        elif isinstance(statement, ast.Instance) and (name := statement.name.text) in instances:
            with env.report.catching(statement.span):
                conditions = conditions_of(statement.where, Context(env, name))
                own = tuple(
                    stated.constraint for stated in conditions if stated.instances <= {name}
                )
                instances[name] = replace(instances[name], conditions=own)
                constraints += conditions
    queries = _queries(statements, env, instances, Scope(constraints, env))
    env.report.finish()
    sources = [Path(statement.span.source.name) for statement in statements]
    files = tuple(path for path in dict.fromkeys([*sources, *env.files]) if path.is_file())
    return Spec(env.features, env.models.meanings, instances, queries, files)


def _declare(
    statements: Sequence[ast.Statement],
    env: Environment,
    objects: Mapping[str, object],
    frames: Mapping[str, object],
) -> None:
    for statement in statements:
        with env.report.catching(statement.span):
            match statement:
                case ast.Data(_, name):
                    env.tables.declare(name, partial(dataset_of, statement, env, frames))
                    columns = {"target": statement.target, "id": statement.identity}
                    env.roles |= {column.text: role for role, column in columns.items() if column}
                case ast.Group(_, name):
                    env.groups.declare(name, partial(_group, statement, env))
                case ast.Model(_, name):
                    env.models.declare(name, partial(model_of, statement, env, objects))
                case ast.Instance(_, name):
                    env.instances.declare(name, partial(instance_of, statement, env))
                case ast.Distance(_, name):
                    env.distances.declare(name, partial(_distance, statement, env))
    for text, frame in frames.items():
        env.tables.provide(text, partial(from_frame, frame, text, env))
    for text, fitted in objects.items():
        env.models.provide(text, partial(from_object, text, fitted, env))
    env.groups.provide("nominal", partial(_of_kind, env, nominal=True))
    env.groups.provide("numeric", partial(_of_kind, env, nominal=False))


def _of_kind(env: Environment, nominal: bool) -> tuple[int, ...]:
    return tuple(i for i, f in enumerate(env.features) if (f.kind == "nominal") == nominal)


def _group(group: ast.Group, env: Environment) -> tuple[int, ...]:
    if (name := group.name.text) in ("numeric", "nominal", *env.positions):
        taken = "a feature" if name in env.positions else "a built-in group"
        raise XplError(f"`{name}` already names {taken}", hint="choose another name")
    return env.selection(group.members.items)


def _distance(distance: ast.Distance, env: Environment) -> ast.Distance:
    """It is written out at each use. This finds its errors even if there is none."""
    if distance.name.text in FUNCTIONS:
        raise XplError(f"`{distance.name.text}` is built in", hint="choose another name")
    parameters = {parameter.text: parameter.text for parameter in distance.parameters}
    if len(parameters) < len(distance.parameters):
        raise XplError("two parameters have the same name", distance.parameters[-1].span)
    term(distance.term, Context(env, parameters=parameters))
    return distance


def _queries(
    statements: Sequence[ast.Statement],
    env: Environment,
    instances: Mapping[str, Instance],
    scope: Scope,
) -> tuple[Query, ...]:
    queries: Namespace[Query] = Namespace("query", env.report)
    for statement in statements:
        if isinstance(statement, ast.Query):
            with env.report.catching(statement.span):
                queries.declare(statement.name, partial(query_of, statement, env, instances, scope))
    return tuple(queries.resolve_declared())
