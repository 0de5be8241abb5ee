"""Libraries that only some models need."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from xdsl.errors import XplError


def optional(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise XplError(
            f"this model needs the `{extra}` extra: {error}",
            hint=f'in the folder that xpl was installed from, run `pip install ".[{extra}]"`',
        ) from error
