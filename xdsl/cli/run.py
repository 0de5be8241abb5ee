"""`xpl run`."""

from __future__ import annotations

import gc
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import closing

from xdsl import api
from xdsl.cli.formats import format_of, rendering
from xdsl.cli.output import destination, protect
from xdsl.cli.progress import with_progress
from xdsl.errors import XplError
from xdsl.results.records import Result
from xdsl.results.summary import Summary
from xdsl.results.tallies import tallies
from xdsl.results.terminal import Style, error_text
from xdsl.results.wording import row_title
from xdsl.runner.tasks import rows_of


def main(options: Namespace) -> int:
    form = format_of(options)
    spec = api.load(options.spec)
    if not (queries := spec.queries(options.query)):
        raise XplError(f"{options.spec} has no query", hint="add one: `query why: abduce m(F)`")
    _report_training(spec)
    gc.freeze()  # what is loaded stays, so the collector need not go through it again and again
    summary, total, done = Summary(), sum(len(rows_of(query)) for query in queries), 0
    output, path = destination(options.output, spec.checked.files), options.output
    to_file = path is not None and str(path) != "-" and (path.is_file() or not path.exists())
    if form == "jsonl" and to_file and (total > len(queries) or options.resume):
        from xdsl.cli.journal import Journal

        protect(spec.checked.files, path)
        journal = Journal(path, spec, options.resume)
        for event in journal.earlier(queries):
            summary.add(event)
            done += 1
        output = journal.opened()
    elif options.resume:
        raise XplError("`--resume` carries on a JSONL file", hint="add `-o FILE.jsonl`")
    events = spec.stream(
        options.query,
        backend=options.backend,
        solver=options.solver,
        timeout=options.timeout,
        jobs=options.jobs,
        cluster=options.cluster,
        start=done,
    )
    certifier = options.certify and spec.certifier(options.certify, options.timeout)
    certified = certifier.over(events) if certifier else events
    results = _reporting_errors(summary.gathering(with_progress(certified, total - done)))
    with closing(events), output as file:
        for piece in rendering(form, results, summary, file, spec.source, options.image_shape):
            file.write(piece)
    if to_file or form in ("jsonl", "csv"):
        sys.stdout.flush()
        sys.stderr.writelines(tallies(summary, Style.of(sys.stderr)))
    if certifier:
        sys.stdout.flush()
        print(f"certificates: {certifier.folder.path}", file=sys.stderr)
        summary.faults |= certifier.faults
    return summary.exit_status


def _report_training(spec: api.Spec) -> None:
    for model in spec.checked.models.values():
        if model.accuracy is not None:
            measure = "accuracy" if model.classes else "R²"
            note = f"trained {model.name}: {measure} {model.accuracy:.3f} on its training rows"
            print(Style.of(sys.stderr)(note, "dim"), file=sys.stderr)


def _reporting_errors(results: Iterable[Result]) -> Iterator[Result]:
    for result in results:
        if (error := result.error) is not None and result.fault:
            if result.several:  # a line each, since there may be thousands
                error = XplError(
                    f"{row_title(result.query, result.row, result.id)}: {error.message}"
                )
            sys.stderr.write(error_text(error, Style.of(sys.stderr)))
        yield result
