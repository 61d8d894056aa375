"""What the first release stored keeps working."""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from pyarrow import csv

from gpumatch import InputError
from gpumatch.catalog import open_catalog
from gpumatch.compute.arrow import with_columns
from gpumatch.jobs.places_directory import Directory
from gpumatch.places import score_pairs
from tests.places.helpers import BAKERY, EXAMPLES

RELEASED = Path(__file__).with_name("released")
BAKERY_SLUG = "the-luna-bakery-austin-57m23n8tjx2d"


def unzipped(name, folder):
    (folder / name).write_bytes(gzip.decompress((RELEASED / f"{name}.gz").read_bytes()))
    return str(folder / name)


def slugs(directory):
    return {(place["slug"], round(place["lat"] or 0, 2)) for place in directory.search()["places"]}


def test_a_catalog_takes_posts_and_runs_and_keeps_its_ids_and_rulings(work):
    work.catalog = unzipped("places.db", work.folder)
    with open_catalog(work.catalog) as catalog:
        directory = Directory(catalog)
        before = slugs(directory)
        assert len(before) == 10
        (doubt,) = directory.doubts()["pairs"]
        assert doubt["left"]["name"] == "Zara Barton Creek Mall"
        for id_, asked in (("2", directory), ("3", directory), ("4", Directory(catalog))):
            assert asked.update("owner", id_, BAKERY)["slug"] == BAKERY_SLUG

        for _ in range(2):
            work.run(*EXAMPLES.glob("*.csv"), RELEASED / "map.csv", options={"config": str(EXAMPLES / "places.toml")})
            assert slugs(directory) == before
        assert directory.place(BAKERY_SLUG)["fields"]["phone"]["rule"] == "accepted"
        assert len(directory.place(BAKERY_SLUG)["records"]) == 5
        assert directory.doubts()["pairs"][0]["right"]["category"] == "Shopping centre"


def test_a_model_decides_as_it_did(tmp_path):
    records, pairs = (csv.read_csv(EXAMPLES.with_name("training") / name) for name in ("records.csv", "labels.csv"))
    expected = json.loads((RELEASED / "scores.json").read_text())
    scores = score_pairs(records, pairs, unzipped("model.json", tmp_path))
    assert np.array_equal(scores >= 0.5, np.array(expected) >= 0.5)
    assert np.abs(scores - expected).mean() < 0.02


def test_a_review_file_with_row_numbers_is_obeyed_unless_the_rows_have_moved(work):
    work.catalog, shops = None, work.folder / "shops.csv"
    work.output.mkdir()
    shutil.copy(RELEASED / "links.parquet", work.output)
    review = with_columns(pq.read_table(RELEASED / "review.parquet"), decision=["accept"])
    header, *rows = (RELEASED / "shops.csv").read_text().splitlines(keepends=True)
    moved = "".join([header, "Hobart Motors,7 Quarry Rd,Dayton\n", *rows])

    shops.write_text(moved)
    for marks in (review.drop_columns(["left_name", "right_name"]), review):
        pq.write_table(marks, work.output / "review.parquet")
        with pytest.raises(InputError, match="its rows have moved"):
            work.run(shops)
    shutil.copy(RELEASED / "shops.csv", shops)
    work.run(shops)
    assert work.rows() == {(1,), (2, 3)}
    shops.write_text(moved)
    work.run(shops)
    assert work.rows() == {(1,), (2,), (3, 4)}


def test_a_source_without_ids_keeps_its_places_once_its_headers_are_matched(work, monkeypatch):
    shops = work.folder / "shops.csv"
    rows = [f"{name},{number} Main St,78701" for number, name in enumerate(["Luna Bakery", "Subway", "Oak Books"], 1)]
    shops.write_text("\n".join(["name,street,zip", *rows]))
    with monkeypatch.context() as as_released:
        as_released.setattr("gpumatch.places.sources.STAND_INS", {})
        work.run(shops)
    before = work.read("places").select(["name", "place_id"]).sort_by("name")

    shops.write_text("\n".join(["name,street,zip", *reversed(rows)]))
    work.run(shops)
    assert work.read("places").select(["name", "place_id"]).sort_by("name") == before
    assert work.read("places")["address"].null_count == 0
