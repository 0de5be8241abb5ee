"""One result in full: its verdict, its answers, and what was proved."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from xdsl.reports.answers import answer_html
from xdsl.reports.images import Canvas
from xdsl.reports.markup import Content, Markup, table, tag
from xdsl.reports.plane import region_plot
from xdsl.reports.reading import cautions
from xdsl.results.records import Result
from xdsl.results.wording import conflict_text, row_title

_OPTIMAL = "no point that meets the constraints improves on the first answer"
_PROVED = {  # by status, or for a solved result by kind
    "abduce": "each reason forces the outcome, and has nothing to spare",
    "contrast": "no smaller part of a contrast can overturn the outcome",
    "attribute": "every minimal explanation is counted",
    "rule": "the instance can take each of these paths",
    "project": "every point of these regions meets the constraints",
    "minimize": _OPTIMAL,
    "maximize": _OPTIMAL,
    "holds": "no counterexample meets the constraints",
    "violated": "this counterexample meets the constraints, as it is printed",
    "infeasible": "no answer meets the constraints",
    "unbounded": "every bound can be passed",
}


def card(result: Result, canvas: Canvas | None = None, optima: Iterable[Result] = ()) -> Markup:
    """`optima` are answers to other queries, whose points a plot of regions may show."""
    answers = [tag("li", answer_html(result, answer, canvas)) for answer in result.answers]
    plot = region_plot(result, optima) if result.kind in ("project", "rule") else None
    title = row_title(result.query, result.row, result.id)
    return tag(
        "article",
        tag("h4", title, " ", badge(result)) if result.row is not None else None,
        verdict(result),
        plot,
        tag("ol.answers" + ".single" * (len(answers) == 1), answers) if answers else None,
        (tag("p.caution", caution) for caution in cautions(result)),
        tag("p.proof", _proof(result)) if result.status != "invalid" else None,
    )


def badge(result: Result) -> Markup:
    failed = bool(result.fault) and result.status in ("solved", "holds", "infeasible", "unbounded")
    text = result.status + ", but failed" * failed
    return tag(f"span.status.{'violated' if failed else result.status}", text)


def verdict(result: Result) -> Iterator[Content]:
    """What a status says, where answers do not say it all."""
    match result.status:
        case "infeasible":
            yield tag("p.claim", conflict_text(result))
            if lines := [
                (f"{c.file}:{c.line}", tag("code", c.text)) for c in result.conflict or ()
            ]:
                yield table("clashes", lines)
        case "unbounded":
            yield tag("p.claim", "There is no optimum: ", tag("b", result.asked), " is unbounded.")
        case "holds":
            yield tag("p.claim", tag("b", result.asked), " holds.")
        case "timeout":
            sound = " What follows is sound, but not proved best or complete."
            yield tag("p.caution", "Time ran out." + sound * bool(result.answers))
        case "invalid":
            yield tag("p.caution", f"Not answered: {result.message}")


def _proof(result: Result) -> str:
    means = f"the {result.backend} back end"
    if result.status == "timeout":
        return f"Left unfinished by {means}."
    arithmetic = "exactly" if result.proof == "exact" else "in floating point"
    text = f"Proved {arithmetic} by {means}: {_PROVED.get(result.status) or _PROVED[result.kind]}"
    if result.kind in ("project", "rule") and result.status == "solved" and not result.more:
        text += ", and there is no other"
    return f"{text}." + f" The list stops at limit = {len(result.answers)}." * result.more
