"""The bundled specs, and what the papers say that they answer."""

from importlib.resources import files
from pathlib import Path

import pytest

import xdsl

SPECS = Path(str(files("xdsl.specs")))
SMALL = ["loan", "reasonx-dialogue", "reasonx-underspecified", "abduction-example", "wine-tree"]
BACKENDS = ["auto", "smt", "milp", "clp"]


def answers(name, backend="auto"):
    results = xdsl.load(SPECS / f"{name}.xpl").run(backend=backend)
    assert results.summary.exit_status == 0, str(results)
    return {result.query: result.answers for result in results}


def texts(answer):
    return [condition.text for condition in answer.constraints]


def test_every_example_meets_its_checks(xpl):
    listing = xpl("examples", "copy")
    assert len(listing.out.splitlines()) == len(list(SPECS.rglob("*.xpl")))
    ran = xpl("test", "copy")
    assert ran.status == 0, ran.out
    Path("copy/loan.xpl").write_text("# mine now")
    assert xpl("examples", "copy").status == 2
    assert Path("copy/loan.xpl").read_text() == "# mine now"


@pytest.mark.parametrize("backend", BACKENDS[1:])
@pytest.mark.parametrize("name", SMALL)
def test_each_solver_agrees_with_the_native_engine(name, backend):
    native = answers(name)
    for query, found in answers(name, backend).items():
        assert [a.bound for a in found] == pytest.approx([a.bound for a in native[query]], abs=1e-6)
        if query != "smallest":  # equally small explanations come in any order
            assert [len(a.features or ()) for a in found] == [
                len(a.features or ()) for a in native[query]
            ]


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_credit_dialogue(backend):
    said = answers("reasonx-dialogue", backend)
    assert said["denial"][0].rules[0].text == "income <= 59999.99 and lease = open and age <= 44"
    options = [answer.changes for answer in said["options"]]
    assert options == [{"CE.age": (35, 45)}, {"CE.lease": ("open", "repaid")}]
    assert said["young"] == ()
    assert said["reversal"][0].changes == {"Older.age": (35, 45)}


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_under_specified_instance(backend):
    (region,) = answers("reasonx-underspecified", backend)["contrasts"]
    assert texts(region) == ["CE.age >= 30", "CE.capitalloss >= 1500", "CE.hoursperweek >= 40"]


@pytest.mark.parametrize("backend", BACKENDS)
def test_example_1_of_the_abduction_paper(backend):
    said = answers("abduction-example", backend)
    assert (said["first"][0].features, said["second"][0].features) == ({"i1": 3}, {"i2": 2})


def test_the_pixel_order_decides_the_explanation():
    said = answers("digits")
    by_position, by_brightness = (said[name][0].features for name in said)
    assert sum(by_brightness.values()) > sum(by_position.values())
