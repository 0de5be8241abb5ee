"""SMT-LIB 2.6 text. Names are generated, so a user's text appears only in comments."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pysmt.smtlib.printers import to_smtlib

from xdsl.ir.formulas import BARE
from xdsl.ir.problem import Problem
from xdsl.lowering.notes import comment, heading, value_text
from xdsl.lowering.translation import Lowering
from xdsl.protocol import Posed

from .encoding import Encoding, Node

_LOGIC = "(set-logic ALL)"
_SORTS = {"real": "Real", "int": "Int", "bit": "Bool"}


def emit(posed: Sequence[Posed]) -> str:
    lines = ["; Written by xpl. Each query has one check-sat. Objectives are in z3's syntax."]
    lines += ["(set-option :produce-models true)"]
    if any(one.problem.anchor is not None for one in posed):
        lines += ["(set-option :produce-unsat-cores true)"]
    lines += [_LOGIC]
    for one in posed:
        body = list(_query(one))
        lines += ["", *(comment(";", text) for text in heading(one))]
        lines += ["(push 1)", *body, "(pop 1)"] if len(posed) > 1 else body
    return "\n".join(lines) + "\n"


def satisfiability(problem: Problem) -> str:
    """A script that answers `sat` if a propagated problem has points, and else `unsat`."""
    lowering = Lowering(replace(problem, objective=None))
    return "\n".join([_LOGIC, *_program(lowering, Encoding()), "(check-sat)"]) + "\n"


def _query(posed: Posed) -> Iterator[str]:
    problem, lowering, encoding = posed.problem, Lowering(posed.problem), Encoding()
    yield from _program(lowering, encoding)
    if problem.anchor is not None:
        for feature in posed.order:
            yield comment(";", value_text(BARE, problem.features[feature], problem.anchor[feature]))
            pin = _text(encoding.assignment(lowering.pin(feature)))
            yield f"(assert (! {pin} :named pin{feature}))"
        yield from ("(check-sat)", "(get-unsat-core)")
    elif (objective := lowering.program.objective) is None:
        yield "(check-sat)"
    else:
        maximizing = posed.task.query.kind == "maximize"
        written = encoding.term(-objective if maximizing else objective)
        yield from ("(declare-const objective Real)", f"(assert (= objective {_text(written)}))")
        yield "(maximize objective)" if maximizing else "(minimize objective)"
        yield from ("(check-sat)", "(get-objectives)")


def _program(lowering: Lowering, encoding: Encoding) -> Iterator[str]:
    for unknown in lowering.program.unknowns:
        yield comment(";", f"{unknown.name}: {unknown.meaning}")
        yield f"(declare-const {unknown.name} {_SORTS[unknown.sort]})"
        yield from (f"(assert {_text(bound)})" for bound in encoding.bounds(unknown))
    for statement in lowering.program.statements:
        if statement.note:
            yield comment(";", statement.note)
        yield from (f"(assert {_text(formula)})" for formula in encoding.statement(statement))


def _text(node: Node) -> str:
    return str(to_smtlib(node, daggify=False))
