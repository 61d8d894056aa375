"""The merchant benchmark's measures, on outputs that are small enough to score by hand."""

import pyarrow as pa
import pytest

from benchmarks.merchants import Labelled, Outcome, moved, regrouped, score


def outcome(*rows):
    return Outcome(pa.table(list(zip(*rows, strict=True)), ["descriptor", "merchant_id", "merchant_name"]))


def test_scores():
    fern = [("FERN 1", "m1", "Fern"), ("FERN 1", "m1", "Fern"), ("FERN 2", None, None), ("FERNDALE", "m1", "Fern")]
    found = outcome(*fern, ("FERN?", "m1", "Fern"), ("ASH LTD", "m2", "Ash Ltd"), ("OAK CA", "m3", "Oak"))
    merchants = [
        Labelled("Fern", {"FERN 1", "FERN 2"}, {"FERN?"}),
        Labelled("Ash", {"ASH LTD"}),
        Labelled("Oak Cafe", {"OAK CA"}),
    ]
    expected = {"precision": 2.75 / 3, "recall": 2.5 / 3, "whole": 2 / 3, "named": 1 / 2}
    expected |= {"row_precision": (4 / 3 + 1 + 2) / 5, "row_recall": (5 / 3 + 2) / 5}
    assert {name: score(found, merchants)[name] for name in expected} == pytest.approx(expected)


def test_a_descriptor_is_regrouped_only_by_the_others_of_its_month():
    month = outcome(("A", "m1", ""), ("B", "m1", ""), ("C", "m2", ""), ("D", "m3", ""))
    whole = outcome(("A", "m4", ""), ("B", "m4", ""), ("E", "m4", ""), ("C", "m2", ""), ("D", "m2", ""))
    assert regrouped(month, whole) == {"C", "D"}
    assert moved(month, whole) == 1
