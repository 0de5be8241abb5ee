"""The package as users get it: installed outside the checkout, with imports that flow one way."""

import ast
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SOURCES = ["xdsl", "backends", "grammar", "specs"]


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, text=True, stdout=subprocess.PIPE).stdout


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
    # The dependencies come from this environment. Its editable xpl does not.
    (packages,) = home.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    shutil.rmtree(copy)

    for path in shipped:
        assert (packages / (path if path.parts[0] == "xdsl" else "xdsl" / path)).is_file()
    assert "loan.xpl" in run(home / "bin/xpl", "examples", "mine", cwd=tmp_path)
    for backend in "auto", "smt":
        answer = run(home / "bin/xpl", "run", "mine/loan.xpl", "--backend", backend, cwd=tmp_path)
        assert "income 40,000 → 60,000.01" in answer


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
