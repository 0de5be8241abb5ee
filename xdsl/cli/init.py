"""`xpl init`."""

from __future__ import annotations

import sys
from argparse import Namespace
from pathlib import Path

from xdsl.cli.output import destination
from xdsl.drafting import draft
from xdsl.errors import XplError
from xdsl.loaders.models.json_format import dumps
from xdsl.loaders.models.reading import read_model
from xdsl.saving import named_by_contents, replacing


def main(options: Namespace) -> int:
    output, path = options.output, options.model
    if output is not None and output.is_file():
        raise XplError(f"{output} exists", hint="name a new file")
    folder = output.parent if output else Path()
    saved = read_model(path, options.trust_pickle) if path else None
    converted = dumps(saved) if saved and options.trust_pickle else None
    if converted:  # a spec never opens a pickle
        path = named_by_contents(folder / path.name, converted, ".json")
    text = draft(options.data, folder, options.target, (path, saved) if saved else None)
    if converted:
        with replacing(path) as file:
            file.write(converted)
    with destination(output) as file:
        file.write(text)
    if saved and not saved.input_names:
        note = "the model does not name its inputs: check that the features are in its order"
        print(f"warning: {note}", file=sys.stderr)
    return 0
