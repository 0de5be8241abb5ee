"""Lays a spec out: spacing, indentation and alignment. Comments and line breaks stay."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from lark import Token

from xdsl.errors import InternalFault, Source
from xdsl.syntax.parser import parse, span_of

INDENT = "  "
_VALUES = ("NAME", "QUOTED_NAME", "NUMBER", "STRING", "RPAR", "RSQB", "RBRACE")
_BLOCKS = ("feasibility", "consistency", "model")  # their outer braces hold lines, not items


@dataclass(slots=True)
class _Line:
    level: int = 0
    code: str = ""
    comment: str = ""
    head: int = 0  # the length of `feature x:` or `query q:`, after which neighbours line up


def formatted(source: Source) -> str:
    lines = list(_lines(source))
    for _, run in groupby(lines, lambda line: bool(line.head) and line.code.partition(" ")[0]):
        _align_heads(list(run))
    for line, following in reversed(list(pairwise(lines))):
        if line.comment and not line.code and (following.code or following.comment):
            line.level = following.level + following.code.startswith(("}", ")", "]"))
    text = "".join(_commented(lines)).strip("\n")
    text = re.sub(r"\n{3,}", "\n\n", text + "\n") if text else ""
    if _content(Source(source.name, text)) != _content(source):
        raise InternalFault(f"formatting would change the meaning of {source.name}")
    return text


def _content(source: Source) -> tuple[list[tuple[str, str]], list[str]]:
    tokens = parse(source).tokens
    comments = [gap.strip() for gaps in _gaps(source, tokens) for gap in gaps if gap.strip()]
    return [(token.type, token.value) for token in tokens], comments


def _gaps(source: Source, tokens: Sequence[Token]) -> list[list[str]]:
    """The lines of comments and space before each written token, and after the last."""
    spans = [span_of(source, token) for token in tokens if token != "\n"]
    starts, ends = [0, *(s.end for s in spans)], [*(s.start for s in spans), len(source.text)]
    return [source.text[start:end].split("\n") for start, end in zip(starts, ends, strict=True)]


def _lines(source: Source) -> Iterator[_Line]:
    statements, tokens = parse(source)
    starts = {statement.span.start for statement in statements}
    gaps = iter(_gaps(source, tokens))
    line, layout = _Line(), _Layout()
    for token in [*tokens, None]:
        if token == "\n":
            layout.previous = token
            continue
        first, *others = next(gaps)
        if token is None or others or token.start_pos in starts:
            line.comment = first.strip()
            yield line
            yield from (
                _Line(comment=gap.strip()) for gap in others[: None if token is None else -1]
            )
            line = _Line()
        if token is not None:
            if token.start_pos in starts:
                layout = _Layout(str(token))
            layout.place(token, line, touching=not first)


class _Layout:
    """Follows one statement token by token."""

    def __init__(self, keyword: str = "") -> None:
        self.keyword = keyword
        self.count = 0
        self.previous = Token("START", "")
        self.signed = False  # the previous token was a sign, or the slash of a fraction
        self.brackets: list[int] = []  # the level of each open bracket's line
        self.branches: list[int] = []  # the level of each `if` that has had no `else`
        self.branch = 0  # the level of the `if` whose parts are being read

    def place(self, token: Token, line: _Line, touching: bool) -> None:
        if token == "else":
            self.branch = self.branches.pop()
        if not line.code:
            line.level = self._level(token)
        elif self._spaced(token, touching):
            line.code += " "
        if token == "if":
            self.branch = line.level + (line.code not in ("", "else "))
            self.branches.append(self.branch)
        elif token in ("(", "[", "{"):
            self.brackets.append(line.level)
        elif token in (")", "]", "}"):
            self.brackets.pop()
        line.code += token
        if token == ":" and self.count == 2 and line.code.startswith(("feature ", "query ")):
            line.head = len(line.code)
        self.signed = self._is_tight_slash(token, touching) or (
            token in ("+", "-") and not self._after_value()
        )
        self.previous, self.count = token, self.count + 1

    def _level(self, token: Token) -> int:
        if not self.brackets:
            return int(self.count > 0)
        if token in (")", "]", "}"):
            return self.brackets[-1]
        if token == "else" or self.previous in ("then", "else"):
            return self.branch + (token != "else")
        if self.branches and len(self.brackets) == 1:  # a condition that goes on, or its `then`
            return self.branch + 1 + (token != "then")
        return self.brackets[-1] + 1 + (self.previous not in ("(", "[", "{", ",", "\n"))

    def _spaced(self, token: Token, touching: bool) -> bool:
        previous = self.previous
        if previous == "{" or token == "}":
            outer = self.keyword in _BLOCKS and len(self.brackets) == 1
            return outer and (previous, token) != ("{", "}")
        if self.signed or previous in ("(", "[", ".", "..") or token in (*",)]:.", ".."):
            return False
        if token == "(":
            return not (self._after_value() or previous == "missing")
        if token == "[":
            return not (self.keyword == "instance" and self._after_value())
        return not self._is_tight_slash(token, touching)

    def _after_value(self) -> bool:
        after_kind = self.keyword == "query" and self.count == 4
        return self.previous.type in _VALUES and not after_kind

    def _is_tight_slash(self, token: Token, touching: bool) -> bool:
        return token == "/" and touching and self.previous.type == "NUMBER"


def _align_heads(run: list[_Line]) -> None:
    widest = max(line.head for line in run)
    for line in run:
        if line.head and (rest := line.code[line.head :]):
            line.code = line.code[: line.head].ljust(widest) + rest


def _commented(lines: list[_Line]) -> Iterator[str]:
    """Comments at the ends of neighbouring lines line up."""
    for trailing, run in groupby(lines, lambda line: bool(line.code and line.comment)):
        pairs = [(INDENT * line.level + line.code, line.comment) for line in run]
        column = max(len(code) for code, _ in pairs) + 2 if trailing else 0
        yield from ((code.ljust(column) + comment).rstrip() + "\n" for code, comment in pairs)
