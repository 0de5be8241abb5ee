"""Results as text for a person."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from textwrap import wrap

from xdsl.results.records import Answer, PathRule, Result, Shown, Values
from xdsl.results.summary import Summary, Tally
from xdsl.results.terminal import Style
from xdsl.results.wording import (
    claim_text,
    conflict_text,
    counted,
    listed,
    measure_text,
    remarks,
    row_title,
    seconds_text,
    value_text,
)

WIDTH = 92
LONGEST_TABLE = 20  # more values than this are shown as running text


def text_report(results: Iterable[Result], summary: Summary, style: Style) -> Iterator[str]:
    gap = ""
    for result in results:
        yield gap + result_text(result, style)
        gap = "\n"
    for tally in tallies(summary, style):
        yield gap + tally
        gap = "\n"


def tallies(summary: Summary, style: Style) -> Iterator[str]:
    """A table for each query that ran over several rows."""
    for query, tally in summary.queries.items():
        if tally.skipped or tally.statuses.total() > 1:
            yield _tally(query, tally, style)


def result_text(result: Result, style: Style) -> str:
    title = row_title(result.query, result.row, result.id)
    proof = ", numeric proof" if result.proof == "numeric" else ""
    how = style(f"[{result.backend}{proof}, {seconds_text(result.seconds)}]", "dim")
    lines = list(_verdict(result, style))
    for number, answer in enumerate(result.answers, start=1):
        body = [*_answer(result, answer, style), *(style(r, "yellow") for r in remarks(answer))]
        mark = f"{number}. " if len(result.answers) > 1 else ""
        lines += [(" " * len(mark) if index else mark) + line for index, line in enumerate(body)]
    if result.more and result.status == "solved" and (len(result.answers) > 1 or _lists(result)):
        lines.append(style(f"The list stops at limit = {len(result.answers)}.", "dim"))
    lines += [style(f"Warning: {warning}.", "yellow") for warning in result.warnings]
    lines += [style(f"FAILED: {complaint}.", "red") for complaint in result.unmet]
    heading = f"{style(title, 'bold')}: {result.kind} {style(result.asked)}  {how}\n"
    return heading + "".join(f"  {line}\n" for line in lines)


def _lists(result: Result) -> bool:
    return result.kind in ("project", "rule")


def _verdict(result: Result, style: Style) -> Iterator[str]:
    match result.status:
        case "infeasible":
            yield style(conflict_text(result), "red" if result.fault else None)
            places = [[f"{clash.file}:{clash.line}", clash.text] for clash in result.conflict or ()]
            yield from ("  " + line for line in style.table(places, "dim"))
        case "unbounded":
            yield f"There is no optimum: {style(result.asked)} is unbounded."
        case "holds":
            yield style("It holds.", "green")
        case "violated":
            yield style("It is violated", "red") + " by this counterexample:"
        case "timeout":
            sound = " What follows is sound, but not proved best or complete."
            yield style("Time ran out." + sound * bool(result.answers), "yellow")
        case "invalid":
            yield style(f"Not answered: {result.message}", "red")


def _answer(result: Result, answer: Answer, style: Style) -> list[str]:
    match result.kind:
        case "abduce":
            return _reason(claim_text(result, answer), answer, style)
        case "contrast":
            return _contrast(claim_text(result, answer), answer, style)
        case "attribute":
            return _shares(claim_text(result, answer), answer, style)
        case "rule":
            return [_rule(rule, style) for rule in answer.rules]
        case "project":
            return _region(answer, style)
        case "verify":
            return [*_instances(answer.instances or {}, style), *_predictions(answer, style)]
    return _optimum(result, answer, style)


def _reason(claim: str, answer: Answer, style: Style) -> list[str]:
    values = answer.features or {}
    if not values:
        return [f"{style(claim, 'bold')}, whatever the features are."]
    parts = [f"{name} = {value_text(value)}" for name, value in values.items()]
    if answer.constraints is not None:
        parts = [condition.brief for condition in answer.constraints]
    opening = f"{style(claim, 'bold')}, whatever the other features are, because"
    if len(parts) <= 3 and len(sentence := listed(parts)) < WIDTH - 4:
        lines = [opening, "  " + style(sentence, "cyan") + "."]
    else:
        long = len(parts) > LONGEST_TABLE
        lines = [opening + f" of these {len(parts)} values" * long + ":"]
        lines += ["  " + style(part, "cyan") for part in (_flowed(parts) if long else parts)]
    if answer.losses is not None:
        ranking = [[name, f"{loss:.3g}"] for name, loss in answer.losses.items()]
        lines.append("The reasons, by the score that is lost if each is freed:")
        lines += ["  " + line for line in style.table(ranking, "cyan")]
    elif answer.groups is not None:
        lines.append(f"The reasons are {style(listed(answer.groups), 'cyan')}.")
    return lines


def _contrast(claim: str, answer: Answer, style: Style) -> list[str]:
    before, (after,) = answer.features or {}, (answer.instances or {}).values()
    changes = {name: (old, after[name]) for name, old in before.items() if old != after[name]}
    names = answer.groups or before
    what = listed(names) if len(names) <= 5 else counted(len(names), "feature")
    opening = f"Changing {style(what)} can overturn {style(claim, 'bold')}, for example:"
    return [opening, *_changes(changes, style), *_predictions(answer, style)]


def _shares(claim: str, answer: Answer, style: Style) -> list[str]:
    shares = sorted((answer.shares or {}).items(), key=lambda item: -item[1])
    among = counted(answer.explanations or 0, "explanation") + " found so far" * answer.estimate
    rows = [[name, f"{share:4.0%}", "█" * round(20 * share)] for name, share in shares if share]
    lines = [f"Shares of the {among} of {style(claim, 'bold')}:"]
    lines += ["  " + line for line in style.table(rows, None, None, "cyan")]
    if unused := [name for name, share in shares if not share]:
        lines += [style(line, "dim") for line in wrap(f"In none: {listed(unused)}.", WIDTH)]
    return lines


def _rule(rule: PathRule, style: Style) -> str:
    outcome = style(f"{rule.model}({rule.instance}) = {rule.label}", "bold")
    confidence = "" if rule.confidence is None else f" (confidence {rule.confidence:.3g})"
    condition = "" if rule.brief == "always" else f"if {style(rule.brief, 'cyan')} then "
    return condition + outcome + style(confidence, "dim")


def _region(answer: Answer, style: Style) -> list[str]:
    parts = [condition.brief for condition in answer.constraints or ()] or ["any values"]
    if len(joined := " and ".join(parts)) <= WIDTH:
        lines = [style(joined, "cyan")]
    else:
        lines = [style(parts[0], "cyan"), *("and " + style(part, "cyan") for part in parts[1:])]
    notes = [] if answer.support is None else [counted(answer.support, "row")]
    confidences: dict[str, list[float]] = {}
    for rule in answer.rules:
        outcome = f"{rule.model}({rule.instance}) = {rule.label}"
        confidences.setdefault(outcome, []).append(rule.confidence or 1)
    for outcome, each in confidences.items():
        span = " to ".join(dict.fromkeys(f"{c:.3g}" for c in (min(each), max(each))))
        notes.append(f"{outcome}, confidence {span}")
    return lines + ([style("; ".join(notes), "dim")] if notes else [])


def _optimum(result: Result, answer: Answer, style: Style) -> list[str]:
    assert answer.value is not None
    opening = style(f"{result.asked} = {measure_text(answer.value)}", "bold")
    if result.status == "timeout" and answer.bound is not None:
        opening += f" (proved bound {measure_text(answer.bound)})"
    instances = answer.instances or {}
    changes = {key.partition(".")[2]: ends for key, ends in (answer.changes or {}).items()}
    # The changes tell the whole story only if one instance is open, and they start from another.
    if len(opened := result.open_instances) == 1 and answer.changes is not None:
        details = _changes(changes, style) or ["  no change is needed"]
        said = answer.predictions or {}
        answer = replace(answer, predictions={t: said[t] for t in said if f"({opened[0]})" in t})
    else:
        details = _instances(instances, style)
    rules = [_rule(rule, style) for rule in answer.rules]
    return [opening, *details, *(rules or _predictions(answer, style))]


def _changes(changes: Mapping[str, tuple[Shown, Shown]], style: Style) -> list[str]:
    rows = [[name, f"{value_text(a)} → {value_text(b)}"] for name, (a, b) in changes.items()]
    if len(rows) > LONGEST_TABLE:
        return ["  " + style(line, "cyan") for line in _flowed([" ".join(row) for row in rows])]
    return ["  " + style(f"{name} {change}", "cyan") for name, change in rows]


def _instances(instances: Mapping[str, Values], style: Style) -> list[str]:
    """Side by side, with the features that differ first and marked."""
    names = next(iter(instances.values()), {})
    cells = {name: [value_text(values[name]) for values in instances.values()] for name in names}
    differing = [[name, *row, "←"] for name, row in cells.items() if len(set(row)) > 1]
    shared = [[name, *row, ""] for name, row in cells.items() if len(set(row)) == 1]
    if len(shared) <= LONGEST_TABLE:
        return ["  " + line for line in style.table([["", *instances, ""], *differing, *shared])]
    lines = style.table([["", *instances, ""], *differing])
    lines += [style(line) for line in _flowed([f"{row[0]} = {row[1]}" for row in shared])]
    return ["  " + line for line in lines]


def _predictions(answer: Answer, style: Style) -> list[str]:
    said = (
        f"{text} = {measure_text(value) if isinstance(value, float) else value}"
        for text, value in (answer.predictions or {}).items()
    )
    return [style(f"Then {listed(said)}.", "dim")] if answer.predictions else []


def _flowed(parts: list[str]) -> list[str]:
    """As running text, which breaks only between parts."""
    lines = [parts[0]]
    for part in parts[1:]:
        if len(lines[-1]) + len(part) < WIDTH - 4:
            lines[-1] += f", {part}"
        else:
            lines[-1] += ","
            lines.append(part)
    return lines


def _tally(query: str, tally: Tally, style: Style) -> str:
    counts = [f"{count:,} {status}" for status, count in tally.statuses.most_common()]
    counts += [f"{tally.skipped:,} skipped"] * bool(tally.skipped)
    rows = [
        [
            name,
            *map(
                seconds_text if name == "seconds" else measure_text, (s.least, s.mean, s.greatest)
            ),
        ]
        for name, s in tally.spreads.items()
        if s.count
    ]
    table = style.table([["", "least", "mean", "greatest"], *rows]) if rows else []
    total = counted(tally.statuses.total() + tally.skipped, "row")
    heading = f"{style(query, 'bold')}, {total}: {', '.join(counts)}\n"
    return heading + "".join(f"  {line}\n" for line in table)
