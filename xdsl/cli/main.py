"""Parses the command line, and turns errors into messages and exit statuses."""

from __future__ import annotations

import argparse
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from xdsl import __version__
from xdsl.errors import InternalFault, as_error
from xdsl.results.terminal import Style, error_text

BAD_INPUT, INTERNAL_FAULT, INTERRUPTED, PIPE_CLOSED = 2, 4, 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    options = _parser().parse_args(arguments)
    _log_to_standard_error()
    try:
        # Each command is a module, so that none pays for another's imports.
        status: int = import_module(f"xdsl.cli.{options.module}").main(options)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exit would flush again
        return PIPE_CLOSED
    except Exception as raised:
        error = as_error(raised)
    sys.stderr.write(error_text(error, Style.of(sys.stderr)))
    return INTERNAL_FAULT if isinstance(error, InternalFault) else BAD_INPUT


def _log_to_standard_error() -> None:
    logger = logging.getLogger("xpl")
    logger.handlers = [logging.StreamHandler()]
    logger.setLevel(logging.INFO)


def _seconds(text: str) -> float:
    if not (seconds := float(text)) > 0:
        raise ValueError(text)
    return seconds


def _shape(text: str) -> tuple[int, int]:
    height, _, width = text.lower().partition("x")
    if not (height.isdecimal() and width.isdecimal()):
        raise argparse.ArgumentTypeError(f"{text!r} is not a height and a width, such as 28x28")
    return int(height), int(width)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="xpl", description="Ask provable questions about machine-learning models."
    )
    parser.add_argument("--version", action="version", version=f"xpl {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, module: str, purpose: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=purpose, description=purpose.capitalize() + ".")
        added.set_defaults(module=module)
        return added

    def reads_queries(added: argparse.ArgumentParser) -> None:
        added.add_argument("spec", type=Path, metavar="SPEC")
        added.add_argument("--query", action="append", metavar="NAME", help="only this query")
        writes(added)

    def writes(added: argparse.ArgumentParser) -> None:
        added.add_argument("-o", "--output", type=Path, metavar="FILE", help="write to this file")

    def opens_models(added: argparse.ArgumentParser) -> None:
        warning = "open a pickle, which can run any code"
        added.add_argument("--trust-pickle", action="store_true", help=warning)

    def solves(added: argparse.ArgumentParser) -> None:
        backends = ["auto", "native", "smt", "milp", "clp"]
        added.add_argument("--backend", choices=backends, default="auto", help="default: auto")
        added.add_argument("--solver", metavar="NAME", help="for milp: GLPK_MI or HIGHS")
        added.add_argument("--timeout", type=_seconds, metavar="S", help="for each query and row")

    def shares_work(added: argparse.ArgumentParser) -> None:
        where = added.add_mutually_exclusive_group()
        where.add_argument("--jobs", type=int, default=1, metavar="N", help="use N processes")
        where.add_argument("--cluster", metavar="ADDRESS", help="use this Dask scheduler")

    run = command("run", "run", "answer the queries of a spec")
    reads_queries(run)
    formats = ["text", "json", "jsonl", "csv", "html"]
    run.add_argument("--format", choices=formats, help="default: the extension of FILE, or text")
    run.add_argument(
        "--image-shape", type=_shape, metavar="HxW", help="for html: the features are pixels"
    )
    solves(run)

    shares_work(run)
    run.add_argument("--certify", type=Path, metavar="DIR", help="write proofs for z3 to re-check")
    run.add_argument("--resume", action="store_true", help="carry on an interrupted JSONL output")

    compile_ = command("compile", "compile", "write a spec's problems for an outside solver")
    reads_queries(compile_)
    compile_.add_argument("--target", choices=["smt", "milp", "clp"], required=True)

    check = command("check", "check", "report every error in some specs, and solve nothing")
    check.add_argument("specs", type=Path, nargs="+", metavar="SPEC")

    import_ = command("import", "importing", "convert a model to xpl's own JSON")
    import_.add_argument("model", type=Path, metavar="MODEL")
    writes(import_)
    opens_models(import_)

    test = command("test", "testing", "run specs against their checks and recorded answers")
    test.add_argument("paths", type=Path, nargs="*", metavar="PATH", help="default: this folder")
    test.add_argument("--update", action="store_true", help="record the answers anew")
    test.add_argument("--junit", type=Path, metavar="FILE", help="also write JUnit XML")
    solves(test)
    shares_work(test)

    fmt = command("fmt", "fmt", "format specs in place")
    fmt.add_argument("paths", type=Path, nargs="*", metavar="PATH", help="default: this folder")
    fmt.add_argument("--check", action="store_true", help="change nothing; fail if any would")

    init = command("init", "init", "draft a spec from a table and a model")
    init.add_argument("data", metavar="DATA")
    init.add_argument("--model", type=Path, metavar="FILE", help="default: train a tree")
    init.add_argument("--target", metavar="COLUMN", help="default: the last that is no input")
    writes(init)
    opens_models(init)

    repl = command("repl", "repl", "converse about a spec")
    repl.add_argument("spec", type=Path, nargs="?", metavar="SPEC")
    solves(repl)

    examples = command("examples", "examples", "list or copy the bundled specs")
    examples.add_argument("folder", type=Path, nargs="?", metavar="FOLDER", help="copy them here")
    return parser
