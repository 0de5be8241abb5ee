"""xpl: a small language for asking provable questions about machine-learning models."""

from pathlib import Path

__version__ = "0.1.0"

# In a checkout, backends/, grammar/ and specs/ lie beside this package instead of inside it.
if not (Path(__file__).parent / "grammar").is_dir():
    __path__.append(str(Path(__file__).parent.parent))
