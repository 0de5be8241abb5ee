"""`xpl fmt`."""

from __future__ import annotations

import sys
from argparse import Namespace

from xdsl.errors import XplError
from xdsl.results.records import Fault
from xdsl.results.terminal import Style, error_text, harmless
from xdsl.saving import replacing
from xdsl.syntax.files import read_source, specs_in
from xdsl.syntax.formatter import formatted


def main(options: Namespace) -> int:
    status = 0
    for path in specs_in(options.paths):
        try:
            if (text := formatted(source := read_source(path))) == source.text:
                continue
            if options.check:
                print(f"{harmless(path)} would be reformatted")
                status = max(status, Fault.CHECK_FAILED.value)
                continue
            with replacing(path) as file:
                file.write(text)
            print(f"{harmless(path)} was reformatted")
        except XplError as error:
            sys.stderr.write(error_text(error, Style.of(sys.stderr)))
            status = max(status, Fault.of(error).value)
    return status
