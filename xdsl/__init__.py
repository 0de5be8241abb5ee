"""xpl: a small language for asking provable questions about machine-learning models."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from xdsl.api import Result, Results, Spec, XplError, load, parse

__all__ = ["Result", "Results", "Spec", "XplError", "load", "parse"]
__version__ = "0.1.0"

# In a checkout, backends/, grammar/ and specs/ lie beside this package instead of inside it.
if not (Path(__file__).parent / "grammar").is_dir():
    __path__.append(str(Path(__file__).parent.parent))


def __getattr__(name: str) -> object:
    """The API loads on first use, so that `xpl --version` and `xpl import` do not pay for it."""
    if name in __all__:
        return getattr(import_module("xdsl.api"), name)
    raise AttributeError(f"module 'xdsl' has no attribute {name!r}")
