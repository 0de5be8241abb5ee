"""Shares tasks among workers, and streams their results in order, a few batches at a time."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from xdsl.errors import InternalFault
from xdsl.ir.spec import Query, Spec
from xdsl.results.records import Result, Skipped
from xdsl.runner.running import lost_row
from xdsl.runner.tasks import Batch
from xdsl.runner.workers import Workers

BATCH_SECONDS = 0.1  # long enough to hide the cost of sending it, short enough to share evenly
LARGEST_BATCH = 500
BATCHES_PER_WORKER = 4


def in_parallel(
    spec: Spec, batches: Iterable[Batch], workers: Workers
) -> Iterator[Result | Skipped]:
    waiting = deque(batches)
    running: deque[tuple[Batch, Any]] = deque()
    sizes: dict[Query, int] = {}

    def submit(batch: Batch) -> Any:
        return workers.submit(spec.queries.index(batch.query), batch.rows)

    while waiting or running:
        try:
            while waiting and len(running) < BATCHES_PER_WORKER * workers.count:
                query, rows = waiting[0]
                batch = Batch(query, rows[: sizes.get(query, 1)])
                running.append((batch, submit(batch)))
                waiting[0] = Batch(query, rows[len(batch.rows) :])
                if not waiting[0].rows:
                    waiting.popleft()
            events: list[Result | Skipped] = running[0][1].result()
        except workers.deaths:
            # Any of the running rows may be the cause, so the first batch's go again, alone.
            for _, future in running:
                future.cancel()
            waiting.extendleft(batch for batch, _ in reversed(running))
            suspects = waiting.popleft() if running else Batch(waiting[0].query, ())
            running.clear()
            workers.recover()
            for row in suspects.rows:
                try:
                    yield from submit(Batch(suspects.query, [row])).result()
                except workers.deaths:
                    workers.recover()
                    fault = InternalFault("a worker died on this row, perhaps for lack of memory")
                    yield lost_row(spec, suspects.query, row, fault)
            continue
        query = running.popleft()[0].query
        seconds = sum(getattr(event, "seconds", 0) for event in events) / len(events)
        fitting = int(BATCH_SECONDS / max(seconds, BATCH_SECONDS / LARGEST_BATCH))
        sizes[query] = max(1, min(fitting, 4 * len(events)))
        yield from events
