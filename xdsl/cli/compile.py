"""`xpl compile`."""

from __future__ import annotations

from argparse import Namespace

from xdsl import api
from xdsl.cli.output import destination


def main(options: Namespace) -> int:
    spec = api.load(options.spec)
    program = spec.compile(options.target, options.query)
    with destination(options.output, spec.checked.files) as file:
        file.write(program)
    return 0
