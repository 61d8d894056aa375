"""Cutting the name out of what the merchant sent: no prefix, store number, reference, web ending or legal suffix."""

from gpumatch_kernels.merchants.compared import AND, packed
from gpumatch_kernels.merchants.reading.plain import is_company
from gpumatch_kernels.merchants.reading.splitting import ZERO, flags_of
from gpumatch_kernels.merchants.reading.tokens import (
    AMPERSAND,
    BAR,
    BLANK,
    BRAND,
    CLOSING,
    CODE,
    CURATED,
    DASH,
    DOT,
    FIRST,
    FLAGS,
    FORM,
    GLUED,
    HASH,
    INSIDE,
    IS_COMMON,
    IS_CONNECTIVE,
    IS_CURATED,
    IS_ENGLISH,
    IS_FACILITATOR,
    IS_GLUED_FACILITATOR,
    IS_GLUED_SUFFIX,
    IS_LAST_SUFFIX,
    IS_LEADING_SUFFIX,
    IS_LOOKALIKE,
    IS_NUMBERED,
    IS_PERSON,
    IS_SUFFIX,
    IS_TOWN,
    IS_TRADE,
    IS_WEB_ENDING,
    KEY,
    KIND,
    LETTERED_NUMBER,
    LETTERS,
    MARK,
    MIXED,
    NUMBER,
    NUMBER_LABEL,
    OPENING,
    PLACE,
    PREFIX,
    PREFIX_STOP,
    PURPOSE,
    REGION_NAME,
    SLASH,
    STAR,
    START,
    STEP,
    STOP,
    STORE_LABEL,
    SUFFIX_STOP,
    TAKES_DASH,
    TAKES_NOTHING,
    TAKES_SPACE,
    UNDERSCORE,
    VERY_WIDE,
    WALLET,
    WEB,
    WHOLE,
    WIDE,
    WORD,
    LearnedBuffers,
    VocabularyBuffers,
    level_of,
    size_of,
)
from gpumatch_kernels.primitives import Array

# Why a name stops where it does.
AT_END, AT_BREAK, AT_SUFFIX, AT_DOMAIN, AT_REFERENCE, AT_STORE = range(6)
IS_ORDINARY = IS_ENGLISH | IS_PERSON | IS_TOWN
PHONE_DIGITS = 10
NO_PREFIX, UNLISTED_PREFIX = 0, -1
LONGEST_UNLISTED_PREFIX, LONGEST_STORE, LONGEST_GLUED_SUFFIX, SHORTEST_STEM = 3, 6, 9, 5
COM, COUK, STORE, SPA = (int.from_bytes(word) for word in (b"COM", b"COUK", b"STORE", b"SPA"))
CUT_C, CUT_O, CUT_N, CUT_OR, CUT_NE, CUT_GO = (int.from_bytes(word) for word in (b"C", b"O", b"N", b"OR", b"NE", b"GO"))


def prefix_at(
    keys: Array, cells: Array, token: int, stop: int, vocabulary: VocabularyBuffers, learned: LearnedBuffers
) -> tuple[int, int]:
    """Return the entry of the facilitator's prefix that starts at a token, and the token after it.

    The entry may be NO_PREFIX or UNLISTED_PREFIX. A seller's name must follow before `stop`.
    """
    entry, after = cells[token + PREFIX], max(cells[token + PREFIX_STOP], token + STEP)
    flags, word = vocabulary.flags[entry] if entry else 0, after
    while word < stop and cells[word + FORM] == NUMBER:
        word += STEP
    is_own_ending = cells[after + FLAGS] & IS_SUFFIX or (cells[after + FLAGS] & IS_WEB_ENDING and after + STEP >= stop)
    is_own_ending = is_own_ending or (cells[after + MARK] == DOT and size_of(cells, after) < 4)
    if word >= stop or word > after + STEP or flags & IS_LOOKALIKE or is_own_ending:
        return NO_PREFIX, token
    mark = cells[after + MARK]
    is_starred = UNDERSCORE <= mark <= STAR or WIDE <= mark <= VERY_WIDE  # some publishers blank the star
    # LS ENTERPRISE LLC has initials, and no prefix.
    is_one_plain_word = cells[after + FLAGS] & IS_COMMON and cells[after + STEP + FLAGS] & IS_SUFFIX
    is_spaced = mark == BLANK and flags & TAKES_SPACE > 0 and not (is_one_plain_word and size_of(cells, token) == 2)
    if entry and (is_starred or is_spaced or flags & TAKES_NOTHING or (mark == DASH and flags & TAKES_DASH)):
        return entry, after
    if mark == GLUED and level_of(learned, keys, cells[token + KEY], cells[after + KEY]) == IS_GLUED_FACILITATOR:
        return entry if entry else UNLISTED_PREFIX, after
    for after in range(token + STEP, min(token + 4 * STEP, stop), STEP):
        if cells[after + MARK] == STAR and cells[after + FORM] == LETTERS:
            # Card networks give a facilitator three characters. A brand's own, as in UPS*BILLING, are no prefix.
            size = cells[after - STEP + STOP] - cells[token + START]
            is_short = 2 <= size <= LONGEST_UNLISTED_PREFIX and cells[token + BRAND] <= CURATED
            is_short = is_short and cells[after + STOP] - cells[after + START] + (stop - after) // STEP > 3
            if is_short or level_of(learned, keys, cells[token + KEY], cells[after + KEY]) == IS_FACILITATOR:
                return UNLISTED_PREFIX, after
    return NO_PREFIX, token


def after_wallet(cells: Array, token: int, stop: int) -> int:
    """Return the first token that is no part of a wallet's name, as long as one is left."""
    after = token
    while after < stop and cells[after + KIND] == WALLET:
        after += STEP
    return after if after < stop else token


def name_start(line: Array, cells: Array, token: int, stop: int) -> tuple[int, int]:
    """Return the token after any WWW, legal form, phone or store number before a name, and the store's token or 0."""
    while token + STEP < stop and (cells[token + KIND] == WEB or cells[token + FLAGS] & IS_LEADING_SUFFIX):
        is_followed_by_name = cells[token + STEP + MARK] == BLANK and cells[token + STEP + FORM] <= MIXED
        is_followed_by_name &= token + 2 * STEP < stop or not cells[token + STEP + FLAGS] & IS_LAST_SUFFIX
        if cells[token + KIND] != WEB and not is_followed_by_name:
            break
        token += STEP
    word, size = token + STEP, size_of(cells, token)
    is_phone = cells[token + FORM] == cells[word + FORM] == cells[word + STEP + FORM] == NUMBER
    if is_phone and word + 2 * STEP < stop and cells[word + 2 * STEP + KEY] - cells[token + KEY] >= PHONE_DIGITS:
        return word + 2 * STEP, 0
    is_number = cells[token + FORM] == NUMBER and (size >= 3 or (size == 2 and line[cells[token + START]] == ZERO))
    is_number = is_number or (cells[token + FORM] == LETTERED_NUMBER and size_of(cells, word) > 2 and size > 3)
    if not is_number or word >= stop or cells[word + FORM] != LETTERS or cells[token + BRAND] % CURATED == OPENING:
        return token, 0
    # 1441456 ONTARIO, 360 RESTAURANT and 123PRINT keep their numbers, and so does 1776 ENERGY LLC.
    belongs = cells[word + FLAGS] & IS_NUMBERED or cells[word + PLACE] == REGION_NAME or cells[word + MARK] == DOT
    belongs = belongs or (size == 3 and cells[token + START] == 0 and cells[word + BRAND] == 0)
    belongs = belongs or (token == FIRST and size <= 4 and cells[word + BRAND] <= CURATED and is_company(cells, stop))
    if line[cells[token + START]] != ZERO and (belongs or cells[word + MARK] == GLUED):
        return token, 0
    is_name = size_of(cells, word) >= 5 or (size_of(cells, word) >= 3 and word + STEP < stop)
    is_name |= cells[word + BRAND] > CURATED
    return (word, token) if is_name else (token, 0)


def name_stop(line: Array, keys: Array, cells: Array, start: int, stop: int, is_web: bool) -> tuple[int, int, int]:
    """Return the token after a name, why it stops there, and the token that showed it."""
    has_word = False
    for token in range(start + STEP, stop, STEP):
        previous, mark, form, flags = token - STEP, cells[token + MARK], cells[token + FORM], cells[token + FLAGS]
        size, size_before = size_of(cells, token), cells[token + KEY] - cells[start + KEY]
        has_word |= cells[previous + FORM] != NUMBER or (previous == start and size_before == 2 and size >= 3)
        if size_before < 2:
            continue
        if mark in (STAR, HASH):
            is_store = mark == HASH and form >= NUMBER
            return without_label(keys, cells, start, token), AT_STORE if is_store else AT_REFERENCE, token
        if size_of(cells, previous) > 1 and (mark == DOT or (is_web and mark == BLANK)):
            word = packed(keys, cells[token + KEY], cells[token + KEY] + min(size, 4))
            is_cut = word in (CUT_C, CUT_O, CUT_N, CUT_OR, CUT_NE, CUT_GO) or word == COUK or word >> 8 == COM
            if (flags & IS_WEB_ENDING and (mark == DOT or not flags & IS_COMMON)) or (is_cut and mark == DOT):
                return token, AT_DOMAIN, token
        is_in_brand = cells[token + BRAND] > 0 and (cells[token + BRAND] - 1) % CURATED + 1 >= INSIDE
        is_only_a_suffix = flags & IS_LAST_SUFFIX and size > 2 and not (flags & IS_ORDINARY or is_in_brand)
        if ((flags & IS_SUFFIX or is_only_a_suffix) and mark != GLUED) or cells[token + SUFFIX_STOP] > token + 2 * STEP:
            return token, AT_SUFFIX, token
        is_distinctive = (size > 4 and not flags & IS_ORDINARY) or cells[token + BRAND] == CURATED + WHOLE
        is_distinctive |= token > start + STEP and cells[token + STEP + WORD] == cells[start + STEP + WORD] and size > 2
        is_repeat = is_distinctive and cells[token + WORD] == cells[start + WORD]
        is_other_field = mark in (VERY_WIDE, BAR) or (mark == GLUED and cells[previous + FORM] == LETTERS)
        is_purpose = cells[token + KIND] == PURPOSE and size > 5 and size_before > 2 and not flags & IS_ORDINARY
        is_purpose = is_purpose and cells[previous + KIND] != PURPOSE  # ZORBLAX AUTOPYMT
        if (is_repeat or is_purpose or (is_other_field and form == LETTERS and size_before > 2)) and not is_in_brand:
            return token, AT_BREAK, token
        ends_long_name = (
            token == stop - STEP and token > start + STEP and size_of(cells, previous) > 2 and mark == BLANK
        )
        if (
            ends_long_name
            and form != LETTERS
            and size <= 2
            and not (is_in_brand or cells[previous + FLAGS] & IS_NUMBERED)
        ):
            return token, AT_STORE, token  # VIEUX CAMPEUR 4
        if form <= MIXED or not has_word or is_in_brand or mark == AMPERSAND:
            continue
        is_padded = size > 1 and line[cells[token + START]] == ZERO
        if form == NUMBER:
            is_numbered = cells[previous + FLAGS] & IS_NUMBERED and previous <= start + STEP  # STUDIO 54
            is_numbered = is_numbered and size <= (2 if previous > start and cells[previous + FLAGS] & IS_TRADE else 4)
            is_numbered = is_numbered and not is_padded and cells[token + STEP + MARK] != DASH
            joins_number = cells[token + STEP + FORM] == NUMBER and cells[token + STEP + MARK] in (DOT, DASH, SLASH)
            is_date = joins_number and size_of(cells, token + STEP) + size > 3
            if joins_number and cells[token + STEP + MARK] == SLASH:  # an instalment, 3/12, but not 24/7
                is_date |= size <= size_of(cells, token + STEP) or cells[token + 2 * STEP + MARK] == SLASH
            if is_numbered or not (is_padded or size > 2 + (mark == GLUED) or is_date):
                continue
            if joins_number and (size < 4 or cells[token + STEP + MARK] != DASH):  # a date or a phone
                return without_label(keys, cells, start, token), AT_REFERENCE, token
        elif form == CODE and size < 6 and mark != BLANK:
            continue
        is_store = form != CODE and size <= LONGEST_STORE + 2 * (form == LETTERED_NUMBER)
        is_store = is_store and cells[previous + KIND] != NUMBER_LABEL
        return without_label(keys, cells, start, token), AT_STORE if is_store else AT_REFERENCE, token
    return stop, AT_END, stop


def without_label(keys: Array, cells: Array, start: int, number: int) -> int:
    """Return the token after a name, given the number that follows it, as in TARGET T-1427 or ZORB STORE 512."""
    label = number - STEP
    if label == start or cells[label + MARK] in (AMPERSAND, GLUED) or cells[label + BRAND] > CURATED + OPENING:
        return number
    if cells[label + KIND] == STORE_LABEL or cells[label + KIND] == NUMBER_LABEL:
        is_store = packed(keys, cells[label + KEY], cells[number + KEY]) == STORE
        # GENERAL STORE 512 and CARD 512 keep the word.
        belongs = cells[label - STEP + FLAGS] & (IS_COMMON | IS_TRADE) if is_store else cells[label + FLAGS] & IS_TRADE
        return number if belongs else label
    if cells[label + FORM] == NUMBER:  # DMV 44 000000, but not STUDIO 54 0012
        return number if cells[label - STEP + FLAGS] & IS_NUMBERED else label
    is_code = cells[number + MARK] in (GLUED, DASH) and cells[label + MARK] != DASH
    is_code = is_code and size_of(cells, label) <= (2 if cells[label + FLAGS] & (IS_COMMON | IS_TRADE) else 4)
    return label if is_code else number


def without_suffixes(keys: Array, cells: Array, start: int, stop: int) -> int:
    """Return the token after a name, once the suffixes that count only at its end are gone: CO, AB, S.A."""
    token = stop - STEP
    while token > start:
        flags, mark = cells[token + FLAGS], cells[token + MARK]
        is_suffix = cells[token + SUFFIX_STOP] >= stop or (token == stop - STEP and flags & IS_LAST_SUFFIX > 0)
        is_suffix |= token == stop - STEP and mark == DASH and flags & IS_GLUED_SUFFIX > 0  # TOOLTIME-UK
        follows_brand = cells[token - STEP + BRAND] in (CURATED + WHOLE, CURATED + CLOSING) and not cells[token + BRAND]
        is_suffix |= follows_brand and packed(keys, cells[token + KEY], cells[stop + KEY]) == SPA  # FASTWEB SPA
        if is_suffix and mark != GLUED and mark != DOT:
            if size_of(cells, token - STEP) < 2 or cells[token + BRAND] > CURATED + OPENING:
                break
            is_and = packed(keys, cells[token - STEP + KEY], cells[token + KEY]) == AND and token - STEP > start
            if (is_and or mark == AMPERSAND) and token - STEP * is_and == start + STEP:  # GUILT & CO
                break
            stop = token = token - STEP * is_and
        token -= STEP
    return stop


def glued_suffix_size(keys: Array, cells: Array, token: int, vocabulary: VocabularyBuffers) -> int:
    """Return how many letters of an unlisted word are a suffix, as in FERNSHOPLTD."""
    key_stop = cells[token + STEP + KEY]
    if cells[token + FLAGS] == 0:
        for size in range(min(size_of(cells, token) - SHORTEST_STEM, LONGEST_GLUED_SUFFIX), 1, -1):
            if flags_of(vocabulary, keys, key_stop - size, key_stop) & IS_GLUED_SUFFIX:
                return size
    return 0


def needs_its_ending(cells: Array, start: int, stop: int) -> bool:
    """Tell whether a web address says nothing without its ending, as LOCAL.GOV.UK does."""
    flags = cells[start + FLAGS]
    is_ordinary = flags & (IS_COMMON | IS_CONNECTIVE) > 0 and not flags & IS_CURATED
    return (
        stop == start + STEP and is_ordinary and cells[stop + MARK] == DOT and cells[stop + FLAGS] & IS_WEB_ENDING > 0
    )
