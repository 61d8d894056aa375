import pyarrow as pa
import pytest

from benchmarks.truth import score

TRUTH = pa.table({"descriptor": list("abcd"), "merchant": list("XXXY"), "rows": [6, 1, 1, 2]})


def scored(descriptors, ids):
    return score(pa.table({"descriptor": list(descriptors), "merchant_id": ids}), TRUTH)


def test_the_true_grouping_scores_one_in_any_order_and_with_repeats():
    assert list(scored("dcabad", [7, 3, 3, 3, 3, 7]).values()) == pytest.approx([1] * 6)


def test_a_descriptor_with_the_wrong_merchant_costs_precision_and_recall():
    scores = scored("abcd", ["p", "p", "q", "q"])
    assert scores["precision"] == pytest.approx(((1 + 1 + 1 / 2) / 3 + 1 / 2) / 2)
    assert scores["recall"] == pytest.approx(((2 / 3 + 2 / 3 + 1 / 3) / 3 + 1) / 2)
    assert scores["f1"] == pytest.approx(28 / 39)
    assert scores["row_precision"] == pytest.approx((7 + 1 / 3 + 2 * 2 / 3) / 10)
    assert scores["row_recall"] == pytest.approx((7 * 7 / 8 + 1 / 8 + 2) / 10)


def test_missing_descriptors_and_null_ids_stand_alone():
    assert scored("abc", [1, None, None]) == scored("abcd", [1, 2, 3, 4])


def test_ids_may_be_dictionary_encoded():
    ids = pa.array(["p", "p", "q", None])
    assert scored("abcd", ids.dictionary_encode()) == scored("abcd", ids)
