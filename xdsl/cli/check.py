"""`xpl check`."""

from __future__ import annotations

import sys
from argparse import Namespace

from xdsl import api
from xdsl.errors import XplError
from xdsl.results.records import Fault
from xdsl.results.terminal import Style, error_text, harmless


def main(options: Namespace) -> int:
    status = 0
    for path in options.specs:
        try:
            api.load(path).check_rows()
        except XplError as error:
            sys.stderr.write(error_text(error, Style.of(sys.stderr)))
            status = Fault.BAD_INPUT.value
        else:
            print(f"{harmless(path)}: no errors")
    return status
