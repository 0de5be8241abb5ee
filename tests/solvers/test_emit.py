"""Compiled programs, run by z3, glpsol and HiGHS, give the answers that `run` gives."""

import re
import subprocess
from fractions import Fraction

import highspy
import pytest
import z3
from conformance import random_trial, solutions

import xdsl
from xdsl.backends.milp import emit as milp
from xdsl.backends.smt import emit as smt
from xdsl.errors import Refusal, XplError
from xdsl.ir.evaluator import Evaluator
from xdsl.ir.spec import Query, Task, Verify
from xdsl.protocol import Posed

BANK = """
feature income: real in 0..100
feature age:    int in 18..80
feature lease:  nominal {open, repaid}
feature debt:   real in 0..50 step 0.5 or missing
model bank = tree {
  if income > 60 then approve [0.95]
  else if lease = repaid and debt <= 10 then approve [0.8]
  else if age + income >= 110 then approve [0.7]
  else deny [0.9]
}
instance F = {income: 40, age: 35, lease: open, debt: 20}
instance CE where bank(CE) = approve
instance X
query reason:  abduce bank(F) with order = declared
query nearest: minimize l1(F, CE) + 3
query oldest:  maximize CE.age - 2 * CE.income - 1 where CE.lease = open
query stuck:   minimize l1(F, CE) where same(F, CE: age, lease) and CE.income <= 60
query rich:    verify X.income > 60 implies bank(X) = approve
query poor:    verify X.income < 30 implies bank(X) = deny
"""


def run_z3(text):
    context = z3.Context()
    return z3.Z3_eval_smtlib2_string(context.ref(), text)


def verdicts(text):
    return re.findall(r"^(?:sat|unsat|unknown|\(error.*)$", run_z3(text), re.MULTILINE)


def z3_optimum(text):
    """The optimum, without any epsilon. None if there is no solution."""
    optimizer = z3.Optimize(ctx=z3.Context())
    optimizer.from_string(text.partition("(check-sat)")[0])
    if optimizer.check() == z3.unsat:
        return None
    ends = z3.OptimizeObjective(optimizer, 0, False).lower_values()
    return Fraction(ends[1].as_string())


def glpsol(text, folder):
    (folder / "a.lp").write_text(text)
    subprocess.run(
        ["glpsol", "--lp", "a.lp", "-o", "a.txt"], cwd=folder, check=True, capture_output=True
    )
    report = (folder / "a.txt").read_text()
    solved = re.search(r"Status: +(INTEGER )?OPTIMAL", report)
    return float(re.search(r"objective = (\S+)", report)[1]) if solved else None


def highs(text, folder):
    (folder / "a.lp").write_text(text)
    solver = highspy.Highs()
    solver.setOptionValue("output_flag", False)
    solver.setOptionValue("mip_feasibility_tolerance", 1e-9)
    assert solver.readModel(str(folder / "a.lp")) != highspy.HighsStatus.kError
    solver.run()
    solved = solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return solver.getObjectiveValue() if solved else None


def test_each_query_has_one_verdict():
    answers = verdicts(xdsl.parse(BANK).compile("smt"))
    assert answers == ["unsat", "sat", "sat", "unsat", "unsat", "sat"]


@pytest.mark.parametrize("query", ["nearest", "oldest"])
def test_optima_are_those_of_run(query, tmp_path):
    spec = xdsl.parse(BANK)
    bound = spec.run(query, backend="smt")[0].answers[0].bound
    assert float(z3_optimum(spec.compile("smt", query))) == pytest.approx(bound)
    for solve in glpsol, highs:
        assert solve(spec.compile("milp", query), tmp_path) == pytest.approx(bound, rel=1e-5)


@pytest.mark.parametrize("solve", [glpsol, highs])
def test_lp_text_has_solutions_where_run_has(solve, tmp_path):
    spec = xdsl.parse(BANK)
    for query, solvable in ("reason", False), ("stuck", False), ("rich", False), ("poor", True):
        assert (solve(spec.compile("milp", query), tmp_path) is not None) == solvable, query


def test_dropping_named_pins_in_turn_gives_the_explanation(tmp_path):
    spec = xdsl.parse(BANK)
    script, lp, kept = spec.compile("smt", "reason"), spec.compile("milp", "reason"), []
    for index, name in enumerate(["income", "age", "lease", "debt"]):
        shorter = re.sub(rf".*:named pin{index}\).*\n|\(get-unsat-core\)", "", script)
        shorter_lp = re.sub(rf" pin{index}\w*:.*\n", "", lp)
        needed = verdicts(shorter) == ["sat"]
        assert (glpsol(shorter_lp, tmp_path) is not None) == needed
        if needed:
            kept.append(name)
        else:
            script, lp = shorter, shorter_lp
    assert kept == list(spec.run("reason", backend="smt")[0].answers[0].features)


def test_random_programs_agree_with_brute_force(tmp_path):
    for seed in range(24):
        problem = random_trial(seed, shape=["contrast", "pair"][seed % 2]).problem
        least = min(
            (Evaluator(p).value(problem.objective) for p in solutions(problem)), default=None
        )
        assert verdicts(smt.satisfiability(problem)) == ["unsat" if least is None else "sat"], seed
        query = Query("q", "minimize", Verify(None), (), ())
        posed = [Posed(Task(query, problem.features, {}), problem)]
        assert z3_optimum(smt.emit(posed)) == least, seed
        expected = None if least is None else pytest.approx(float(least), abs=1e-4)
        assert highs(milp.emit(posed), tmp_path) == expected, seed


def test_names_stay_in_comments(tmp_path):
    spec = xdsl.parse(
        'feature `a) (assert false) |é\\ *\\`: nominal {"x\\n(assert false)\\nEnd", "y\\r(exit)"}\n'
        "feature b: int in 0..3\ninstance X\nquery q: maximize X.b"
    )
    script, lp = spec.compile("smt"), spec.compile("milp")
    assert script.isascii() and lp.isascii() and "(assert false)" in script
    assert z3_optimum(script) == glpsol(lp, tmp_path) == 3


def test_lp_text_holds_one_query():
    with pytest.raises(XplError, match="--query"):
        xdsl.parse(BANK).compile("milp")


def test_lp_text_clamps_what_meets_only_thresholds_and_refuses_the_rest(tmp_path):
    spec = xdsl.parse("""feature i: int
        feature j: int
        instance X
        query apart: verify X.i > 0 or X.j < 5
        query tied:  verify X.i + X.j > 0 and X.i - X.j > 3""")
    assert glpsol(spec.compile("milp", "apart"), tmp_path) is not None
    with pytest.raises(Refusal, match=r"needs bounds on `X\.i`") as refusal:
        spec.compile("milp", "tied")
    assert refusal.value.span.line == 1
