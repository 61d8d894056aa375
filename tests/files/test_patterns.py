import re

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from gpumatch.files.patterns import Rare

PATTERN = r"^ *[s=＝]a"


@settings(max_examples=200, deadline=None, derandomize=True)
@given(
    st.lists(st.lists(st.none() | st.text("sab =＝", max_size=3), max_size=4), max_size=3),
    st.sampled_from([pa.string(), pa.large_string()]),
    st.integers(0, 3),
)
def test_skipping_cells_by_their_first_byte_misses_none(chunks, type_, skipped):
    cells = pa.chunked_array(chunks, type_)[skipped:]
    expected = [bool(re.match(PATTERN, cell or "")) for cell in cells.to_pylist()]
    assert Rare(PATTERN, "s").among(cells).tolist() == expected
    assert Rare(PATTERN, "s").among(cells.combine_chunks()).tolist() == expected
