"""Re-checks certificates as a user would: with a solver that knows nothing of xpl."""

import json
import subprocess
import sys
from pathlib import Path

Z3 = Path(sys.executable).with_name("z3")
MILLISECONDS = 120_000  # only to end a hang: a busy machine must not change a verdict


def listed(run):
    """Each obligation of a run's folder, with the verdict that it must get."""
    lines = (run / "verdicts.txt").read_text().splitlines()
    return {run / name: verdict for verdict, name in map(str.split, lines)}


def manifests(run):
    return [json.loads(path.read_text()) for path in sorted(run.glob("*/manifest.json"))]


def z3_verdicts(paths):
    """In one process, since starting z3 takes longer than most obligations."""
    script = "(reset)\n".join(path.read_text() for path in paths)
    command = [Z3, "-in", f"-t:{MILLISECONDS}"]
    ran = subprocess.run(command, input=script, capture_output=True, text=True)
    return [line for line in ran.stdout.splitlines() if "check annotation" not in line]


def cvc5_verdicts(paths):
    import cvc5

    for path in paths:
        solver = cvc5.Solver(cvc5.TermManager())
        solver.setOption("tlimit-per", str(MILLISECONDS))
        parser = cvc5.InputParser(solver)
        parser.setFileInput(cvc5.InputLanguage.SMT_LIB_2_6, str(path))
        while not (command := parser.nextCommand()).isNull():
            yield from command.invoke(solver, parser.getSymbolManager()).splitlines()


def failures(run, verdicts=z3_verdicts):
    """The obligations that do not get their verdict, as `0001-why/minimal`."""
    wanted = listed(run)
    got = list(verdicts(wanted))
    assert set(got) <= {"sat", "unsat"}, list(zip(wanted, got, strict=False))
    pairs = zip(wanted.items(), got, strict=True)
    return [f"{path.parent.name}/{path.stem}" for (path, want), have in pairs if want != have]
