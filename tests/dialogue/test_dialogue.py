import io
from pathlib import Path

import pandas as pd
import pytest
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from prompt_toolkit.document import Document
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import xdsl
from xdsl.dialogue.completion import SpecCompleter

BANK = """\
# The bank's own words
feature age: int in 18..80
feature `job title`: nominal {clerk, "sole trader"}
model m = tree { if age >= 45 or `job title` = "sole trader" then yes else no }
instance F = {age: 30, `job title`: clerk}  # the applicant
"""
NEAREST = "minimize l1(F, CE)"


@pytest.fixture
def dialogue(xpl):
    Path("bank.xpl").write_text(BANK)
    dialogue = xdsl.Dialogue("bank.xpl")
    dialogue.tell("instance CE where m(CE) = yes")
    return dialogue


@pytest.fixture
def people():
    return pd.DataFrame({"age": range(20, 70), "ok": [age >= 45 for age in range(20, 70)]})


def changes(dialogue):
    (result,) = dialogue.ask(NEAREST)
    return result.answers[0].changes if result.answers else None


def test_tell_retract_undo_and_reset(dialogue):
    older, trader = {"CE.age": (30, 45)}, {"CE.job title": ("clerk", "sole trader")}
    assert changes(dialogue) == older
    dialogue.tell("CE.age <= 40 and CE.age >= 20, same(F, CE: `job title`)")
    assert changes(dialogue) is None
    dialogue.retract("same(F,CE: `job title`)")
    assert changes(dialogue) == trader
    dialogue.retract("CE.age <= 40")
    assert changes(dialogue) == older
    dialogue.undo()
    assert changes(dialogue) == trader
    dialogue.retract("m(CE) = yes")
    assert changes(dialogue) == {}
    dialogue.undo()
    dialogue.tell("instance F = {age: 50, `job title`: clerk}")
    assert changes(dialogue) == trader | {"CE.age": (50, 40)}
    dialogue.tell("feature debt: real in 0..1")
    dialogue.reset()
    assert dialogue.text == BANK + "feature debt: real in 0..1\n"


@pytest.mark.parametrize(
    "step",
    [
        lambda dialogue: dialogue.tell("CE.agee > 3"),
        lambda dialogue: dialogue.tell("instance F = {age: 3}"),
        lambda dialogue: dialogue.retract("m"),
        lambda dialogue: dialogue.retract("nothing"),
        lambda dialogue: dialogue.ask("abduce m(CE)"),
    ],
)
def test_a_step_that_fails_changes_nothing(dialogue, step):
    before = dialogue.text
    with pytest.raises(xdsl.XplError):
        step(dialogue)
    assert dialogue.text == before


def test_a_model_is_prepared_once_but_never_stale(people):
    tree = DecisionTreeClassifier().fit(people[["age"]], people.ok)
    dialogue = xdsl.Dialogue(models={"m": tree}, data={"d": people})
    dialogue.tell(
        "data d = d target ok features from d instance F = d[0] instance CE where m(CE) = True"
    )
    prepared = dialogue.spec.checked.models["m"]
    assert changes(dialogue) == {"CE.age": (20, 45)}
    dialogue.tell("CE.age >= 21")
    assert dialogue.spec.checked.models["m"] is prepared
    tree.fit(people[["age"]], people.age >= 50)
    people.loc[0, "age"] = 22
    assert changes(dialogue) == {"CE.age": (22, 50)}


def test_a_file_that_is_saved_again_is_read_again(xpl):
    dialogue = xdsl.Dialogue()
    for age in 30, 31:
        Path("rows.csv").write_text(f"age\n{age}\n")
        if age == 30:
            dialogue.tell('data d = "rows.csv" feature age: int instance F = d[0]')
        assert dialogue.ask("maximize F.age")[0].value == age


def test_a_saved_dialogue_runs_alone_from_another_folder(xpl, people):
    people.to_csv("people.csv", index=False)
    dialogue = xdsl.Dialogue(data={"new": people[5:]})
    dialogue.add_model("m", DecisionTreeClassifier().fit(people[["age"]], people.ok))
    dialogue.tell('# all of them\ndata d = "people.csv" target ok features from d')
    dialogue.tell("instance F = new[0] instance CE where m(CE) != m(F) instance Gone")
    expected = changes(dialogue)
    dialogue.ask("project Gone")
    dialogue.retract("Gone")
    Path("out").mkdir()
    dialogue.save("out/saved.xpl")
    (result,) = xdsl.load("out/saved.xpl").run()
    assert result.answers[0].changes == expected == {"CE.age": (25, 45)}
    assert "# all of them" in Path("out/saved.xpl").read_text()


def test_any_object_with_predict_can_stand_behind_a_surrogate(people):
    box = KNeighborsClassifier(3).fit(people[["age"]], people.ok)
    spec = """
        data d = d target ok
        features from d
        model s = surrogate(box, d, near = F)
        instance F = d[0, 40]
        instance CE where s(CE) != s(F)
        query q: minimize l1(F, CE)
    """
    for result in xdsl.parse(spec, models={"box": box}, data={"d": people}).run():
        (answer,) = result.answers
        real = box.predict(pd.DataFrame(answer.instances.values()))
        (mimicry,) = answer.surrogates
        assert list(mimicry.real.values()) == list(real)
        assert mimicry.confirmed and real[0] != real[1]
        assert 0.9 < mimicry.fidelity <= 1


def test_the_terminal_survives_errors_and_interruptions(xpl, dialogue, monkeypatch):
    def interrupt_once(*_):
        monkeypatch.setattr("xdsl.runner.running.answer", answer)
        raise KeyboardInterrupt

    from xdsl.runner.running import answer

    monkeypatch.setattr("xdsl.runner.running.answer", interrupt_once)
    Path("other.xpl").write_text("# someone's work")
    typed = f"""
        instance CE where m(CE) = yes
        abduce m(F)
        CE.agee < 3
        feasibility {{
          CE.age <= 40
        }}
        {NEAREST}
        retract 8
        query again: {NEAREST}
        save other.xpl
        save saved.xpl
    """
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    ran = xpl("repl", "bank.xpl")
    assert "Stopped" in ran.err and "did you mean `age`" in ran.err and "exists" in ran.err
    assert ran.out.index("clerk → sole trader") < ran.out.index("age 30 → 45")
    assert Path("other.xpl").read_text() == "# someone's work"
    assert xpl("run", "saved.xpl").out.count("age 30 → 45") == 2


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("CE.", ["age", "`job title`"]),
        ("CE.j", ["`job title`"]),
        ("CE.`job title` = ", ["clerk", '"sole trader"']),
        ("CE.`job title` in {clerk, so", ['"sole trader"']),
        ("m(CE) != y", ["yes"]),
        ("abd", ["abduce"]),
        ("abduce m(F) with inf", ["inflate"]),
    ],
)
def test_completion(dialogue, typed, offered):
    completions = SpecCompleter(dialogue).get_completions(Document(typed), None)
    assert [completion.text for completion in completions] == offered


def test_the_cell_magic_sees_the_notebook(xpl, people, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(Path.cwd()))
    shell = InteractiveShell()
    shell.run_line_magic("load_ext", "xdsl")
    tree = DecisionTreeClassifier().fit(people[["age"]], people.ok)
    shell.push({"tree_model": tree, "people": people})
    cell = "feature age: int instance F = people[0] query q: abduce tree_model(F)"
    results = shell.run_cell_magic("xpl", "kept --backend smt", cell)
    assert shell.user_ns["kept"] is results
    assert (results[0].answers[0].features, results[0].backend) == ({"age": 20}, "smt")
    with pytest.raises(UsageError, match="<cell>:1:"):
        shell.run_cell_magic("xpl", "", cell + " with")


@pytest.mark.parametrize(
    ("step", "typed", "marked", "cause"),
    [
        ("tell", "CE.aeg > 3", "aeg", "there is no feature `aeg`"),
        ("tell", "CE.age > 3 and\nCE.age <", "", "expected a value next"),
        ("tell", "instance G = {age: 3}", "3", "outside its range"),
        ("ask", "minimize l1(F, CX)", "CX", "there is no instance `CX`"),
    ],
)
def test_an_error_quotes_what_was_typed(dialogue, step, typed, marked, cause):
    with pytest.raises(xdsl.XplError, match=cause) as raised:
        getattr(dialogue, step)(typed)
    assert (raised.value.span.source.text, raised.value.span.text) == (typed, marked)
