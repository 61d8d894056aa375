from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.preprocessing import normalize

from gpumatch import InputError, cosine_top_k
from gpumatch.compute.device import CPU, Cpu
from gpumatch.search import copies, cosine, summed
from gpumatch.search.nearest import top_k
from tests.gpu.stand_ins import StandInGpu
from tests.naive import assert_is_top_k


def unit_rows(rows, columns, length, seed, signed=False):
    """Features follow a power law, as n-grams do, and some rows are copies or empty."""
    rng = np.random.default_rng(seed)
    dense = np.zeros((rows, columns))
    for row in dense:
        features = (columns * rng.random(rng.integers(length + 1)) ** 3).astype(int)
        row[features] = rng.normal(size=len(features)) if signed else rng.random(len(features))
    return sparse.csr_matrix(normalize(dense)[rng.integers(rows, size=rows)].astype(np.float32))


def search(is_summed, queries, index, k, threshold):
    with patch.object(summed, "ROWS_PER_ENTRY", 10**9 if is_summed else -1):
        return cosine_top_k(queries, index, k=k, threshold=threshold)


def check(result, queries, index, k, threshold):
    scores = np.array([(row.astype(float) * index.toarray()).sum(axis=1) for row in queries.toarray()])
    found = result.tocoo()
    assert result.shape == scores.shape
    assert_is_top_k(found.row, found.col, found.data, scores, k, threshold, slack=2e-6)


@pytest.mark.parametrize("is_summed", [False, True])
@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    rows=st.integers(1, 200),
    columns=st.sampled_from([3, 40, 3000]),
    length=st.sampled_from([2, 12, 300]),
    k=st.sampled_from([1, 3, 10, 50, 1000]),
    threshold=st.sampled_from([0, 0.1, 0.4, 0.6, 0.8, 0.95, 1]),
    signed=st.booleans(),
    self_join=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_equals_brute_force(is_summed, rows, columns, length, k, threshold, signed, self_join, seed):
    index = unit_rows(rows, columns, length, seed, signed)
    queries = index if self_join else sparse.vstack([index[:9], unit_rows(20, columns, length, seed + 1, signed)])
    check(search(is_summed, queries, index, k, threshold), queries, index, k, threshold)


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize(("k", "threshold"), [(1, 0), (10, 0), (32, 0.3), (100, 0)])
def test_both_searches_agree_over_several_blocks(k, threshold, signed):
    """With more features than the table of a query's entries has places, and with crowds of equal scores."""
    rng, rows, columns = np.random.default_rng(k), 12_000, 60_000
    features = (columns * rng.random((rows, 12)) ** 6).astype(int)
    weights = rng.choice([-1.0, 1, 2] if signed else [1.0, 2], features.shape)
    index = normalize(sparse.csr_matrix((weights.ravel(), (np.arange(rows).repeat(12), features.ravel()))))
    by_sums, pruned = (search(is_summed, index[::8], index, k, threshold) for is_summed in (True, False))
    assert pruned.nnz >= rows // 8
    assert np.array_equal(by_sums.indices, pruned.indices)
    assert np.array_equal(by_sums.data, pruned.data)


@pytest.mark.parametrize("length", [16_384, 40_000])
def test_very_long_rows_do_not_overflow_a_bound(length):
    matrix = sparse.csr_matrix(normalize(1 + np.random.default_rng(0).random((3, length))))
    check(cosine_top_k(matrix, matrix, threshold=0.9), matrix, matrix, 10, 0.9)


@pytest.mark.parametrize("self_join", [True, False])
@pytest.mark.parametrize("device", [CPU, StandInGpu()])
def test_copies_are_searched_once(self_join, device, monkeypatch):
    sizes = []
    monkeypatch.setattr(
        copies, "top_k", lambda left, right, *rest: sizes.append(len(right)) or top_k(left, right, *rest)
    )
    index = unit_rows(12, 8, 5, seed=1)[np.random.default_rng(0).integers(12, size=400)]
    queries = index if self_join else index[::7]
    check(cosine.cosine_top_k(queries, index, 50, 0.1, device), queries, index, 50, 0.1)
    assert sizes[0] <= 12


def test_threads_and_tiles_do_not_change_the_answer():
    class SmallTiles(Cpu):
        def tile_bytes(self):
            return 200_000

    matrix = unit_rows(6000, 500, 12, seed=0)
    tiled = cosine.cosine_top_k(matrix, matrix, 5, 0.3, SmallTiles())
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(lambda _: cosine_top_k(matrix, matrix, k=5, threshold=0.3), range(4)):
            assert (result != tiled).nnz == 0
    check(tiled[:60], matrix[:60], matrix, 5, 0.3)


@pytest.mark.parametrize(("shortfall", "matches"), [(0, 1), (5e-7, 1), (3e-6, 0)])
def test_a_score_within_a_millionth_of_the_threshold_counts(shortfall, matches):
    query, index = sparse.csr_array([[1.0, 0.0]]), sparse.csr_array([[0.6, 0.8]])
    assert cosine_top_k(query, index, threshold=0.6 + shortfall).nnz == matches


def test_no_score_is_over_one():
    matrix = sparse.csr_array([[0.6, 0.8004]])
    assert cosine_top_k(matrix, matrix).data.tolist() == [1]


def test_hashed_features_need_no_memory_per_column():
    matrix = sparse.csr_array(([1.0, 1.0, 1.0], [2**40, 5, 2**40], [0, 1, 2, 3]), shape=(3, 2**41))
    assert cosine_top_k(matrix[:1], matrix).toarray().tolist() == [[1, 0, 1]]


def test_no_rows():
    matrix = unit_rows(5, 4, 3, seed=0)
    assert cosine_top_k(matrix[:0], matrix).shape == (0, 5)
    assert cosine_top_k(matrix, matrix[:0]).shape == (5, 0)


@pytest.mark.parametrize(
    ("queries", "options", "message"),
    [
        (sparse.csr_array([[3.0, 4.0]]), {}, "row 0 has norm 5"),
        (sparse.csr_array([[np.nan, 0]]), {}, "has norm nan"),
        (sparse.csr_array(([0.6, 0.8], [0, 0], [0, 2]), shape=(1, 2)), {}, "repeats a column"),
        (sparse.csr_array([[1.0]]), {}, "1 columns"),
        (np.eye(2), {}, "SciPy sparse"),
        (sparse.eye_array(2), {"k": 0}, "from 1 up"),
        (sparse.eye_array(2), {"threshold": 80}, "from 0 to 1"),
    ],
)
def test_bad_input_is_named(queries, options, message):
    with pytest.raises(InputError, match=message):
        cosine_top_k(queries, sparse.eye_array(2), **options)
