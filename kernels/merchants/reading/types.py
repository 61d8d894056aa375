"""Giving a tagged line its type."""

from gpumatch_kernels.merchants.reading.context import is_persons_name, is_wording, starts_brand
from gpumatch_kernels.merchants.reading.plain import is_telling
from gpumatch_kernels.merchants.reading.tokens import (
    BLANK,
    BRAND,
    CASH,
    CURATED,
    FIRST,
    FLAGS,
    FORM,
    INCOME,
    IS_BRAND,
    IS_COMMON,
    IS_CONNECTIVE,
    IS_ENGLISH,
    IS_FILLER,
    IS_LAST_SUFFIX,
    IS_PERSON,
    IS_PREFIX,
    IS_SUFFIX,
    IS_TOWN,
    IS_TRADE,
    KIND,
    LABEL,
    LENDER,
    LETTERS,
    MARK,
    NAME_END,
    NAME_START,
    NAMED_KIND,
    NUMBER,
    OWN,
    PARTY,
    PAYEE,
    PAYER,
    PERSON_AFTER,
    PERSON_BEFORE,
    PLACE,
    REGION,
    ROLE,
    STEP,
    STRONG_KIND,
    SUFFIX_STOP,
    TAG,
    TAGS,
    TOWN_START,
    TRANSFER,
    WALLET,
    WEAK_KIND,
    WHOLE,
    WHOLE_NAME,
    WORDING,
    size_of,
)
from gpumatch_kernels.merchants.reading.weights import ModelBuffers, add_weights
from gpumatch_kernels.primitives import Array

TYPES, TYPE_TRANSFER = 8, 3
TYPE_OF_KIND = (TYPE_TRANSFER, 2, 4, 6, 1, 7, 5)
"""The types of the kinds of wording from OWN to REDACTED."""
DECIDED = 256
"""The margin that a rule gives a type."""
IN_NAME, IN_PERSON, ELSEWHERE = 1, 2, 3
NOBODY, PERSON, BUSINESS, KNOWN_BRAND, KNOWN_LENDER, UNKNOWN = range(1, 7)


def summarize(cells: Array, stop: int) -> int:
    """Note each token's role, and the line's kinds of wording and whether it has a place. Return its party."""
    party, name_start, name_stop = NOBODY, stop, stop
    for token in range(FIRST, stop, STEP):
        tag, kind = cells[token + TAG], cells[token + KIND]
        is_name, is_person = WHOLE_NAME <= tag <= NAME_END, tag in (PERSON_BEFORE, PERSON_AFTER)
        cells[token + ROLE] = IN_NAME if is_name else IN_PERSON if is_person else ELSEWHERE
        if is_name:
            name_start, name_stop = min(name_start, token), token + STEP
        party = PERSON if is_person else party
        cells[FIRST - STEP + PLACE] |= TOWN_START <= tag <= REGION
        if 0 < kind < WALLET:
            is_ordinary = cells[token + FLAGS] & (IS_COMMON | IS_PERSON | IS_BRAND) or size_of(cells, token) < 3
            is_weak = cells[token + WORDING] == 4 * kind + WHOLE and is_ordinary
            cell = FIRST - STEP + (NAMED_KIND if is_name else WEAK_KIND if is_weak else STRONG_KIND)
            cells[cell] = max(cells[cell], kind + (WALLET if is_name and not is_weak else 0))
    if name_start == stop:
        return party
    if PAYEE <= cells[name_start + KIND] <= PAYER and name_start + STEP < name_stop:  # TO JANE DOE
        name_start += STEP
    if cells[name_start + KIND] == LENDER:
        return KNOWN_LENDER
    if starts_brand(cells, name_start):
        return KNOWN_BRAND
    for token in range(name_start, name_stop, STEP):
        if cells[token + FLAGS] & (IS_TRADE | IS_SUFFIX | IS_LAST_SUFFIX) or cells[token + SUFFIX_STOP]:
            return BUSINESS
    return PERSON if is_persons_name(cells, name_start, name_stop) else UNKNOWN


def choose_type(cells: Array, stop: int, model: ModelBuffers, sums: Array) -> tuple[int, int, int]:
    """Return a tagged line's type, how far it is ahead of the next best, and the best type that is no merchant."""
    party = summarize(cells, stop)
    for tag in range(TAGS):
        sums[tag] = 0
    for token in range(FIRST - STEP, stop, STEP):
        cells[token + PARTY] = party
        if cells[token + FORM] <= LETTERS:
            add_weights(cells, token, model, True, sums)
    if max(cells[FIRST - STEP + STRONG_KIND], cells[FIRST - STEP + WEAK_KIND]) == TRANSFER:
        # A transfer is to whoever is named first. A later name is a bank's, or part of a message.
        token = FIRST
        while token < stop and cells[token + ROLE] == ELSEWHERE and not starts_business(cells, token):
            token += STEP
        if cells[token + ROLE] == IN_PERSON:
            sums[0] = min(sums[0], sums[TYPE_TRANSFER] - DECIDED)
        elif starts_business(cells, token):
            sums[TYPE_TRANSFER] = min(sums[TYPE_TRANSFER], sums[0] - DECIDED)
    is_without_wording = cells[stop - STEP + LABEL] == 0 and not is_wording(cells, stop - STEP)
    if is_without_wording and party in (BUSINESS, KNOWN_BRAND):  # only wording could show that it was not paid
        sums[0] = max(sums[0], sums[TYPE_TRANSFER] + DECIDED)
    other, runner_up = 1, sums[0]
    for kind in range(2, TYPES):
        runner_up = max(runner_up, min(sums[kind], sums[other]))
        other = kind if sums[kind] > sums[other] else other
    return (0, sums[0] - sums[other], other) if sums[0] >= sums[other] else (other, sums[other] - runner_up, other)


def starts_business(cells: Array, token: int) -> bool:
    """Tell whether the rest of a field is a well-known brand, or the whole of it is a trade and a proper name."""
    second = token + STEP
    if cells[second + MARK] != BLANK:
        return bool(cells[token + BRAND] == CURATED + WHOLE and cells[token + KIND] == 0 and size_of(cells, token) > 3)
    if cells[token + MARK] == BLANK or cells[second + STEP + MARK] == BLANK:
        return False
    trade, name = (token, second) if cells[token + FLAGS] & IS_TRADE else (second, token)
    is_trade = cells[trade + FLAGS] & (IS_TRADE | IS_PERSON) == IS_TRADE and not is_wording(cells, trade)
    is_proper = cells[name + FORM] == LETTERS and cells[name + FLAGS] == 0 and not is_wording(cells, name)
    return bool(is_trade and is_proper and size_of(cells, name) > 3)


def stated_type(cells: Array, stop: int) -> int:
    """Return the type that telling wording within a line's name states, or 0: SALARY GULF MARINE SERVICES.

    It does not count in a line that shows a purchase, by its other wording or by a town.
    """
    stated, blank = 0, FIRST - STEP
    if cells[blank + STRONG_KIND] or cells[blank + WEAK_KIND] or cells[blank + PLACE]:
        return 0
    for token in range(FIRST, stop, STEP):
        kind = cells[token + KIND]
        is_ordinary = cells[token + WORDING] == 4 * kind + WHOLE and cells[token + FLAGS] & IS_ENGLISH
        if OWN <= kind < WALLET and is_telling(cells, token) and (kind == INCOME or not is_ordinary):
            stated = max(stated, kind)
    return TYPE_OF_KIND[stated - OWN] if stated else 0


def names_nobody(cells: Array, stop: int) -> bool:
    """Tell whether a line's name is only a bank's words, or opens with wording that no business would take for one."""
    has_wording, has_own_word, opens_as_wording, has_trade = False, False, False, False
    has_own_type = cells[FIRST - STEP + STRONG_KIND] >= OWN
    for token in range(FIRST, stop, STEP):
        flags, kind, tag = cells[token + FLAGS], cells[token + KIND], cells[token + TAG]
        has_wording |= 0 < kind < WALLET
        if flags & IS_PREFIX and size_of(cells, token) > 4 and kind != WALLET:  # PAYPAL INST XFER, with no seller
            return False
        if WHOLE_NAME <= tag <= NAME_END:
            is_banks = 0 < kind < LENDER or flags & (IS_CONNECTIVE | IS_FILLER) > 0
            # What is left of a fee's or a repayment's line is no name if it is only initials or a number.
            is_scrap = has_own_type and (size_of(cells, token) <= 2 or cells[token + FORM] == NUMBER)
            has_own_word |= not (is_banks or is_scrap) or cells[token + BRAND] > CURATED
            has_trade |= flags & (IS_TRADE | IS_SUFFIX) > 0 or cells[token + BRAND] > CURATED
        # Initials before it do not count: P.A. HABENZINSEN
        opens = tag in (WHOLE_NAME, NAME_START) or (NAME_START < tag <= NAME_END and size_of(cells, token - STEP) == 1)
        if opens and OWN <= kind < WALLET and cells[token + WORDING] == 4 * kind + WHOLE:
            is_telling = size_of(cells, token) > 4 or (kind == CASH and token == FIRST)  # LNK HIGH STREET
            opens_as_wording = is_telling and not flags & (IS_ENGLISH | IS_PERSON | IS_TOWN)
    return (has_wording and not has_own_word) or (opens_as_wording and not has_trade)
