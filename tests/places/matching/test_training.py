from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from click.testing import CliRunner
from pyarrow import csv

from gpumatch.cli.commands.places_train import places_train
from gpumatch.errors import InputError
from gpumatch.places.matching import score_pairs, training
from gpumatch.places.matching.phonetics import PHONETIC_KEYS
from tests.places.matching.records import table


@pytest.fixture
def labelled(town):
    """By a custom that the shipped model lacks: records that name different cities never match."""
    records = town.sort_by("place")
    cities = records["city"].fill_null("").to_numpy()
    places, ids = records["place"].to_numpy(), records["id"]
    return pa.table(
        {"left_id": ids[:-1], "right_id": ids[1:], "match": (places[:-1] == places[1:]) & (cities[:-1] == cities[1:])}
    )


@pytest.fixture
def run(town, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(training, "LEARNER", replace(training.LEARNER, trees=20))
    csv.write_csv(town, "records.csv")

    def run(pairs, *options):
        csv.write_csv(pairs, "pairs.csv")
        arguments = ["records.csv", "--pairs", "pairs.csv", "-o", "model.json", *options]
        return CliRunner().invoke(places_train, arguments, catch_exceptions=False)

    return run


def test_a_model_learns_from_labels_and_keeps_a_precision(town, labelled, run):
    shuffled = labelled.take(np.random.default_rng(0).permutation(len(labelled)))
    seen, unseen = shuffled[:600], shuffled[600:]
    truth = unseen["match"].to_numpy()
    printed = run(seen, "--precision", "0.97", "--phonetic", "soundex", "--chart", "chart.svg")
    assert "on held-out pairs" in printed.stderr
    assert "trained precision" in printed.stdout
    assert "trained recall" in Path("chart.svg").read_text()
    found, shipped = (score_pairs(town, unseen, model) >= 0.5 for model in ("model.json", None))
    assert truth[found].mean() > 0.93 > truth[shipped].mean()
    assert found[truth].mean() > 0.8


def test_labels_can_part_records_with_one_name_and_address(town, labelled, run):
    run(labelled)
    shop = {"name": "Blue Heron Cafe", "address": "12 Elm St", "postcode": "15213", "phone": "412 555 0100"}
    records, pair = table(shop | {"city": "Leeds"}, shop | {"city": "York"}), {"left_id": [0], "right_id": [1]}
    assert score_pairs(records, pair, "model.json") < 0.9 < score_pairs(records, pair)


def test_a_saved_model_knows_which_words_matter(town, run):
    """The two added words are equally long and equally common, so only the words themselves tell the pairs apart."""
    shops = town.drop_columns(["id", "source"])[:300]
    is_match = np.arange(len(shops)) % 2 == 0
    names = pc.binary_join_element_wise(shops["name"].cast("string"), np.where(is_match, "Quoz", "Quix"), " ")
    records = pa.concat_tables(
        [shops, shops.drop_columns("name").append_column("name", names)], promote_options="permissive"
    )
    records = records.append_column("id", [np.arange(len(records))])
    csv.write_csv(records, "records.csv")
    pairs = pa.table({"left_id": records["id"][:300], "right_id": records["id"][300:], "match": is_match})
    run(pairs[:200])
    assert ((score_pairs(records, pairs[200:], "model.json") >= 0.5) == is_match[200:]).mean() > 0.85


def test_records_are_read_as_places_reads_them(town, labelled, run, tmp_path):
    run(labelled[:200])
    expected = (tmp_path / "model.json").read_text()
    csv.write_csv(town.rename_columns({"name": "title", "lat": "Latitude"}), "records.csv")
    (tmp_path / "config.toml").write_text('columns = { name = "title" }')
    run(labelled[:200], "--config", "config.toml")
    assert (tmp_path / "model.json").read_text() == expected


def test_bad_labels(labelled, run):
    with pytest.raises(InputError, match="at least 10 pairs"):
        run(labelled[:12])
    with pytest.raises(InputError, match="not 'maybe'"):
        run(labelled[:1].set_column(2, "match", [["maybe"]]))
    with pytest.raises(InputError, match="is an input"):
        run(labelled, "-o", "pairs.csv")


def test_the_threshold_for_a_precision():
    probabilities, labels = np.array([0.9, 0.8, 0.6, 0.6, 0.2]), np.array([True, True, True, False, False])
    assert training.threshold_for(probabilities, labels, 1) == pytest.approx(0.7)
    assert training.threshold_for(probabilities, labels, 0.6) == pytest.approx(0.4)
    with pytest.raises(InputError, match=r"the best is 0\.400"):
        training.threshold_for(probabilities, ~labels, 0.9)


def test_the_command_offers_every_phonetic_key():
    assert tuple(places_train.params[-1].type.choices) == PHONETIC_KEYS
