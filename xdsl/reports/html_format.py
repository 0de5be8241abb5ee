"""Results as a page that stands alone, or as the output of a notebook's cell."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from functools import cache
from importlib.resources import files
from pathlib import PurePath
from tempfile import SpooledTemporaryFile

from xdsl import __version__
from xdsl.errors import Source
from xdsl.reports.cards import badge, card, proved_by
from xdsl.reports.images import Canvas
from xdsl.reports.listing import Listing
from xdsl.reports.markup import Content, Markup, streamed, table, tag
from xdsl.reports.portfolio import Portfolio
from xdsl.results.records import Fault, Result
from xdsl.results.summary import Summary, Tally
from xdsl.results.wording import NOTHING_CHECKED, counted, statuses_text

FEW = 6  # a query of no more rows than this has them all drawn
SAMPLE = 2  # and a longer one has this many

_HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy"'
    " content=\"default-src 'none'; style-src 'unsafe-inline'\">"
    "<style>@page { margin: 16mm }</style>"
)
_GLOSSARY = (
    "Every point is valid as it is printed: it was replayed against the spec and its models. A"
    " proof is exact, or numeric where it rests on a floating-point solver. It covers the declared"
    " ranges and constraints, and nothing beyond them."
)


class _Section:
    """What is kept of a query's results until the last of them has come."""

    def __init__(self, canvas: Canvas | None = None, listing: Listing | None = None) -> None:
        self.canvas, self.listing = canvas, listing
        self.portfolio = Portfolio(canvas)
        self.first: list[Result] = []
        self.proofs: Counter[tuple[str, str]] = Counter()
        self.failures = 0

    def add(self, result: Result) -> None:
        if len(self.first) < FEW:
            self.first.append(result)
        if result.status not in ("invalid", "timeout"):
            self.proofs[result.proof, result.backend] += 1
        self.failures += result.fault == Fault.CHECK_FAILED
        if result.several:
            self.portfolio.add(result)
            if self.listing:
                self.listing.add(result)


def html_report(
    results: Iterable[Result],
    summary: Summary,
    source: Source | None = None,
    image_shape: tuple[int, int] | None = None,
) -> Iterator[str]:
    """The overview comes first, so the rows wait in temporary files until the run is over."""
    sections: dict[str, _Section] = {}
    with ExitStack() as spools:
        for result in results:
            if result.query not in sections:
                canvas = Canvas(*image_shape, result.scene.extents) if image_shape else None
                spool = spools.enter_context(SpooledTemporaryFile(1 << 14, "w+", encoding="utf-8"))
                sections[result.query] = _Section(canvas, Listing(spool, canvas))
            sections[result.query].add(result)
        title = PurePath(source.name).name if source and source.name[0] != "<" else "Explanations"
        body = streamed(
            "body.xpl.xpl-page",
            tag("header", tag("p.eyebrow", "xpl report"), tag("h1", title)),
            _contents(sections, summary),
            streamed("main", _sections(sections, summary, anchored=True)),
            _appendix(source) if source else None,
            tag("footer", f"{_GLOSSARY} Made by xpl {__version__}."),
        )
        yield "<!DOCTYPE html>\n"
        yield from streamed(
            "html", tag("head", _HEAD, tag("title", title), _style()), body, lang="en"
        )
        yield "\n"


def notebook_report(results: Iterable[Result], summary: Summary) -> str:
    """A notebook stores its output, so of many rows it gets the overview and the first few."""
    sections: dict[str, _Section] = {}
    for result in results:
        (sections.get(result.query) or sections.setdefault(result.query, _Section())).add(result)
    return _cell(_sections(sections, summary, anchored=False))


def notebook_card(result: Result) -> str:
    return _cell(tag("section", _heading(result.query, result, result.row is None), card(result)))


def _cell(content: Content) -> str:
    """The other two classes keep a notebook from reading dollar signs as mathematics."""
    return "".join(streamed("div.xpl.tex2jax_ignore.mathjax_ignore", _style(), content))


@cache
def _style() -> Markup:
    return tag("style", Markup(files(__package__).joinpath("report.css").read_text("utf-8")))


def _contents(sections: Mapping[str, _Section], summary: Summary) -> Markup:
    rows: list[list[Content]] = []
    for index, (query, tally) in enumerate(summary.queries.items()):
        link = tag("a", query, href=f"#query-{index + 1}")
        outcome: Content = statuses_text(tally.statuses, tally.skipped)
        if (section := sections.get(query)) is None:
            rows.append([link, None, outcome, None])
            continue
        if not (first := section.first[0]).several:
            outcome = badge(first)
        elif section.failures:
            outcome = [outcome, " ", tag("span.status.failed", f"{section.failures:,} failed")]
        proofs = [tag("div", ", ".join(proof)) for proof in section.proofs]
        rows.append([link, tag("code", f"{first.kind} {first.asked}"), outcome, proofs])
    return table("contents", rows, ["Query", "Question", "Outcome", "Proof"])


def _sections(
    sections: Mapping[str, _Section], summary: Summary, anchored: bool
) -> Iterator[Content]:
    optima = [r for s in sections.values() for r in s.first if r.kind in ("minimize", "maximize")]
    for index, (query, tally) in enumerate(summary.queries.items()):
        section = sections.get(query) or _Section()
        first = section.first[0] if section.first else None
        yield streamed(
            "section",
            _heading(query, first, first is not None and first.row is None),
            _findings(section, tally, optima),
            id=anchored and f"query-{index + 1}",
        )


def _heading(query: str, result: Result | None, with_status: bool) -> Content:
    lines = result.scene.statement.splitlines() if result else []
    return tag(
        "hgroup",
        tag("h2", query, " ", badge(result) if result and with_status else None),
        tag("div.statement", (tag("div", line.expandtabs(4)) for line in lines)),
    )


def _findings(section: _Section, tally: Tally, optima: list[Result]) -> Iterator[Content]:
    rows = tally.statuses.total()
    if rows > 1:
        yield section.portfolio.html(section.first[0], tally)
        for means, count in section.proofs.items():
            yield tag("p.proof", f"{proved_by(*means)} for {counted(count, 'row')}.")
    if tally.skipped:
        skipped = counted(tally.skipped, "row")
        yield tag(
            "p.aside", f"Skipped: {skipped} outside the instance's ", tag("code", "where"), "."
        )
    if tally.vacuous:
        yield tag("p.caution", NOTHING_CHECKED)
    if rows > FEW:
        yield tag("h3", f"The first {SAMPLE} rows")
    for result in section.first[: SAMPLE if rows > FEW else FEW]:
        related = (o for o in optima if o.row == result.row or not (o.several or result.several))
        yield card(result, section.canvas, related)
    if rows > FEW and section.listing:
        yield section.listing.html()
    elif rows > FEW:
        yield tag("p.aside", f"to_frame() and to_html() give all {rows:,} rows.")


def _appendix(source: Source) -> Markup:
    lines = (tag("li", line.rstrip().expandtabs(4)) for line in source.text.rstrip().split("\n"))
    return tag("section", tag("hgroup", tag("h2", "The spec")), tag("ol.spec", lines))
