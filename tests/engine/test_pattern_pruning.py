import random

import pyarrow as pa
import pyarrow.compute as pc

from gpumatch import InputError
from gpumatch.engine.pattern_pruning import prune
from gpumatch.engine.patterns import check_pattern, count_groups
from gpumatch.engine.strings import ArrowStrings

ATOMS = ["A", "B", "AB", "CA", "É", r"\.", r"\|", r"\(", "[A(|]", "[^B]", ".", "]", "}"]
REPEATS = ["", "", "", "?", "*", "+", "+?", "{2}", "{0,2}", "{1,}?"]


def draw_pattern(rng, depth=2):
    def piece():
        is_group = depth and rng.random() < 0.3
        atom = f"{rng.choice(['(', '(?:'])}{draw_pattern(rng, depth - 1)})" if is_group else rng.choice(ATOMS)
        return atom + rng.choice(REPEATS)

    def alternative():
        pieces = "".join(piece() for _ in range(rng.randint(1, 3)))
        return rng.choice(["", "", "^"]) + pieces + rng.choice(["", "", "$"])

    return "|".join(alternative() for _ in range(rng.randint(1, 3)))


def test_what_the_text_lacks_is_left_out():
    assert prune("^(?:POS|CHECKCARD|UPI) [0-9]+", "POS 12") == "(?:^(?:POS) [0-9]+)"
    assert prune("^(?:POS|CHECKCARD|UPI) [0-9]+", "FERN 12") is None


def test_a_pruned_pattern_does_what_the_whole_one_does():
    rng, compared = random.Random(0), 0
    for _ in range(3000):
        pattern = draw_pattern(rng)
        try:
            check_pattern(pattern)
        except InputError:
            continue
        replacement = "".join(f"<\\{group}>" for group in range(1, min(count_groups(pattern), 9) + 1)) + "!"
        column = pa.array(["".join(rng.choices("AABCÉ.|(]", k=rng.randint(0, 5))) for _ in range(2)])
        strings = ArrowStrings(column)
        assert strings.contains(pattern).tolist() == pc.match_substring_regex(column, pattern).to_pylist(), pattern
        replaced = pc.replace_substring_regex(column, pattern, replacement)
        assert strings.replace(pattern, replacement).column == replaced, pattern
        compared += 1
    assert compared > 1000
