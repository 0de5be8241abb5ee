"""The package as users get it: installed outside the checkout, with imports that flow one way."""

import ast
import shutil
import subprocess
import sys
import tomllib
import venv
from functools import partial
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parent.parent
SOURCES = ["xdsl", "backends", "grammar", "specs"]


def run(*command, **options):
    return subprocess.check_output(command, text=True, timeout=300, **options)


def link_requirements(requirements, packages):
    """Only what xpl declares, so that no tool of the tests can stand in for a missing one."""
    for requirement in map(Requirement, requirements):
        if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
            installed = distribution(requirement.name)
            for name in {file.parts[0] for file in installed.files} - {"..", "__pycache__"}:
                if not (packages / name).exists():
                    (packages / name).symlink_to(installed.locate_file(name))
            link_requirements(installed.requires or (), packages)


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_has_every_file_and_runs_the_examples(tmp_path, route):
    copy = tmp_path / "copy"
    for name in SOURCES:
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    shipped = [path.relative_to(copy) for path in copy.rglob("*") if path.is_file()]
    for name in "pyproject.toml", "README.md":
        shutil.copy(ROOT / name, copy)
    if route == "git":
        run("git", "init", "-q", cwd=copy)
        run("git", "add", ".", cwd=copy)
        run("git", "-c", "user.name=test", "-c", "user.email=", "commit", "-qm", "Copy", cwd=copy)
    pip = sys.executable, "-m", "pip", "--quiet"
    source = f"git+{copy.as_uri()}" if route == "git" else copy
    run(*pip, "wheel", "--no-deps", "--no-build-isolation", source, cwd=tmp_path)
    venv.create(home := tmp_path / "home")
    wheel = next(tmp_path.glob("*.whl"))
    run(*pip, "--python", home / "bin/python", "install", "--no-deps", wheel, cwd=tmp_path)
    (packages,) = home.glob("lib/*/site-packages")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    link_requirements(project["dependencies"], packages)
    shutil.rmtree(copy)

    for path in shipped:
        assert (packages / (path if path.parts[0] == "xdsl" else "xdsl" / path)).is_file()
    xpl = partial(run, home / "bin/xpl", cwd=tmp_path, env={"PATH": ""})  # as on a slim image
    assert "loan.xpl" in xpl("examples", "mine")
    for backend in "auto", "smt", "milp":
        assert "income 40,000 → 60,000.01" in xpl("run", "mine/loan.xpl", "--backend", backend)
    assert "solved" in xpl("run", "mine/wine-tree.xpl", "--jobs", "2", "--format", "csv")


# Each layer may import those before it.
LAYERS = [
    *("errors", "clock", "lifetime", "saving", "ir", "protocol"),
    *("lowering", "syntax", "loaders", "analysis"),
    *("results", "backends", "regions", "queries", "certificates", "runner", "api"),
    *("drafting", "dialogue", "testing", "cli", "__main__", "__init__"),
]
RANKS = {layer: rank for rank, layer in enumerate(LAYERS)}
RANKS["reports"] = RANKS["results"]  # a result draws itself


def test_imports_flow_one_way():
    upward = []
    for path in (*(ROOT / "xdsl").rglob("*.py"), *(ROOT / "backends").rglob("*.py")):
        layer = (
            path.relative_to(ROOT).with_suffix("").as_posix().removeprefix("xdsl/").split("/")[0]
        )
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            package, _, module = (getattr(node, "module", None) or "").partition(".")
            imported = module.partition(".")[0]
            if package == "xdsl" and module and RANKS[imported] > RANKS[layer]:
                upward.append(f"{path.relative_to(ROOT)} imports {node.module}")
    assert upward == []
