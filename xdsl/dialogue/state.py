"""What a dialogue has been told, as the text of a spec. Each change gives a new state."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from xdsl.analysis.formulas import split
from xdsl.errors import Source, Span, SpecErrors, XplError, did_you_mean
from xdsl.syntax import ast
from xdsl.syntax.editing import edited, without
from xdsl.syntax.mistakes import STATEMENTS
from xdsl.syntax.parser import parse

NAME = "<dialogue>"

# A statement's keyword may also be a feature that begins a constraint, as in `distance <= 3`.
_STATEMENT = re.compile(rf"({'|'.join(STATEMENTS)})\b(?!\s*([-+*/<>=!.(]|(not\s+)?in\b))")


def statements(text: str) -> tuple[ast.Statement, ...]:
    return parse(Source(NAME, text)).statements


def begins_statement(text: str) -> bool:
    return bool(_STATEMENT.match(re.sub(r"(?m)^\s*#.*", "", text).lstrip()))


@contextmanager
def placed_in(typed: str) -> Iterator[None]:
    """Errors quote what was typed, and not the statement that it became at the end of the spec."""
    source = Source("<input>", typed.strip())
    try:
        yield
    except XplError as raised:
        for error in [raised, *(raised.errors if isinstance(raised, SpecErrors) else ())]:
            if (span := error.span) and span.source.name == NAME:
                begin = span.source.text.rfind(source.text)
                if 0 <= begin < span.end:
                    start, end = (
                        min(at - begin, len(source.text)) for at in (span.start, span.end)
                    )
                    error.span = Span(source, max(0, start), end)
                    if start == len(source.text):  # what was found there is not the user's
                        error.cause = re.sub(", but found .*", " next", error.cause)
        raise


@dataclass(frozen=True, slots=True)
class State:
    text: str = ""
    models: Mapping[str, object] = field(default_factory=dict)
    data: Mapping[str, object] = field(default_factory=dict)

    def told(self, text: str) -> State:
        """With these statements or constraints. A declaration replaces one of the same name."""
        text = text.strip()
        if not begins_statement(text):
            text = (
                f"feasibility {{\n{text}\n}}"
                if "\n" in text or "#" in text
                else f"feasibility {{ {text} }}"
            )
        new = {_identity(statement) for statement in statements(text)}
        replaced = (old.span for old in statements(self.text) if _identity(old) in new)
        kept = without(self.text, replaced).rstrip()
        return replace(self, text=f"{kept}\n{text}\n".lstrip("\n"))

    def retracted(self, what: str | int) -> State:
        """Without the constraint that reads so, the declaration of that name, or that line's."""
        parts = list(_parts(self.text))
        wanted = str(what).strip()
        found = [span for name, span in parts if _tight(name) == _tight(wanted)]
        if wanted.isdigit():
            found = [span for _, span in parts if span.line == int(wanted)]
        if not found:
            hint = did_you_mean(wanted, (name for name, _ in parts))
            raise XplError(f"there is no `{wanted}` to retract", hint=hint)
        return replace(self, text=_removing(self.text, found))


def _identity(statement: ast.Statement) -> tuple[type, str]:
    name = getattr(statement, "name", None)
    return type(statement), name.text if name else _tight(statement.span.text)


def _tight(text: str) -> str:
    return "".join(text.split())


def _parts(text: str) -> Iterator[tuple[str, Span]]:
    """What can be retracted, each with what it is called."""
    for statement in statements(text):
        if not isinstance(statement, ast.Block):
            name = getattr(statement, "name", None)
            yield name.text if name else statement.span.text, statement.span
        for written in _constraints(statement):
            for part in {written.span: written, **{p.span: p for p in split(written)}}:
                yield part.text, part


def _constraints(statement: ast.Statement) -> tuple[ast.Expression, ...]:
    if isinstance(statement, ast.Instance) and statement.where:
        return (statement.where,)
    return statement.constraints if isinstance(statement, ast.Block) else ()


def _removing(text: str, found: list[Span]) -> str:
    """One statement at a time, last first, so that the places of the others stay true."""
    for statement in reversed(statements(text)):
        gone, edits = [], []
        for written in _constraints(statement):
            left = [part.span for part in split(written) if part.span not in found]
            if written.span in found or not left:
                gone.append(written.span)
            elif len(left) < len(list(split(written))):
                edits.append((written.span, " and ".join(span.text for span in left)))
        if statement.span in found or (
            isinstance(statement, ast.Block) and gone and len(gone) == len(statement.constraints)
        ):
            text = without(text, [statement.span])
        elif isinstance(statement, ast.Instance) and gone:
            end = (statement.values or statement.name).span.end
            text = text[:end] + text[statement.span.end :]
        else:
            for span, new in sorted([*edits, *((s, "") for s in gone)], key=lambda e: -e[0].start):
                text = edited(text, [(span, new)]) if new else without(text, [span])
    return text
