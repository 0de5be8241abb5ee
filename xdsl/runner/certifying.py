"""Certifies each result as it passes. Whatever goes wrong costs that certificate and no result."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from xdsl.certificates.folder import RunFolder
from xdsl.certificates.inputs import Inputs
from xdsl.certificates.obligations import obligations
from xdsl.certificates.script import Part, Script, Uncovered
from xdsl.errors import XplError
from xdsl.ir.spec import Spec
from xdsl.protocol import DEFAULT_TIMEOUT, Deadline, OutOfTime
from xdsl.queries.solver import BackendPool, Solver
from xdsl.results.records import Fault, Result, Skipped
from xdsl.runner.surrogates import refitted
from xdsl.runner.tasks import task_of

_log = logging.getLogger("xpl")


class Certifier:
    def __init__(self, spec: Spec, inputs: Inputs, parent: Path, timeout: float | None) -> None:
        self.folder = RunFolder(parent, inputs.described())
        self.faults: set[Fault] = set()
        self._spec, self._timeout = spec, timeout
        self._queries = {query.name: query for query in spec.queries}
        self._pool = BackendPool()  # its own, so that what it teaches a back end changes no answer

    def over(self, events: Iterable[Result | Skipped]) -> Iterator[Result | Skipped]:
        for event in events:
            if isinstance(event, Result):
                with self._writing():
                    self.folder.add(event, self._parts(event))
            yield event
        if Fault.BAD_INPUT not in self.faults:  # or the list would leave a result out
            with self._writing():
                self.folder.finish()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if Fault.BAD_INPUT not in self.faults:
                _log.error("cannot write certificates to %s: %s", self.folder.path, error.strerror)
            self.faults.add(Fault.BAD_INPUT)

    def _parts(self, result: Result) -> Iterator[Part]:
        if result.status == "invalid":
            yield Uncovered("Everything: there is no answer.")
            return
        query = self._queries[result.query]
        try:
            task = refitted(task_of(query, self._spec.features, result.row)[0])
            with self._pool.lend("auto", None) as backends:
                deadline = Deadline(self._timeout or query.timeout or DEFAULT_TIMEOUT)
                yield from obligations(task, result, Solver(backends, deadline))
        except Exception as error:
            late = isinstance(error, OutOfTime)
            cause = error.message if isinstance(error, XplError) else repr(error)
            cause = "time ran out" if late else cause
            self.faults.add(Fault.TIME_LIMIT if late else Fault.INTERNAL)
            _log.error("the certificate of %a, row %s, failed: %a", query.name, result.row, cause)
            yield Uncovered(f"This certificate is incomplete: {cause}.")
            (script := Script(())).require("false", f"No solver can pass this, since {cause}.")
            yield script.obligation("incomplete", "sat", "The certificate is whole.")
