import csv

import pytest
from click.testing import CliRunner

from gpumatch.catalog import open_catalog
from gpumatch.cli import gpumatch
from gpumatch.errors import InputError
from tests.catalog.helpers import JANUARY, LUNA, QUILL, WALMART, ZORBA, run


def test_listing_and_ruling(tmp_path):
    path = str(tmp_path / "catalog.db")
    with open_catalog(path) as catalog:
        ids = run(catalog, JANUARY).ids

    def invoke(command, *arguments):
        return CliRunner().invoke(gpumatch, ["catalog", command, path, *arguments], catch_exceptions=False).stdout

    def listed(column, *arguments):
        return [row[column] for row in csv.DictReader(invoke(*arguments).splitlines())]

    assert listed("change", "changes") == ["new merchant"] * 4
    assert listed("merchant_id", "proposals") == []
    assert invoke("merge", ids[ZORBA], ids[QUILL], "--who", "ops") == "Ruling 1\n"
    assert listed("descriptor", "descriptors", ids[ZORBA]) == [QUILL, ZORBA]
    invoke("undo", "1")
    invoke("apart", ids[ZORBA], ids[QUILL])
    invoke("assign", ZORBA, ids[WALMART])
    invoke("rename", ids[QUILL], "Quill")
    invoke("split", ids[LUNA[0]], LUNA[0], "--name", "Stall")
    assert sorted(listed("merchant_name", "merchants")) == ["Lunaria Bakery", "Quill", "Stall", "Walmart"]
    assert listed("action", "history") == ["split", "rename", "exact", "apart", "undo", "merge"]
    assert listed("decision", "history")[-1] == "1"
    invoke("history", "-o", str(tmp_path / "history.csv"))
    assert "ops" in (tmp_path / "history.csv").read_text()


def test_a_listing_starts_no_formula_and_bad_text_is_refused(tmp_path):
    path = str(tmp_path / "catalog.db")
    with open_catalog(path) as catalog:
        (merchant_id,) = run(catalog, ["=ZORBATIC PLUMBING"]).ids.values()
    assert "\"'=ZORBATIC" in CliRunner().invoke(gpumatch, ["catalog", "merchants", path]).stdout
    with pytest.raises(InputError, match="not valid UTF-8"):
        gpumatch.main(["catalog", "rename", path, merchant_id, "Caf\udce9"], standalone_mode=False)
