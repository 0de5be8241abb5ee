"""Turns Lark's parse tree into the syntax tree."""

from __future__ import annotations

import json
import re
from fractions import Fraction
from typing import Any

from lark import Token, Tree

from xdsl.errors import Source, Span, XplError
from xdsl.ir.numbers import whole
from xdsl.syntax import ast

LONGEST_NUMBER = 2000  # digits: an exact projection of a network prints long fractions
LARGEST_EXPONENT = 300  # so that every number has a float

_SPELLINGS = {"==": "=", "≠": "!=", "≤": "<=", "≥": ">="}
_CONNECTIVES = {
    "formula": "iff",
    "implication": "implies",
    "disjunction": "or",
    "conjunction": "and",
    "denial": "not",
}
# Rules whose children are exactly their node's fields.
_PLAIN: dict[str, Any] = {
    "use": ast.Use,
    "feature": ast.Feature,
    "features": ast.FeaturesFrom,
    "group": ast.Group,
    "model": ast.Model,
    "tree": ast.Tree,
    "branch": ast.Branch,
    "leaf": ast.Leaf,
    "instance": ast.Instance,
    "distance": ast.Distance,
    "option": ast.Option,
    "range": ast.Range,
    "field": ast.Field,
    "call": ast.Call,
    "missing": ast.Missing,
}


def build(root: Tree[Token], source: Source) -> tuple[ast.Statement, ...]:
    built: dict[int, Any] = {}
    for tree in reversed(list(root.iter_subtrees_topdown())):  # no recursion: rule lists are deep
        children = [built.pop(id(c)) if isinstance(c, Tree) else c for c in tree.children]
        start, end = (0, 0) if tree.meta.empty else (tree.meta.start_pos, tree.meta.end_pos)
        built[id(tree)] = _node(str(tree.data), Span(source, start, end), children)
    return tuple(built[id(root)])


def _node(rule: str, span: Span, children: list[Any]) -> Any:
    if rule in _PLAIN:
        return _PLAIN[rule](span, *children)
    if rule in _CONNECTIVES:
        return ast.Connective(span, _CONNECTIVES[rule], tuple(children))
    match rule, children:
        case "name" | "kind", [token]:
            quoted = token.type == "QUOTED_NAME"
            return ast.Name(span, token[1:-1].replace("``", "`") if quoted else str(token))
        case "number", [token]:
            return _numeral(span, token)
        case "negative_number", [numeral]:
            return ast.Numeral(span, -numeral.value)
        case "string", [token]:
            return ast.String(span, _unescape(token[1:-1]))
        case "brackets", [inner]:
            return inner._replace(span=span)
        case "signed", [sign, operand]:
            if isinstance(operand, ast.Numeral):
                return ast.Numeral(span, -operand.value if sign == "-" else operand.value)
            return ast.Arithmetic(span, (str(sign),), (operand,))
        case "sum" | "product", _:
            first = "+" if rule == "sum" else "*"
            return ast.Arithmetic(span, (first, *map(str, children[1::2])), tuple(children[::2]))
        case "comparison", _:
            operators = tuple(_SPELLINGS.get(token, str(token)) for token in children[1::2])
            return ast.Comparison(span, operators, tuple(children[::2]))
        case "membership", [subject, negated, among]:
            return ast.Membership(span, subject, negated is not None, among)
        case "list" | "set" | "map", _:
            return {"list": ast.List, "set": ast.Set, "map": ast.Map}[rule](span, tuple(children))
        case "target" | "identity", [column]:
            return rule, column
        case "data", [name, origin, *clauses, where]:
            if len(columns := dict(clauses)) < len(clauses):
                raise XplError("a table has one `target` and one `id` at most", clauses[-1][1].span)
            return ast.Data(
                span, name, origin, columns.get("target"), columns.get("identity"), where
            )
        case "domain", [kind, values, step, word, _]:
            return ast.Domain(span, kind, values, step, word is not None)
        case "recipe", [word, *items]:
            options = tuple(item for item in items if isinstance(item, ast.Option))
            arguments = tuple(item for item in items if not isinstance(item, ast.Option))
            return ast.Recipe(span, word, arguments, options)
        case "rows", [table, *picks]:
            return ast.Rows(span, table, None if isinstance(picks[0], Token) else tuple(picks))
        case "block", [word, *constraints]:
            return ast.Block(span, str(word), tuple(constraints))
        case "query", [name, kind, subjects, where, options, expectations]:
            return ast.Query(span, name, kind, subjects, where, options or (), expectations or ())
    return tuple(children)


def _numeral(span: Span, text: str) -> ast.Numeral:
    exponent = text.lower().partition("e")[2]
    if len(text) > LONGEST_NUMBER or abs(int(exponent or 0)) > LARGEST_EXPONENT:
        limits = f"{LONGEST_NUMBER} digits and exponents up to {LARGEST_EXPONENT}"
        raise XplError("this number is too large or too long", span, f"the limits are {limits}")
    before = span.source.text[max(0, span.start - 2) : span.start]
    if re.fullmatch(r"\d,", before) and re.match(r"0\d", text):
        raise XplError("a comma cannot stand inside a number", span, "write 60000 or 60_000")
    return ast.Numeral(span, whole(Fraction(text)))


def _unescape(text: str) -> str:
    """JSON's escapes. Any other backslash stands for itself."""
    escapes = r'(\\u[0-9a-fA-F]{4})+|\\["\\/bfnrt]'
    return re.sub(escapes, lambda escape: str(json.loads(f'"{escape[0]}"')), text)
