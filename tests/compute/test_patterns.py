from contextlib import nullcontext

import pyarrow as pa
import pytest

from gpumatch import InputError
from gpumatch.compute.regex.patterns import check_pattern, literal
from gpumatch.compute.regex.strings import ArrowStrings


@pytest.mark.parametrize("pattern", [r"^(?:SQ|PP) ?\*", r"[0-9]{3,}$", r"(^| )#[^ ]+", r"[A-Z.*\-]+?X", "É+"])
def test_the_common_subset_is_accepted(pattern):
    check_pattern(pattern)


@pytest.mark.parametrize(
    "pattern",
    [
        *(r"\d+", r"\bX", r"[\w]", r"\p{L}", r"(A)\1", r"[^\x00-\x7f]", r"[!-\/]", "[[:alpha:]]"),
        *("(?=A)B", "(?<!A)B", "(?i)a", "(?P<name>A)", "A++", "A{1000}", "A{,3}", "A*", "^", "A|", "A?$", "(A"),
        *("([A-Z]*)+ LTD", "(?:(?: *){0,2}|.+ )+A", "(?:A|)*B", "(?:^|A){2,}B", "(?:A?B?){2}C", "A(?:$)+?"),
    ],
)
@pytest.mark.filterwarnings("ignore:Possible nested set")
def test_what_differs_between_devices_is_refused(pattern):
    with pytest.raises(InputError):
        check_pattern(pattern)


@pytest.mark.parametrize("replacement", [r"\2", r"\g<1>", r"\n", "${1}"])
def test_a_replacement_holds_only_text_and_groups(replacement):
    with pytest.raises(InputError):
        check_pattern("(A)", replacement)


@pytest.mark.parametrize(
    ("pattern", "used", "is_accepted"),
    [
        ("(A)+B", 1, False),
        ("(X)(?:A(B)){2}", 2, False),
        ("(X)(?:A(B)){2}", 1, True),
        ("(A)+(B)", 2, True),
        ("((?:A)+)B", 1, True),
        ("(A*)?B", 1, True),
        (r"([(]\)){0,1}B", 1, True),
    ],
)
def test_a_replacement_uses_no_repeated_group(pattern, used, is_accepted):
    with nullcontext() if is_accepted else pytest.raises(InputError, match="is repeated"):
        check_pattern(pattern, f"\\{used}")


def test_a_literal_matches_only_itself():
    text = r"A.B*(C)[D]{2}\-/+?^$|"
    check_pattern(literal(text))
    assert ArrowStrings(pa.array([text, "AXB"])).contains(literal(text)).tolist() == [True, False]
