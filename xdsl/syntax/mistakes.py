"""Says what went wrong where the grammar does not fit, and how to mend it."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import get_close_matches
from typing import get_args

from lark import Token

from xdsl.errors import Source, Span, XplError
from xdsl.ir.spec import QueryKind
from xdsl.syntax.quoting import RESERVED

STATEMENTS = (
    *("use", "data", "feature", "features", "group", "model", "instance"),
    *("feasibility", "consistency", "distance", "query"),
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_OPERATORS = {"+", "-", "*", "/", "RELATION", "and", "or", "implies", "iff", "in", "not", "."}
_KINDS = {"NAME": "a name", "NUMBER": "a number", "STRING": "a string"}
_FOREIGN = {
    "< >": "write `!=`",
    "= >": "write `>=`, or `implies`",
    "= <": "write `<=`",
    "- >": "write `implies`",
    "in [": "write a set as `{a, b}`, and a range as `1..5`",
}
_CHARACTER_HINTS = {
    '"“”': "a string ends with a double quote on the same line",
    "'‘’": 'strings take double quotes: "text"',
    "`": "a quoted name ends with a backquote on the same line",
    "&": "write `and`",
    "|": "write `or`, or `abs(...)`",
    "!~": "write `not` or `!=`",
    ";": "a line break or a comma ends a constraint, and statements need no separator",
    "^": "only piecewise-linear terms are allowed",
    "%": "write a share as a number, such as 0.05",
    "−–—": "write a minus sign as `-`",
    "…": "write a range as `0..1`",
}


def bad_character(source: Source, position: int) -> XplError:
    character = source.text[position]
    hints = (hint for characters, hint in _CHARACTER_HINTS.items() if character in characters)
    hint = next(hints, 'put an unusual name in backquotes, and an unusual category in "quotes"')
    shown = f"`{character}`" if character.isprintable() else f"character U+{ord(character):04X}"
    return XplError(f"unexpected {shown}", Span(source, position, position + 1), hint)


def bad_token(source: Source, before: Sequence[Token], token: Token, fitting: set[str]) -> XplError:
    """`fitting` holds the spellings of what could have come after the tokens `before`."""
    opened: list[Token] = []
    for earlier in before:
        if earlier in _CLOSERS:
            opened.append(earlier)
        elif earlier in _CLOSERS.values():
            opened.pop()
    span = Span(source, token.start_pos or 0, token.end_pos or 0)
    at_end = token.type == "$END"
    # In a block, the keyword of a statement that follows a lost bracket is read as a name.
    moved_on = any(t in STATEMENTS and t.column == 1 for t in (*before[-1:], token))
    if opened and (at_end or moved_on):
        start = opened[-1].start_pos or 0
        hint = "is the file cut off?" if at_end else f"add the `{_CLOSERS[opened[-1]]}`"
        return XplError(
            f"this `{opened[-1]}` is never closed", Span(source, start, start + 1), hint
        )
    found = "the end of the file" if at_end else "a line break" if token == "\n" else f"`{token}`"
    if at_end or token == "\n":
        span = Span(source, span.end, span.end)
    return XplError(
        f"expected {_expected(fitting)}, but found {found}", span, _hint(before, token, fitting)
    )


def _expected(fitting: set[str]) -> str:
    if "NUMBER" in fitting and "missing" in fitting:
        return "a value or a formula" if "not" in fitting else "a value"
    summaries = []
    if "$END" in fitting:
        fitting = fitting - {"$END", *STATEMENTS}
        summaries.append("a new statement")
    if "*" in fitting and "/" in fitting:
        fitting = fitting - _OPERATORS - {"=", "("}
        summaries.insert(0, "an operator")
    words = [_KINDS.get(word, f"`{word}`") for word in sorted(fitting - {"QUOTED_NAME"})]
    *others, last = words + summaries
    return f"{', '.join(others)} or {last}" if others else last


def _hint(before: Sequence[Token], token: Token, fitting: set[str]) -> str | None:
    if token in RESERVED and "NAME" in fitting:
        return f'`{token}` is reserved: put it in backquotes for a name, or write "{token}"'
    if hint := _habit(before, token, fitting):
        return hint
    keywords = [word for word in fitting if word.isalpha() and word.islower()]
    if token.isidentifier() and (close := get_close_matches(token.lower(), keywords, n=1)):
        return f"did you mean `{close[0]}`?"
    if "else" in fitting:
        return "every `if` needs an `else`"
    if len(before) > 1 and before[-1].type == "NUMBER" and before[-2] == "," and ":" in fitting:
        return "a comma cannot stand inside a number: write 1500 or 1.5"
    if before and before[-1].type == "NUMBER" and token.start_pos == before[-1].end_pos:
        return "write `*` to multiply, and put a category that starts with a digit in quotes"
    if before and before[-1].type == "NUMBER" and "*" in fitting and token.line == before[-1].line:
        return "write `*` to multiply" if token.type == "NAME" or token == "(" else None
    if before and before[-1].type == "NAME" and (token == "-" or token.type == "NAME"):
        return 'a name with a space or a hyphen takes backquotes, and such a category "quotes"'
    if token == "=" and ":" in fitting:
        return "write `:` here"
    return None


def _habit(before: Sequence[Token], token: Token, fitting: set[str]) -> str | None:
    """What is right in other languages, or is in the wrong place in a query."""
    *_, second_last, last = "", "", *before
    if hint := _FOREIGN.get(f"{last} {token}"):
        return hint
    if token == "," and before and before[-1].type == "NUMBER" and "*" in fitting:
        return "a comma cannot stand inside a number: write 1500 or 1.5"
    if token == ":" and ".." in fitting:
        return "a range is written `0..5`, and includes both ends"
    if token in get_args(QueryKind) and "query" in fitting:
        return f"a query needs a name: `query why: {token} ...`"
    if second_last == "query" and ":" in fitting:
        return "a query is written `query NAME: KIND ...`"
    if token in ("where", "with") and "query" in fitting:
        return "the clauses of a query go in the order `where`, `with`, `expect`, each once"
    return None
