"""What a query found over many rows, gathered as they stream past."""

from __future__ import annotations

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median

from xdsl.ir.numbers import decimal, plain
from xdsl.reports.axes import Axes, Axis
from xdsl.reports.images import Canvas
from xdsl.reports.markup import Content, Markup, figure, tag
from xdsl.reports.scales import Scale
from xdsl.reports.strips import bars, percent
from xdsl.results.reading import changes_of, ranked
from xdsl.results.records import Answer, Extent, Result, Shown
from xdsl.results.summary import Tally
from xdsl.results.wording import claim_text, counted, measure_text, outcome_text, value_text

COMMONEST = 10
MOST_BINS = 24


@dataclass(slots=True)
class _Chart:
    """How often each item occurs among some rows."""

    rows: int = 0
    counts: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))


class Portfolio:
    """The charts count the first answer of each solved row."""

    def __init__(self, canvas: Canvas | None) -> None:
        self._canvas = canvas
        self._values = array("d")  # eight bytes a row buy an exact median and histogram
        self._charts: defaultdict[tuple[str, str], _Chart] = defaultdict(_Chart)  # by title, look
        self._cautions: Counter[str] = Counter()

    def add(self, result: Result) -> None:
        self._cautions.update(_cautions(result))
        if result.status == "infeasible" and result.conflict:
            clashes = " together with ".join(clash.text for clash in result.conflict)
            self._count("Commonest conflicts", "wide", {clashes: 1})
        if result.status != "solved" or not result.answers:
            return
        answer, extents = result.answers[0], result.scene.extents
        if answer.value is not None:
            self._values.append(answer.value)
        claim = claim_text(result, answer)
        if answer.shares is not None:
            self._count(f"Mean shares for {claim}", "kept", answer.shares)
        elif result.kind == "abduce":
            reasons = dict.fromkeys(self._reasons(answer, extents), 1)
            self._count(f"Commonest reasons for {claim}", "kept", reasons)
        elif result.kind == "rule":
            paths = {f"if {rule.brief} then {outcome_text(rule)}": 1 for rule in answer.rules}
            self._count("Commonest rules", "wide", paths)
        elif changes := changes_of(result, answer):
            moves = (n if self._canvas else _move(n, *e, extents[n]) for n, e in changes.items())
            self._count("Commonest changes", "moved", dict.fromkeys(moves, 1))

    def html(self, query: Result, tally: Tally) -> Iterator[Content]:
        """`query` is any of the results."""
        rows = tally.statuses.total()
        figures = [(f"{rows:,}", "row" + "s" * (rows != 1))]
        if query.kind == "minimize":
            stuck = tally.statuses["infeasible"]
            figures.append((percent(stuck / rows), f"without recourse ({counted(stuck, 'row')})"))
        for status, count in tally.statuses.most_common():
            if status != "solved" and (status, query.kind) != ("infeasible", "minimize"):
                figures.append((percent(count / rows), f"{status} ({counted(count, 'row')})"))
        if self._values:
            figures.append(
                (measure_text(float(f"{median(self._values):.4g}")), f"median of {query.asked}")
            )
        if (size := tally.spreads["size"]).count:
            figures.append((f"{size.mean:,.1f}", "features per answer, on average"))
        yield tag("dl.figures", (tag("div", tag("dt", n), tag("dd", what)) for n, what in figures))
        keys = sorted(self._charts, key=lambda key: (key[1] == "wide", key[0]))
        yield tag(
            "div.charts",
            _histogram(self._values, query.asked) if self._values else None,
            (self._chart(*key, self._charts[key]) for key in keys if self._charts[key].counts),
        )
        for caution, count in sorted(self._cautions.items()):
            yield tag("p.caution", f"{counted(count, 'row')} with {caution}.")

    def _reasons(self, answer: Answer, extents: Mapping[str, Extent]) -> Sequence[str]:
        values = answer.features or {}
        if self._canvas:
            return list(values)
        return answer.groups or [
            f"{name} = {value_text(value)}" if extents[name].labels else name
            for name, value in values.items()
        ]

    def _count(self, title: str, look: str, items: Mapping[str, float]) -> None:
        chart = self._charts[title, look]
        chart.rows += 1
        for item, weight in items.items():
            chart.counts[item] += weight

    def _chart(self, title: str, look: str, chart: _Chart) -> Markup:
        shares = {item: count / chart.rows for item, count in chart.counts.items() if count}
        caption = f"Shares of {counted(chart.rows, 'row')}."
        if self._canvas and shares.keys() <= self._canvas.extents.keys():
            picture = self._canvas.picture({}, shares, look)
        else:
            picture = bars(ranked(shares)[:COMMONEST], look)
            if len(shares) > COMMONEST:
                caption += f" These are the first {COMMONEST} of {len(shares):,}."
        return tag("div" + ".wide" * (look == "wide"), tag("h3", title), figure(picture, caption))


def _cautions(result: Result) -> set[str]:
    found = {"a warning"} if result.warnings else set()
    if result.unmet:
        found.add("a failed expectation")
    for answer in result.answers:
        if answer.near_tie:
            found.add("a near tie, which the library's rounding could tip")
        for mimicry in answer.surrogates:
            found.add(f"answers about {mimicry.model}, a surrogate of {mimicry.of}")
            if mimicry.real and not mimicry.confirmed:
                found.add(f"a point on which the real model, {mimicry.of}, DISAGREES")
    return found


def _move(name: str, old: Shown, new: Shown, extent: Extent) -> str:
    if extent.labels or new is None:
        return f"{name} → {value_text(new)}"
    return f"{name} {'filled in' if old is None else 'up' if float(new) > float(old) else 'down'}"


def _histogram(values: Sequence[float], title: str) -> Markup:
    counts = Counter(values)
    low, high = decimal(min(counts)), decimal(max(counts))
    whole = all(value.is_integer() for value in counts)
    step = Scale(low, high if high > low else low + 1).step(MOST_BINS, whole)
    bins: Counter[int] = Counter()
    for value, count in counts.items():
        bins[decimal(value) // step] += count
    across = Scale(min(bins) * step, (max(bins) + 1) * step)
    up = Scale(0, max(bins.values()))
    axes = Axes(
        Axis(title, across, across.ticks(6, whole)), Axis("rows", up, up.ticks(4, True)), 400, 230
    )
    columns = []
    for index, count in sorted(bins.items()):
        left, right, top = axes.x(index * step), axes.x((index + 1) * step), axes.y(count)
        box = {"x": left + 0.5, "y": top, "width": right - left - 1, "height": axes.y(0) - top}
        hint = f"{counted(count, 'row')} from {value_text(plain(index * step))}"
        columns.append(tag("rect.moved", tag("title", hint), **box))
    ends = f"from {measure_text(min(counts))} to {measure_text(max(counts))}"
    caption = f"{counted(len(values), 'solved row')}, {ends}."
    return tag("div", tag("h3", "Distribution"), figure(axes.plot(caption, columns), caption))
