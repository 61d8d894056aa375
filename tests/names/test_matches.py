import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from gpumatch import InputError, match
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.names import matches as join
from tests.naive import assert_is_top_k, random_names, scores_between


def pairs(table):
    return list(zip(table["left_row"].to_pylist(), table["right_row"].to_pylist(), strict=True))


@pytest.mark.parametrize("threshold", [0, 0.3, 0.8, 1])
@pytest.mark.parametrize("k", [1, 4, 70])
@pytest.mark.parametrize("self_join", [True, False])
def test_equals_brute_force(threshold, k, self_join):
    left = random_names(250, seed=k)
    right = left if self_join else random_names(180, seed=99)
    result = match(left, None if self_join else right, top_k=k, threshold=threshold, rerank=False)

    scores = scores_between(left, right).round(9)
    if self_join:
        np.fill_diagonal(scores, 0)
    columns = (result[column].to_numpy() for column in ("left_row", "right_row", "score"))
    assert_is_top_k(*columns, scores, k, threshold, slack=3e-5)
    assert result["left_name"].to_pylist() == [left[row] for row, _ in pairs(result)]
    assert result["right_name"].to_pylist() == [right[row] for _, row in pairs(result)]


@pytest.mark.parametrize("right", [None, random_names(300, seed=2)])
@pytest.mark.parametrize("rerank", [True, False])
def test_one_and_seven_partitions_agree(right, rerank, monkeypatch):
    def cut(names):
        return Parts([pa.chunked_array([part], pa.string()) for part in np.array_split(np.array(names), 7)])

    left, runner = random_names(400, seed=1), Runner(partitions=7)
    whole = match(left, right, top_k=3, threshold=0.4, rerank=rerank)
    monkeypatch.setattr(join, "PAIRS_PER_BATCH", 50)
    parts = runner.fetch(join.match_names(runner, cut(left), right and cut(right), 3, 0.4, rerank))
    assert pa.concat_tables(batch for part in parts for batch in part.batches()).equals(whole)


def test_copies_do_not_change_scores():
    names = ["north star auto", "north star autos", "city glass"]
    once = match(["north star"], names, threshold=0.1)
    copied = match(["north star"], names + ["City Glass"] * 200_000, threshold=0.1)
    assert once.equals(copied)


def test_copies_match_the_lowest_rows():
    assert pairs(match(["a b"] * 100_000, top_k=2))[-2:] == [(99_999, 0), (99_999, 1)]


def test_short_and_non_latin_names_match_only_their_like():
    names = ["BP", "76", "X", "老王面馆", "小李茶庄", "МАГНИТ", "काम", "!!!"]
    assert pairs(match(names, ["bp", "76", "x", "老王面馆", "小李茶庄", "Магнит", "काम", "!!!", "कम", "???"])) == [
        (row, row) for row in range(len(names))
    ]


def test_equal_names_score_exactly_one():
    names = sorted({name for name in random_names(500, seed=3) if name and name.strip()})
    assert match(names, names, top_k=1, threshold=1)["score"].to_pylist() == [1] * len(names)


@pytest.mark.parametrize("names", [[], ["alone"], [None, None], ["", " ", ""], [float("nan")] * 2])
def test_nothing_to_match(names):
    result = match(names, threshold=0)
    assert (len(result), result.column_names) == (0, ["left_row", "right_row", "left_name", "right_name", "score"])
    assert len(match(names, [])) == len(match([], names)) == 0


NAMES = ["luna bakery", None, "city glass", "LUNA BAKERY"]


@pytest.mark.parametrize(
    "column",
    [
        tuple(NAMES),
        np.array(NAMES),
        pa.array(["skipped", *NAMES, "city glass"])[1:5],
        pa.array(["skipped", *NAMES], pa.large_string())[1:],
        pa.chunked_array([NAMES[:1], NAMES[1:]]),
        pa.array(NAMES, pa.string_view()),
        pd.Series(NAMES, index=[9, 3, 3, 0]),
        pd.Series(NAMES, dtype=object),
        pd.Series(NAMES, dtype="category"),
        pl.Series(NAMES),
        pl.Series(NAMES, dtype=pl.Categorical),
    ],
)
def test_rows_are_positions_in_any_kind_of_column(column):
    assert pairs(match(column)) == [(0, 3), (3, 0)]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("one name", "one column"),
        (pd.DataFrame({"name": ["a"]}), "one column"),
        (["a", 1], "one column"),
        ([["a"]], "must be text"),
        (["x" * 4001], "the limit is 4,000"),
        (pa.array([b"\xff"]).view(pa.string()), "UTF-8"),
    ],
)
def test_bad_input_is_named(names, message):
    with pytest.raises(InputError, match=message):
        match(names)
