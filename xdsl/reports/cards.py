"""One result in full: its verdict, its answers, and what was proved."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from xdsl.reports.answers import answer_html
from xdsl.reports.images import Canvas
from xdsl.reports.markup import Content, Markup, table, tag
from xdsl.reports.plane import region_plot
from xdsl.results.records import Fault, Result
from xdsl.results.wording import cautions, row_title, verdict_text

MORE = "Other answers may exist."

_OPTIMAL = "under the constraints, the first answer is the best, to a millionth"
_PROVED = {  # by status, or for a solved result by kind
    "abduce": "in the query's scope these values suffice, with none to spare",
    "contrast": "no smaller part of a contrast can overturn the outcome",
    "attribute": "every minimal explanation is counted",
    "rule": "the instance can take each of these paths",
    "project": "every point of these regions is possible",
    "minimize": _OPTIMAL,
    "maximize": _OPTIMAL,
    "holds": "no counterexample meets the constraints",
    "violated": "this counterexample meets the constraints, as it is printed",
    "infeasible": "no such point exists",
    "unbounded": "every bound can be passed",
}


def card(result: Result, canvas: Canvas | None = None, optima: Iterable[Result] = ()) -> Markup:
    """`optima` are answers to other queries, whose points a plot of regions may show."""
    answers = [tag("li", answer_html(result, answer, canvas)) for answer in result.answers]
    listed = tag("ol.answers" + ".single" * (len(answers) == 1), answers) if answers else None
    plot = region_plot(result, optima) if result.kind in ("project", "rule") else None
    title = row_title(result.query, result.row, result.id)
    return tag(
        "article",
        tag("h4", title, " ", badge(result)) if result.row is not None else None,
        verdict(result),
        tag("div.plotted", plot, listed) if plot else listed,
        (tag("p.caution", caution) for caution in cautions(result)),
        tag("p.proof", _proof(result)) if result.status != "invalid" else None,
    )


def badge(result: Result) -> Content:
    """The status, and a failure that the status does not show."""
    failed = result.fault == Fault.CHECK_FAILED and result.status != "violated"
    status = tag(f"span.status.{result.status}", result.status)
    return [status, " ", tag("span.status.failed", "failed")] if failed else status


def verdict(result: Result) -> Iterator[Content]:
    """What a status says, where answers do not say it all."""
    if text := verdict_text(result):
        yield tag("p.caution" if result.status in ("timeout", "invalid") else "p.claim", text)
    if lines := [(f"{c.file}:{c.line}", tag("code", c.text)) for c in result.conflict or ()]:
        yield table("clashes", lines)


def proved_by(proof: str, backend: str) -> str:
    return f"Proved {'exactly' if proof == 'exact' else 'numerically'} by the {backend} back end"


def _proof(result: Result) -> str:
    if result.status == "timeout":
        return f"Left unfinished by the {result.backend} back end."
    claim = _PROVED.get(result.status) or _PROVED[result.kind]
    if result.kind in ("project", "rule") and result.answers and not result.more:
        claim += ", and no other"
    return f"{proved_by(result.proof, result.backend)}: {claim}." + f" {MORE}" * result.more
