"""How a line's tokens are stored, and the values that their cells hold.

Each token has STEP cells, and is known by the position of its first. So `cells[token + GAP]` is its gap, and
`token + STEP` is the next token. Two blank tokens lie on either side of a line's own, so any token has neighbours.

The shipped model was fitted on these values. After changing one, run `python -m scripts.train_reader`.
"""

from typing import NamedTuple

from gpumatch_kernels.primitives import Array
from gpumatch_kernels.table import IndexBuffers, find_key

CELLS = {
    "nothing": "always 0",
    "start": "where the token starts in its line",
    "stop": "where it stops",
    "key": "where its folded letters start among the line's keys; the next token's key ends them",
    "flags": "what the word lists say of it",
    "form": "a word, a number or a mixture",
    "prefix": "the vocabulary's entry for the facilitator's prefix that starts here, or 0",
    "prefix_stop": "the token after that prefix",
    "suffix_stop": "the token after a legal suffix, such as S.A., that starts here, or 0",
    "word": "a hash of its key, or its shape if it has digits",
    "shape": "its form and length",
    "case": "upper, title, lower or mixed",
    "gap": "a hash of the blanks and punctuation before it",
    "mark": "the strongest mark in that gap",
    "kind": "the kind of the listed wording that it is part of",
    "wording": "that kind, with the token's place in the phrase",
    "place": "its place in a town's or a region's name",
    "brand": "its place in a brand's name",
    "lexical": "the flags that tell what sort of word it is",
    "sort": "the most telling of the things above",
    "ending": "a hash of an unlisted word's last letters",
    "column": "how many characters come before it",
    "learned": "how common the corpus showed it to be",
    "at": "how many tokens come before it",
    "back": "how many come after it",
    "run": "how long the run of plain words is that it ends",
    "line": "how long the line is, and whether the corpus's lines end in towns",
    "before": "what the tokens before it include",
    "after": "what the tokens after it include",
    "echo": "whether the same word comes earlier or later",
    "label": "the kind of the last wording before it",
    "role": "whether it is in a name, in a person's name, or elsewhere",
    "party": "what the line's name looks like",
    "strong_kind": "in the blank token before a line's first, the highest telling kind of wording outside the name",
    "weak_kind": "likewise, of the single words that could as well be a name's",
    "named_kind": "likewise, inside the name",
    "tag": "its tag",
    "margin": "how much worse the best reading is that puts it on the other side of the name's bounds",
}
(
    _, START, STOP, KEY, FLAGS, FORM, PREFIX, PREFIX_STOP, SUFFIX_STOP, WORD, SHAPE, CASE, GAP, MARK, KIND, WORDING,
    PLACE, BRAND, LEXICAL, SORT, ENDING, COLUMN, LEARNED, AT, BACK, RUN, LINE, BEFORE, AFTER, ECHO, LABEL, ROLE, PARTY,
    STRONG_KIND, WEAK_KIND, NAMED_KIND, TAG, MARGIN, STEP,
) = range(len(CELLS) + 1)  # fmt: skip
FIRST = PADDING = 2 * STEP
MOST_TOKENS = 64
LONGEST_CARD_NAME = 25
"""Card networks cut names here, so a longer line has a bank's additions."""

# Forms: SHOP, A1, 0412, F1332, 7K2DB9X.
LETTERS, MIXED, NUMBER, LETTERED_NUMBER, CODE = range(1, 6)

# Marks, the weakest first. A byte's class is a mark, or one of the last three.
(
    GLUED, BLANK, DOT, DASH, FULL_STOP, AMPERSAND, SIGN, WIDE, VERY_WIDE, SPACED_DASH, BRACKET, COMMA, SLASH, COLON,
    BAR, HASH, UNDERSCORE, STAR, EDGE, DIGIT, LETTER, APOSTROPHE,
) = range(22)  # fmt: skip

# Flags. Those below IS_TOWN make up `lexical`.
(
    IS_COMMON, IS_ENGLISH, IS_PERSON, IS_TRADE, IS_FILLER, IS_CONNECTIVE, IS_SUFFIX, IS_LAST_SUFFIX, IS_WEB_ENDING,
    IS_PREFIX, IS_TOWN, IS_REGION, IS_CUT_TOWN, IS_BRAND, IS_CURATED, IS_PHRASE, IS_ALWAYS_WORDING, IS_LOOKALIKE,
    TAKES_SPACE, TAKES_DASH, TAKES_NOTHING, STARTS_GLUED_PREFIX, ENDS_COMPOUND, IS_SPLIT_SUFFIX, IS_GLUED_SUFFIX,
    IS_LEADING_SUFFIX, IS_NUMBERED, IS_AIRLINE, IS_TELLING,
) = (1 << bit for bit in range(29))  # fmt: skip

KIND_NAMES = (
    "", "card", "bill", "transfer", "received", "own", "cash", "repayment", "income", "fee", "balance", "redacted",
    "wallet", "purpose", "word", "payee", "payer", "memo", "label", "thanks",
    "lender", "month", "currency", "title", "street", "store", "trade", "web",
)  # fmt: skip
"""The kinds of bank_wording.txt, which explains them. Those before WALLET tell a line's type, and a later one of them
usually outweighs an earlier: a CASH WITHDRAWAL FEE is a fee. Those from LENDER on only help to find the wording."""
(
    _, CARD, BILL, TRANSFER, RECEIVED, OWN, CASH, REPAYMENT, INCOME, FEE, BALANCE, REDACTED,
    WALLET, PURPOSE, OTHER_WORD, PAYEE, PAYER, MEMO, NUMBER_LABEL, THANKS,
    LENDER, MONTH, CURRENCY, TITLE, STREET, STORE_LABEL, TRADE, WEB,
) = range(len(KIND_NAMES))  # fmt: skip

# A token's place in a phrase. `place` has the values after these too, and `brand` adds CURATED to them.
WHOLE, OPENING, INSIDE, CLOSING, REGION_CODE, REGION_NAME, CUT_TOWN = range(1, 8)
CURATED = 4

# What a corpus can show of a word.
LEVEL_NAMES = ("", "repeated", "frequent", "pervasive", "wording", "star", "glued")
REPEATED, FREQUENT, PERVASIVE, IS_WORDING, IS_FACILITATOR, IS_GLUED_FACILITATOR = range(1, len(LEVEL_NAMES))
# What a corpus can be made of. One that is too small or too mixed to tell has the style 0.
OF_NAMES, OF_STATEMENTS = 1, 2

TAG_NAMES = (
    "wording", "reference", "person", "other", "facilitator", "name", "name", "name", "name",
    "place", "place", "place", "wording", "reference", "person", "other",
)  # fmt: skip
"""A line has at most one name, and the tags before it differ from those after it."""
(
    WORDING_BEFORE, REFERENCE_BEFORE, PERSON_BEFORE, OTHER_BEFORE, FACILITATOR, WHOLE_NAME, NAME_START, NAME_INSIDE,
    NAME_END, TOWN_START, TOWN_REST, REGION, WORDING_AFTER, REFERENCE_AFTER, PERSON_AFTER, OTHER_AFTER, TAGS,
) = range(len(TAG_NAMES) + 1)  # fmt: skip


class TokenBuffers(NamedTuple):
    """The tokens of some lines. Line n has the cells from `offsets[n]` up to `offsets[n + 1]`."""

    offsets: Array
    cells: Array
    stops: Array
    """The blank token after each line's last."""
    keys: Array
    """Each line's letters and digits, folded. They start where the line starts in its own data."""


class VocabularyBuffers(NamedTuple):
    """Every list's words and phrases in one index. An array of entries has a last value for entry -1."""

    keys: IndexBuffers
    flags: Array
    kinds: Array
    classes: Array
    """The class of each byte."""
    spellings: Array
    """The one or two bytes that a code point folds to, -1 if it folds to nothing, or 0 if it stays."""


class LearnedBuffers(NamedTuple):
    """What a corpus showed of its wording."""

    keys: IndexBuffers
    levels: Array
    column: int
    """Where a fixed-width field starts, or 0."""
    ends_in_towns: int
    style: int


def level_of(learned: LearnedBuffers, keys: Array, start: int, stop: int) -> int:
    """Return what the corpus showed of a span of keys, or 0."""
    return learned.levels[find_key(learned.keys, keys, start, stop)]  # type: ignore[no-any-return]


def size_of(cells: Array, token: int) -> int:
    """Return the size of a token's key in bytes."""
    return cells[token + STEP + KEY] - cells[token + KEY]  # type: ignore[no-any-return]
