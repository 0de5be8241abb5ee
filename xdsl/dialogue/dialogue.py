"""REASONX's way of working: tell, ask, retract, and ask again."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from itertools import count
from os import PathLike
from pathlib import Path

from xdsl.analysis.memory import Memory
from xdsl.api import Objects, Spec
from xdsl.dialogue.state import NAME, State, placed_in, statements
from xdsl.errors import Source, XplError
from xdsl.queries.solver import BackendPool
from xdsl.results.collection import Results
from xdsl.syntax import ast
from xdsl.syntax.editing import rebased
from xdsl.syntax.files import read_source

REMEMBERED = 64  # tables and models


class Dialogue:
    """A spec that changes. Each step is checked, and one that fails leaves it as it was.

    Every question is answered from the spec, the files and the Python objects as they are then.
    """

    def __init__(
        self,
        spec: str | PathLike[str] | None = None,
        *,
        models: Objects = None,
        data: Objects = None,
        backend: str = "auto",
        solver: str | None = None,
        timeout: float | None = None,
    ) -> None:
        self.backend, self.solver, self.timeout = backend, solver, timeout
        self._memory, self._pool = Memory(REMEMBERED), BackendPool()
        self._questions: dict[str, None] = {}
        self._states = [State("", dict(models or {}), dict(data or {}))]
        if spec is not None:
            source = read_source(Path(spec))
            Spec(source, models, data, self._memory)  # so that an error names the file
            self._states = [replace(self._states[0], text=rebased(source, Path()))]
        self._start = self._states[0].text
        self.spec = self._checked(self._states[0])

    @property
    def text(self) -> str:
        """The spec so far."""
        return self._states[-1].text

    def __str__(self) -> str:
        return self.text

    def tell(self, text: str) -> None:
        """Add declarations, or constraints. A declaration replaces one of the same name."""
        with placed_in(text):
            self._move_to(self._states[-1].told(text))

    def add_model(self, name: str, fitted: object) -> None:
        state = self._states[-1]
        self._move_to(replace(state, models={**state.models, name: fitted}))

    def add_data(self, name: str, frame: object) -> None:
        state = self._states[-1]
        self._move_to(replace(state, data={**state.data, name: frame}))

    def ask(self, question: str) -> Results:
        """Answer a query such as `abduce m(F)`, or the spec's query of that name."""
        state, name = self._states[-1], question.strip()
        is_new = name not in (query.name for query in self.spec.queries())
        if is_new:
            name = _unused_name(state)
            with placed_in(question):
                spec = self._checked(state.told(f"query {name}: {question.strip()}"))
        else:
            spec = self._checked(state)
        results = spec.run(name, backend=self.backend, solver=self.solver, timeout=self.timeout)
        if is_new:
            self._questions[question.strip()] = None
        return results

    def retract(self, what: str | int) -> None:
        """Take back a constraint by its text, a declaration by its name, or a line by number."""
        self._move_to(self._states[-1].retracted(what))

    def undo(self) -> None:
        """Take back the last change."""
        if len(self._states) == 1:
            raise XplError("there is nothing to undo")
        self.spec = self._checked(self._states[-2])
        self._states.pop()

    def reset(self) -> None:
        """Go back to the starting spec, but keep the features, tables and models told since."""
        state = replace(self._states[-1], text=self._start)
        original = {statement.span.text for statement in statements(self._start)}
        lasting = [
            self.text[statement.span.start : statement.span.end]
            for statement in statements(self.text)
            if not isinstance(statement, ast.Instance | ast.Block | ast.Query)
            and statement.span.text not in original
        ]
        self._move_to(state.told("\n".join(lasting)) if lasting else state)
        self._questions.clear()

    def save(self, path: str | PathLike[str]) -> None:
        """Write a spec that runs alone, with the questions so far as its queries.

        The models and frames that came from Python are written beside it.
        """
        from xdsl.dialogue.exporting import exported

        state = self._states[-1]
        for question in self._questions:
            with suppress(XplError):  # it asks about something that was retracted since
                name = _unused_name(state)
                self._checked(asked := state.told(f"query {name}: {question}"))
                state = asked
        exported(state, Path(path))

    def _checked(self, state: State) -> Spec:
        return Spec(Source(NAME, state.text), state.models, state.data, self._memory, self._pool)

    def _move_to(self, state: State) -> None:
        self.spec = self._checked(state)
        self._states.append(state)


def _unused_name(state: State) -> str:
    taken = {s.name.text for s in statements(state.text) if isinstance(s, ast.Query)}
    return next(name for number in count(1) if (name := f"q{number}") not in taken)
