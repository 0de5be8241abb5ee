"""The file of recorded answers that lies beside a spec.

It holds what the spec and the models determine. Timings, back ends, line numbers and points that
are merely examples are left out, so that only a change in the answers changes the record.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from xdsl.errors import XplError
from xdsl.results.json_format import Json, answer_json
from xdsl.results.records import Answer, Result
from xdsl.saving import replacing

FORMAT = 1

Record: TypeAlias = dict[tuple[str, int | None], Json]  # by query and row

_DETERMINED = (
    *("prediction", "features", "groups", "shares", "explanations"),
    *("value", "changes", "support"),
)


def record_path(spec: Path) -> Path:
    return spec.with_suffix(".answers.json")


def record_of(results: Iterable[Result]) -> Record:
    entries = json.loads(json.dumps([_entry(result) for result in results]))  # as they read back
    return _keyed(entries)


def _entry(result: Result) -> Json:
    entry: Json = {"query": result.query, "row": result.row, "id": result.id}
    entry |= {"status": result.status, "more": result.more}
    if result.conflict is not None:
        entry["conflict"] = [clash.text for clash in result.conflict]
    answers = [] if result.kind == "verify" else result.answers
    return entry | {"answers": [_answer(result.kind, answer) for answer in answers]}


def _answer(kind: str, answer: Answer) -> Json:
    whole = answer_json(answer)
    kept = {key: whole[key] for key in _DETERMINED if key in whole}
    if answer.losses is not None:
        kept["ranking"] = list(answer.losses)
    if kind == "rule":
        kept["rules"] = [
            {key: r[key] for key in ("text", "class", "confidence")} for r in whole["rules"]
        ]
    elif answer.constraints is not None:
        kept["constraints"] = [condition.text for condition in answer.constraints]
    return kept


def _keyed(entries: Iterable[Json]) -> Record:
    return {(entry["query"], entry["row"]): entry for entry in entries}


def read_record(path: Path) -> Record:
    try:
        document = json.loads(path.read_text(encoding="utf-8-sig"))
        if document["format"] > FORMAT:
            cause = f"{path} has format {document['format']}, from a later release of xpl"
            raise XplError(cause, hint="upgrade xpl")
        record = _keyed(document["results"])
        for entry in record.values():
            entry["status"], [dict(answer) for answer in entry["answers"]]
    except (ValueError, KeyError, TypeError) as error:
        place = f":{error.lineno}:{error.colno}" if isinstance(error, json.JSONDecodeError) else ""
        hint = "restore it from version control, or delete it and run `xpl test --update`"
        raise XplError(f"{path}{place} is not a whole record of answers", hint=hint) from None
    return record


def write_record(path: Path, record: Record) -> None:
    """One answer a line, so that a diff shows which one changed."""

    def lines(entry: Json) -> str:
        head = json.dumps({k: v for k, v in entry.items() if k != "answers"}, ensure_ascii=False)
        answers = ",".join(f"\n    {json.dumps(a, ensure_ascii=False)}" for a in entry["answers"])
        return f'\n  {head[:-1]}, "answers": [{answers}]}}'

    with replacing(path) as file:
        file.write(
            f'{{"format": {FORMAT}, "results": [{",".join(map(lines, record.values()))}\n]}}\n'
        )
