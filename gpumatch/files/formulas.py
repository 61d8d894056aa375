"""Keeping a spreadsheet from running a name as a formula."""

import pyarrow.compute as pc

from gpumatch.files.patterns import Cells, Rare

# Text that already starts with apostrophes gets one more, so that the guard can be undone exactly.
_FORMULA_START = r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])"
_GUARDED_NUMBER = r"^'([+-]\d[\d., ]*)$"


def guard_formulas(names: Cells) -> Cells:
    """Put an apostrophe before text that starts like a formula, unless it is a number: -97.74 or +44 20 7946."""
    guarded = _replace_start(names, f"^({_FORMULA_START})", r"'\1")
    return names if guarded is names else pc.replace_substring_regex(guarded, _GUARDED_NUMBER, r"\1")


def unguard_formulas(names: Cells) -> Cells:
    """Undo `guard_formulas`, for a column of ours that is read back from CSV."""
    return _replace_start(names, f"^'({_FORMULA_START})", r"\1")


def _replace_start(names: Cells, pattern: str, replacement: str) -> Cells:
    if not Rare(pattern, initials="").among(names).any():
        return names
    return pc.replace_substring_regex(names, pattern, replacement, max_replacements=1)
