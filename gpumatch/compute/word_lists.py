"""Word lists: an entry a line, with tabs between its fields and `#` before a comment."""

import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.text import STRING


def word_columns(texts: list[str], count: int = 1) -> list[pa.Array]:
    """Return the first few fields of the entries in some lists. A field that is left out is empty."""
    lines = pc.split_pattern(pa.array(texts, STRING), "\n").flatten()
    lines = pc.utf8_trim_whitespace(lines)
    lines = lines.filter(pc.invert(pc.or_(pc.equal(lines, ""), pc.starts_with(lines, "#"))))
    fields = pc.split_pattern(lines, "\t")
    return [pc.list_slice(fields, at, at + 1, return_fixed_size_list=True).values.fill_null("") for at in range(count)]
