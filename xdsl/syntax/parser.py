"""Parses a source with the grammar in xpl.lark."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from lark import Lark, Token, UnexpectedCharacters, UnexpectedToken

from xdsl.errors import MOST_ERRORS, Source, Span, SpecErrors, XplError
from xdsl.syntax import ast
from xdsl.syntax.builder import build
from xdsl.syntax.mistakes import STATEMENTS, bad_character, bad_token
from xdsl.syntax.quoting import RESERVED

DEEPEST_NESTING = 100

_OPERATORS = frozenset(
    ["..", "==", "!=", "<=", ">=", "and", "or", "implies", "iff", "in", *"+-*/=<>≠≤≥."]
)


@lru_cache(maxsize=1)
def _lark() -> Lark:
    folder = Path(str(files("xdsl.grammar")))
    # The cache is a pickle, so it must not go to Lark's default, the shared temporary folder.
    cache = folder / "__pycache__"
    with suppress(OSError, RuntimeError):
        if not os.access(folder, os.W_OK):
            cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "xpl"
        cache.mkdir(parents=True, exist_ok=True)
    return Lark(
        (folder / "xpl.lark").read_text(encoding="utf-8"),
        parser="lalr",
        lexer="basic",
        propagate_positions=True,
        cache=str(cache / "xpl.lark.cache"),
    )


def _tokenize(source: Source) -> list[Token]:
    """The tokens, without comments and white space."""
    try:
        return list(_lark().lex(source.text))
    except UnexpectedCharacters as error:
        raise bad_character(source, error.pos_in_stream or 0) from None


class Parsed(NamedTuple):
    statements: tuple[ast.Statement, ...]
    tokens: list[Token]  # as they were read: a line break that ends a constraint is a comma


def parse(source: Source) -> Parsed:
    """After a syntax error it goes on at the next statement, to report all of them at once."""
    tokens = _tokenize(source)
    errors: list[XplError] = []
    while len(errors) < MOST_ERRORS:
        try:
            parsed = _parse_tokens(source, tokens)
            break
        except XplError as error:
            errors.append(error)
            after = max(error.span.start if error.span else 0, span_of(source, tokens[0]).end)
            starts = (
                index
                for index, token in enumerate(tokens)
                if token.column == 1 and token in STATEMENTS and (token.start_pos or 0) >= after
            )
            tokens = tokens[next(starts, len(tokens)) :]
    if errors:
        raise SpecErrors(errors)
    return parsed


def span_of(source: Source, token: Token) -> Span:
    return Span(source, token.start_pos or 0, token.end_pos or 0)


def _parse_tokens(source: Source, tokens: Sequence[Token]) -> Parsed:
    parser = _lark().parse_interactive("")
    fed: list[Token] = []
    try:
        for token in _with_commas(source, tokens):
            if token.isidentifier() and token not in RESERVED and "NAME" in parser.choices():
                token = token.update(type="NAME")
            parser.feed_token(token)
            fed.append(token)
        return Parsed(build(parser.feed_eof(fed[-1] if fed else None), source), fed)
    except UnexpectedToken as error:
        # LALR may reduce before it sees the error, so ask a fresh parser what would have fitted.
        parser = _lark().parse_interactive("")
        for token in fed:
            parser.feed_token(token)
        fitting = {_spelling(terminal) for terminal in parser.accepts()}
        raise bad_token(source, fed, error.token, fitting) from None


def _spelling(terminal: str) -> str:
    """A keyword or a mark as it is typed, and any other terminal by its name."""
    pattern = None if terminal == "$END" else _lark().get_terminal(terminal).pattern
    return pattern.value if pattern and pattern.type == "str" else terminal


def _with_commas(source: Source, tokens: Sequence[Token]) -> Iterator[Token]:
    """Puts a comma at each line break that ends a constraint in a block."""
    depth, in_block = 0, False
    for index, token in enumerate(tokens):
        before = tokens[index - 1] if index else token
        if in_block and depth == 1 and token.line != before.end_line:
            unfinished = before in _OPERATORS or before in ("{", ",", "not")
            not_in = token == "not" and list(tokens[index + 1 : index + 2]) == ["in"]
            if not (unfinished or not_in or token in _OPERATORS or token in ("}", ",")):
                yield Token.new_borrow_pos("COMMA", "\n", before)
        if token in ("(", "[", "{"):
            if depth == 0:
                in_block = token == "{" and before in ("feasibility", "consistency")
            if (depth := depth + 1) > DEEPEST_NESTING:
                cause = f"brackets nest more than {DEEPEST_NESTING} deep"
                raise XplError(cause, span_of(source, token))
        elif token in (")", "]", "}"):
            depth -= 1
        yield token
