"""Keeping a spreadsheet from running a name as a formula."""

import pyarrow as pa
import pyarrow.compute as pc

# Text that already starts with apostrophes gets one more, so that the guard can be undone exactly.
_FORMULA_START = r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])"


def guard_formulas(names: pa.ChunkedArray | pa.Array) -> pa.ChunkedArray | pa.Array:
    """Put an apostrophe before text that starts like a formula."""
    return _replace_start(names, f"^({_FORMULA_START})", r"'\1")


def unguard_formulas(names: pa.ChunkedArray | pa.Array) -> pa.ChunkedArray | pa.Array:
    """Undo `guard_formulas`, for a column of ours that is read back from CSV."""
    return _replace_start(names, f"^'({_FORMULA_START})", r"\1")


def _replace_start(names: pa.ChunkedArray | pa.Array, pattern: str, replacement: str) -> pa.ChunkedArray | pa.Array:
    if not pc.any(pc.match_substring_regex(names, pattern)).as_py():  # much quicker than replacing
        return names
    return pc.replace_substring_regex(names, pattern, replacement, max_replacements=1)
