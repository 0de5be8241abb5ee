"""The files of a run's certificates. Each run has a new folder, so nothing is ever replaced."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import count
from pathlib import Path

from xdsl import __version__
from xdsl.certificates.script import Obligation, Part, Uncovered
from xdsl.errors import XplError
from xdsl.lowering.notes import comment
from xdsl.results.json_format import Json, result_json
from xdsl.results.records import Result

FORMAT = 1
README = """\
# Certificates of one run of xpl

Each folder here is one result. Its `manifest.json` has the result, the SHA-256 of the inputs, the
witnesses, the obligations with their verdicts, and what is `not_covered`.

Each `.smt2` file is an obligation, and says at its top what it proves. To re-check one:

    z3 FILE        (or: cvc5 FILE)

It must print the verdict in the file's `(set-info :status ...)`, and nothing else.

`verdicts.txt` lists every obligation of the run with its verdict. It is written last, so without
it the run did not finish. To re-check them all, in this folder:

    while read verdict file; do
      [ "$(z3 "$file")" = "$verdict" ] || echo "FAILED: $file"
    done < verdicts.txt

Each run has a `run-N` folder of its own, and a later run has a higher N.
"""


class RunFolder:
    def __init__(self, parent: Path, inputs: Sequence[Mapping[str, str]]) -> None:
        self._inputs = inputs
        self._numbers = count(1)
        try:
            self.path = _new_run(parent)
            self._listing = self.path / "verdicts.unfinished"
            self._listing.touch()
            (self.path / "README.md").write_bytes(README.encode())
        except OSError as error:
            raise XplError(f"cannot write certificates to {parent}: {error.strerror}") from None

    def add(self, result: Result, parts: Iterable[Part]) -> None:
        """Each obligation is written as it comes, and the manifest last."""
        words = [f"{next(self._numbers):04}", re.sub(r"\W", "_", result.query[:40], flags=re.ASCII)]
        folder = self.path / "-".join(words + [f"row-{result.row}"] * (result.row is not None))
        folder.mkdir()
        listed: list[Json] = []
        gaps: list[str] = []
        for part in parts:
            if isinstance(part, Uncovered):
                gaps.append(part.what)
                continue
            gaps += part.caveats
            text, name = self._script(result, part).encode(), f"{part.name}.smt2"
            (folder / name).write_bytes(text)
            listed.append(
                {"file": name, "verdict": part.verdict, "proves": part.proves}
                | {"sha256": sha256(text).hexdigest(), "witnesses": part.witnesses}
            )
        manifest = {
            "format": FORMAT,
            "xpl": __version__,
            "inputs": self._inputs,
            "result": result_json(result),
            "not_covered": list(dict.fromkeys(gaps)),
            "obligations": listed,
        }
        (folder / "manifest.json").write_bytes(json.dumps(manifest, indent=1).encode() + b"\n")
        with self._listing.open("a", encoding="ascii", newline="") as listing:
            listing.writelines(f"{o['verdict']} {folder.name}/{o['file']}\n" for o in listed)

    def finish(self) -> None:
        self._listing.rename(self.path / "verdicts.txt")

    def _script(self, result: Result, obligation: Obligation) -> str:
        row = "" if result.row is None else f", row {result.row}"
        heading = [
            f"Query {result.query}{row}: {result.kind} {result.asked}. Status: {result.status}.",
            f"The verdict `{obligation.verdict}` proves: {obligation.proves}",
            *(f"Input: {' '.join(each.values())}" for each in self._inputs),
        ]
        lines = [comment(";", line) for line in heading]
        lines += ["(set-logic ALL)", f"(set-info :status {obligation.verdict})", ""]
        return "\n".join([*lines, obligation.commands, "", "(check-sat)", ""])


def _new_run(parent: Path) -> Path:
    parent.mkdir(parents=True, exist_ok=True)
    earlier = (re.fullmatch(r"run-([0-9]+)", path.name) for path in parent.iterdir())
    number = max((int(match[1]) for match in earlier if match), default=0)
    while True:
        number += 1
        with suppress(FileExistsError):  # another run has just taken it
            (path := parent / f"run-{number}").mkdir()
            return path
