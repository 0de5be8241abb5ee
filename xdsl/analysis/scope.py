"""Which instances a query sees, and so which constraints apply to it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from xdsl.analysis.constraints import Stated
from xdsl.analysis.names import Environment
from xdsl.ir.formulas import BARE, about


class Scope:
    def __init__(self, constraints: Sequence[Stated], env: Environment) -> None:
        self._is_fixed = env.is_fixed
        self._constraints = constraints
        self.background = [stated for stated in constraints if BARE in stated.instances]

    def tied(self, named: Iterable[str]) -> set[str]:
        """For `project` and `minimize`, which ignore no constraint."""
        seen = set(named)
        while more := {name for tie in self._ties_from(seen) for name in tie} - seen:
            seen |= more
        return seen

    def with_fixed(self, named: Iterable[str]) -> set[str]:
        """For `verify` and `rule`: no other open instance can narrow what is proved."""
        seen = set(named)
        ties = self._ties_from(seen)
        return seen.union(*(tie for tie in ties if all(map(self._is_fixed, tie - seen))))

    def _ties_from(self, seen: set[str]) -> list[frozenset[str]]:
        """A tie never leads on from a fully fixed instance."""
        leading = {name for name in seen if not self._is_fixed(name)}
        return [stated.instances for stated in self._constraints if stated.instances & leading]

    def constraints(self, seen: Sequence[str]) -> list[Stated]:
        applying = [stated for stated in self._constraints if stated.instances <= set(seen)]
        return applying + [
            Stated(replace(known, formula=about(name, known.formula)), frozenset([name]), ())
            for name in seen
            for known, _, _ in self.background
        ]
