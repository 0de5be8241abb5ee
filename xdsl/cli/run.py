"""`xpl run`."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator

from xdsl import api
from xdsl.cli.formats import format_of, rendering
from xdsl.cli.output import destination
from xdsl.errors import XplError
from xdsl.results.records import Result
from xdsl.results.summary import Summary
from xdsl.results.terminal import Style, error_text


def main(options: Namespace) -> int:
    form = format_of(options)
    spec = api.load(options.spec)
    if not spec.queries(options.query):
        raise XplError(f"{options.spec} has no query", hint="add one: `query why: abduce m(F)`")
    for model in spec.checked.models.values():
        if model.accuracy is not None:
            measure = "accuracy" if model.classes else "R²"
            note = f"trained {model.name}: {measure} {model.accuracy:.3f} on its training rows"
            print(Style.of(sys.stderr)(note, "dim"), file=sys.stderr)
    events = spec.stream(
        options.query, backend=options.backend, solver=options.solver, timeout=options.timeout
    )
    summary = Summary()
    results = _reporting_errors(summary.gathering(events))
    with destination(options.output, spec.checked.files) as file:
        for piece in rendering(form, results, summary, file, spec.source, options.image_shape):
            file.write(piece)
    return summary.exit_status


def _reporting_errors(results: Iterable[Result]) -> Iterator[Result]:
    for result in results:
        if result.error is not None and result.fault:
            sys.stderr.write(error_text(result.error, Style.of(sys.stderr)))
        yield result
