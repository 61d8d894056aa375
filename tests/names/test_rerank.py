import random

import numpy as np
import pytest

from gpumatch import match
from gpumatch.names.rerank import scores as rerank
from scripts.name_tasks import retyped_task
from scripts.train_reranker import fit
from tests.naive import random_names

LEFT, RIGHT = random_names(300, seed=5), random_names(250, seed=6)
either_join = pytest.mark.parametrize("right", [None, RIGHT], ids=["self", "two sides"])


def scores(table):
    columns = table.to_pydict()
    return dict(zip(zip(columns["left_row"], columns["right_row"], strict=True), columns["score"], strict=True))


def firms(count, letters):
    """Sorted, so that neighbours share their first word."""
    rng = random.Random(0)
    words = ["".join(rng.choices(letters, k=rng.randint(4, 9))) for _ in range(150)]
    return sorted({" ".join(rng.sample(words, rng.randint(2, 4))) + rng.choice(["", " Ltd"]) for _ in range(count)})


@either_join
def test_scores_are_lowered_within_bounds_and_sorted(right):
    plain = scores(match(LEFT, right, 300, 0, rerank=False))
    found = scores(match(LEFT, right, 300, 0))
    assert found.keys() == plain.keys()
    assert list(found) == sorted(found, key=lambda pair: (pair[0], -found[pair], pair[1]))
    cosine, score = np.array([(plain[pair], found[pair]) for pair in found]).T
    assert np.all((score > 0) & (score <= cosine) & (1 - score <= (4 if right else 2) * (1 - cosine) + 1e-6))
    assert np.any(score < cosine - 0.05)


@either_join
@pytest.mark.parametrize("threshold", [0.3, 0.8, 1])
def test_a_threshold_only_filters(right, threshold):
    every = scores(match(LEFT, right, threshold=0))
    expected = {pair: score for pair, score in every.items() if score >= threshold - 1e-6}
    assert scores(match(LEFT, right, threshold=threshold)) == expected != {}


@either_join
def test_scores_depend_on_neither_top_k_nor_batches(right, monkeypatch):
    many = scores(match(LEFT, right, 40, 0))
    monkeypatch.setattr(rerank, "PAIRS_PER_BATCH", 100)
    assert scores(match(LEFT, right, 1, 0)).items() < many.items()


def test_a_self_join_scores_both_directions_alike():
    found = scores(match(LEFT, top_k=300, threshold=0.2))
    assert found == {(right, left): score for (left, right), score in found.items()} != {}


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


@pytest.mark.parametrize("letters", ["abcdeghilmnoprstu", "абвгдеиклмнопрсту"])
def test_retyped_names_are_found_more_often(letters):
    task = retyped_task(firms(3000, letters), 3000, 500, random.Random(1))
    found = match(task.queries, task.reference, 1, 0)
    accuracy = np.sum(task.answers[found["left_row"]] == found["right_row"]) / len(task.queries)
    assert accuracy == task.accuracy(rerank.shipped_model()) > task.accuracy(None)


def test_a_fitted_model_beats_the_cosine_on_other_names():
    seen, unseen = (retyped_task(firms(2000, letters), 2000, 400, random.Random(1)) for letters in ("abcdeg", "ilmnop"))
    assert unseen.accuracy(fit([seen])) > unseen.accuracy(None)
