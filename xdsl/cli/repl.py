"""`xpl repl`."""

from __future__ import annotations

import os
import re
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from difflib import ndiff
from pathlib import Path
from typing import get_args

from xdsl import __version__
from xdsl.dialogue.dialogue import Dialogue
from xdsl.dialogue.state import begins_statement, statements
from xdsl.errors import XplError
from xdsl.ir.spec import QueryKind
from xdsl.results.terminal import Style, error_text
from xdsl.results.text_format import text_report
from xdsl.syntax import ast

HELP = """\
abduce m(F)            Ask any kind of query. A query's name asks it again.
m(F)                   See a prediction, with its reason.
instance CE where ...  Declare something. It replaces a declaration of the same name.
CE.age >= F.age        Add a constraint.
show                   List the spec so far.
retract WHAT           Take back a constraint by its text, a name, or a line of `show`.
undo                   Take back the last change.
reset                  Forget the instances, constraints and queries added since the start.
save FILE              Write the spec, with the questions asked.
quit                   Or Ctrl-D. Ctrl-C only ends the query."""


def main(options: Namespace) -> int:
    dialogue = Dialogue(
        options.spec, backend=options.backend, solver=options.solver, timeout=options.timeout
    )
    saved = {options.spec.resolve()} if options.spec else set()
    for entry in _entries(dialogue):
        if entry in ("quit", "exit"):
            break
        try:
            _obey(entry, dialogue, saved)
        except XplError as error:
            sys.stderr.write(error_text(error, Style.of(sys.stderr)))
        except KeyboardInterrupt:
            print("\nStopped. The spec is as it was.", file=sys.stderr)
    return 0


def _obey(entry: str, dialogue: Dialogue, saved: set[Path]) -> None:
    """`saved` holds the files that this dialogue came from or wrote, and so may replace."""
    style, questions = Style.of(sys.stdout), []
    match entry.split(maxsplit=1):
        case []:
            pass
        case ["help"]:
            print(HELP)
        case ["show"]:
            for number, line in enumerate(dialogue.text.splitlines(), start=1):
                print(style(f"{number:3}", "dim"), style(line.expandtabs(2)))
        case ["undo"]:
            before = dialogue.text.splitlines()
            dialogue.undo()
            for line in ndiff(before, dialogue.text.splitlines()):
                if line[0] in "+-":
                    print(style(line.expandtabs(2), "dim"))
        case ["reset"]:
            dialogue.reset()
        case ["retract", what]:
            dialogue.retract(what)
        case ["retract" | "save" as command]:
            raise XplError(f"{command} what?", hint="type `help`")
        case ["save", name]:
            path = Path(name.strip('"')).expanduser()
            if path.exists() and path.resolve() not in saved:
                raise XplError(f"{path} exists", hint="name a new file")
            dialogue.save(path)
            saved.add(path.resolve())
            print(f"Saved {style(path)}.")
        case [kind, _] if kind in get_args(QueryKind):
            questions = [entry]
        case [name] if name in (query.name for query in dialogue.spec.queries()):
            questions = [name]
        case [call] if _is_prediction(call, dialogue):
            questions = [f"abduce {call}"]  # its prediction, with the reason
        case _:
            dialogue.tell(entry)
            told = statements(entry) if begins_statement(entry) else ()
            questions = [query.name.text for query in told if isinstance(query, ast.Query)]
    for question in questions:
        results = dialogue.ask(question)
        sys.stdout.writelines(text_report(results, results.summary, style))


def _is_prediction(entry: str, dialogue: Dialogue) -> bool:
    call = re.fullmatch(r"(\w+)\(\w+\)", entry)
    return call is not None and call[1] in dialogue.spec.checked.models


def _entries(dialogue: Dialogue) -> Iterator[str]:
    """What is typed, with lines joined while a bracket is open."""
    lines: list[str] = []
    for line in _typed(dialogue, lines) if sys.stdin.isatty() else sys.stdin:
        lines.append(line.rstrip())
        code = re.sub(r'"(\\.|[^"\\\n])*"|`[^`\n]*`|#.*', "", "\n".join(lines))
        if sum(map(code.count, "([{")) <= sum(map(code.count, ")]}")):
            entry = "\n".join(lines).strip() if code.strip() else ""
            lines.clear()
            yield entry
    yield "\n".join(lines).strip()


def _typed(dialogue: Dialogue, unfinished: list[str]) -> Iterator[str]:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.history import FileHistory, History, InMemoryHistory

    from xdsl.dialogue.completion import SpecCompleter

    history: History = InMemoryHistory()
    with suppress(OSError):
        path = Path(os.environ.get("XPL_HISTORY") or Path.home() / ".xpl_history")
        path.touch(mode=0o600)  # it holds people's values
        history = FileHistory(path)
    prompt: PromptSession[str] = PromptSession(
        history=history, completer=SpecCompleter(dialogue), complete_while_typing=False
    )
    print(f"xpl {__version__}. Type `help` for the commands. Tab completes.")
    with suppress(EOFError):
        while True:
            try:
                yield prompt.prompt("...  " if unfinished else "xpl> ")
            except KeyboardInterrupt:
                unfinished.clear()
