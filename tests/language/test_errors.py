"""Each mistake is reported at its place, with its cause and a likely fix."""

import random
import re
from pathlib import Path

import pytest

import xdsl
from xdsl.errors import InternalFault

PRELUDE = """\
feature age: int in 18..80
feature income: real in 0..1000 step 0.5
feature debt: real
feature job: nominal {clerk, manager}
feature grade: ordinal {low, high}
model m = tree { if income > 500 then approve else deny }
instance F = {age: 30, income: 100, debt: 5, job: clerk, grade: low}
instance CE
"""

# The mistake is marked by », and the message must hold each of the given texts.
MISTAKES = [
    ("»featur x: real", "did you mean `feature`"),
    ("feature x: »float in 0..1", "did you mean `real`"),
    ("feature x: »rael", "did you mean `real`"),
    ("feature »age: int", "declared twice", "q.xpl:1:9"),
    ("feature x: real in »5..1", "lower bound first"),
    ("feature x: int in »0.2..0.8", "no int value"),
    ("feature x: real in 0..1 step »0", "above 0"),
    ("feature x: nominal {a, b, »a}", "listed twice"),
    ("feature x: »nominal", "list of categories"),
    ("feature hours»-per-week: int", "backquotes"),
    ("feature »in: int", "reserved"),
    ("query q: project CE where CE.debt < 70»,000", "inside a number"),
    ("query q: project CE where CE.debt < 1.2 »F.debt", "`*` to multiply"),
    ("query q: project CE where CE.debt <»> 1", "write `!=`"),
    ("query q: project CE where CE.debt =»> 1", "write `>=`"),
    ("query q: project CE where CE.job in »[clerk]", "{a, b}"),
    ("query q: project CE where same(F, CE, »age)", "same(F, CE: age)"),
    ("query q: project CE with limit = 2 »where CE.age > 3", "in the order"),
    ("query q »abduce m(F)", "query NAME: KIND"),
    ("»abduce m(F)", "needs a name"),
    ("instance G = d[0»:5]", "0..5"),
    ("instance G = {»agee: 30}", "did you mean `age`"),
    ("instance G = {age: »99}", "outside its range", "18..80"),
    ("instance G = {age: »30.5}", "whole number"),
    ("instance G = {income: »0.25}", "between two steps"),
    ("instance G = {job: »clark}", "did you mean `clerk`"),
    ("instance G = {age: »missing}", "or missing"),
    ("instance G = {age: 30, »age: 31}", "given twice"),
    ("instance G = {income: 1,500», age: 30}", "comma cannot stand inside a number"),
    ("instance G = {age »= 30}", "write `:`"),
    ("instance G = »d[3]", "no table `d`"),
    ("consistency { CE.income <= 1,»000 }", "comma cannot stand inside a number"),
    ("consistency { »CE.age * CE.income <= 5 }", "product of two open values"),
    ("consistency { CE.debt / »CE.income <= 5 }", "dividing by an open value"),
    ("consistency { CE.debt / »0 <= 5 }", "divides by zero"),
    ("consistency { »CE.job > clerk }", "nominal"),
    ("consistency { CE.grade >= »1 }", "no category `1`"),
    ("consistency { CE.job = »CE.age }", "expected a category"),
    ("consistency { m(CE) = »aprove }", "did you mean `approve`"),
    ("consistency { »CF.age > 3 }", "no instance `CF`"),
    ("consistency { »CE.age }", "expected a condition"),
    ("consistency { »age >= F.age }", "mixes bare features"),
    ("consistency { CE.age > 3 »&& CE.age < 9 }", "write `and`"),
    ("consistency { »CE.age <= 40\n -CE.income <= 9 }", "starts with a sign"),
    ("consistency »{ CE.age > 3", "never closed"),
    ("feature clerk: int\nconsistency { job = »clerk }", "both a feature and a category"),
    ("model n = tree { if age > 3 then a »}", "needs an `else`"),
    ("model n = tree { if »F.age > 3 then a else b }", "bare feature"),
    ("model n = tree { if age > 3 then »a [1.5] else b }", "between 0 and 1"),
    ("model n = tree { if »n = a then a else b }", "depends on itself"),
    ('model n = load(»"nowhere.json")', "nowhere.json"),
    ('model n = »lood("m.json")', "did you mean `load`"),
    ('data d = »"nowhere.csv"', "nowhere.csv"),
    ('data d = "sklearn:iris" target »tarket', "did you mean `target`"),
    ('data d = "sklearn:iris" where »tarket = setosa', "did you mean `target`"),
    ('use »"nowhere.xpl"', "no file"),
    ("distance d(a, b) = »d(b, a)", "depends on itself"),
    ("group g = {age, »incom}", "did you mean `income`"),
    ("query q: »minimise l0(F, CE)", "did you mean `minimize`"),
    ("query q: minimize »l2(F, CE)", "no model, distance or function `l2`"),
    ("query q: minimize »l1(F, CE)", "`debt`, which is unbounded"),
    ("query q: minimize l0(F, CE) where »age > 3", "CE.age"),
    ("query q: minimize »m(CE)", "a class, not a number"),
    ("query q: minimize l0(F, CE) with »limt = 2", "did you mean `limit`"),
    ("query q: minimize l0(F, CE) with limit = »0", "1 or more"),
    ("query q: minimize l0(F, CE) with »order = declared", "it is for `abduce`"),
    ("query q: minimize l0(F, CE) with distinct = »CE.age > 3", "earlier"),
    ("query q: abduce »mm(F)", "did you mean `m`"),
    ("query q: abduce m(F) where »CE.age > 3", "about bare features"),
    ("query q: abduce »m(F) = m(CE)", "exactly one instance"),
    ("query q: abduce m(F) with within = »0.1", "`debt` has none"),
    ("query q: abduce m(F) expect status = »solvd", "did you mean `solved`"),
    ("»query q: abduce m(F) = approve", "does not hold of `F`"),
    ("instance G = {age: 30}\n»query q: abduce m(G)", "force nothing"),
    ("query q: minimize CE.debt + »1e999", "too large"),
    ("query q: minimize " + "(" * 100 + "»" + "(" * 5000, "nest more than"),
    ("query q: verify »" + "not " * 5000 + "CE.age > 3", "nested too deeply"),
]


@pytest.mark.parametrize("mistake", MISTAKES, ids=lambda mistake: mistake[0][:50])
def test_mistake(xpl, mistake):
    marked, *phrases = mistake
    before = (PRELUDE + marked).partition("»")[0].split("\n")
    ran = xpl("run", "q.xpl", spec=PRELUDE + marked.replace("»", ""))
    assert ran.status == 2
    assert ran.err.startswith(f"q.xpl:{len(before)}:{len(before[-1]) + 1}: error: ")
    assert ran.err.count("error:") == 1
    assert "^" in ran.err
    for phrase in phrases:
        assert phrase in ran.err


def test_the_caret_is_under_the_place(xpl):
    assert xpl("check", "q.xpl", spec=PRELUDE + "query q: project\tCE.agee").err == (
        "q.xpl:9:21: error: there is no feature `agee`\n"
        "  9 | query q: project CE.agee\n"
        "    |                     ^^^^\n"
        "  hint: did you mean `age`?\n"
    )


def test_check_reports_every_error_and_none_that_follows_from_another(xpl):
    spec = PRELUDE + (
        "model n = tree { if agee > 3 then a else b }\n"
        'model o = load("o.json")\n'
        "consistency { CE.x > 1\n CE.y > 1 }\n"
        "query q: abduce o(F)\n"
        "query r: project G\n"
    )
    ran = xpl("check", "q.xpl", spec=spec)
    assert re.findall(r"q.xpl:(\d+):\d+: error", ran.err) == ["9", "10", "11", "12", "14"]
    ran = xpl("check", "q.xpl", spec="feature a real\nfeature b: int\nquery : abduce m(F)\n")
    assert re.findall(r"q.xpl:(\d+):\d+: error", ran.err) == ["1", "3"]


def test_a_damaged_spec_gives_a_result_or_a_located_error():
    rng = random.Random(0)
    specs = Path(xdsl.__file__).parent.parent / "specs"
    texts = [(specs / name).read_text() for name in ("loan.xpl", "reasonx-dialogue.xpl")]
    words = [re.findall(r"\w+|\s+|.", re.sub("#.*", "", text)) for text in texts]
    outcomes = set()
    for _ in range(600):
        damaged = list(rng.choice(words))
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(damaged))
            damaged[at : at + rng.choice([0, 1, 1, 2, 999])] = rng.sample(
                words[1], rng.randint(0, 1)
            )
        try:
            xdsl.parse("".join(damaged)).run()
            outcomes.add("answered")
        except xdsl.XplError as error:
            assert error.span is not None and not isinstance(error, InternalFault), "".join(damaged)
            outcomes.add("refused")
    assert outcomes == {"answered", "refused"}
