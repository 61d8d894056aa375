import csv
import random
from pathlib import Path

import pytest

from gpumatch import match
from gpumatch.names import comparison
from gpumatch.names.comparison import load_model
from scripts.name_tasks import local_names, retyped_task, with_numbered_rivals
from scripts.train_names import fit, halved
from tests.naive import random_names

LEFT, RIGHT = random_names(300, seed=5), random_names(250, seed=6)
either_join = pytest.mark.parametrize("right", [None, RIGHT], ids=["self", "two sides"])
with Path(__file__).with_name("pairs.csv").open(encoding="utf-8") as file:
    PAIRS = list(csv.DictReader(file))


def scores(table):
    columns = table.to_pydict()
    return dict(zip(zip(columns["left_row"], columns["right_row"], strict=True), columns["score"], strict=True))


def score(left, right):
    return scores(match([left], [right], threshold=0))[0, 0]


@pytest.mark.parametrize("others", [0, 2000])
def test_the_default_threshold_gives_exactly_the_pairs_that_match(others):
    left, right = ([pair[side] for pair in PAIRS] for side in ("left", "right"))
    register = local_names(others, random.Random(0)) if others else []
    joined, turned = scores(match(left, right + register)), scores(match(right, left + register))
    together = scores(match(left + right + register, top_k=20))
    for row, pair in enumerate(PAIRS):
        found = ((row, row) in joined, (row, row) in turned, (row, row + len(left)) in together)
        assert found == (pair["match"] == "true",) * 3, pair


def test_a_missing_legal_form_costs_little_and_a_different_one_more():
    same, missing, related, other = (
        score("Orlo Mills GmbH", f"Orlo Mills {form}") for form in ("mbH", "", "Ltd", "AG")
    )
    assert 1 > same >= missing >= related > 0.8 > other


@either_join
def test_scores_are_sorted_and_depend_on_neither_limit_nor_batches(right, monkeypatch):
    every = scores(match(LEFT, right, 300, 0))
    assert list(every) == sorted(every, key=lambda pair: (pair[0], -every[pair], pair[1]))
    assert 0 < min(every.values()) < 0.1 < max(every.values()) == 1
    monkeypatch.setattr(comparison, "BYTES_PER_PAIR", 1 << 23)
    for k, threshold in ((1, 0), (10, 0.3), (10, 0.8), (10, 1)):
        found = scores(match(LEFT, right, k, threshold))
        assert found.items() <= every.items()
        assert min(found.values()) >= threshold - 1e-6


def test_a_self_join_scores_both_directions_alike():
    found = scores(match(LEFT, top_k=300, threshold=0))
    assert found.items() >= {((right, left), score) for (left, right), score in found.items() if (right, left) in found}
    assert sum((right, left) in found for left, right in found) > 0.99 * len(found) > 0


def test_an_equal_name_comes_before_one_with_the_same_trigrams():
    reference = ["ab cd ab ef ab", "ab ef ab cd ab"]
    assert match(reference[1:], reference, rerank=False)["score"].to_pylist() == [1, 1]
    assert match(reference[1:], reference)["right_row"].to_pylist() == [1, 0]


def test_copies_do_not_crowd_out_candidates():
    reference = ["Harbour Growth Fund 2018 Limited", "Harbour Growth Fund 2019 Ltd", "Zenith Foods"]
    for copies in (0, 50):
        found = match(["Harbour Growth Fund 2019 Limited"], reference + reference[:1] * copies, 1, 0)
        assert found["right_row"].to_pylist() == [1]


@pytest.mark.parametrize(
    "names",
    [
        ["Northern Lights Trading Company", "Northern Lights Trading Company Ltd"],
        ["Golden Dragon Chinese Restaurant and Bar", "Golden Dragon Chinese Restaurnt and Bar"],
        ["Торговый дом Северная звезда", "ООО Торговый дом Северная звезда"],
        ["上海东方明珠国际旅行社股份有限公司北京分公司", "上海东方明珠国际旅行社股份有限公司北京分公司部"],
    ],
)
def test_near_duplicates_reach_the_default_threshold(names):
    assert len(match(names)) == 2
    assert len(match(names[:1], names[1:])) == len(match(names[1:], names[:1])) == 1


def test_words_past_those_that_are_aligned_still_count():
    start = " ".join(f"word{letter}{other}" for letter in "abcdefgh" for other in "abcdefgh")
    assert score(f"{start} north", f"{start} south") < 0.8


def test_the_shipped_model_and_a_new_one_beat_the_cosine_on_other_names():
    rng = random.Random(1)
    seen, unseen = (with_numbered_rivals(retyped_task(local_names(900, rng), 900, 400, rng), rng) for _ in range(2))
    assert min(unseen.accuracy(load_model()), unseen.accuracy(fit(halved([seen])))) > unseen.match_accuracy(
        rerank=False
    )
