"""One SWI-Prolog process, which starts on demand and is killed when a deadline passes."""

from __future__ import annotations

import subprocess
import weakref
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from shutil import which
from threading import TIMEOUT_MAX, Timer

from xdsl.errors import InternalFault, Refusal
from xdsl.protocol import Deadline, OutOfTime

FOLDER = Path(__file__).parent
SCHEMA = "schema.pl"
SOLVER = ("store.pl", "bounds.pl", "search.pl", "theories.pl")


class Swipl:
    def __init__(self) -> None:
        if (program := which("swipl")) is None:
            raise Refusal(
                "the clp back end needs SWI-Prolog, and there is no `swipl` on the PATH",
                hint="install it with `apt install swi-prolog-nox` (Debian, Ubuntu), "
                "`brew install swi-prolog` or `conda install -c conda-forge swi-prolog`",
            )
        files = [str(FOLDER / name) for name in (SCHEMA, *SOLVER, "server.pl")]
        self._process = subprocess.Popen(
            [program, "-q", "-f", "none", "--no-packs", "-g", "serve", "-t", "halt", *files],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,  # Ctrl-C is for xpl, which then stops it
        )
        self.close = weakref.finalize(self, _stop, self._process)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, goal: str, deadline: Deadline) -> Iterator[list[str]]:
        """The words of each line of the reply. Leaving before its end stops the process."""
        process, finished = self._process, False
        assert process.stdin and process.stdout
        timer = Timer(min(deadline.remaining, TIMEOUT_MAX), process.kill)
        timer.daemon = True
        try:
            timer.start()
            with suppress(BrokenPipeError):
                print(f"{goal}.", file=process.stdin, flush=True)
            while (line := process.stdout.readline()).endswith("\n"):
                match line.split():
                    case ["done"]:
                        finished = True
                        return
                    case ["fault", *words] if words[0].startswith("resource_error"):
                        raise Refusal("SWI-Prolog ran out of memory", hint="try `--backend auto`")
                    case ["fault", *words]:
                        raise InternalFault(f"SWI-Prolog raised {' '.join(words)[:200]}")
                    case words:
                        yield words
            if timer.finished.is_set() or not deadline.remaining:
                raise OutOfTime
            raise InternalFault("SWI-Prolog stopped without an answer")
        finally:
            timer.cancel()
            timer.join()
            if not finished or not deadline.remaining:
                self.close()


def _stop(process: subprocess.Popen[str]) -> None:
    process.kill()
    with suppress(BrokenPipeError), process:  # closes the pipes, and waits
        pass
