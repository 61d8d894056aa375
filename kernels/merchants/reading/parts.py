"""From a line's tags to its parts, and to the chance that they are right."""

from typing import NamedTuple

from gpumatch_kernels.merchants.compared import packed
from gpumatch_kernels.merchants.reading.branches import till_digits, without_branch
from gpumatch_kernels.merchants.reading.context import is_persons_name, is_wording
from gpumatch_kernels.merchants.reading.cutting import (
    AT_DOMAIN,
    AT_END,
    AT_REFERENCE,
    AT_STORE,
    AT_SUFFIX,
    NO_PREFIX,
    after_wallet,
    glued_suffix_size,
    name_start,
    name_stop,
    needs_its_ending,
    prefix_at,
    without_suffixes,
)
from gpumatch_kernels.merchants.reading.signs import SIGNS, chance_of, note_signs
from gpumatch_kernels.merchants.reading.tokens import (
    APOSTROPHE,
    BLANK,
    DOT,
    FACILITATOR,
    FIRST,
    FLAGS,
    FORM,
    HASH,
    IS_AIRLINE,
    IS_ENGLISH,
    IS_LAST_SUFFIX,
    IS_PREFIX,
    KEY,
    KIND,
    LETTERS,
    LONGEST_CARD_NAME,
    MARK,
    MIXED,
    NAME_END,
    NUMBER,
    PREFIX,
    REGION,
    STAR,
    START,
    STEP,
    STOP,
    SUFFIX_STOP,
    TAG,
    TOWN_REST,
    TOWN_START,
    WALLET,
    WEB,
    WHOLE_NAME,
    LearnedBuffers,
    TokenBuffers,
    VocabularyBuffers,
    size_of,
)
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.text import TextBuffers

TEXT_NAMES = ("facilitator", "text", "name", "town", "region", "domain", "store")
OF_FACILITATOR, OF_TEXT, OF_NAME, OF_TOWN, OF_REGION, OF_DOMAIN, OF_STORE, TEXTS = range(len(TEXT_NAMES) + 1)
MARK_NAMES = ("is_person", "has_facilitator", "has_number", "is_domain", "ends_field", "from_statement")
AIRLINES = 0
"""The addition that tells UNITED before a ticket number from any other."""
PAYPAL_WIDTH, SHORTEST_TICKET = 11, 11
PAYPAL, VIA, EB, EBA, EBAY = (int.from_bytes(word) for word in (b"PAYPAL", b"VIA", b"EB", b"EBA", b"EBAY"))
CLOSING_BRACKET, PLUS, EXCLAMATION_MARK, LAST_ASCII = b")+!~"


class AdditionBuffers(NamedTuple):
    """The texts that a part can have without their being in its line: AIRLINES, and then the facilitators' names."""

    of_entry: Array
    """For each entry of the vocabulary that is a prefix, its facilitator."""
    texts: TextBuffers


class PartBuffers(NamedTuple):
    """The parts of some lines, one part after another. A text is a span of the lines' data and then an addition."""

    starts: Array
    stops: Array
    additions: Array
    """Positions among the vocabulary's additions, or -1."""
    marks: Array
    signs: Array
    """SIGNS for each line, one line after another."""
    probabilities: Array


def find_parts(
    first: int,
    last: int,
    lines: TextBuffers,
    tokens: TokenBuffers,
    vocabulary: VocabularyBuffers,
    addition_of: Array,
    learned: LearnedBuffers,
    types: Array,
    type_margins: Array,
    sign_weights: Array,
    parts: PartBuffers,
) -> None:
    """Kernel: find the parts of each tagged line. `addition_of` gives the name of each entry that is a prefix."""
    count = len(types)
    for row in range(first, last):
        origin, end = lines.offsets[row], lines.offsets[row + 1]
        line, keys = lines.data[origin:end], tokens.keys[origin:end]
        cells, stop = tokens.cells[tokens.offsets[row] : tokens.offsets[row + 1]], tokens.stops[row]
        starts, stops = parts.starts[row::count], parts.stops[row::count]
        additions, marks = parts.additions[row::count], parts.marks[row::count]
        for text in range(TEXTS):
            starts[text], stops[text], additions[text] = 0, 0, -1

        field, field_stop, outer = find_field(keys, cells, stop, types[row], starts, stops)
        has_wording, text, is_paypal = field > FIRST or field_stop < stop, field, False
        for _ in range(3):  # prefixes stack
            text = after_wallet(cells, text, field_stop)
            entry, after = prefix_at(keys, cells, text, field_stop, vocabulary, learned)
            if entry == NO_PREFIX:
                break
            if outer == NO_PREFIX:
                outer = entry
                if entry < 0:
                    starts[OF_FACILITATOR], stops[OF_FACILITATOR] = cells[text + START], cells[after - STEP + STOP]
            is_paypal, text = packed(keys, cells[text + KEY], cells[after + KEY]) == PAYPAL, after
        additions[OF_FACILITATOR] = addition_of[outer] if outer > 0 else -1
        if is_paypal:
            field_stop = paypal_stop(keys, cells, text, field_stop)

        start, store = name_start(line, cells, text, field_stop)
        is_web = cells[text + KIND] == WEB
        name_end, reason, cause = name_stop(line, keys, cells, start, field_stop, is_web)
        is_plain_end = reason == AT_END
        if reason == AT_STORE or (reason == AT_END and cells[cause + MARK] == HASH and cells[cause + FORM] == NUMBER):
            store = cause
        if store:
            starts[OF_STORE], stops[OF_STORE] = cells[store + START], cells[store + STOP]
        shortened = name_end
        if name_end == field_stop < stop:
            shortened = without_branch(keys, cells, start, name_end, stop)
        shortened = without_suffixes(keys, cells, start, shortened)
        is_plain_end, name_end = is_plain_end and shortened == name_end, shortened
        starts[OF_TEXT], stops[OF_TEXT] = cells[text + START], closed(line, cells, field_stop, vocabulary.classes)
        starts[OF_NAME], stops[OF_NAME] = cells[start + START], closed(line, cells, name_end, vocabulary.classes)
        if reason == AT_DOMAIN:
            starts[OF_DOMAIN], stops[OF_DOMAIN] = cells[start + START], domain_stop(cells, cause, stop)
            if needs_its_ending(cells, start, name_end):
                stops[OF_NAME] = stops[OF_DOMAIN]
        if name_end == start + STEP and cells[start + STOP] - cells[start + START] == size_of(cells, start):
            suffix_size = glued_suffix_size(keys, cells, start, vocabulary)
            if suffix_size and line[cells[start + STOP] - suffix_size] <= LAST_ASCII:
                stops[OF_NAME], is_plain_end = cells[start + STOP] - suffix_size, False
        if name_end > start + STEP:
            stops[OF_NAME] -= till_digits(line, cells, name_end - STEP, vocabulary.classes) * (reason != AT_DOMAIN)
        if is_ticket(cells, start, name_end):
            stops[OF_NAME], additions[OF_NAME] = cells[start + STOP], AIRLINES
        if stop == FIRST:  # nothing but punctuation
            starts[OF_TEXT], starts[OF_NAME], stops[OF_TEXT], stops[OF_NAME] = 0, 0, len(line), len(line)
        elif is_plain_end and field_stop == stop and cells[stop + START] < len(line):  # too many tokens
            stops[OF_TEXT], stops[OF_NAME] = len(line), len(line)
        for part in range(TEXTS):
            starts[part] += origin
            stops[part] += origin

        is_long = cells[stop - STEP + STOP] - cells[FIRST + START] > LONGEST_CARD_NAME
        marks[0] = is_plain_end and is_persons_name(cells, start, name_end)
        marks[1] = outer != NO_PREFIX
        marks[2] = store > 0 or reason >= AT_REFERENCE or cells[cause + FORM] > MIXED
        marks[3] = reason == AT_DOMAIN or is_web
        marks[4] = is_plain_end and field_stop == stop
        marks[5] = (is_long or has_wording) and reason != AT_SUFFIX and reason != AT_STORE
        signs = parts.signs[row * SIGNS : (row + 1) * SIGNS]
        note_signs(cells, start, name_end, stop, is_plain_end, has_wording, types[row], type_margins[row], signs)
        parts.probabilities[row] = chance_of(signs, sign_weights)


def find_field(keys: Array, cells: Array, stop: int, kind: int, starts: Array, stops: Array) -> tuple[int, int, int]:
    """Note a line's town and region. Return the tokens that the merchant sent, and a facilitator named elsewhere.

    A line with no name has all of its tokens for one.
    """
    field, field_stop, outer = stop, stop, NO_PREFIX
    for token in range(FIRST, stop, STEP):
        tag = cells[token + TAG]
        if WHOLE_NAME <= tag <= NAME_END:
            field, field_stop = min(field, token), token + STEP
        elif tag == TOWN_START and stops[OF_TOWN] == 0:
            starts[OF_TOWN], stops[OF_TOWN] = cells[token + START], cells[token + STOP]
        elif tag == TOWN_REST and stops[OF_TOWN] == cells[token - STEP + STOP]:
            stops[OF_TOWN] = cells[token + STOP]
        elif tag == REGION and stops[OF_REGION] == 0:
            starts[OF_REGION], stops[OF_REGION] = cells[token + START], cells[token + STOP]
    if field == stop or kind != 0:
        return FIRST, stop, NO_PREFIX
    while cells[field - STEP + TAG] == FACILITATOR:
        field -= STEP
    if cells[field + MARK] == STAR and cells[field - STEP + FORM] == LETTERS and not is_wording(cells, field - STEP):
        field -= STEP
    if cells[field_stop + MARK] == STAR and cells[field_stop + FORM] == LETTERS:  # UBER *EATS
        field_stop += STEP
    for token in range(stop - STEP, FIRST - STEP, -STEP):
        is_via = packed(keys, cells[token - STEP + KEY], cells[token + KEY]) == VIA
        is_long = (
            token < field
            and size_of(cells, token) > 5
            and cells[token + KIND] != WALLET
            and not cells[token + FLAGS] & IS_ENGLISH
        )
        is_named = cells[token + FLAGS] & IS_PREFIX and (cells[token + TAG] == FACILITATOR or is_via or is_long)
        if is_named and not field <= token < field_stop:
            outer = cells[token + PREFIX]
            is_legal_form = cells[field + FLAGS] & IS_LAST_SUFFIX or cells[field + SUFFIX_STOP]
            is_short = field_stop <= field + 2 * STEP
            is_only_wording = is_short and is_wording(cells, field) and is_wording(cells, field_stop - STEP)
            if is_legal_form or is_only_wording:  # PayPal, with no seller
                return token, token + STEP, NO_PREFIX
    return field, field_stop, outer


def paypal_stop(keys: Array, cells: Array, start: int, stop: int) -> int:
    """Return the token after a seller's name. PayPal cuts it at 11 characters, and may add a town or a marketplace."""
    for token in range(start + STEP, stop, STEP):
        size, word = (
            cells[token - STEP + STOP] - cells[start + START],
            packed(keys, cells[token + KEY], cells[token + STEP + KEY]),
        )
        if cells[token + MARK] == BLANK and 4 <= size <= PAYPAL_WIDTH:
            if word == EBAY or (token == stop - STEP and word in (EB, EBA)):
                return token
            if size == PAYPAL_WIDTH and token == start + STEP:
                return token
    return stop


def closed(line: Array, cells: Array, stop: int, classes: Array) -> int:
    """Return where the tokens before `stop` end, with a bracket or sign that closes them: (UK), PARAMOUNT+, YAHOO!"""
    at = cells[stop - STEP + STOP]
    if at < cells[stop + START]:
        at += (
            line[at] == CLOSING_BRACKET
            or line[at] == PLUS
            or line[at] == EXCLAMATION_MARK
            or classes[line[at]] == APOSTROPHE
        )
    return at  # type: ignore[no-any-return]


def domain_stop(cells: Array, ending: int, stop: int) -> int:
    """Return where a web address ends, given the first token of its ending."""
    while ending + STEP < stop and cells[ending + STEP + MARK] == DOT:
        ending += STEP
    return cells[ending + STOP]  # type: ignore[no-any-return]


def is_ticket(cells: Array, start: int, stop: int) -> bool:
    """Tell whether a name is an airline's first word, with at most a cut AIR and then a ticket number after it."""
    is_short = stop == start + STEP or (stop == start + 2 * STEP and size_of(cells, start + STEP) <= 3)
    has_number = cells[stop + FORM] == NUMBER and size_of(cells, stop) >= SHORTEST_TICKET
    return bool(cells[start + FLAGS] & IS_AIRLINE and is_short and has_number)
