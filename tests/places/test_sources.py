import subprocess
import sys

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import gpumatch
from gpumatch import InputError, OutputError
from tests.places.helpers import BAKERY, EXAMPLES, GARAGE, groups, origins, table


def test_the_example_runs_from_the_command_line(work):
    command = ["places", *EXAMPLES.glob("*.csv"), "-o", work.output, "--config", EXAMPLES / "places.toml"]
    finished = subprocess.run([sys.executable, "-m", "gpumatch", *command], capture_output=True, text=True, check=True)
    assert "10 records, 6 places" in finished.stderr
    assert "1 bad phones, 0 bad coordinates" in finished.stderr
    assert sorted(path.name for path in work.output.iterdir()) == ["links.parquet", "places.parquet", "review.parquet"]
    assert work.read("links").column_names == ["source", "id", "place_id", "score"]
    assert work.groups() == {"101 g-1", "102 g-2", "103 g-3", "104", "105", "106 g-4"}
    bakery = work.place_of("102")
    assert (bakery["slug"], origins(bakery, "name")) == (
        f"the-luna-bakery-austin-{bakery['place_id'][1:]}",
        [("g-2", "super")],
    )


def test_a_bare_import_reaches_places_and_loads_nothing_heavy():
    code = (
        "import sys, gpumatch; assert 'numpy' not in sys.modules; gpumatch.places.resolve, gpumatch.places.score_pairs"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("form", [table, pd.DataFrame, pl.DataFrame, list, lambda rows: table(rows).to_pydict()])
def test_any_kind_of_table_and_row_numbers_in_place_of_ids(form):
    assert groups(gpumatch.places.resolve(form([BAKERY, GARAGE, BAKERY])).links, "row") == {"1 3", "2"}


def test_a_pandas_index_is_no_column_and_gaps_do_not_spoil_numbers():
    frame = pd.DataFrame({"name": ["Luna", "Hobart"], "phone": [5125550177, None]}, index=[7, 3])
    places = gpumatch.places.resolve(frame).places
    assert places.column_names == ["place_id", "slug", "name", "phone", "provenance"]
    assert places["phone"].drop_null().to_pylist() == ["5125550177"]


def test_no_rows_and_no_names():
    assert len(gpumatch.places.resolve(pa.table({"name": pa.array([], pa.string())})).places) == 0
    nameless = gpumatch.places.resolve(pa.table({"id": [1, 2], "name": [None, None]}))
    assert groups(nameless.links) == {"1", "2"}
    assert len(set(nameless.places["slug"].to_pylist())) == 2


def test_sources_in_one_table_are_mapped_separately():
    rows = [{"feed": "a", "id": 1, **BAKERY}, {"feed": "b", "id": 1, **BAKERY, "name": None, "title": "Luna Bakery"}]
    config = {"columns": {"source": "feed"}, "sources": {"b": {"columns": {"name": "title"}}}}
    resolved = gpumatch.places.resolve(rows, config=config)
    assert (groups(resolved.links), set(resolved.links["source"].to_pylist())) == ({"1 1"}, {"a", "b"})


def test_other_usual_headers_are_matched_and_keep_their_columns():
    def branch(house, street):
        return {"name": "Rossmann", "addr:housenumber": house, "addr:street": street, "ZIP Code": 10715}

    listed = [{"name": "Rossmann", "address": "Berliner Str. 148", "postcode": "10715"}]
    resolved = gpumatch.places.resolve(
        {"map": [branch(12, "Berliner Straße"), branch(148, "Berliner Straße")], "guide": listed}
    )
    places = resolved.places.sort_by("addr:housenumber")
    assert places["address"].to_pylist() == ["12 Berliner Straße", "Berliner Str. 148"]
    assert places["postcode"].to_pylist() == ["10715", "10715"]
    assert places["ZIP Code"].to_pylist() == [10715, 10715]


def test_distinct_sources_keeps_one_source_s_records_apart():
    assert groups(gpumatch.places.resolve([BAKERY, BAKERY], distinct_sources=True).links, "row") == {"1", "2"}


def test_an_input_column_with_a_name_of_ours_is_kept():
    (place,) = gpumatch.places.resolve([{**BAKERY, "place_id": "theirs"}]).places.to_pylist()
    assert place["place_id_input"] == "theirs"


@pytest.mark.parametrize(
    ("records", "config", "message"),
    [
        ([{"id": 7, **BAKERY}, {"id": 7, **GARAGE}], {}, "source 'records' has the id '7' twice"),
        ([{"id": 7, **BAKERY}, {"id": None, **GARAGE}], {}, "a row with no id: 'Hobart"),
        ([{"source": None, **BAKERY}], {}, "a row with no source"),
        ([{"title": "x"}], {}, "no column 'name'; map one of 'title'"),
        ([{"name": ["x"]}], {}, "name must be text"),
        ([BAKERY], {"sources": {"records": {"columns": {"phone": "tel"}}}}, "no column 'tel' for phone"),
        ([BAKERY], {"columns": {"phone": "tel"}}, "no source has the column 'tel'"),
        ([BAKERY], {"sources": {"a": {"trusted": 1}}}, "unknown key 'sources.a.trusted'"),
        ([BAKERY], {"sources": {"a": {"trust": "high"}}}, "sources.a.trust must be a number"),
        ([BAKERY], {"fields": {"x": {"rules": ["longest"]}}}, "has 'longest'"),
        ([BAKERY], {"version": 2}, "version 2"),
        ({"a": [{**BAKERY, "x": {"y": 1}}], "b": [{**BAKERY, "x": 1}]}, {}, "column 'x' holds struct"),
        (5, {}, "Expected a table"),
    ],
)
def test_bad_input_is_named(records, config, message):
    with pytest.raises(InputError, match=message):
        gpumatch.places.resolve(records, config=config)


def test_names_in_the_config_that_fit_nothing_are_pointed_out(caplog):
    gpumatch.places.resolve({"yelp": [BAKERY]}, config={"sources": {"ylep": {"trust": 2}}, "fields": {"fone": {}}})
    assert "source 'ylep'" in caplog.text
    assert "field 'fone'" in caplog.text


def test_dated_files_can_be_one_source_and_blank_rows_are_no_records(work):
    (work.folder / "places.toml").write_text('[sources.yelp]\nfiles = "yelp-*.csv"\n')
    (work.folder / "yelp-01.csv").write_text("id,name\n1,Luna Bakery\n,\nid,name\n")
    work.run(work.folder / "yelp-01.csv", options={"config": str(work.folder / "places.toml")})
    assert work.read("links").select(["source", "id"]).to_pylist() == [{"source": "yelp", "id": "1"}]


def test_an_input_is_never_overwritten(work):
    with pytest.raises(OutputError, match="would overwrite the input"):
        work.run(places={"1": BAKERY}, options={"output": str(work.folder)})


def test_text_that_is_not_utf_8_is_refused():
    with pytest.raises(InputError, match="address is not valid UTF-8"):
        gpumatch.places.resolve({"name": ["a"], "address": pa.array([b"\xff\xfe"]).view(pa.string())})
