"""What Python users call, and the command line too."""

from __future__ import annotations

from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from hashlib import sha256
from importlib import import_module
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xdsl.analysis.checker import check
from xdsl.analysis.memory import Memory
from xdsl.analysis.names import Report
from xdsl.certificates.inputs import Inputs
from xdsl.errors import Source, XplError, did_you_mean, located
from xdsl.ir import spec as ir
from xdsl.protocol import Deadline, Emitter
from xdsl.queries.answering import check_posing, posed
from xdsl.queries.solver import BackendPool, Solver
from xdsl.results.collection import Results
from xdsl.results.records import Result, Skipped
from xdsl.runner.running import run_row
from xdsl.runner.surrogates import refitted
from xdsl.runner.tasks import batches_of, is_skipped, rows_of, task_of
from xdsl.syntax.files import read_source, statements_of

if TYPE_CHECKING:
    from xdsl.runner.certifying import Certifier

TARGETS = ("smt", "milp", "clp")

Objects = Mapping[str, object] | None
Names = str | Sequence[str] | None


def load(path: str | PathLike[str], *, models: Objects = None, data: Objects = None) -> Spec:
    """Read and check a spec file. It may name the fitted `models` and the frames in `data`."""
    return Spec(read_source(Path(path)), models, data)


def parse(text: str, *, models: Objects = None, data: Objects = None) -> Spec:
    """Check the text of a spec. Its paths start from the working directory."""
    return Spec(Source("<spec>", text), models, data)


class Spec:
    """A checked spec, with its tables read and its models loaded."""

    def __init__(
        self,
        source: Source,
        models: Objects = None,
        data: Objects = None,
        memory: Memory | None = None,
        pool: BackendPool | None = None,
    ) -> None:
        statements = list(statements_of(source))
        self.source = source
        self.checked = check(statements, models or {}, data or {}, memory or Memory())
        self._pool = pool or BackendPool()
        self._inputs = Inputs(source, statements, self.checked, models or {}, data or {})

    def queries(self, names: Names = None) -> list[ir.Query]:
        """The named queries, or else all, in the order of the spec."""
        known = [query.name for query in self.checked.queries]
        wanted = known if names is None else [names] if isinstance(names, str) else names
        for name in wanted:
            if name not in known:
                raise XplError(f"there is no query `{name}`", hint=did_you_mean(name, known))
        return [query for query in self.checked.queries if query.name in wanted]

    def hashes(self) -> dict[Path, str]:
        """The SHA-256 of each spec, table and model file that was read."""
        return {path: sha256(path.read_bytes()).hexdigest() for path in self.checked.files}

    def check_rows(self) -> None:
        """Raise the error of each bad row, and of each query that its given values spoil."""
        report = Report()
        for query in self.checked.queries:
            if not any(instance.several for instance in query.instances):
                with report.catching(query.span):
                    check_posing(task_of(query, self.checked.features, None)[0])
        for instance in self.checked.instances.values():
            if instance.several and (rows := instance.rows) is not None:
                for row in rows.numbers:
                    with report.catching(instance.span):
                        rows.given(row)
        report.finish()

    def certifier(self, folder: str | PathLike[str], timeout: float | None = None) -> Certifier:
        """A step that writes the certificates of a stream of results below `folder`."""
        from xdsl.runner.certifying import Certifier

        return Certifier(self.checked, self._inputs, Path(folder), timeout)

    def stream(
        self,
        query: Names = None,
        *,
        backend: str = "auto",
        solver: str | None = None,
        timeout: float | None = None,
        jobs: int = 1,
        cluster: str | None = None,
        start: int = 0,
        certify: str | PathLike[str] | None = None,
    ) -> Generator[Result | Skipped]:
        """Each result as soon as it is ready, in the order of the queries and then of the rows.

        The first `start` of them are left out.
        """
        if certify is not None:
            where: dict[str, Any] = {"jobs": jobs, "cluster": cluster, "start": start}
            events = self.stream(query, backend=backend, solver=solver, timeout=timeout, **where)
            with closing(events):
                yield from self.certifier(certify, timeout).over(events)
            return
        if jobs < 1:
            raise XplError("the number of jobs must be 1 or more")
        if timeout is not None and not (isinstance(timeout, Real) and timeout > 0):
            raise XplError(f"`timeout` must be a number of seconds above 0, not {timeout!r}")
        batches = batches_of(self.queries(query), start)
        with self._pool.lend(backend, solver) as backends:
            if jobs > 1 or cluster:
                from xdsl.runner.parallel import in_parallel
                from xdsl.runner.workers import Assignment, Cluster, Processes

                work = Assignment(self.checked, backend, solver, timeout)
                with closing(
                    Cluster(work, cluster) if cluster else Processes(work, jobs)
                ) as workers:
                    yield from in_parallel(self.checked, batches, workers)
                return
            for each, rows in batches:
                for row in rows:
                    yield run_row(self.checked, each, row, backends, timeout)

    def run(
        self,
        query: Names = None,
        *,
        backend: str = "auto",
        solver: str | None = None,
        timeout: float | None = None,
        jobs: int = 1,
        cluster: str | None = None,
        certify: str | PathLike[str] | None = None,
    ) -> Results:
        """All the results. An error is raised, unless it spoils just one row of several."""
        events = self.stream(
            query,
            backend=backend,
            solver=solver,
            timeout=timeout,
            jobs=jobs,
            cluster=cluster,
            certify=certify,
        )
        results = Results(events, self.source)
        for result in results:
            if result.error is not None and not result.several:
                raise result.error
        return results

    def compile(self, target: str, query: Names = None) -> str:
        """A program for an outside solver, which stands alone."""
        if target not in TARGETS:
            raise XplError(f"there is no target `{target}`", hint=did_you_mean(target, TARGETS))
        emit: Emitter = import_module(f"xdsl.backends.{target}.emit").emit
        problems = []
        with self._pool.lend("auto", None) as backends:
            for each in self.queries(query):
                with located(each.span):
                    for row in rows_of(each):
                        task = refitted(task_of(each, self.checked.features, row)[0])
                        if not is_skipped(task):
                            problems.append(posed(task, Solver(backends, Deadline())))
        if not problems:
            raise XplError("there is no query to compile")
        return emit(problems)
