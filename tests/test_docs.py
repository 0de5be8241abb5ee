"""Runs the examples in the README and the manual, each page in a folder with the bundled specs."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def timeless(text):
    return re.sub(r"[\d.,]+ m?s\b *", "", text).strip()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(xpl, page):
    """An `xpl` block must pass its checks, and a `console` block shows real output.

    A block that starts with a file name in a comment is saved under that name.
    """
    xpl("examples", ".")
    variables = {}
    for language, block in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page.read_text("utf-8")):
        if language == "xpl":
            named = re.match(r"# (\S+\.xpl)\n", block)
            Path(name := named[1] if named else "block.xpl").write_text(block, encoding="utf-8")
            ran = xpl("run" if "query " in block else "check", name)
            assert ran.status == 0, block + ran.out + ran.err
        elif language == "python":
            exec(block, variables)
        elif language == "console":
            for command, shown in re.findall(
                r"(?ms)^\$ (?:\S*/)?xpl (.*?)\n(.*?)(?=^\$ |\Z)", block
            ):
                assert timeless(xpl(*shlex.split(command)).out) == timeless(shown)
        elif language == "sh":
            for command in re.findall(r"(?m)^xpl ([^#\n]*)", block):
                assert xpl(*shlex.split(command)).status == 0, command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
