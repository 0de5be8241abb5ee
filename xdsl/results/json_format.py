"""Results as JSON and JSON Lines."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from math import isfinite
from typing import Any, TypeAlias

from xdsl.ir.numbers import plain
from xdsl.results.records import Answer, Condition, Membership, PathRule, Result
from xdsl.results.summary import Summary

FORMAT = 1

Json: TypeAlias = dict[str, Any]

_dumps = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}  # to some readers


def _encode(record: Json) -> str:
    text = _dumps(record)
    return text if text.isascii() else text.translate(_LINE_BREAKS)


def json_lines(results: Iterable[Result], summary: Summary) -> Iterator[str]:
    return (_encode(result_json(result)) + "\n" for result in results)


def json_document(results: Iterable[Result], summary: Summary) -> Iterator[str]:
    """One result a line, as each comes. The summary is read after the last."""
    yield f'{{"format": {FORMAT}, "results": ['
    for index, result in enumerate(results):
        yield (",\n" if index else "\n") + _encode(result_json(result))
    yield f'\n], "summary": {_encode(summary_json(summary))}}}\n'


def result_json(result: Result) -> Json:
    record: Json = {"query": result.query, "kind": result.kind, "row": result.row}
    if result.id is not None:
        record["id"] = result.id
    record |= {
        "status": result.status,
        "backend": result.backend,
        "proof": result.proof,
        "seconds": round(result.seconds, 6),
        "more": result.more,
        "answers": [answer_json(answer) for answer in result.answers],
    }
    if result.conflict is not None:
        record["conflict"] = [asdict(clash) for clash in result.conflict]
    remarks = {"message": result.message, "warnings": result.warnings, "unmet": result.unmet}
    return record | {key: remark for key, remark in remarks.items() if remark}


def answer_json(answer: Answer) -> Json:
    record: Json = {name: value for name, value in vars(answer).items() if value is not None}
    if answer.value is not None:
        record.setdefault("bound", None)  # time ran out before any was proved
        record.setdefault("changes", {})  # the objective compares no two instances
    if answer.constraints is not None:
        record["constraints"] = [_condition(condition) for condition in answer.constraints]
    if answer.losses:
        record["losses"] = {name: v if isfinite(v) else None for name, v in answer.losses.items()}
    record["rules"] = [_rule(rule) for rule in answer.rules]
    record["surrogates"] = [asdict(mimicry) for mimicry in answer.surrogates]
    for remark in "rules", "surrogates", "predictions", "near_tie", "estimate":
        if not record.get(remark):
            record.pop(remark, None)
    return record


def _condition(condition: Condition) -> Json:
    record: Json = {"text": condition.text}
    if isinstance(condition, Membership):
        record |= {"feature": condition.feature, "values": condition.values}
    else:
        terms = {name: plain(weight) for name, weight in condition.terms.items()}
        record |= {"terms": terms, "op": condition.op, "rhs": plain(condition.rhs)}
    return record | ({"or_missing": True} if condition.or_missing else {})


def _rule(rule: PathRule) -> Json:
    return {
        "model": rule.model,
        "instance": rule.instance,
        "text": rule.text,
        "class": rule.label,
        "confidence": rule.confidence,
    }


def summary_json(summary: Summary) -> Json:
    return {
        query: {"statuses": dict(tally.statuses), "skipped": tally.skipped}
        | {
            name: {"min": s.least, "mean": s.mean, "max": s.greatest} if s.count else None
            for name, s in tally.spreads.items()
        }
        for query, tally in summary.queries.items()
    }
