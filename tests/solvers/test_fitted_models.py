"""Models with real weights, where the float solvers must agree with z3 row after row."""

import pytest

import xdsl

MODELS = {
    "network": "network, d, hidden_layer_sizes = [4]",
    "linear": "linear, d",
    "forest": "forest, d, n_estimators = 4, max_depth = 2",
}


@pytest.mark.parametrize("model", MODELS)
def test_milp_gives_the_answers_of_smt(model):
    spec = xdsl.parse(f"""data d = "sklearn:iris" target target
        features from d: real
        model m = train({MODELS[model]})
        instance F = d[0, 1, 70, 120]
        instance CE
        query reason:  abduce m(F) with order = declared
        query nearest: minimize l1(F, CE) where m(CE) != m(F)""")
    exact = list(spec.run(backend="smt"))
    assert {(result.status, result.proof) for result in exact} == {("solved", "exact")}
    for solver in "glpk_mi", "highs":
        for result, wanted in zip(spec.run(backend="milp", solver=solver), exact, strict=True):
            assert result.status == "solved"
            assert result.proof == "numeric" or result.kind == "abduce"
            assert result.answers[0].features == wanted.answers[0].features
            assert result.answers[0].bound == pytest.approx(wanted.answers[0].bound, abs=3e-7)
