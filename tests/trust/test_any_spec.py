"""Random specs from every construct of the language give results or located errors."""

import json
import os
import random
import re
from collections import Counter

import pytest

import xdsl
from xdsl.errors import InternalFault

SEEDS = range(int(os.environ.get("XPL_SEEDS", 1)))

PRELUDE = """
data d = "d.csv" target y id who
feature r: real in -1..10
feature n: int in 0..9 or missing
feature s: real in 1/3..3 step 1/3
feature o: ordinal {lo, mid, hi}
feature c: nominal {u, v, 1} or missing
group g = {r, n}
model t = tree { if r + n > 5 then a [0.8] else if c = u then b else a }
model lin = load("lin.json")
model reg = load("reg.json")
instance F = {r: 1.5, n: 2, s: 1, o: mid, c: u}
instance P = {r: 2, n: missing}
instance R = d[0..1]
instance X
instance Y where t(Y) = a
distance cost(p, q) = l1(p, q) + 2 * l0(p, q: nominal)
"""
TABLE = "who,r,n,s,o,c,y\nann,1,,1,lo,u,a\nbo,7.5,3,0.6666666666666666,hi,,b\n"

# Each <word> is replaced by one of its alternatives, which `|` separates. Early ones are likelier.
GRAMMAR = {
    "spec": "<query>|<query>|<statement> <query>|<statement> <statement> <query>",
    "statement": "feasibility { <formula> }|consistency { <bare>, <bare> }|feature z: <domain>"
    "|instance Z = <values>|instance Z where <bare>|group h = {<features>}"
    "|model k = tree { if <bare> then <leaf> else if <bare> then <leaf> else <leaf> }"
    "|model k = tree { <leaf> }|distance far(p, q) = <term> + cost(p, q)|data e = d where <bare>"
    '|features from d|features from d: <domain>|use "<path>"|model k = load("<path>")'
    '|data e = "<path>"|model k = surrogate(t, d, near = <instance>, max_depth = <number>)'
    "|model k = train(tree, d, max_depth = <value>)",
    "path": "d.csv|lin.json|.|absent||\\u0000|\\ud800|~nobody/x|" + "x" * 300,
    "domain": "real|int|real in <number>..<number>|int in <number>..inf step <number>"
    "|real in -inf..<number> step <number> or missing|nominal {<label>}|ordinal {<label>, <label>}",
    "values": "{<feature>: <value>}|{r: 1, n: 0, s: 3, o: hi, c: missing}|{}|d[<number>]|d[*]",
    "leaf": "a|b|<label> [<number>]|-1",
    "query": "query q: <asked><expect>",
    "asked": "minimize <term><where><best>|maximize <term><where><best>|verify <formula><where>"
    "|abduce <subject><own><subsets>|contrast <subject><own><subsets>|attribute <subject><own>"
    "|project <shown><where><listing>|rule <model>(<instance>)<where>"
    "|minimize cost(F, X) where <formula><best>|abduce <subject><own> with <refining>",
    "subject": "<model>(F)|<model>(R)|<model>(<instance>)|reg(F) > <number>|F.r + F.n < <number>"
    "|<formula>",
    "shown": "X|X.<feature>|X.<feature>, Y.<feature>|<instance>.g|<instance>",
    "where": "| where <formula>",
    "own": "|| where <bare>| where r >= F.r",
    "best": "|| with limit = 3| with limit = 2, distinct = rule| with timeout = <number>"
    "| with limit = 2, distinct = l1(X, earlier) >= <number>| with limit = <value>",
    "subsets": "| with limit = all| with minimal = cardinality| with within = <number>"
    "| with weights = {<feature>: <number>}| with grouped = [<features>]| with limit = <number>",
    "refining": "inflate = true|ranked = true|order = [<features>]|order = <instance>"
    "|inflate = true, ranked = true, within = <number>|grouped = [g], inflate = true",
    "listing": " with limit = 3| with limit = 3, support = d",
    "expect": "|||| expect status = solved| expect size <= <number>| expect value = <number>"
    "| expect count != <number>",
    "formula": "<atom>|<atom>|<atom>|not <atom>|<formula> <connective> <atom>|(<formula>)",
    "connective": "and|or|implies|iff",
    "atom": "<term> <op> <term>|<term> <op> <number>|<model>(<open>) = <class>"
    "|<model>(<open>) != <model>(<instance>)|<open>.<feature> <op> <instance>.<feature>"
    "|<open>.o <op> mid|<open>.c <in> {<label>, u}|<term> <in> <number>..<number>"
    "|<term> <in> {<number>, <number>}|<model>(<open>) <in> {a, <class>}|<open>.c in {}"
    "|missing(<open>.<feature>)|<open>.<feature> != missing|same(<instance>, <open><only>)"
    "|prob(<model>(<open>), <class>) <op> <number>|<number> <op> <term> <op> <number>",
    "bare": "<numeric> <op> <number>|r + n <op> <number> * s|c = <label>|o <op> mid|missing(n)"
    "|<model> = <class>|reg <op> <number>|prob(<model>, a) > 0.5|abs(r - s) <op> n"
    "|<bare> <connective> <bare>|<number> <op> <number>",
    "term": "<open>.<numeric>|<instance>.<numeric>|<norm>(<instance>, <open><only>)"
    "|<term> + <term>|<term> - <term>|<number> * <term>|-<term>|<term> / <number>|abs(<term>)"
    "|min(<term>, <term>)|max(<term>, <number>)|cost(<instance>, <open>)|reg(<open>)"
    "|score(<model>(<open>), <class>)|prob(<model>(<open>), <class>)|confidence(<model>(<open>))"
    "|<open>.r * <instance>.n|<open>.r / (<instance>.n - 2)|<number>",
    "only": "||: <features>| except <features>",
    "features": "<feature>|<feature>, <feature>|g|numeric|nominal",
    "feature": "r|n|s|o|c",
    "numeric": "r|n|s|o",
    "norm": "l1|l0|linf",
    "op": "<=|>|=|!=|<|>=",
    "in": "in|not in",
    "open": "X|X|Y|P",
    "instance": "F|X|R|Y|P",
    "model": "t|t|lin|lin|k",
    "class": "a|b",
    "label": 'u|v|1|"1.0"|""|lo|"\\ud800"|0.5',
    "value": "<number>|<label>|missing|[<number>]|all",
    "number": "1|2|0|0.5|3|-1|1/3|7|1e-9|1e12|1e300|-1e300|1e-300|9007199254740993|9e300 * 9e300",
}


def expanded(word, rng):
    choices = GRAMMAR[word].split("|")
    chosen = choices[min(rng.randrange(len(choices)), rng.randrange(2 * len(choices)))]
    return re.sub(r"<([a-z]+)>", lambda match: expanded(match[1], rng), chosen)


def linear(**kind):
    weights = [["r", 0.5], ["s", -1.25]]
    shared = {"format": "xpl model", "version": 1, "arithmetic": "float64", "columns": []}
    layers = [{"biases": [0.25], "weights": weights}]
    return json.dumps(shared | kind | {"inputs": ["r", "s"], "layers": layers})


def write_files(folder):
    (folder / "d.csv").write_text(TABLE)
    (folder / "reg.json").write_text(linear(classes=[], cutoff=None, link=None))
    cutoff, link = {"threshold": 0.0, "inclusive": False}, {"kind": "sigmoid", "slope": 1.0}
    (folder / "lin.json").write_text(linear(classes=["a", "b"], cutoff=cutoff, link=link))


def outcome(text, backend="auto"):
    try:
        results = xdsl.parse(PRELUDE + text).run(backend=backend, timeout=2)
        for result in results:
            if result.error:
                raise result.error
        assert json.loads(results.to_json()) and str(results) and results._repr_html_()
    except xdsl.XplError as error:
        assert error.span is not None and not isinstance(error, InternalFault), text
        return "refused"
    return "answered"


@pytest.mark.parametrize("seed", SEEDS)
def test_any_spec_gives_results_or_a_located_error(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path)
    rng = random.Random(seed)
    outcomes = Counter(outcome(expanded("spec", rng)) for _ in range(150))
    assert min(outcomes["answered"], outcomes["refused"]) > 30
