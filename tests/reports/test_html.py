import gc
import html
import json
import os
import random
import re
import shutil
import subprocess
import tracemalloc
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

import xdsl
from xdsl.reports.html_format import html_report
from xdsl.results.records import Mimicry
from xdsl.results.summary import Summary

LOAN = """
feature income: int in 0..100  feature debt: int in 0..50  feature lease: nominal {open, repaid}
feature years: real or missing
group money = {income, debt}
model bank = tree { if income - 2 * debt >= 40 then approve [0.9] else deny }
instance F = {income: 50, debt: 20, lease: open, years: missing}
instance CE where bank(CE) = approve
instance A  instance B
query why: abduce bank(F)
query wide: abduce bank(F) with inflate = true
query codes: abduce bank(F) with grouped = [money]
query other: contrast bank(F)
query shares: attribute bank(F)
query path: rule bank(F)
query options: project CE.income, CE.debt
query nearest: minimize l1(F, CE except years)
query stuck: minimize l0(F, CE) where same(F, CE: money)
query endless: maximize A.years expect status = solved
query fair: verify bank(A) = bank(B) where same(A, B except lease)
query blind: verify bank(A) = bank(B) where same(A, B except debt)
query broken: abduce bank(F) = approve
"""
PORTFOLIO = """
data d = "rows.csv" id who
feature age: int in 0..99
features from d
model m = tree { if age >= 60 then yes else no }
instance F = d[*] where m(F) = no
instance CE where m(CE) = yes and CE.age <= F.age + 40 and same(F, CE: job)
query why: abduce m(F)
query how: minimize CE.age - F.age + l0(F, CE) - 1
"""


def parsed(page):
    """The body as XML, so that a tag left open is an error."""
    return ElementTree.fromstring(page[page.index("<body") : page.index("</html>")])


def said(element):
    return "".join(element.itertext())


def sections(page):
    return {s.findtext("hgroup/h2").strip(): s for s in parsed(page).findall("main/section")}


def having(element, look):
    return [each for each in element.iter() if look in each.get("class", "").split()]


def write_rows(count):
    lines = (f"c{row},{row},{'ab'[row % 2]}\n" for row in range(count))
    Path("rows.csv").write_text("who,age,job\n" + "".join(lines))


@pytest.fixture
def loan(xpl):
    return xpl("run", "q.xpl", "--format", "html", spec=LOAN).out


def test_every_kind_and_status_says_its_piece(loan):
    expected = {
        "why": ["bank(F) = deny", "income50", "debt20", "Proved exactly by the native back end"],
        "wide": ["income <= 79", "F: 50"],
        "codes": ["because:money"],
        "other": ["can overturn bank(F) = deny", "Then bank(F) = approve"],
        "shares": ["100%", "In none: lease and years"],
        "path": ["then bank(F) = deny"],
        "options": ["(confidence 0.9)", "and no other"],
        "nearest": ["= 0.3", " → "],
        "stuck": ["lines 7 and 17 together rule it out", "q.xpl:17same(F, CE: money)"],
        "endless": ["A.years is unbounded", "FAILED: expected status = solved"],
        "fair": ["holds", "where same(A, B except lease)"],
        "blind": ["violated by this counterexample", "ABdebt"],
        "broken": ["Not answered: the claim does not hold"],
    }
    found = sections(loan)
    assert list(found) == list(expected)
    for query, phrases in expected.items():
        assert [phrase for phrase in phrases if phrase not in said(found[query])] == []
    assert "Proved" not in said(found["broken"])


def test_a_timeout_claims_no_proof_and_remarks_are_shown():
    (result,) = xdsl.parse(LOAN).run("nearest")
    mimicry = Mimicry("bank", "box", 0.875, {"CE": "deny"}, confirmed=False)
    answer = replace(result.answers[0], bound=0.125, near_tie=True, surrogates=(mimicry,))
    late = replace(result, status="timeout", answers=(answer,), several=True)
    for count in 1, 10:
        text = said(parsed(xdsl.Results(replace(late, row=row) for row in range(count)).to_html()))
        assert "Proved" not in text and "(proved bound 0.125)" in text
        for phrase in "Time ran out", "This is a near tie", "87.5%. The real model DISAGREES":
            assert text.count(phrase) >= count


def test_an_interval_is_drawn_to_scale(loan):
    strip = having(sections(loan)["wide"], "strip")[0]
    (track,), (band,), (dot,) = (having(strip, look) for look in ("track", "band", "given"))
    start, length = float(track.get("x1")), float(track.get("x2")) - float(track.get("x1"))
    drawn = [
        100 * (float(x) - start) / length for x in (*map(band.get, ("x1", "x2")), dot.get("cx"))
    ]
    assert drawn == pytest.approx([0, 79, 50], abs=0.5)


def unit_square(plot):
    """From the plot's coordinates to shares of its axes."""
    left, top, floor, right = map(float, re.findall(r"[\d.]+", plot.find("path").get("d")))
    return lambda x, y: ((float(x) - left) / (right - left), (floor - float(y)) / (floor - top))


def test_a_plot_marks_the_instance_and_its_contrast(loan):
    (plot,) = having(sections(loan)["options"], "plot")
    (nearest,) = xdsl.parse(LOAN).run("nearest")[0].answers
    for look, instance in ("given", "F"), ("moved", "CE"):
        (dot,), point = having(plot, look), nearest.instances[instance]
        wanted = point["income"] / 100, point["debt"] / 50
        assert unit_square(plot)(dot.get("cx"), dot.get("cy")) == pytest.approx(wanted, abs=0.002)


@pytest.mark.parametrize("seed", range(12))
def test_polygons_cover_just_the_points_that_meet_the_formula(seed):
    chance = random.Random(seed)
    cuts = [(chance.choice([-3, -1, 2]), chance.choice([-2, 1, 3])) for _ in range(3)]
    cuts = [(a, b, 5 * (a + b) + chance.randint(1, 6)) for a, b in cuts]
    formula = "({} and {}) or not {}".format(*(f"{a} * A.x + {b} * A.y <= {c}" for a, b, c in cuts))
    spec = "feature x: real in 0..10 feature y: real in 0..10 instance A query q: project A where "
    (plot,) = having(
        parsed(xdsl.parse(f"{spec} ({formula}) and A.y + A.x >= 1").run().to_html()), "plot"
    )
    share = unit_square(plot)
    polygons = [
        [share(*corner.split(",")) for corner in polygon.get("points").split()]
        for polygon in plot.findall("polygon")
    ]

    def inside(x, y, corners):
        edges = zip(corners, corners[1:] + corners[:1], strict=True)
        return (
            sum(
                (q > y) != (s > y) and x < p + (y - q) * (r - p) / (s - q)
                for (p, q), (r, s) in edges
            )
            % 2
        )

    for _ in range(200):
        x, y = chance.uniform(0.1, 9.9), chance.uniform(0.1, 9.9)
        slack = [c - a * x - b * y for a, b, c in (*cuts, (-1, -1, -1))]
        if min(map(abs, slack)) > 0.05:
            meets = (min(slack[:2]) > 0 or slack[2] < 0) and slack[3] > 0
            assert any(inside(x / 10, y / 10, polygon) for polygon in polygons) == meets


@pytest.mark.parametrize(
    ("x", "y", "formula", "count"),
    [
        ("real", "real", "A.x + A.y = 3", 1),
        ("real", "int in 0..5", "A.x >= 1e12 and A.y > 2", 1),
        ("nominal {a, b, c}", "real in 0..1e-9", "A.x != b and A.y > 1e-10", 2),
        ("ordinal {a, b, c}", "real in 0..1 or missing", "A.x > a and missing(A.y)", 0),
    ],
)
def test_plots_of_awkward_ranges(x, y, formula, count):
    spec = f"feature x: {x} feature y: {y} instance A query q: project A where {formula}"
    (plot,) = having(parsed(xdsl.parse(spec).run().to_html()), "plot")
    assert len(plot.findall("polygon")) == count


IMAGE = (
    "".join(f"feature p{i}: int in 0..4\n" for i in range(6))
    + """
model m = tree { if p1 >= 2 and p5 >= 3 then on else off }
instance F = {p0: 0, p1: 2, p2: 4, p3: 0, p4: 1, p5: 4}
query why: abduce m(F)
query other: contrast m(F)
query shares: attribute m(F)
"""
)


def pixels(layer):
    return {
        (int(y), int(x) + k): float(path.get("opacity"))
        for path in layer
        for x, y, run in re.findall(r"M(\d+) (\d+)\.5h(\d+)", path.get("d"))
        for k in range(int(run))
    }


def test_kept_pixels_lie_over_the_image(xpl):
    found = sections(
        xpl("run", "q.xpl", "--format", "html", "--image-shape", "2x3", spec=IMAGE).out
    )
    for query in "why", "shares":
        ink, kept = having(found[query], "image")[1]
        assert pixels(ink) == {(0, 1): 0.5, (0, 2): 1, (1, 1): 0.25, (1, 2): 1}
        assert pixels(kept) == {(0, 1): 1, (1, 2): 1}
    before, after, changed = having(found["other"], "image")
    differing = {at for at, _ in pixels(before[0]).items() ^ pixels(after[0]).items()}
    assert len(differing) == 1 and differing == set(pixels(changed[1]))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--image-shape", "2x2", "-o", "r.html"], "does not fit the spec's 6 features"),
        (["--image-shape", "six", "-o", "r.html"], "such as 28x28"),
        (["--image-shape", "2x3"], "--format html"),
    ],
)
def test_a_bad_shape_is_refused(xpl, arguments, cause):
    ran = xpl("run", "q.xpl", *arguments, spec=IMAGE)
    assert (ran.status, ran.out) == (2, "") and cause in ran.err
    assert not Path("r.html").exists()


def test_many_rows_are_summed_up_and_all_listed(xpl, monkeypatch):
    monkeypatch.setattr("xdsl.reports.listing.PART", 20)
    write_rows(80)
    found = sections(xpl("run", "q.xpl", "--format", "html", spec=PORTFOLIO).out)
    asked = range(60)
    for section in found.values():
        lines = [line for table in having(section, "listing") for line in table.find("tbody")]
        assert [said(line[0]) for line in lines] == [f"{row} c{row}" for row in asked]
        assert "Skipped: 20 rows" in said(section)
    assert "Commonest reasons for m(F) = noage100%" in said(found["why"])
    for phrase in "33%without recourse (20 rows)", "20.5median", "age up100%":
        assert phrase in said(found["how"])
    bins = [
        re.findall(r"\d+", said(bar)) for bar in having(found["how"], "plot")[0].findall("rect")
    ]
    costs = [60 - row for row in asked if row >= 20]
    assert [int(count) for count, _ in bins] == [
        sum(int(low) <= cost < int(low) + 2 for cost in costs) for _, low in bins
    ]
    assert sum(int(count) for count, _ in bins) == len(costs)


def test_a_query_whose_rows_are_all_skipped_says_so(xpl):
    Path("rows.csv").write_text("who,age,job\nc,70,a\n")
    assert "Skipped: 1 row" in said(sections(xdsl.parse(PORTFOLIO).run().to_html())["why"])


def test_memory_does_not_grow_with_the_rows(xpl):
    write_rows(2)
    result = xdsl.parse(PORTFOLIO).run("why")[0]

    summary, held = Summary(), []

    def results():
        for row in range(1000, 3500):
            if row % 500 == 0:
                gc.collect()
                held.append(tracemalloc.get_traced_memory()[0])
            yield replace(result, row=row)

    tracemalloc.start()
    try:
        pieces = [len(piece) for piece in html_report(summary.gathering(results()), summary)]
    finally:
        tracemalloc.stop()
    assert sum(pieces) > 2000 * 100 and max(pieces) < 20_000
    assert held[4] - held[2] < 1000 * 10  # by then the files' buffers exist


def test_a_notebook_gets_a_short_fragment(xpl):
    write_rows(8)
    results = xdsl.Results(list(xdsl.parse(PORTFOLIO).run("why")) * 75)
    assert "give all 600 rows" in results._repr_html_()
    assert len(results._repr_html_()) < 30_000
    assert "why, row 5 (c5)" in results[5]._repr_html_()


TRICKY = "</style><i id=x>&lt; $1 $2"
PROBE = """<script>
const all = selector => [...document.querySelectorAll(selector)];
const style = selector => getComputedStyle(document.querySelector(selector));
const own = () => all("#own, #own *").map(e => [...getComputedStyle(e)].map(
  name => getComputedStyle(e).getPropertyValue(name)).join()).join();
const found = {
  text: document.querySelector(".xpl").innerText,
  injected: all("#x").length,
  colour: style(".xpl .claim").color,
  fill: style(".xpl polygon").fill,
  unseen: all("svg").filter(e => !e.getBoundingClientRect().height).length,
  overflow: document.documentElement.scrollWidth > innerWidth,
  styled: own(),
};
all("style").forEach(e => e.remove());
found.styled = found.styled != own();
document.body.innerHTML = "";
document.body.textContent = JSON.stringify(found);
</script>"""


@pytest.fixture
def chromium(tmp_path):
    if (program := shutil.which("chromium")) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on the PATH")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)

    def render(page, *actions):
        (path := tmp_path / "page.html").write_text(page, encoding="utf-8")
        command = [
            program,
            *flags,
            f"--user-data-dir={tmp_path / 'profile'}",
            *actions,
            path.as_uri(),
        ]
        return subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()

    return render


def test_chromium_shows_and_prints_the_report_and_a_dark_notebook_cell(chromium, tmp_path):
    spec = LOAN.replace("deny", f'"{TRICKY}"').replace("debt", f"`{TRICKY}!`")
    results = xdsl.parse(spec.replace("query broken", "#")).run()
    page = results.to_html()
    assert not re.search(r"<script|<link|<img|url\(|@import|https?:|href=\"[^#]", page)
    chromium(page, f"--print-to-pdf={tmp_path / 'report.pdf'}")
    assert 2 <= len(re.findall(rb"/Type /Page\b", (tmp_path / "report.pdf").read_bytes())) <= 8

    # The page's own policy would stop the probe, as it stops any script.
    unguarded = re.sub("<meta http-equiv[^>]*>", "", page)
    own = '<div id="own"><h2>a</h2><p class="claim aside">b</p><table><tr><td><code>c</table></div>'
    notebook = f'<meta charset="utf-8"><body style="color: #eee">{own}{results._repr_html_()}'
    for text, colour in (unguarded, "rgb(29, 35, 43)"), (notebook, "rgb(238, 238, 238)"):
        body = re.search(r"<body[^>]*>(.*)</body>", chromium(text + PROBE, "--dump-dom"), re.S)[1]
        found = json.loads(html.unescape(body))
        shown = found.pop("text")
        assert f"bank(F) = {TRICKY}" in shown and f"{TRICKY}!\t" in shown
        assert found == {
            "injected": 0,
            "colour": colour,
            "fill": "rgb(47, 127, 209)",
            "unseen": 0,
            "overflow": False,
            "styled": False,
        }
