"""The kernels' string distances, against rapidfuzz's."""

import random

import numpy as np
import pyarrow as pa
import pytest
from rapidfuzz import process
from rapidfuzz.distance import OSA, JaroWinkler, LCSseq

from gpumatch.compute.device import CPU
from gpumatch.compute.text import Text
from gpumatch_kernels.distances import LONGEST, jaro_winkler, lcs_length, osa_distance


def measure(first, last, left, right, common, edits, similarity):
    for pair in range(first, last):
        a, b, c, d = left.offsets[pair], left.offsets[pair + 1], right.offsets[pair], right.offsets[pair + 1]
        common[pair] = lcs_length(left.data, a, b, right.data, c, d)
        edits[pair] = osa_distance(left.data, a, b, right.data, c, d)
        similarity[pair] = jaro_winkler(left.data, a, b, right.data, c, d)


def varied_pairs(count, longest, letters):
    """Return names, and for each either a stranger or a copy with a few slips."""
    draw = random.Random(longest)
    lefts, rights = ([draw.choices(letters, k=draw.randint(0, longest)) for _ in range(count)] for _ in range(2))
    for pair in range(0, count, 2):
        copy = rights[pair] = list(lefts[pair])
        for _ in range(draw.randint(0, 1 + longest // 8)):
            at = draw.randint(0, len(copy))
            copy[at : at + 2] = draw.choice([copy[at : at + 2][::-1], draw.choices(letters, k=draw.randint(0, 3))])
    return ["".join(name) for name in lefts], ["".join(name) for name in rights]


@pytest.mark.parametrize("letters", ["AB", "ABCDEFGHIJ 0123", "aé中𠀀\0ß"])
@pytest.mark.parametrize(("count", "longest"), [(2000, 6), (1000, 30), (500, 200), (4, 5000)])
def test_distances_equal_rapidfuzz(count, longest, letters):
    names = varied_pairs(count, longest, letters)
    found = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count)
    CPU.launch(measure, count, *(Text.of(pa.array(side)).buffers for side in names), *found)
    counted = [[name[:LONGEST] for name in side] for side in names]
    for values, scorer in zip(found, (LCSseq.similarity, OSA.distance, JaroWinkler.similarity), strict=True):
        np.testing.assert_allclose(values, process.cpdist(*counted, scorer=scorer, dtype=np.float64), atol=1e-12)
