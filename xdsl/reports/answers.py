"""Each kind of answer, drawn."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from xdsl.reports.images import Canvas, pictures
from xdsl.reports.markup import Content, Markup, folded, joined, table, tag
from xdsl.reports.strips import bars, change_text, changes_table, conditions_table, values_table
from xdsl.results.reading import changes_of, changes_suffice, ranked, side_by_side
from xdsl.results.records import Answer, PathRule, Result, Values
from xdsl.results.wording import (
    confidence_text,
    lead,
    listed,
    measure_text,
    outcome_text,
    predictions_text,
    remarks,
    value_text,
)

LONGEST_TABLE = 40  # more values than this are listed without their ranges


def answer_html(result: Result, answer: Answer, canvas: Canvas | None) -> Content:
    (before, claim, after), details = lead(result, answer), list(_details(result, answer))
    if canvas and (panels := pictures(result, answer, canvas)):
        details = [tag("div.pictures", panels), folded("The values", details)]
    return [
        tag("p.claim", before, tag("b", claim) if claim else None, after)
        if before or claim
        else None,
        details,
        (tag("p.path", rule_html(rule)) for rule in answer.rules),
        tag("p.aside", said) if (said := predictions_text(result, answer)) else None,
        (tag("p.caution", remark) for remark in remarks(answer)),
    ]


def rule_html(rule: PathRule) -> Content:
    condition = None if rule.brief == "always" else ["if ", tag("code", rule.brief), " then "]
    return [condition, tag("b", outcome_text(rule)), tag("span.aside", confidence_text(rule))]


def ranking_html(answer: Answer) -> list[Content]:
    """The groups of an explanation, and its losses."""
    losses = answer.losses or {}
    return [
        [tag("b", name), f" (loss {measure_text(losses[name])})" if losses else None]
        for name in answer.groups or losses
    ]


def _details(result: Result, answer: Answer) -> Iterator[Content]:
    scene = result.scene
    if result.kind == "abduce" and (ranking := ranking_html(answer)):
        yield tag("p", joined(ranking))
    if answer.shares is not None:
        yield _shares(answer.shares)
    elif answer.constraints:
        if len(answer.constraints) > 2 * LONGEST_TABLE:
            yield _flowed(condition.brief for condition in answer.constraints)
        else:
            yield conditions_table(answer.constraints, scene)
    elif result.kind == "project":
        yield tag("p", "Any values.")
    elif result.kind == "abduce" and (values := answer.features):
        if len(values) > LONGEST_TABLE:
            yield _flowed(f"{name} = {value_text(value)}" for name, value in values.items())
        else:
            yield values_table(values, scene)
    if changes := changes_of(result, answer):
        if len(changes) > LONGEST_TABLE:
            yield _flowed([name, " ", change_text(*ends)] for name, ends in changes.items())
        else:
            yield changes_table(changes, scene)
    if answer.instances and not changes_suffice(result, answer):
        yield _side_by_side(answer.instances)


def _shares(shares: Mapping[str, float]) -> Content:
    unused = [name for name, share in shares.items() if not share]
    return [
        bars(ranked(shares), "kept"),
        tag("p.aside", f"In none: {listed(unused)}.") if unused else None,
    ]


def _side_by_side(instances: Mapping[str, Values]) -> Content:
    """With the features that differ first, and marked."""
    apart, shared = side_by_side(instances)
    differing: list[list[Content]] = [
        [tag("b", name), *(tag("b.moved", cell) for cell in row)] for name, *row in apart
    ]
    if len(shared) <= LONGEST_TABLE:
        return table("sides", [*differing, *shared], ["", *instances])
    return [
        table("sides", differing, ["", *instances]) if differing else None,
        tag("p.aside", f"In {listed(instances)}:"),
        _flowed(f"{name} = {text}" for name, text, *_ in shared),
    ]


def _flowed(parts: Iterable[Content]) -> Markup:
    return tag("ul.flowed", (tag("li", part) for part in parts))
