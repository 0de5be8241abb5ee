"""The `%%xpl` cell magic. `%load_ext xdsl` installs it."""

from __future__ import annotations

from typing import Any

from xdsl.analysis.memory import Memory
from xdsl.api import Spec
from xdsl.dialogue.dialogue import REMEMBERED
from xdsl.errors import Source, XplError
from xdsl.queries.solver import BackendPool
from xdsl.results.collection import Results
from xdsl.results.terminal import Style, error_text


def install(shell: Any) -> None:
    from IPython.core.error import UsageError
    from IPython.core.magic_arguments import MagicArgumentParser

    parser = MagicArgumentParser(prog="%%xpl")
    parser.add_argument("variable", nargs="?", help="keep the results under this name")
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--solver")
    parser.add_argument("--timeout", type=float)
    memory, pool = Memory(REMEMBERED), BackendPool()

    def xpl(line: str, cell: str) -> Results:
        """Run the cell as a whole spec, which may name the notebook's models and data frames.

        %%xpl [VARIABLE] [--backend NAME] [--solver NAME] [--timeout SECONDS]
        """
        options = parser.parse_argstring(line)
        named = {name: v for name, v in shell.user_ns.items() if name in cell or name[0] != "_"}
        models = {n: v for n, v in named.items() if hasattr(type(v), "predict")}
        frames = {n: v for n, v in named.items() if hasattr(type(v), "iterrows")}
        try:
            spec = Spec(Source("<cell>", cell), models, frames, memory, pool)
            results = spec.run(
                backend=options.backend, solver=options.solver, timeout=options.timeout
            )
        except XplError as error:
            raise UsageError("\n" + error_text(error, Style())) from None
        if options.variable:
            shell.user_ns[options.variable] = results
        return results

    shell.register_magic_function(xpl, "cell")
