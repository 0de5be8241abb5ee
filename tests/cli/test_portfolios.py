"""Many rows: on several workers, through faults, and carried on after an interruption."""

import json
import os
import pty
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import cvxpy
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import LocalCluster
from processes import survivors

import xdsl
from xdsl.loaders.rows import TableRows

SPEC = """
data d = "rows.csv" target label
features from d
model m = train(FAMILY, d, PARAMETERS)
instance F = d[*] where F.a != 3
instance CE where m(CE) != m(F)
query why: abduce m(F)
query what: contrast m(F)
query how: minimize l1(F, CE)
query one: project CE.b where CE.a = 0 and CE.c = x and CE.b <= F.b
"""
TREE = SPEC.replace("FAMILY", "tree").replace("PARAMETERS", "max_depth = 4")
FOREST = SPEC.replace("FAMILY", "forest").replace("PARAMETERS", "n_estimators = 5, max_depth = 3")
NETWORK = SPEC.replace("FAMILY", "network").replace("PARAMETERS", "hidden_layer_sizes = [5]")
RUN = "run", "q.xpl", "-o", "out.jsonl"


@pytest.fixture(autouse=True)
def rows(xpl):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.integers(0, 9, 60), "b": rng.random(60).round(2)})
    table["c"] = rng.choice(["x", "y"], 60)
    table["label"] = np.where(table.a / 9 + table.b + (table.c == "x") / 3 > 1, "yes", "no")
    table.to_csv("rows.csv", index=False)


@pytest.fixture
def long_run(rows):
    header, *body = Path("rows.csv").read_text().splitlines(keepends=True)
    Path("rows.csv").write_text(header + "".join(body) * 100)
    Path("q.xpl").write_text(TREE)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("dask"))
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": folder}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "allowed_failures": 0}
    with LocalCluster(n_workers=2, threads_per_worker=2, **options) as local:
        yield local.scheduler_address


def timeless(text):
    return [json.loads(line) | {"seconds": 0} for line in text.splitlines()]


def lines_of(results):
    return timeless("".join(result.to_json() for result in results))


@pytest.mark.parametrize("text", [TREE, FOREST, NETWORK], ids=["tree", "forest", "network"])
def test_processes_give_the_same_results_in_the_same_order(text):
    spec, queries = xdsl.parse(text), ["why", "what", "how"]
    alone, shared = spec.run(queries), spec.run(queries, jobs=2)
    assert lines_of(shared) == lines_of(alone)
    assert shared.summary.queries["how"].skipped == alone.summary.queries["how"].skipped > 0


def test_threads_take_turns_in_a_solver_with_global_options(monkeypatch):
    solve, inside = cvxpy.Problem.solve, threading.Lock()

    def alone_inside(*arguments, **options):
        assert inside.acquire(blocking=False)
        try:
            time.sleep(0.001)  # lets another thread run
            return solve(*arguments, **options)
        finally:
            inside.release()

    monkeypatch.setattr(cvxpy.Problem, "solve", alone_inside)
    spec = xdsl.parse(TREE.replace("d[*]", "d[0..19]"))
    alone = lines_of(spec.run("why", backend="milp"))
    with ThreadPoolExecutor(4) as threads:
        shared = list(threads.map(lambda _: lines_of(spec.run("why", backend="milp")), range(4)))
    assert shared == [alone] * 4


def test_a_cluster_needs_no_files_and_its_threads_share_z3(cluster):
    spec = xdsl.parse(TREE)
    Path("rows.csv").unlink()
    assert lines_of(spec.run(cluster=cluster)) == lines_of(spec.run())
    assert lines_of(spec.run("why", cluster=cluster, backend="smt")) == lines_of(
        spec.run("why", backend="smt")
    )


@pytest.mark.parametrize("where", ["jobs", "cluster"])
def test_a_dead_worker_costs_one_row(where, request):
    class Fatal(TableRows):
        def given(self, row):
            return os._exit(1) if row == 17 else super().given(row)

    spec = xdsl.parse(TREE.replace(" where F.a != 3", ""))
    expected = lines_of(spec.run("why"))
    spec.checked.instances["F"].rows.__class__ = Fatal
    options = {"jobs": 2} if where == "jobs" else {"cluster": request.getfixturevalue("cluster")}
    found = lines_of(spec.run("why", **options))
    assert "a worker died" in found.pop(17)["message"]
    assert found == expected[:17] + expected[18:]


def test_resuming_from_any_cut_gives_the_whole_output(xpl):
    whole = xpl(*RUN, spec=TREE + "query bad: verify F.a > 0")
    text = Path("out.jsonl").read_text()
    assert whole.status == 1 and "why, 60 rows" in whole.err
    for size in 0, 10, len(text) // 3, text.index("\n", len(text) // 2) + 1, len(text):
        Path("out.jsonl").write_text(text[:size])
        resumed = xpl(*RUN, "--resume")
        again = Path("out.jsonl").read_text()
        assert again.startswith(text[: text.rfind("\n", 0, size) + 1])
        assert timeless(again) == timeless(text)
        assert resumed.status == 1
        assert resumed.err.split("\n")[1] == whole.err.split("\n")[1]


@pytest.mark.parametrize("changed", ["q.xpl", "rows.csv", "out.jsonl"])
def test_resuming_is_refused_after_a_change(xpl, changed):
    xpl(*RUN, spec=TREE)
    lines = Path(changed).read_text().splitlines(keepends=True)
    Path(changed).write_text("".join(lines[:-2] + lines[-1:]))
    before = Path("out.jsonl").read_text()
    ran = xpl(*RUN, "--resume")
    assert ran.status == 2 and "without `--resume`" in ran.err
    assert Path("out.jsonl").read_text() == before


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["interrupt", "kill"])
def test_a_stopped_run_keeps_the_earlier_output_and_leaves_no_worker(xpl, long_run, stop):
    Path("out.jsonl").write_text("earlier\n")
    arguments = *RUN, "--query", "how"
    run = psutil.Popen([sys.executable, "-m", "xdsl", *arguments, "--jobs", "2"])
    partial = Path("out.jsonl.partial")
    while not (partial.exists() and partial.stat().st_size) and run.poll() is None:
        time.sleep(0.01)
    workers = run.children(recursive=True)
    run.send_signal(stop)
    assert run.wait() in (130, -signal.SIGKILL)
    assert workers and not survivors(workers)
    assert Path("out.jsonl").read_text() == "earlier\n"
    assert xpl(*arguments, "--resume").status == 0
    assert not partial.exists()
    kept = list(pd.read_csv("rows.csv").query("a != 3").index)
    assert [result["row"] for result in timeless(Path("out.jsonl").read_text())] == kept


def test_a_run_that_is_killed_while_its_workers_start_leaves_none(long_run):
    run = psutil.Popen([sys.executable, "-m", "xdsl", *RUN, "--jobs", "2"])
    children = []
    while sum("LokyProcess" in str(child.as_dict(["cmdline"])) for child in children) < 2:
        assert run.poll() is None
        time.sleep(0.01)
        children = run.children()
    run.kill()
    run.wait()
    assert not survivors(children)


def test_a_terminal_shows_progress(long_run):
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen([sys.executable, "-m", "xdsl", *RUN, "--query", "how"], stderr=theirs):
        os.close(theirs)
        with suppress(OSError):
            while piece := os.read(ours, 4096):
                shown += piece
    assert b" of 6,000" in shown and b"6,000 rows" in shown
