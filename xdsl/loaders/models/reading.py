"""Reads a model file of any supported kind, which it tells by the content."""

from __future__ import annotations

import json
from pathlib import Path

from xdsl.errors import XplError
from xdsl.loaders.models import json_format
from xdsl.loaders.models.saved import SavedModel, refusing_damage

LARGEST_FILE = 1 << 30
_FORMATS = "xpl reads its own JSON, XGBoost's JSON and UBJ, LightGBM's text, ONNX and skops"
_PICKLES = (b"\x80", b"\x78", b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x5d\x00", b"\x04\x22\x4d\x18")


def read_model(path: Path, trust_pickle: bool = False) -> SavedModel:
    """Only with `trust_pickle` can reading a file run code."""
    try:
        if path.is_file() and path.stat().st_size > LARGEST_FILE:
            raise XplError(f"{path} is larger than the {LARGEST_FILE >> 20} MB that xpl takes")
        if path.exists() and not path.is_file():
            raise XplError(f"{path} is not a file", hint=_FORMATS)
        content = path.read_bytes()
    except (OSError, ValueError) as error:
        raise XplError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from error
    with refusing_damage(str(path)):
        return _read(path, content, trust_pickle)


def _read(path: Path, content: bytes, trust_pickle: bool) -> SavedModel:
    if content.startswith(_PICKLES):
        if not trust_pickle:
            raise XplError(
                f"{path} is a pickle, which can run any code when it is opened",
                hint=f"if you trust it, run `xpl import {path.name} --trust-pickle -o model.json`",
            )
        from xdsl.loaders.models.pickles import read_pickle

        return read_pickle(path)
    return json_format.from_document(json.loads(content))
