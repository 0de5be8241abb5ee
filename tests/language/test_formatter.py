import json
import random
import re
from fractions import Fraction
from importlib.resources import files
from pathlib import Path

import pytest

from xdsl.errors import Source, XplError
from xdsl.syntax import ast
from xdsl.syntax.formatter import formatted
from xdsl.syntax.parser import parse

SPECS = sorted(Path(str(files("xdsl.specs"))).rglob("*.xpl"))

MESSY = """

#top
feature   x:real in -1 ..1/3 step .1 feature long_name:nominal{ a,"b#" }#c
model m=tree{
if x>-1 and
x<3 then
 # why
 if long_name=a then u[0.5]
   else v
 else if -x<(2*x) then(if x>0 then u else -1)
else
 v
     }
instance F=d [1,2 .. 3]where not(m(F)=u)and missing (F.x)


consistency{
x<=1+
2
   # last
}
query q:verify(F.x>-1)
with weights={ x:3 },order=[ x ]   # t
query qq:minimize -l1( F,F:x except y ) # u
"""
TIDY = """\
#top
feature x:         real in -1..1/3 step .1
feature long_name: nominal {a, "b#"}  #c
model m = tree {
  if x > -1 and
      x < 3 then
    # why
    if long_name = a then u [0.5]
    else v
  else if -x < (2 * x) then (if x > 0 then u else -1)
  else
    v
}
instance F = d[1, 2..3] where not (m(F) = u) and missing(F.x)

consistency {
  x <= 1 +
    2
  # last
}
query q: verify (F.x > -1)
  with weights = {x: 3}, order = [x]      # t
query qq: minimize -l1(F, F: x except y)  # u
"""


def tidy(text):
    return formatted(Source("q.xpl", text))


def meaning(text):
    nodes = ast.walk(parse(Source("q.xpl", text)).statements)
    return [(type(n), [v for v in n if isinstance(v, str | int | Fraction)]) for n in nodes]


def test_layout():
    assert tidy(MESSY) == tidy(TIDY) == TIDY
    assert (tidy(""), tidy("\n# only\n\n")) == ("", "# only\n")


@pytest.mark.parametrize("spec", SPECS, ids=lambda path: path.name)
def test_any_spacing_keeps_its_meaning_and_comments_and_settles_at_once(spec):
    text, rng = spec.read_text(encoding="utf-8"), random.Random(0)
    assert tidy(text) == text
    tokens = [token for token in parse(Source("q.xpl", text)).tokens if token != "\n"]
    tried = 0
    for _ in range(30):
        gaps = [" ", "\t ", "  ", " ", " ", " ", "\n", " # note\n", "\n\n  # own line\n"]
        shaken = "".join(token + rng.choice(gaps[: rng.choice([4, 9])]) for token in tokens)
        try:
            before = meaning(shaken)
        except XplError:  # a line break ended a constraint too soon
            continue
        tried += 1
        assert meaning(once := tidy(shaken)) == before
        assert re.findall("#.*", once) == re.findall("#.*", shaken)
        assert tidy(once) == once
    assert tried


def test_command(xpl):
    Path("bad.xpl").write_text("feature x real")
    assert xpl("fmt", "--check", "q.xpl", spec=MESSY).status == 1
    assert Path("q.xpl").read_text() == MESSY
    assert xpl("fmt").status == 2
    assert (Path("q.xpl").read_text(), Path("bad.xpl").read_text()) == (TIDY, "feature x real")
    assert xpl("fmt", "--check", "q.xpl").status == 0


def test_the_editor_grammar_knows_every_keyword():
    folder = files("xdsl.grammar")
    rules = json.loads((folder / "xpl.tmLanguage.json").read_text(encoding="utf-8"))["patterns"]
    patterns = " ".join(re.compile(rule["match"]).pattern for rule in rules)
    keywords = set(re.findall(r'"([a-z]+)"', (folder / "xpl.lark").read_text(encoding="utf-8")))
    assert keywords - set(re.findall(r"(?<!\\)[a-z]+", patterns.replace("\\b", " "))) == set()
