"""Reads a model file of any supported kind, which it tells by the content."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from xdsl.errors import XplError, no_such_file
from xdsl.loaders.models import json_format
from xdsl.loaders.models.saved import EXPORT_NETWORK, LARGEST_FILE, SavedModel, refusing_damage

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
    except FileNotFoundError:
        raise no_such_file(path, path) from None
    except (OSError, ValueError) as error:
        raise XplError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from error
    with refusing_damage(str(path)):
        return _read(path, content, trust_pickle)


def _read(path: Path, content: bytes, trust_pickle: bool) -> SavedModel:
    if content.startswith(b"PK"):
        from xdsl.loaders.models.pickles import read_skops

        return read_skops(path)
    if content.startswith(_PICKLES):
        if not trust_pickle:
            raise XplError(
                f"{path} is a pickle, which can run any code when it is opened",
                hint=f"if you trust it, run `xpl import {path.name} --trust-pickle -o model.json`",
            )
        from xdsl.loaders.models.pickles import read_pickle

        return read_pickle(path)
    if content.startswith(b"\x08"):
        from xdsl.loaders.models.onnx_format import read_onnx

        return read_onnx(path)
    if content.startswith((b"{L", b"{i", b"{U")):
        from xdsl.loaders.models import ubjson

        return _from_document(path, ubjson.loads(content))
    start = content[:1000].decode(encoding := json.detect_encoding(content), "replace").lstrip()
    if start.startswith("{"):
        return _from_document(path, json.loads(content))
    if start.split()[:1] == ["tree"]:
        from xdsl.loaders.models.lightgbm_format import from_text

        return from_text(content.decode(encoding))
    hint = EXPORT_NETWORK if content.startswith(b"\x89HDF") else _FORMATS
    raise XplError(f"{path} is {'not a model file' if content else 'empty'}", hint=hint)


def _from_document(path: Path, document: dict[str, Any]) -> SavedModel:
    if document.get("format") == json_format.FORMAT:
        return json_format.from_document(document)
    if "learner" in document:
        from xdsl.loaders.models.xgboost_format import from_document

        return from_document(document)
    hint = "save a LightGBM model with `save_model`" if "tree_info" in document else _FORMATS
    raise XplError(f"{path} is JSON, but not a model of xpl or XGBoost", hint=hint)
