"""A table that is saved in any usual way reads as the clean one, or is refused with its cause."""

import gzip
import pickle
from datetime import date
from fractions import Fraction

import duckdb
import openpyxl
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer

from xdsl.errors import XplError
from xdsl.ir.domains import INTEGERS, Choice, Feature, Grid, between
from xdsl.loaders import files, layout
from xdsl.loaders.inference import infer_feature
from xdsl.loaders.rows import TableRows
from xdsl.loaders.tables import from_frame, read_table

CLEAN = """\
age,income,home,class
35,1200.5,own,good
,950,None,bad
61,48000.25,rent,good
44,7,own,bad
"""
NAMES = ["age", "income", "home", "class"]
VALUES = [
    [35, Fraction("1200.5"), "own", "good"],
    [None, 950, "None", "bad"],
    [61, Fraction("48000.25"), "rent", "good"],
    [44, 7, "own", "bad"],
]
HEADER, *LINES = CLEAN.splitlines()
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def table(tmp_path):
    def read(content, name="t.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(name, tmp_path)

    return read


def inferred(table):
    return [infer_feature(table, column) for column in table.columns]


def contents(table):
    features = inferred(table)
    rows = TableRows(table, features, range(table.height))
    return [[features[i].show(v) for i, v in rows.given(row).items()] for row in rows.numbers]


def one_column(table, cells, separator=","):
    return table(f"x{separator}y\n" + "".join(f'"{cell}"{separator}k\n' for cell in cells))


def nominal(name, *labels, missing=False):
    return Feature(
        name, "nominal", Choice(frozenset(range(len(labels))), len(labels), missing), labels
    )


def assert_clean(table):
    assert [table.find(name) for name in NAMES] == list(table.columns)
    assert [feature.kind for feature in inferred(table)] == ["int", "real", "nominal", "nominal"]
    assert contents(table) == VALUES


SAVED = {
    "clean": CLEAN,
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1200", "1.200").replace("48000", "48.000"),
    "thousands spaces": EUROPEAN.replace("1200", "1\xa0200").replace("48000", "48 000"),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"').replace("48000.25", '"48,000.25"'),
    "currency": CLEAN.replace("1200.5", '"$1,200.50"').replace("950", "$950"),
    "spaces": CLEAN.replace(",", " , "),
    "title": "Loans of 2024\n\n" + CLEAN,
    "title with a comma": "Loans, by branch\n" + EUROPEAN,
    "padded title": "Loans,,,\nExported,2024-01-31,,\n,,,\n" + CLEAN,
    "Excel's separator line": "sep=;\n" + EUROPEAN,
    "empty rows": CLEAN.replace("bad\n", "bad\n\n,,,\n  \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "margin": "".join(f",{line}\n" for line in [HEADER, *LINES]),
    "header case": CLEAN.replace(HEADER, "Age,IN COME,Home ,Class"),
    "category case": CLEAN.replace("44,7,own", "44,7,OWN"),
    "index": f",{HEADER}\n" + "".join(f"{i},{line}\n" for i, line in enumerate(LINES)),
    "index read back": f"Unnamed: 0,{HEADER}\n" + "".join(f"9,{line}\n" for line in LINES),
    "whole numbers with a point": CLEAN.replace("35", "35.0").replace("61", "6.1e1"),
    **{sign: CLEAN.replace("\n,", f"\n{sign},") for sign in ["NA", "?", "n/a", "NaN", "None", "-"]},
}


@pytest.mark.parametrize("form", SAVED)
def test_every_form_reads_as_the_clean_file(table, form):
    assert_clean(table(SAVED[form]))


def test_gzip(table):
    packed = gzip.compress(EUROPEAN.encode())
    assert_clean(table(packed, "t.CSV.GZ"))
    with pytest.raises(XplError, match="not a whole gzip"):
        table(packed[:-12], "t.csv.gz")


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["A cover sheet"])
    book.active = book.create_sheet()
    for row in [["Loans"], [], NAMES, *VALUES]:
        book.active.append([float(c) if isinstance(c, Fraction) else c for c in row])
    book.save(tmp_path / "t.xlsx")
    assert_clean(read_table("t.xlsx", tmp_path))
    book.active["A4"] = date(2024, 1, 31)
    book.active["B4"] = "#DIV/0!"
    book.save(tmp_path / "t.xlsx")
    read = read_table("t.xlsx", tmp_path)
    assert (read.cell("age", 0), read.cell("income", 0)) == ("2024-01-31", "#DIV/0!")


def test_parquet_is_one_file_whatever_its_name(tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN)
    folder = tmp_path / "year=2024"
    folder.mkdir()
    duckdb.read_csv(str(tmp_path / "t.csv")).write_parquet(str(folder / "t[1].parquet"))
    duckdb.sql("SELECT 1 AS n, now() AS seen").write_parquet(str(folder / "t1.parquet"))
    assert_clean(read_table("t[1].parquet", folder))
    assert read_table("t1.parquet", folder).columns == ("n", "seen")
    with pytest.raises(XplError, match="no file"):
        read_table("*.parquet", folder)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.csv.gz"])
def test_a_file_of_another_kind(table, name):
    with pytest.raises(XplError, match="not a whole"):
        table(CLEAN, name)


REFUSED = {
    "is empty": "\n,,\n",
    "no rows of data": HEADER,
    "not UTF-8": CLEAN.replace("own", "öwn").encode("latin-1"),
    "line 5: .* names 4 columns, but this line has 2": CLEAN[:-9],
    "line 2: .* but this line has 5": CLEAN.replace("1200.5", "1,200.5"),
    "line 4: a quoted cell": CLEAN.replace("rent", '"rent'),
    "2 columns called `age`": CLEAN.replace("income", "age"),
    "column 3 has values but no name": CLEAN.replace("home", ""),
    "line 1 looks like data": "\n".join(LINES),
    "line 6 repeats the header": CLEAN + CLEAN,
    "line 6: `Total` starts": CLEAN + "Total,50157.75,,\n",
    "line 2 has text wherever": CLEAN.replace("\n", "\nyears,-,,\n", 1),
    "row 2: `age` is `about 61`, which is not a number": CLEAN.replace("61", "about 61"),
    "row 1: `income` is `inf`": CLEAN.replace("950", "inf"),
    "row 1: `income` is `1e999`": CLEAN.replace("950", "1e999"),
    "`1.200`, which can be read in two ways": "a;b\n1.200;x\n950;y\n",
    "`1,200`, which can be read in two ways": "a\tb\n1,200\tx\n950\ty\n",
    "both `m` and `M`": "a,b\n1,m\n2,M\n",
    "cannot tell what separates": "a;b;c\n1;2;3\n1;2\n1;2;3;4\n",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_unclear_is_refused(table, cause):
    with pytest.raises(XplError, match=cause):
        contents(table(REFUSED[cause]))


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("a,b\n1.200,x\n", Fraction("1.2")),
        ('a,b\n"1,200",x\n', 1200),
        ('a,b\n"1,200","0,5"\n', Fraction("1.2")),
        ("a;b\n1.200;0,5\n", 1200),
        ("a;b\n1.200;0.5\n", Fraction("1.2")),
        ("a;b\n1,200;x\n0,500;y\n", Fraction("1.2")),
        ("a\n12345678901234567890\n", 12345678901234567890),
    ],
)
def test_the_rest_of_the_table_settles_the_decimal_mark(table, content, first):
    assert contents(table(content))[0][0] == first


@pytest.mark.parametrize(
    "cells",
    [
        ["12%", "7.5%", "40%"],
        ["12 kg", "7 kg", "40 kg"],
        ["$12", "€7", "£40"],
        ["1.5", "2,5", "3.5"],
        ["1", "2", "unknown", "unknown", "unknown"],
    ],
)
def test_a_number_column_never_becomes_nominal(table, cells):
    with pytest.raises(XplError, match="not a number"):
        infer_feature(one_column(table, cells), "x")


@pytest.mark.parametrize(
    "cells",
    [
        ["01.02.2024", "31.01.2024"],
        ["2024-01-31", "2024-02-01"],
        ["0-4", "5-9"],
        ["1st", "2nd"],
        ["?", "NA", "None", "none of these"],
        ["0", "high", "low"],
        ["36 months", "60 months"] * 5,
        ["no", "yes"],
    ],
)
def test_text_is_nominal_and_sorted(table, cells):
    assert infer_feature(one_column(table, cells[::-1]), "x").labels == tuple(sorted(set(cells)))


def test_inferred_domains(table):
    age, income, home, _ = inferred(table(CLEAN))
    assert age.domain == between(35, 61, missing=True, grid=INTEGERS)
    assert income.domain == between(7, Fraction("48000.25"))
    assert home.labels == ("None", "own", "rent") and not home.domain.missing
    assert infer_feature(table(CLEAN), "age", "real").domain.grid is None
    assert infer_feature(table(CLEAN), "age", "ordinal").labels == (35, 44, 61)
    with pytest.raises(XplError, match="not a whole number"):
        infer_feature(table(CLEAN), "income", "int")


@pytest.mark.parametrize("cells", [["no", "Yes"], ["False", "TRUE"], ["0", "1"]])
def test_truth_values_fit_either_declaration(table, cells):
    read = one_column(table, cells)
    for feature in [Feature("x", "int", between(0, 1, grid=INTEGERS)), nominal("x", False, True)]:
        assert TableRows(read, [feature], [0, 1]).values(0, [0, 1]) == [0, 1]


def test_yes_is_no_code(table):
    with pytest.raises(XplError, match="not one of its categories"):
        TableRows(one_column(table, ["yes"]), [nominal("x", 1, 2)], [0]).given(0)


def test_declared_categories_may_differ_in_case_alone(table):
    rows = TableRows(
        one_column(table, ["M", "m", "?"]), [nominal("x", "m", "M", missing=True)], [0]
    )
    assert rows.values(0, range(3)) == [1, 0, None]


def test_ids_are_echoed_as_written(table):
    assert TableRows(one_column(table, ["007", "120"]), [], [0], "x").identity(1) == "120"
    assert TableRows(one_column(table, ["7", "120"]), [], [0], "x").identity(1) == 120


MONEY = Feature("x", "real", between(0, 10, grid=Grid(0, Fraction("0.01"))))


@pytest.mark.parametrize(
    ("feature", "cell", "cause"),
    [
        (MONEY, "11", "outside 0..10"),
        (MONEY, "0.105", "off its steps of 0.01"),
        (MONEY, "ten", "not a number"),
        (MONEY, "NA", r"missing \(`NA`\).*or missing"),
        (Feature("x", "int", between(0, 9, grid=INTEGERS)), "0.5", "not a whole number"),
        (nominal("x", 1, "own"), "owm", "did you mean `own`"),
        (nominal("x", 1, "own"), "\x1b[2J", r"`\\x1b\[2J`"),
    ],
)
def test_a_bad_cell_spoils_only_its_row(table, feature, cell, cause):
    rows = TableRows(one_column(table, ["1", cell, "1"]), [feature], range(3))
    with pytest.raises(XplError, match=f"t.csv, row 1: `x` .*{cause}"):
        rows.given(1)
    assert rows.given(0) == pickle.loads(pickle.dumps(rows)).given(2) != {}


def test_an_inferred_range_lets_a_number_pass(table):
    feature = infer_feature(one_column(table, ["1", "2"]), "x")
    assert TableRows(one_column(table, ["9"]), [feature], [0]).given(0) == {0: 9}


def test_names_that_fit_twice_are_refused(table):
    twins = table("Age,AGE\n1,2\n")
    assert (twins.find("AGE"), twins.find("agee")) == ("AGE", None)
    with pytest.raises(XplError, match="fits several columns"):
        twins.find("age")
    with pytest.raises(XplError, match="both fit the column"):
        TableRows(table(CLEAN), [nominal("home", "own"), nominal("Home", "own")], [0])


def test_a_selection_reads_as_it_does_in_the_whole(table):
    part = table("a;b\n0,5;x\n1,200;y\n;z\n").select([1, 2])
    assert contents(part) == [[Fraction("1.2"), "y"], [None, "z"]]
    with pytest.raises(XplError, match=r"row 0 \(row 2 before `where`\)"):
        TableRows(part.select([1]), [Feature("a", "real", between(0, 2))], [0]).given(0)


def test_frames():
    frame = pd.DataFrame(VALUES, columns=NAMES, index=[9, 8, 7, 6]).astype({"income": float})
    assert_clean(from_frame(frame, "d"))
    frame["grade"] = pd.Categorical(["low", "high", None, "low"], ["low", "high"], ordered=True)
    frame["branch"] = pd.Categorical([3, 1, 3, 2])
    frame["flag"] = pd.array([True, None, False, True], dtype="boolean")
    assert [(f.kind, f.labels, f.domain.missing) for f in inferred(from_frame(frame, "d"))[4:]] == [
        ("ordinal", ("low", "high"), True),
        ("nominal", (1, 2, 3), False),
        ("nominal", (False, True), True),
    ]
    with pytest.raises(XplError, match="pandas DataFrame"):
        from_frame([[1]], "d")


def test_bundled_tables(tmp_path):
    bunch, read = load_breast_cancer(), read_table("sklearn:breast_cancer", tmp_path)
    assert [read.cell(read.find("mean_radius"), row) for row in range(9)] == list(bunch.data[:9, 0])
    assert (read.cell(read.default_target, 0), read.height) == ("malignant", 569)
    with pytest.raises(XplError, match="did you mean `iris`"):
        read_table("sklearn:irsi", tmp_path)


def test_locations(table, tmp_path):
    table(CLEAN, "loans.csv")
    for location, cause in [
        ("laons.csv", "did you mean `loans.csv`"),
        (".", "not a file"),
        (f"file://{tmp_path}/loans.csv", "local files only"),
    ]:
        with pytest.raises(XplError, match=cause):
            read_table(location, tmp_path)


@pytest.mark.parametrize(("module", "limit"), [(files, "MAX_BYTES"), (layout, "MAX_CELLS")])
def test_limits(table, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 10)
    with pytest.raises(XplError, match="over the limit of 10"):
        table(CLEAN)
