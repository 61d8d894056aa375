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


def test_a_literal_matches_only_itself():
    text = r"A.B*(C)[D]{2}\-/+?^$|"
    check_pattern(literal(text))
    assert ArrowStrings(pa.array([text, "AXB"])).contains(literal(text)).tolist() == [True, False]
