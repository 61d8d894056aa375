"""What the rest of its line, and the rest of the corpus, say of a token."""

from gpumatch_kernels.merchants.reading.tokens import (
    AFTER,
    AMPERSAND,
    AT,
    BACK,
    BEFORE,
    BRAND,
    COMMA,
    CURATED,
    CURRENCY,
    ECHO,
    FIRST,
    FLAGS,
    FORM,
    FREQUENT,
    IS_COMMON,
    IS_CONNECTIVE,
    IS_ENGLISH,
    IS_PERSON,
    IS_SUFFIX,
    IS_TRADE,
    IS_WORDING,
    KEY,
    KIND,
    LABEL,
    LEARNED,
    LENDER,
    LETTERS,
    LINE,
    MARK,
    MONTH,
    OPENING,
    PAYEE,
    PLACE,
    REGION_CODE,
    RUN,
    START,
    STEP,
    STOP,
    TITLE,
    WHOLE,
    WORD,
    WORDING,
    LearnedBuffers,
    level_of,
    size_of,
)
from gpumatch_kernels.primitives import Array

FARTHEST, LONGEST_RUN = 5, 40
# What the tokens on one side of a token include. The lowest bits count the words that could be a name's.
WORD_COUNT, HAS_WORDING, HAS_BRAND, HAS_PAYEE_LABEL, HAS_TOWN, HAS_TRADE = 3, 4, 8, 16, 32, 64
EARLIER, LATER = 1, 2


def add_context(keys: Array, cells: Array, stop: int, learned: LearnedBuffers) -> None:
    """Fill in the cells of a line's tokens from `learned` to `label`."""
    size = cells[stop - STEP + STOP] - cells[FIRST + START]
    length = 1 + (size > 22) + (size > 25) + (size > 32) + (size > 45) + (size > 70)
    seen, label, run_start = 0, 0, 0
    for token in range(FIRST, stop, STEP):
        if cells[token + FORM] == LETTERS:
            level = level_of(learned, keys, cells[token + KEY], cells[token + STEP + KEY])
            cells[token + LEARNED] = max(cells[token + LEARNED], level if level <= IS_WORDING else 0)
            for other in range(FIRST, token, STEP):
                if cells[other + WORD] == cells[token + WORD]:
                    cells[token + ECHO] |= EARLIER
                    cells[other + ECHO] |= LATER
        if cells[token + MARK] > AMPERSAND or cells[token - STEP + FORM] != LETTERS or is_wording(cells, token - STEP):
            run_start = cells[token + START]
        cells[token + RUN] = min(cells[token + STOP] - run_start, LONGEST_RUN)
        cells[token + AT] = 1 + min((token - FIRST) // STEP, FARTHEST)
        cells[token + BACK] = min((stop - token) // STEP, FARTHEST)
        cells[token + LINE] = 2 * length + learned.ends_in_towns
        cells[token + BEFORE], cells[token + LABEL] = seen, label
        seen = with_token(seen, cells, token)
        if 0 < cells[token + KIND] < LENDER:
            label = cells[token + KIND]
    seen = 0
    for token in range(stop - STEP, FIRST - STEP, -STEP):
        cells[token + AFTER] = seen
        seen = with_token(seen, cells, token)


def is_wording(cells: Array, token: int) -> bool:
    """Tell whether the lists or the corpus suggest that a token is wording."""
    return bool(0 < cells[token + KIND] < LENDER or cells[token + LEARNED] >= FREQUENT)


def starts_brand(cells: Array, token: int) -> bool:
    """Tell whether a well-known brand's name starts at a token, and is more than one ordinary word."""
    if cells[token + BRAND] == CURATED + WHOLE:
        is_ordinary = cells[token + FLAGS] & (IS_COMMON | IS_PERSON) or cells[token + KIND] or cells[token + PLACE]
        return size_of(cells, token) > 2 and not is_ordinary
    return bool(cells[token + BRAND] == CURATED + OPENING and cells[token + KIND] == 0)


def with_token(seen: int, cells: Array, token: int) -> int:
    """Return what some tokens include, once one more is among them."""
    kind, place = cells[token + KIND], cells[token + PLACE]
    if is_wording(cells, token):
        is_phrase = cells[token + WORDING] != 4 * kind + WHOLE or not cells[token + FLAGS] & IS_ENGLISH
        return seen | (HAS_WORDING if is_phrase else 0) | (HAS_PAYEE_LABEL if kind == PAYEE and is_phrase else 0)
    if cells[token + FORM] != LETTERS or size_of(cells, token) < 3 or place == REGION_CODE or MONTH <= kind <= CURRENCY:
        return seen
    seen |= HAS_BRAND if starts_brand(cells, token) else 0
    seen |= HAS_TRADE if cells[token + FLAGS] & (IS_TRADE | IS_SUFFIX) else 0
    seen |= HAS_TOWN if place > 0 and not cells[token + FLAGS] & IS_ENGLISH else 0
    return seen + (seen & WORD_COUNT < WORD_COUNT)


def is_persons_name(cells: Array, start: int, stop: int) -> bool:
    """Tell whether some tokens look like a person's name: JANE DOE, J DOE, MRS DOE or DOE, JANE A."""
    names, unlisted, initials = 0, 0, 0
    for token in range(start, stop, STEP):
        flags = cells[token + FLAGS]
        is_joined = token > start and cells[token + MARK] == AMPERSAND
        if cells[token + FORM] != LETTERS or flags & IS_SUFFIX or is_joined or cells[token + BRAND] > CURATED + WHOLE:
            return False
        if size_of(cells, token) == 1 or cells[token + KIND] == TITLE:
            initials += 1
        elif flags & IS_TRADE and (token == stop - STEP or not flags & IS_PERSON):
            return False
        elif flags & IS_PERSON:
            names += 1
        elif flags & IS_COMMON and not flags & IS_CONNECTIVE:
            return False
        elif not flags & IS_CONNECTIVE:
            unlisted += 1
    opens_as_one = cells[start + FLAGS] & IS_PERSON or size_of(cells, start) == 1 or cells[start + KIND] == TITLE
    if not (opens_as_one or cells[start + STEP + MARK] == COMMA):
        return False
    return 2 <= names + unlisted + initials <= 5 and names + unlisted > 0 and unlisted <= 1 <= names + initials
