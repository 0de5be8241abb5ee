"""Completes what is being typed in the terminal, from the spec so far."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import get_args

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from xdsl.analysis.options import OPTIONS
from xdsl.analysis.terms import FUNCTIONS
from xdsl.dialogue.dialogue import Dialogue
from xdsl.ir.spec import QueryKind, Spec
from xdsl.results.terminal import harmless
from xdsl.syntax.mistakes import STATEMENTS
from xdsl.syntax.quoting import quote_label, quote_name

COMMANDS = ("show", "retract", "undo", "reset", "save", "help", "quit")

_NAME = r"(\w+|`[^`]+`)"
_BEFORE_A_LABEL = re.compile(
    rf"{_NAME}(\([^()]*\))?\s*([=<>:]|[!=<>]=|(not\s+)?in\s*\{{[^}}]*)\s*$"
)
_LAST_WORD = re.compile(r'`[^`]*`|"[^"]*"|(`[^`]*|"[^"]*|\w*)$')


class SpecCompleter(Completer):
    def __init__(self, dialogue: Dialogue) -> None:
        self._dialogue = dialogue

    def get_completions(self, document: Document, _: CompleteEvent) -> Iterator[Completion]:
        typed = document.text_before_cursor
        word = next(match[1] for match in _LAST_WORD.finditer(typed) if match[1] is not None)
        choices = _fitting(typed[: len(typed) - len(word)], self._dialogue.spec.checked)
        for choice in dict.fromkeys(choices):
            if choice.lstrip('`"').casefold().startswith(word.lstrip('`"').casefold()):
                yield Completion(choice, -len(word), display=harmless(choice))


def _fitting(before: str, spec: Spec) -> Iterable[str]:
    labels = {quote_name(feature.name): feature.labels for feature in spec.features}
    features = list(labels)
    labels |= {quote_name(name): model.classes for name, model in spec.models.items()}
    names = [*map(quote_name, (*spec.instances, *spec.models)), *features, *FUNCTIONS]
    if before.endswith("."):
        return features
    if (match := _BEFORE_A_LABEL.search(before)) and labels.get(match[1]):
        return [quote_label(label, features) for label in labels[match[1]]]
    if not before.strip():
        queries = (query.name for query in spec.queries)
        return [*get_args(QueryKind), *COMMANDS, *STATEMENTS, *queries, *names]
    if re.search(r"\bwith\s+(.*,\s*)?$", before):
        kinds = [kind for kind in OPTIONS if kind in before.split()]
        return [*(option for kind in kinds for option in OPTIONS[kind]), "timeout"]
    return [*names, "where", "with"]
