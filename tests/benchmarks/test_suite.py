import json
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy import sparse

from benchmarks.__main__ import main as run_suite
from benchmarks.contest import MISSING, SKIPPED, Contest, Cost, measure
from benchmarks.paths.__main__ import main as run_paths
from benchmarks.paths.cells import AXES, Cell, default_cells
from benchmarks.paths.findings import gaps, with_growth
from benchmarks.paths.inputs import sources_of
from benchmarks.peers.match_strings import for_every_copy
from benchmarks.search import K, disagreements
from benchmarks.standings import with_standings
from benchmarks.stopwatch import STOPPED

# The tests' own environment has two of the peers: scikit-learn and rapidfuzz.
PEERS = ["--peers", sys.executable]


def results(path):
    return json.loads(path.read_text())["results"]


def test_the_smallest_suite_is_right_and_writes_its_results(tmp_path):
    run_suite(["--size", "smallest", "-o", str(tmp_path), *PEERS])

    rows = {(row["work"], row["tool"]): row for row in results(tmp_path / "results" / "suite-smallest.json")}
    assert rows["search", "scikit-learn"]["pairs that differ"] == 0
    assert rows["search", "sp_matmul_rs"]["note"] == MISSING
    for tool in ("gpumatch", "rapidfuzz", "scikit-learn"):
        assert rows["best match", tool]["accuracy"] > 0.9
    assert rows["merchants", "gpumatch"]["accuracy"] > 0.9
    assert rows["places", "gpumatch"]["accuracy"] > 0.9
    charts = {path.stem for path in (tmp_path / "images").glob("*.png")}
    assert charts == {f"benchmark-{work}" for work in ("search", "best-match", "merchants", "places")}


def test_a_missing_peers_environment_says_how_to_build_it(tmp_path):
    with pytest.raises(SystemExit, match=r"dev\.py peers"):
        run_suite(["--peers", str(tmp_path / "python")])


def test_searches_may_differ_only_in_ties_for_last_place():
    best = np.linspace(1, 0.5, K)
    ours = sparse.csr_matrix([[*best, 0]])
    assert disagreements(ours, sparse.csr_matrix([[*best[:-1], 0, 0.5]]), 0.4) == 0
    assert disagreements(ours, sparse.csr_matrix([[0, *best[1:], 0]]), 0.4) == 1
    assert disagreements(ours, sparse.csr_matrix([[*best[:-1], 0, 0.6]]), 0.4) == 1


def test_a_peers_pairs_reach_every_copy():
    pairs = [0, 0, 1, 1], [1, 0, 0, 1], [0.5, 1, 0.5, 1]
    rows, matches, scores = for_every_copy(pairs, np.array([0, 1, 0]), 2)
    assert (rows.tolist(), matches.tolist()) == ([0, 0, 1, 1, 2, 2], [0, 2, 1, 0, 0, 2])
    assert scores.tolist() == [1, 1, 1, 0.5, 1, 1]


@pytest.mark.parametrize("warm", [False, True])
def test_a_slow_run_is_stopped(warm):
    program = "import time; from benchmarks.peers.clock import clock; clock(lambda: time.sleep(60), int)"
    assert measure(sys.executable, "-c", program, limit=0.2, warm=warm) == Cost(note=STOPPED)


def test_peak_memory_is_the_runs_own():
    held = np.ones(40_000_000)
    cost = measure(sys.executable, "-c", "b'x' * 100_000_000", limit=60, warm=False)
    assert 0.1 < cost.peak_gb < held.nbytes / 1e9


def test_a_peer_that_would_take_too_long_is_not_started(tmp_path, monkeypatch):
    monkeypatch.setattr(Contest, "enter", lambda *_, **__: Cost(seconds=1))
    contest = Contest(sys.executable, tmp_path)
    notes = [contest.enter_if_in_time("peer", size, "search", limit=10).note for size in (1000, 2000, 10_000)]
    assert notes == [None, None, SKIPPED]


def test_standings_name_what_we_lose_on():
    figures = {"gpumatch": (2, 1, 0.9), "quick": (1, 2, 0.8), "careful": (8, 0.5, 0.95), "stopped": (None,) * 3}
    rows = [
        {"work": "w", "case": "c", "tool": tool, "seconds": seconds, "peak GB": peak, "accuracy": accuracy}
        for tool, (seconds, peak, accuracy) in figures.items()
    ]
    standings = [(row["times ours"], row["we lose on"]) for row in with_standings(rows)]
    assert standings == [(1, None), (0.5, "seconds"), (4, "peak GB, accuracy"), (None, None)]


def test_the_default_paths_cover_every_axis():
    cells = list(default_cells())
    for axis, values in AXES.items():
        assert {getattr(cell, axis) for cell in cells} >= set(values)


def test_each_shape_is_what_it_says(tmp_path):
    def names(shape):
        (source,) = sources_of(Cell("match", "arrow", None, shape, 0.8, 200), tmp_path)
        return pq.read_table(source)["descriptor"].to_pylist()

    assert len(set(names("distinct"))) == 200
    assert len(set(names("same"))) == 1
    assert min(map(len, names("long"))) > 100
    assert all("\u4e00" <= character <= "\u9fff" for name in names("cjk") for character in name)
    assert len({name[:30] for name in names("prefix")}) == 1


def test_gaps_come_worst_first():
    def row(feature, rows, seconds, **more):
        cell = Cell(feature, "arrow", None, "long", None, rows)._asdict()
        return cell | {"seconds": seconds, "peak GB": 1, "note": None, "peer": "peer", "peer note": None} | more

    rows = [
        row("standardize", 1000, 1, lead=2.5),
        row("standardize", 100_000, 18**2),
        row("match", 1000, 1, lead=0.5),
        row("match", 100_000, 100**2),
        row("places", 1000, None, note=STOPPED),
    ]
    grown = list(with_growth(rows))
    assert grown[3]["search exponent"] == pytest.approx(2)
    assert [gap["short by"] for gap in gaps(grown)] == [None, 4, pytest.approx(1.5)]


def test_paths_run_the_chosen_cells_beside_a_peer(tmp_path):
    filters = "--feature match --interface cli polars --format csv --shape cjk --threshold 0.6 --rows 300"
    run_paths([*filters.split(), "--json", str(tmp_path / "paths.json"), *PEERS])

    command, call = results(tmp_path / "paths.json")
    assert [(row["interface"], row["note"]) for row in (command, call)] == [("cli", None), ("polars", None)]
    assert (call["peer"], call["peer note"]) == ("rapidfuzz", None)


def test_paths_reach_the_service_over_http(tmp_path):
    filters = "--feature enrich --interface http --shape long --rows 100"
    run_paths([*filters.split(), "--json", str(tmp_path / "paths.json"), *PEERS])

    assert [row["note"] for row in results(tmp_path / "paths.json")] == [None]
