"""What the classifier is told about a pair of names. `columns` says what each figure means."""

from gpumatch_kernels.grouping.columns import LONG, PAIR, SHORT, STEM, WIDTH, SideColumns
from gpumatch_kernels.grouping.facts import (
    AFTER_COMMA,
    COINED,
    CONNECTIVE,
    CONTINUES_PLACE,
    DIGIT,
    FILLER,
    HAS_BRANCHES,
    HAS_FACILITATOR,
    HAS_NUMBER,
    IS_CURATED,
    IS_CUT,
    IS_DOMAIN,
    NAMING,
    OWNER,
    PERSON,
    REGION,
    SET_OFF,
    TELLING,
    TOWN,
    TRADE,
    NameBuffers,
    NameFacts,
    WordFacts,
    count_kind,
    key_span,
)
from gpumatch_kernels.grouping.families import FAMILY, FAMILY_WIDTH, LARGEST, Families
from gpumatch_kernels.merchants.brands import BrandTrades, suits
from gpumatch_kernels.merchants.lexicon import LexiconBuffers
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.table import find_key
from gpumatch_kernels.text import common_prefix
from gpumatch_kernels.words import WordBuffers

MOST_MATCHED = 12
"""How many words of each rest are looked for in the other."""


def describe_pairs(
    first: int,
    last: int,
    names: NameBuffers,
    families: Families,
    trades: BrandTrades,
    lexicon: LexiconBuffers,
    shorts: Array,
    longs: Array,
    matrix: Array,
) -> None:
    """Kernel: fill in the evidence on each pair that comes from the names' words."""
    words, of_word, of_name = names.words, names.of_word, names.of_name
    for row in range(first, last):
        pair, short, long = matrix[row * WIDTH : (row + 1) * WIDTH], shorts[row], longs[row]
        (short_start, short_stop), (long_start, long_stop) = key_span(words, short), key_span(words, long)
        shared = common_prefix(words.data, short_start, short_stop, words.data, long_start, long_stop)
        pair[PAIR.shared], pair[PAIR.shared_share] = shared, shared / max(short_stop - short_start, 1)

        short_rest, long_rest = first_word_past(words, short, shared), first_word_past(words, long, shared)
        short_stem, long_stem = words.bounds[short_rest] - short_start, words.bounds[long_rest] - long_start
        pair[STEM.size] = min(short_stem, long_stem)
        # A glued name has no word ends to go by, so the stem is read from the name that has more of it in words.
        name, rest = (short, short_rest) if short_stem > long_stem else (long, long_rest)
        describe_stem(pair, words.bounds, of_word, words.offsets[name], rest)
        describe_family(pair, families, words.offsets[name], rest)
        for side, name, rest in ((SHORT, short, short_rest), (LONG, long, long_rest)):
            describe_side(pair, side, words, of_word, of_name, name, rest, shared)
            # The letters that are left of the word in which the pair parts may be a word that was glued on.
            tail = words.bounds[words.offsets[name]] + shared
            size = max(int(pair[side.next_size] - pair[side.into_word]), 0)
            entry = find_key(lexicon.words, words.data, tail, tail + size) if size > 1 else -1
            pair[side.tail_size], pair[side.tail_band] = size, lexicon.band[entry]
            pair[side.tail_is_incidental] = lexicon.is_filler[entry] | (lexicon.place[entry] != 0)

        short_end, long_end = words.offsets[short + 1], words.offsets[long + 1]
        match_rests(pair, words, of_word.kinds, short_rest, short_end, long_rest, long_end)
        short_trade = first_trade(of_word.trade, short_rest, short_end)
        long_trade = first_trade(of_word.trade, long_rest, long_end)
        pair[PAIR.same_trade] = (2 * (short_trade == long_trade) - 1) * (min(short_trade, long_trade) >= 0)
        pair[PAIR.foreign_trade] = 0
        if of_name.brand[short] >= 0 and long_trade >= 0 and not suits(trades, of_name.brand[short], long_trade):
            pair[PAIR.foreign_trade] = 1 + (trades.is_independent[long_trade] | trades.is_venue[long_trade])

        low, high = of_name.mcc_low, of_name.mcc_high
        shares_low = (low[short] == low[long]) | (low[short] == high[long])
        shares_high = (high[short] == low[long]) | (high[short] == high[long])
        pair[PAIR.same_mcc] = (2 * (shares_low | shares_high) - 1) * (min(low[short], low[long]) >= 0)

        pair[PAIR.both_rest_telling] = min(pair[SHORT.rest_telling], pair[LONG.rest_telling])
        continues_place = min(pair[SHORT.next_continues_place], pair[LONG.next_continues_place])
        pair[PAIR.both_next_continues_place] = continues_place


def first_word_past(words: WordBuffers, name: int, size: int) -> int:
    """Return a name's first word that does not end within so many bytes, or else the word after its last."""
    word: int = words.offsets[name]
    limit = words.bounds[word] + size
    while word < words.offsets[name + 1] and words.bounds[word + 1] <= limit:
        word += 1
    return word


def first_trade(trades: Array, start: int, stop: int) -> int:
    """Return the first trade that a run of words names, or -1."""
    trade = -1
    for word in range(stop - 1, start - 1, -1):
        if trades[word] >= 0:
            trade = trades[word]
    return trade


def has_kind(kinds: int, kind: int) -> int:
    """Return 1 or 0 for whether a word is of a kind, or -1 if its kinds are -1 because there is no such word."""
    return min(kinds & kind, 1) if kinds >= 0 else -1


def describe_stem(pair: Array, bounds: Array, facts: WordFacts, start: int, stop: int) -> None:
    """Fill in the figures of the words from `start` up to `stop`."""
    kinds, rarity = facts.kinds, 0
    for word in range(start, stop):
        band = facts.band[word]
        worth = 0 if kinds[word] & (TRADE | FILLER | REGION) else 2 if kinds[word] & (TOWN | PERSON) else band
        rarity += min(worth, band + 1) * min(bounds[word + 1] - bounds[word], 6)
    pair[STEM.words], pair[STEM.rarity] = stop - start, rarity
    for column, kind in (
        (STEM.trade, TRADE),
        (STEM.town, TOWN),
        (STEM.person, PERSON),
        (STEM.coined, COINED),
        (STEM.telling, TELLING),
        (STEM.naming, NAMING),
        (STEM.connective, CONNECTIVE),
    ):
        pair[column] = count_kind(kinds, start, stop, kind)

    pair[STEM.first_size], pair[STEM.first_band] = bounds[start + 1] - bounds[start], facts.band[start]
    pair[STEM.first_person], pair[STEM.first_owner] = has_kind(kinds[start], PERSON), has_kind(kinds[start], OWNER)
    pair[STEM.first_town], pair[STEM.first_follows] = has_kind(kinds[start], TOWN), facts.follows[start]

    last, last_kinds = stop - 1, -1
    pair[STEM.last_size] = pair[STEM.last_band] = pair[STEM.last_follows] = -1
    if last >= start:
        last_kinds, pair[STEM.last_size] = kinds[last], bounds[stop] - bounds[last]
        pair[STEM.last_band], pair[STEM.last_follows] = facts.band[last], facts.follows[last]
    pair[STEM.last_trade], pair[STEM.last_connective] = has_kind(last_kinds, TRADE), has_kind(last_kinds, CONNECTIVE)


def describe_family(pair: Array, families: Families, start: int, stop: int) -> None:
    """Fill in the figures of the names that start with the words from `start` up to `stop`, or 0 if there are none."""
    pair[STEM.first_names] = families.figures[families.of_word[start] * FAMILY_WIDTH + FAMILY.names]
    row, exists = families.of_word[max(stop - 1, start)] * FAMILY_WIDTH, stop > start
    family = families.figures[row : row + FAMILY_WIDTH]
    size = family[FAMILY.names]
    has_several_trades = family[FAMILY.highest_trade] > LARGEST - family[FAMILY.lowest_trade]
    pair[STEM.family_names], pair[STEM.family_alone] = exists * size, exists * family[FAMILY.alone]
    pair[STEM.family_continuations] = exists * family[FAMILY.continuations]
    pair[STEM.family_has_several_trades] = exists & has_several_trades
    pair[STEM.family_branch_share] = exists * family[FAMILY.branches] / size
    pair[STEM.family_trade_share] = exists * family[FAMILY.trading] / size
    pair[STEM.family_number_share] = exists * family[FAMILY.numbered] / size


def describe_side(
    pair: Array,
    side: SideColumns,
    words: WordBuffers,
    of_word: WordFacts,
    of_name: NameFacts,
    name: int,
    rest: int,
    shared: int,
) -> None:
    """Fill in the figures of one name, whose words from `rest` on are its rest."""
    bounds, kinds, flags, stop = words.bounds, of_word.kinds, of_name.flags[name], words.offsets[name + 1]
    parts_at = bounds[words.offsets[name]] + shared
    pair[side.left_over], pair[side.into_word] = bounds[stop] - parts_at, parts_at - bounds[rest]
    pair[side.ends_in_connective] = (kinds[stop - 1] & CONNECTIVE != 0) & (bounds[stop] - bounds[stop - 1] > 1)
    pair[side.brand] = 2 * (of_name.brand[name] >= 0) + 2 * (flags & IS_CURATED != 0) + (flags & HAS_BRANCHES != 0)
    pair[side.is_cut], pair[side.is_domain] = flags & IS_CUT != 0, flags & IS_DOMAIN != 0
    pair[side.has_facilitator], pair[side.has_number] = flags & HAS_FACILITATOR != 0, flags & HAS_NUMBER != 0
    pair[side.descriptors], pair[side.rest_words] = of_name.descriptors[name], stop - rest
    for column, kind in (
        (side.rest_trade, TRADE),
        (side.rest_town, TOWN),
        (side.rest_filler, FILLER),
        (side.rest_coined, COINED),
        (side.rest_telling, TELLING),
        (side.rest_person, PERSON),
    ):
        pair[column] = count_kind(kinds, rest, stop, kind)

    next_kinds = -1
    pair[side.next_size] = pair[side.next_band] = pair[side.next_follows] = pair[side.next_extends] = -1
    if rest < stop:
        next_kinds, pair[side.next_size] = kinds[rest], bounds[rest + 1] - bounds[rest]
        pair[side.next_band], pair[side.next_follows] = of_word.band[rest], of_word.follows[rest]
        pair[side.next_extends] = of_word.extends[rest] / (of_word.follows[rest] + 1)
    for column, kind in (
        (side.next_trade, TRADE),
        (side.next_town, TOWN),
        (side.next_person, PERSON),
        (side.next_digit, DIGIT),
        (side.next_continues_place, CONTINUES_PLACE),
        (side.is_set_off, SET_OFF),
        (side.is_after_comma, AFTER_COMMA),
    ):
        pair[column] = has_kind(next_kinds, kind)


def match_rests(
    pair: Array, words: WordBuffers, kinds: Array, short_rest: int, short_end: int, long_rest: int, long_end: int
) -> None:
    """Fill in how many words of the two rests are forms of each other, in any order."""
    short_unmatched, long_unmatched = pair[SHORT.rest_telling], pair[LONG.rest_telling]
    matched, taken = 0, 0
    pair[PAIR.next_words_match] = 0
    for word in range(short_rest, min(short_end, short_rest + MOST_MATCHED)):
        for place in range(min(long_end - long_rest, MOST_MATCHED)):
            if not taken >> place & 1 and is_form_of(words.data, words.bounds, word, long_rest + place):
                matched, taken = matched + 1, taken | 1 << place
                short_unmatched -= kinds[word] & TELLING != 0
                long_unmatched -= kinds[long_rest + place] & TELLING != 0
                if word == short_rest and place == 0:
                    pair[PAIR.next_words_match] = 1
                break
    pair[PAIR.matched_words] = matched
    pair[SHORT.rest_unmatched], pair[LONG.rest_unmatched] = short_unmatched, long_unmatched

    start, stop = words.bounds[short_end - 1], words.bounds[short_end]
    other_start, other_stop = words.bounds[long_end - 1], words.bounds[long_end]
    shared = common_prefix(words.data, start, stop, words.data, other_start, other_stop)
    pair[PAIR.same_last_word] = shared == max(stop - start, other_stop - other_start)


def is_form_of(data: Array, bounds: Array, word: int, other: int) -> bool:
    """Tell whether two words start alike, and the letters of the shorter stand in order in the longer: SVC, SERVICE."""
    if bounds[word + 1] - bounds[word] > bounds[other + 1] - bounds[other]:
        word, other = other, word
    at, stop = bounds[word], bounds[word + 1]
    if at == stop or data[at] != data[bounds[other]]:
        return False
    for position in range(bounds[other], bounds[other + 1]):
        if at < stop and data[at] == data[position]:
            at += 1
    return bool(at == stop)
