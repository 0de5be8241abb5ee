"""The summary of a run, as text."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.results.summary import Summary
from xdsl.results.terminal import Style
from xdsl.results.wording import NOTHING_CHECKED, counted, measure_text, seconds_text, statuses_text


def tallies(summary: Summary, style: Style) -> Iterator[str]:
    """A table for each query that ran over several rows."""
    for query, tally in summary.queries.items():
        if not tally.skipped and tally.statuses.total() <= 1:
            continue
        rows = [
            [
                name,
                *map(
                    seconds_text if name == "seconds" else measure_text,
                    (s.least, s.mean, s.greatest),
                ),
            ]
            for name, s in tally.spreads.items()
            if s.count
        ]
        table = style.table([["", "least", "mean", "greatest"], *rows]) if rows else []
        total = counted(tally.statuses.total() + tally.skipped, "row")
        heading = f"{style(query, 'bold')}, {total}: {statuses_text(tally.statuses, tally.skipped)}"
        failure = [style(NOTHING_CHECKED, "red")] * tally.vacuous
        yield "\n  ".join([heading, *table, *failure]) + "\n"
