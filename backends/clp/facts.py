"""A lowered program as the Prolog facts that schema.pl describes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from xdsl.ir.numbers import Bound, Number
from xdsl.lowering.program import (
    Assignment,
    Bit,
    Condition,
    Cut,
    Every,
    Linear,
    OneOf,
    Program,
    Require,
    Row,
    Some,
    Switch,
    Unknown,
    factors,
)

_RELATIONS = {"<": ("<", ">"), "<=": ("=<", ">="), "=": ("=", "=")}  # as is, and turned round


class Fact(NamedTuple):
    term: str
    note: str = ""  # holds the user's text


def number(value: Bound) -> str:
    if isinstance(value, float):
        return "none"
    return str(value.numerator) if value.denominator == 1 else str(value).replace("/", "r")


def string(text: str) -> str:
    """A literal in printable ASCII, which nothing in the text can end, and no terminal obeys."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    escaped = (c if " " <= c <= "~" and c not in '"\\' else f"\\x{ord(c):x}\\" for c in shown)
    return f'"{"".join(escaped)}"'


def listed(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def total(linear: Linear) -> str:
    def addend(size: Number, name: str) -> str:
        return name if size == 1 else f"{number(size)}*{name}"

    text = "".join(
        f" + {addend(weight, u.name)}" if weight > 0 else f" - {addend(-weight, u.name)}"
        for u, weight in linear.weights.items()
    )
    if constant := linear.constant:
        text += f" + {number(constant)}" if constant > 0 else f" - {number(-constant)}"
    return f"-{text[3:]}" if text.startswith(" -") else text[3:] or "0"


def equations(values: Assignment) -> list[str]:
    return [f"{unknown.name} = {number(value)}" for unknown, value in values.items()]


class Facts:
    """Writes a program that may grow, under a name that is a Prolog atom."""

    def __init__(self, name: str, program: Program) -> None:
        self.name = name
        self._program = program
        self._unknowns = self._statements = 0  # how many are written
        self._siblings: dict[Unknown, tuple[Unknown, ...]] = {}  # the bits of the same feature
        self._equations: dict[Unknown, Linear] = {}  # the first that reads each unknown

    def unwritten(self) -> Iterator[Fact]:
        program, name = self._program, self.name
        for unknown in program.unknowns[self._unknowns :]:
            domain = f"{unknown.sort}, {number(unknown.low)}, {number(unknown.high)}"
            yield Fact(f"unknown({name}, {unknown.name}, {domain})", unknown.meaning)
        for index in range(self._statements, len(program.statements)):
            match program.statements[index]:
                case Require(condition, note):
                    if isinstance(condition, Row) and condition.op == "=":
                        for unknown in condition.linear.weights:
                            self._equations.setdefault(unknown, condition.linear)
                    text = self._relu(condition) or self.condition(condition)
                    yield Fact(f"constraint({name}, {text})", note)
                case OneOf(bits, note):
                    self._siblings.update(dict.fromkeys(bits, bits))
                    yield Fact(f"constraint({name}, {' + '.join(b.name for b in bits)} = 1)", note)
                case Switch(targets, cases, note):
                    names = listed(target.name for target in targets)
                    yield Fact(f"switch({name}, s{index}, {names})", note)
                    for case in cases:
                        yield self.path(f"s{index}", case.condition, case.values, case.note)
        self._unknowns, self._statements = len(program.unknowns), len(program.statements)

    def objective(self) -> Iterator[Fact]:
        if self._program.objective is not None:
            yield Fact(f"objective({self.name}, {total(self._program.objective)})")

    def path(self, tree: str, condition: Condition, values: Iterable[Linear], note: str) -> Fact:
        conditions, sums = listed(map(self.condition, factors(condition))), map(total, values)
        return Fact(f"path({self.name}, {tree}, {conditions}, {listed(sums)}, {string(note)})")

    def condition(self, condition: Condition) -> str:
        match condition:
            case Cut() | Bit():
                return self.condition(condition.row)
            case Row(linear, op):
                if turned := next(iter(linear.weights.values()), 0) < 0:
                    linear = -linear
                left, right = total(Linear(linear.weights)), number(-linear.constant)
                return f"{left} {_RELATIONS[op][turned]} {right}"
            case Every(parts):
                return f"all({listed(map(self.condition, parts))})"
            case Some(parts):
                # A set of categories is the absence of the others, which needs no choice.
                bits = {part.unknown for part in parts if isinstance(part, Bit) and part.on}
                siblings = self._siblings.get(next(iter(bits)), ()) if bits else ()
                if 0 < len(bits) == len(parts) and bits.issubset(siblings):
                    return f"all({listed(f'{b.name} = 0' for b in siblings if b not in bits)})"
                return f"any({listed(map(self.condition, parts))})"

    def _relu(self, condition: Condition) -> str | None:
        """A unit's choice together with its input, whose range the search narrows as it goes."""
        match condition:
            case Some((Row(Linear(off, 0), "<="), Row(Linear(on, 0), "<="))):
                if list(off.values()) == list(on.values()) == [1]:
                    (output,), (slack,) = off, on
                    rest = self._equations.get(slack, Linear())
                    weights = dict(rest.weights)
                    signs = weights.pop(output, 0), weights.pop(slack, 0)
                    if signs == (-1, 1) and output.low == slack.low == 0:
                        value = total(Linear(weights, rest.constant))
                        return f"relu({output.name}, {slack.name}, {value})"
        return None
