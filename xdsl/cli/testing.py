"""`xpl test`."""

from __future__ import annotations

import sys
from argparse import Namespace
from pathlib import Path
from textwrap import indent

from xdsl import api
from xdsl.cli.output import destination
from xdsl.errors import XplError
from xdsl.results.collection import Results
from xdsl.results.summary import exit_status
from xdsl.results.terminal import Style
from xdsl.syntax.files import specs_in
from xdsl.testing.junit import junit_xml
from xdsl.testing.suite import Suite, tested


def main(options: Namespace) -> int:
    def run(spec: Path) -> Results:
        events = api.load(spec).stream(
            backend=options.backend,
            solver=options.solver,
            timeout=options.timeout,
            jobs=options.jobs,
            cluster=options.cluster,
        )
        return Results(events)

    specs, suites = specs_in(options.paths), []
    for spec in specs:
        if suite := tested(spec, run, options.update):
            suites.append(suite)
            print(_suite_text(suite, Style.of(sys.stdout)), end="", flush=True)
    if not (cases := [case for suite in suites for case in suite.cases]):
        raise XplError("these specs ask nothing, so nothing was tested")
    if options.junit:
        with destination(options.junit, specs) as file:
            file.write(junit_xml(suites))
    faults = [case.fault for case in cases if case.fault]
    print(f"\n{len(cases) - len(faults)} passed, {len(faults)} failed")
    return exit_status(faults)


def _suite_text(suite: Suite, style: Style) -> str:
    failed = [case for case in suite.cases if case.fault]
    mark = style("FAIL", "red") if failed else style("ok", "green") + "  "
    note = "  " + style(f"({suite.note})", "dim") if suite.note else ""
    details = "".join(indent(case.details, " " * 5) for case in failed)
    return f"{mark} {style(suite.spec)}{note}\n{details}"
