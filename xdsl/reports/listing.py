"""Every row of a query as a line of a table, in folded parts that wait on disk."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import IO

from xdsl.reports.answers import ranking_html, rule_html
from xdsl.reports.cards import MORE, badge, verdict
from xdsl.reports.images import Canvas, pictures
from xdsl.reports.markup import Content, Markup, folded, joined, streamed, table, tag
from xdsl.reports.strips import change_text, percent
from xdsl.results.reading import changes_of, changes_suffice, ranked
from xdsl.results.records import Answer, Result, Values
from xdsl.results.wording import (
    cautions,
    claim_text,
    measure_text,
    remarks,
    statuses_text,
    value_text,
)

PART = 500  # rows; a browser lays out only the parts that are unfolded
UNFOLDED = 100  # a list of no more rows than this is not folded


class Listing:
    def __init__(self, spool: IO[str], canvas: Canvas | None) -> None:
        self._spool, self._canvas = spool, canvas
        self._count = 0
        self._numbers: list[int | None] = []  # of the rows in the current part
        self._lines: list[list[Content]] = []
        self._statuses: Counter[str] = Counter()

    def add(self, result: Result) -> None:
        if len(self._lines) == PART:
            self._flush()
        self._count += 1
        self._numbers.append(result.row)
        self._lines.append(_cells(result, self._canvas))
        self._statuses[result.status] += 1

    def html(self) -> Iterator[Markup]:
        self._flush()
        yield tag("h3", f"All {self._count:,} rows")
        if self._count > UNFOLDED:
            yield tag("p.aside", "They are folded here, and print only where they are unfolded.")
        self._spool.seek(0)
        chunks = iter(partial(self._spool.read, 1 << 14), "")
        yield from streamed("div.parts", map(Markup, chunks))

    def _flush(self) -> None:
        span = f"Rows {self._numbers[0]} to {self._numbers[-1]} "
        title = [span, tag("span.aside", statuses_text(self._statuses))]
        lines = table("listing", self._lines, ["Row", "Status", "Answer"])
        self._spool.write(folded(title, lines, unfolded=self._count <= UNFOLDED))
        self._numbers, self._lines, self._statuses = [], [], Counter()


def _cells(result: Result, canvas: Canvas | None) -> list[Content]:
    said: list[Content] = [*verdict(result)]
    for number, answer in enumerate(result.answers, start=1):
        mark = f"{number}. " if len(result.answers) > 1 else None
        line = tag("p", mark, _headline(result, answer), joined(_gist(result, answer)))
        if canvas and (panels := pictures(result, answer, canvas)):
            line = folded([_headline(result, answer), tag("div.pictures", panels)], line)
        said += [line, [tag("p.caution", remark) for remark in remarks(answer)]]
    if result.more and result.kind in ("project", "rule"):
        said.append(tag("p.aside", MORE))
    said += [tag("p.caution", caution) for caution in cautions(result)]
    identity = None if result.id is None else tag("span.aside", f" {result.id}")
    return [[str(result.row), identity], badge(result), said]


def _headline(result: Result, answer: Answer) -> Content:
    if answer.value is not None:
        return [tag("b", measure_text(answer.value)), ": " if answer.changes else " "]
    if result.kind in ("abduce", "contrast", "attribute"):
        joint = {"abduce": " because ", "contrast": " is overturned by "}.get(result.kind, ": ")
        always = result.kind == "abduce" and not answer.features
        return [tag("b", claim_text(result, answer)), " always" if always else joint]
    return None


def _gist(result: Result, answer: Answer) -> Iterator[Content]:
    if result.kind == "abduce":
        yield from ranking_html(answer)
    if answer.shares is not None:
        yield from (f"{name} {percent(share)}" for name, share in ranked(answer.shares))
    elif answer.constraints is not None and result.kind != "rule":
        yield " and ".join(condition.brief for condition in answer.constraints) or "any values"
    elif result.kind == "abduce":
        yield from _equations(answer.features or {})
    yield from (
        [name, " ", change_text(*ends)] for name, ends in changes_of(result, answer).items()
    )
    if answer.instances and not changes_suffice(result, answer):
        for instance in result.open_instances or answer.instances:
            yield from _equations(answer.instances.get(instance, {}), f"{instance}.")
    if answer.support is not None:
        yield f"support {answer.support:,}"
    yield from map(rule_html, answer.rules)


def _equations(values: Values, prefix: str = "") -> Iterator[str]:
    return (f"{prefix}{name} = {value_text(value)}" for name, value in values.items())
