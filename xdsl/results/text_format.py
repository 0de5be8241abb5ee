"""Results as text for a person."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

from xdsl.results.reading import changes_of, changes_suffice, ranked, side_by_side
from xdsl.results.records import Answer, PathRule, Result, Values
from xdsl.results.summary import Summary
from xdsl.results.tallies import tallies
from xdsl.results.terminal import Style
from xdsl.results.wording import (
    cautions,
    confidence_text,
    lead,
    listed,
    outcome_text,
    predictions_text,
    remarks,
    row_title,
    seconds_text,
    value_text,
    verdict_text,
)

WIDTH = 92
LONGEST_TABLE = 20  # more values than this are shown as running text


def text_report(results: Iterable[Result], summary: Summary, style: Style) -> Iterator[str]:
    blocks = chain((result_text(result, style) for result in results), tallies(summary, style))
    return ("\n" * bool(index) + block for index, block in enumerate(blocks))


def result_text(result: Result, style: Style) -> str:
    lines = []
    if verdict := verdict_text(result):
        look = "red" if result.fault else "green" if result.status == "holds" else None
        places = [[f"{clash.file}:{clash.line}", clash.text] for clash in result.conflict or ()]
        lines += [style(verdict, look), *_indented(style.table(places, "dim"))]
    for number, answer in enumerate(result.answers, start=1):
        mark = f"{number}. " if len(result.answers) > 1 else ""
        first, *rest = _answer(result, answer, style)
        lines += [mark + first, *_indented(rest, len(mark))]
    is_list = len(result.answers) > 1 or result.kind in ("project", "rule")
    if result.more and result.status == "solved" and is_list:
        lines.append(style(f"The list stops at limit = {len(result.answers)}.", "dim"))
    lines += [style(caution, "yellow") for caution in cautions(result)]
    title = style(row_title(result.query, result.row, result.id), "bold")
    proof = ", numeric proof" if result.proof == "numeric" else ""
    how = style(f"[{result.backend}{proof}, {seconds_text(result.seconds)}]", "dim")
    return "\n".join(
        [f"{title}: {result.kind} {style(result.asked)}  {how}", *_indented(lines), ""]
    )


def _answer(result: Result, answer: Answer, style: Style) -> Iterator[str]:
    before, claim, after = lead(result, answer)
    if before or claim:
        yield (
            style(before, "red" if result.kind == "verify" else None) + style(claim, "bold") + after
        )
    if result.kind == "project":
        yield from _region(answer, style)
    else:
        yield from _indented(_details(result, answer, style))
        yield from (_rule(rule, style) for rule in answer.rules)
    if answer.losses:
        yield "The reasons, by the score that is lost if each is freed:"
        losses = [[name, f"{loss:.3g}"] for name, loss in answer.losses.items()]
        yield from _indented(style.table(losses, "cyan"))
    elif answer.groups and result.kind == "abduce":
        yield f"The reasons are {style(listed(answer.groups), 'cyan')}."
    if not answer.rules and (said := predictions_text(result, answer)):
        yield style(said, "dim")
    yield from (style(remark, "yellow") for remark in remarks(answer))


def _details(result: Result, answer: Answer, style: Style) -> list[str]:
    if answer.shares is not None:
        return _shares(answer.shares, style)
    if changes_suffice(result, answer):
        changes = changes_of(result, answer).items()
        parts = [f"{name} {value_text(old)} → {value_text(new)}" for name, (old, new) in changes]
        return _listing(parts, style)
    if answer.instances:
        return _instances(answer.instances, style)
    if result.kind == "rule":
        return []
    if answer.constraints is not None:
        return _listing([condition.brief for condition in answer.constraints], style)
    return _listing([f"{n} = {value_text(v)}" for n, v in (answer.features or {}).items()], style)


def _shares(shares: Mapping[str, float], style: Style) -> list[str]:
    rows = [[name, f"{share:4.0%}", "█" * round(20 * share)] for name, share in ranked(shares)]
    unused = [name for name, share in shares.items() if not share]
    remark = _flowed([f"in none: {unused[0]}", *unused[1:]]) if unused else []
    return style.table(rows, None, None, "cyan") + [style(line, "dim") for line in remark]


def _rule(rule: PathRule, style: Style) -> str:
    condition = "" if rule.brief == "always" else f"if {style(rule.brief, 'cyan')} then "
    return condition + style(outcome_text(rule), "bold") + style(confidence_text(rule), "dim")


def _region(answer: Answer, style: Style) -> Iterator[str]:
    parts = [condition.brief for condition in answer.constraints or ()] or ["any values"]
    if len(joined := " and ".join(parts)) <= WIDTH:
        parts = [joined]
    yield from ("and " * bool(index) + style(part, "cyan") for index, part in enumerate(parts))
    calls: dict[tuple[str, str], list[PathRule]] = {}
    for rule in answer.rules:
        calls.setdefault((rule.model, rule.instance), []).append(rule)
    for rules in calls.values():
        # A region need not list every path that leads to it, so these are never called all.
        ends = dict.fromkeys(
            outcome_text(rule) + confidence_text(rule) * (rule.confidence != 1) for rule in rules
        )
        yield style(f"e.g. {listed(ends, 'or')}", "dim")


def _instances(instances: Mapping[str, Values], style: Style) -> list[str]:
    """Side by side, with the features that differ first and marked."""
    differing, shared = side_by_side(instances)
    rows = [["", *instances, ""], *([*row, "←"] for row in differing)]
    if len(shared) <= LONGEST_TABLE:
        return style.table(rows + [[*row, ""] for row in shared])
    return style.table(rows) + list(map(style, _flowed([f"{row[0]} = {row[1]}" for row in shared])))


def _listing(parts: list[str], style: Style) -> list[str]:
    return [
        style(line, "cyan") for line in (parts if len(parts) <= LONGEST_TABLE else _flowed(parts))
    ]


def _flowed(parts: list[str]) -> list[str]:
    """As running text, which breaks only between parts."""
    lines = [parts[0]]
    for part in parts[1:]:
        lines[-1] += ","
        if len(lines[-1]) + len(part) < WIDTH - 4:
            lines[-1] += f" {part}"
        else:
            lines.append(part)
    return lines


def _indented(lines: Iterable[str], width: int = 2) -> list[str]:
    return [" " * width + line for line in lines]
