"""Every row of a query as a line of a table, in folded parts that wait on disk."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import IO

from xdsl.reports.answers import ranking_html, rule_html
from xdsl.reports.cards import badge, verdict
from xdsl.reports.images import Canvas, pictures
from xdsl.reports.markup import Content, Markup, folded, table, tag
from xdsl.reports.reading import cautions, changes_of, changes_suffice, statuses_text
from xdsl.reports.strips import change_text, percent
from xdsl.results.records import Answer, Result, Values
from xdsl.results.wording import claim_text, measure_text, remarks, value_text

PART = 500  # rows; a browser lays out only the parts that are unfolded
UNFOLDED = 100  # a list of no more rows than this is not folded


class Listing:
    def __init__(self, spool: IO[str], canvas: Canvas | None) -> None:
        self._spool, self._canvas = spool, canvas
        self._part: list[Result] = []
        self._count = 0

    def add(self, result: Result) -> None:
        if len(self._part) == PART:
            self._flush()
        self._part.append(result)
        self._count += 1

    def html(self) -> Iterator[Markup]:
        self._flush()
        yield tag("h3", f"All {self._count:,} rows")
        if self._count > UNFOLDED:
            yield tag("p.aside", "They are folded, and a part prints only once it is unfolded.")
        self._spool.seek(0)
        yield from map(Markup, iter(partial(self._spool.read, 1 << 16), ""))

    def _flush(self) -> None:
        part, self._part = self._part, []
        statuses = statuses_text(Counter(result.status for result in part))
        title = [f"Rows {part[0].row} to {part[-1].row}", tag("span.aside", f" {statuses}")]
        rows = table("listing", map(self._cells, part), ["Row", "Status", "Answer"])
        self._spool.write(tag("div.part", folded(title, rows, unfolded=self._count <= UNFOLDED)))

    def _cells(self, result: Result) -> list[Content]:
        said: list[Content] = [*verdict(result)]
        for number, answer in enumerate(result.answers, start=1):
            parts = [[", " * bool(i), part] for i, part in enumerate(_gist(result, answer))]
            mark = f"{number}. " if len(result.answers) > 1 else None
            line = tag("p", mark, _headline(result, answer), parts)
            if self._canvas and (panels := pictures(result, answer, self._canvas)):
                line = folded(tag("div.pictures", panels), line)
            said += [line, [tag("p.caution", remark) for remark in remarks(answer)]]
        said += [tag("p.caution", caution) for caution in cautions(result)]
        identity = None if result.id is None else tag("span.aside", f" {result.id}")
        return [[str(result.row), identity], badge(result), said]


def _headline(result: Result, answer: Answer) -> Content:
    if answer.value is not None:
        return [tag("b", measure_text(answer.value)), ": "]
    if result.kind in ("abduce", "contrast", "attribute"):
        joint = {"abduce": " because ", "contrast": " is overturned by "}.get(result.kind, ": ")
        always = result.kind == "abduce" and not answer.features
        return [tag("b", claim_text(result, answer)), " always" if always else joint]
    return None


def _gist(result: Result, answer: Answer) -> Iterator[Content]:
    if result.kind == "abduce":
        yield from ranking_html(answer)
    if answer.shares is not None:
        ranked = sorted(answer.shares.items(), key=lambda item: -item[1])
        yield from (f"{name} {percent(share)}" for name, share in ranked if share)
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
