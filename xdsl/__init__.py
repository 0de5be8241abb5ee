"""xpl: a small language for asking provable questions about machine-learning models."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from xdsl.api import Spec, load, parse
    from xdsl.dialogue.dialogue import Dialogue
    from xdsl.errors import XplError
    from xdsl.results.collection import Results
    from xdsl.results.records import Answer, Result

__all__ = ["Answer", "Dialogue", "Result", "Results", "Spec", "XplError", "load", "parse"]
__version__ = "0.1.0"

# In a checkout, backends/, grammar/ and specs/ lie beside this package instead of inside it.
if not (Path(__file__).parent / "grammar").is_dir():
    __path__.append(str(Path(__file__).parent.parent))


def __getattr__(name: str) -> object:
    """The API loads on first use, so that a command pays only for what it needs."""
    homes = {"Answer": "results.records", "Dialogue": "dialogue.dialogue"}
    if name in __all__:
        return getattr(import_module(f"xdsl.{homes.get(name, 'api')}"), name)
    raise AttributeError(f"module 'xdsl' has no attribute {name!r}")


def load_ipython_extension(shell: object) -> None:
    from xdsl.dialogue.magic import install

    install(shell)
