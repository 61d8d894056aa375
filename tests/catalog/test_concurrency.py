import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sqlalchemy as sa

from gpumatch.catalog import open_catalog, tables
from gpumatch.catalog.live import LiveMatcher
from gpumatch.catalog.merchants import list_merchants
from tests.catalog.helpers import JANUARY, LUNA, QUILL, WALMART, ZORBA, ask, decide, run

BRANCH = "LUNARIA BAKERY PORTLAND"
STOPS_WHILE_SWITCHING = """
import sys, time
from gpumatch.catalog import open_catalog, from_rules
from tests.catalog.helpers import run

def stop(*arguments):
    record(*arguments)
    print("switching", flush=True)
    time.sleep(600)

record, from_rules.RunRules.record = from_rules.RunRules.record, stop
run(open_catalog(sys.argv[1]), ["VEXILLO FLAGS", "LUNARIA BAKERY 9"], ("rename", "Walmart", "Wally"))
"""


def staged_rows(connection):
    staged = sa.select(tables.runs.c.id).where(tables.runs.c.revision.is_(None))
    return connection.scalar(sa.select(sa.func.count()).where(tables.descriptors.c.run_id.in_(staged)))


def test_a_killed_run_leaves_the_catalog_as_it_was(catalog, catalog_location):
    run(catalog, JANUARY)
    before = ask(catalog, list_merchants)
    command = [sys.executable, "-c", STOPS_WHILE_SWITCHING, catalog_location]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=Path(__file__).parents[2]) as process:
        assert process.stdout.readline() == "switching\n"
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert ask(catalog, staged_rows) == 2
    assert ask(catalog, list_merchants) == before

    assert run(catalog, ["VEXILLO FLAGS"]).run.new_descriptors == 1
    assert ask(catalog, staged_rows) == 0


def test_rulings_made_meanwhile_win(catalog):
    ids = run(catalog, JANUARY).ids

    def rule():
        decide(catalog, "assign", "VEXILLO FLAGS", ids[WALMART])
        decide(catalog, "merge", ids[LUNA[0]], ids[QUILL])
        decide(catalog, "rename", ids[ZORBA], "By a person")

    rules = ("rename", ZORBA, "By a file"), ("merge", QUILL, LUNA[0])
    result = run(catalog, ["VEXILLO FLAGS", BRANCH, ZORBA], *rules, meanwhile=rule)
    assert result.names == {"VEXILLO FLAGS": "Walmart", BRANCH: "Quillfeather Books", ZORBA: "By a person"}


def test_a_run_that_is_overtaken_matches_against_the_winner(catalog):
    winner = []
    loser = run(catalog, JANUARY, meanwhile=lambda: winner.append(run(catalog, [BRANCH])))
    assert loser.ids[LUNA[0]] == winner[0].ids[BRANCH]
    assert ask(catalog, staged_rows) == 0


def test_a_switch_that_fails_leaves_another_staged_run_alone(catalog, monkeypatch):
    def fail_to_switch():
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr("gpumatch.catalog.from_rules.RunRules.record", lambda *_: 1 / 0)
            run(catalog, [BRANCH])

    run(catalog, JANUARY, meanwhile=fail_to_switch)
    again = run(catalog, [*JANUARY, BRANCH]).run
    assert (again.known_descriptors, again.new_descriptors) == (len(JANUARY), 1)


def test_an_id_that_the_service_gave_out_meanwhile_stands(catalog):
    given = []

    def serve():
        given.extend(LiveMatcher(catalog).resolve([BRANCH], remember=True)["merchant_id"].to_pylist())

    assert [run(catalog, [*JANUARY, BRANCH], meanwhile=serve).ids[BRANCH]] == given
    assert [run(catalog, [BRANCH]).ids[BRANCH]] == given


def test_many_can_create_one_catalog_at_once(tmp_path):
    def journal_mode(path):
        with open_catalog(path) as catalog, catalog.reading() as connection:
            return connection.exec_driver_sql("PRAGMA journal_mode").scalar()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(journal_mode, [tmp_path / f"{number // 4}.db" for number in range(40)])) == {"wal"}


def test_runs_that_start_together_on_a_new_catalog_agree(catalog_location):
    def open_and_run(descriptors):
        with open_catalog(catalog_location) as catalog:
            return run(catalog, descriptors).ids

    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(open_and_run, [JANUARY, [BRANCH, ZORBA], [BRANCH, *LUNA]]))
    final = open_and_run([*JANUARY, BRANCH])
    assert all(ids.items() <= final.items() for ids in results)
    assert final[BRANCH] == final[LUNA[0]]
