"""`xpl import`."""

from __future__ import annotations

from argparse import Namespace

from xdsl.cli.output import destination
from xdsl.loaders.models.json_format import dumps
from xdsl.loaders.models.reading import read_model


def main(options: Namespace) -> int:
    text = dumps(read_model(options.model, options.trust_pickle))
    with destination(options.output, [options.model]) as file:
        file.write(text)
    return 0
