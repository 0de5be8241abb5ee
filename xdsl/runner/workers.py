"""Where batches of rows run: in local processes, or on a Dask cluster."""

from __future__ import annotations

import gc
import os
import signal
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol
from uuid import uuid4

from xdsl.errors import XplError
from xdsl.ir.spec import Spec
from xdsl.lifetime import end_with
from xdsl.queries.solver import Backends
from xdsl.results.records import Result, Skipped
from xdsl.runner.running import TURN, run_row

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


@dataclass(frozen=True)
class Assignment:
    """All that a worker needs. It travels once, with the models and the tables in it."""

    spec: Spec
    backend: str
    solver: str | None
    timeout: float | None

    @cached_property
    def backends(self) -> Backends:
        return Backends(self.backend, self.solver)


class Workers(Protocol):
    count: int
    deaths: tuple[type[Exception], ...]  # what a future raises if its worker died

    def submit(self, query: int, rows: Sequence[int | None]) -> Any:
        """A future of the results."""

    def recover(self) -> None:
        """Be ready for more after a death."""

    def close(self) -> None: ...


_assignments: dict[str, Assignment] = {}  # in a worker


def _work(name: str, query: int, rows: Sequence[int | None]) -> list[Result | Skipped]:
    with TURN:  # which also keeps two threads from each making `backends`
        work = _assignments[name]
        asked = work.spec.queries[query]
        return [run_row(work.spec, asked, row, work.backends, work.timeout) for row in rows]


def _start_process(assignment: Assignment, parent: int) -> None:
    end_with(parent)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C, and ends its workers
    _assignments[""] = assignment
    gc.freeze()


class Processes:
    deaths: tuple[type[Exception], ...] = (BrokenExecutor,)

    def __init__(self, assignment: Assignment, count: int) -> None:
        self.count = count
        self._assignment = assignment
        self._pool = self._started()

    def _started(self) -> Any:
        from loky import ProcessPoolExecutor

        briefing = self._assignment, os.getpid()
        return ProcessPoolExecutor(
            self.count, initializer=_start_process, initargs=briefing, env=_ONE_THREAD
        )

    def submit(self, query: int, rows: Sequence[int | None]) -> Any:
        return self._pool.submit(_work, "", query, rows)

    def recover(self) -> None:
        self.close()
        self._pool = self._started()

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)


class Cluster:
    def __init__(self, assignment: Assignment, address: str) -> None:
        try:
            from distributed import Client, KilledWorker, WorkerPlugin
        except ImportError:
            hint = 'install the extra: pip install ".[cluster]"'
            raise XplError("a cluster needs Dask distributed", hint=hint) from None
        self._name = name = f"xpl-{uuid4()}"

        class Briefing(WorkerPlugin):  # type: ignore[misc]
            """The scheduler hands it to each worker, and to any that joins or restarts."""

            def setup(self, worker: object) -> None:
                _hold(name, assignment)

            def teardown(self, worker: object) -> None:
                _hold(name, None)

        self.deaths: tuple[type[Exception], ...] = (KilledWorker,)
        try:
            self._client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise XplError(f"cannot reach the cluster at {address}: {error}") from None
        self.count = max(1, len(self._client.nthreads()))
        self._client.register_plugin(Briefing(), name=name)

    def submit(self, query: int, rows: Sequence[int | None]) -> Any:
        return self._client.submit(_work, self._name, query, rows, pure=False)

    def recover(self) -> None:
        """Dask restarts workers itself."""

    def close(self) -> None:
        with suppress(OSError):
            self._client.unregister_worker_plugin(self._name)
        self._client.close()


def _hold(name: str, assignment: Assignment | None) -> None:
    if assignment is not None:
        _assignments[name] = assignment
    elif released := _assignments.pop(name, None):
        with TURN:
            released.backends.close()
