"""One SWI-Prolog process, which holds the facts of open problems and is killed at a deadline."""

from __future__ import annotations

import os
import subprocess
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from shutil import which
from threading import TIMEOUT_MAX, Timer
from typing import NamedTuple

from xdsl.errors import InternalFault, Refusal
from xdsl.protocol import Deadline

from .facts import listed

FOLDER = Path(__file__).parent
SCHEMA = "schema.pl"
SOLVER = ("store.pl", "bounds.pl", "search.pl", "theories.pl")


class Reply(NamedTuple):
    lines: dict[str, list[str]]  # by its first word, the other words of the latest such line
    finished: bool  # if not, time ran out


class Swipl:
    def __init__(self) -> None:
        if (program := which("swipl")) is None:
            raise Refusal(
                "the clp back end needs SWI-Prolog, and there is no `swipl` on the PATH",
                hint="install it with `apt install swi-prolog-nox` (Debian, Ubuntu), "
                "`brew install swi-prolog` or `conda install -c conda-forge swi-prolog`",
            )
        files = [str(FOLDER / name) for name in (SCHEMA, *SOLVER, "server.pl")]
        options = "-q", "-f", "none", "--no-packs", "-g", "serve", "-t", "halt"
        self._process = subprocess.Popen(
            [os.path.abspath(program), *options, *files],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=os.sep,  # it loads no library from a folder whose name its locale cannot decode
            encoding="utf-8",
            start_new_session=True,  # Ctrl-C is for xpl, which then stops it
        )
        self.close = weakref.finalize(self, _stop, self._process)
        self._held: dict[str, int] = {}  # how many facts of each problem it has
        self._released: list[str] = []

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def release(self, problem: str) -> None:
        """Its facts go with the next goal."""
        if self._held.pop(problem, None) is not None:
            self._released.append(problem)

    def ask(self, problem: str, facts: Sequence[str], goal: str, deadline: Deadline) -> Reply:
        """Runs a goal on a problem's facts, which only grow. Any interruption stops the process."""
        process, finished = self._process, False
        assert process.stdin and process.stdout
        lines: dict[str, list[str]] = {}
        timer = Timer(min(deadline.remaining, TIMEOUT_MAX), process.kill)
        timer.daemon = True
        timer.start()
        try:
            news = listed(facts[self._held.get(problem, 0) :])
            request = f"update({listed(self._released)}, {news}), {goal}."
            self._held[problem], self._released = len(facts), []
            with suppress(BrokenPipeError):
                print(request, file=process.stdin, flush=True)
            while not finished and (line := process.stdout.readline()).endswith("\n"):
                first, *words = line.split()
                lines[first], finished = words, first == "done"
        finally:
            timer.cancel()
            if not finished or not deadline.remaining:
                self.close()
        if fault := " ".join(lines.get("fault", ())):
            if fault.startswith("resource_error"):
                raise Refusal("SWI-Prolog ran out of memory", hint="try `--backend auto`")
            raise InternalFault(f"SWI-Prolog raised {fault[:200]}")
        if not finished and deadline.remaining:
            raise InternalFault("SWI-Prolog stopped without an answer")
        return Reply(lines, finished)


def _stop(process: subprocess.Popen[str]) -> None:
    process.kill()
    with suppress(BrokenPipeError), process:  # closes the pipes, and waits
        pass
