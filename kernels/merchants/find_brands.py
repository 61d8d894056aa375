"""Finding the known brand that a descriptor names."""

from typing import NamedTuple

from gpumatch_kernels.merchants.brands import (
    ALONE,
    ANYWHERE,
    BRANCH,
    CERTAIN,
    CHAIN,
    LEADING,
    NO_MATCH,
    POSSIBLE,
    SPELLING,
    BrandBuffers,
    size_of,
)
from gpumatch_kernels.merchants.lexicon import NOT_ENGLISH, WordMeanings
from gpumatch_kernels.merchants.namesakes import SHORTEST_WHOLE, AliasRun, judge_run
from gpumatch_kernels.names.normalizing import is_digit
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.table import IndexBuffers, find_key
from gpumatch_kernels.words import WordBuffers

LONGEST_ALIAS, LATEST_START = 6, 32
"""Both are in words. The second bounds the work on a very long name."""
LONGEST_GLUED = 14
LONGEST_OVERLAP, SHORTEST_OVERLAPPING = 9, 6
"""How far a word that lies across an alias's end may reach to each side, and its least length."""
LONGEST_RUN_ON, SHORTEST_REFERENCE = 9, 6
"""The longest word that an order's reference is run on to, and the reference's least length."""
PREFIX_SIZE = 3
WORST_RANK = 1 << 60


class BrandEvidence(NamedTuple):
    """What is known of each descriptor, and of the corpus."""

    names: WordBuffers
    meanings: WordMeanings
    """Of the names' words."""
    texts: WordBuffers
    """All that the merchant sent, from which the name was cut."""
    is_merchant: Array
    is_cut: Array
    is_person: Array
    chains: IndexBuffers
    english: IndexBuffers
    bands: Array
    """The band of each entry of `english`."""


def find_brands(
    first: int, last: int, evidence: BrandEvidence, known: BrandBuffers, found: Array, matches: Array
) -> None:
    """Kernel: find each descriptor's kind of match, and its alias. For a CHAIN, find the chain's word instead."""
    names, texts = evidence.names, evidence.texts
    for row in range(first, last):
        found[row], matches[row] = -1, NO_MATCH
        if not evidence.is_merchant[row]:
            continue
        alias, match = find_in_name(row, evidence, known)
        name_size = names.bounds[names.offsets[row + 1]] - names.bounds[names.offsets[row]]
        in_text = find_in_text(texts, row, known)
        # AMAZON ROOFING: the name has shown this alias to be a namesake.
        if in_text >= 0 and not (in_text == alias and match == NO_MATCH):
            # UBER *EATS, WAL*MART: the name has lost a product, or a part of the brand.
            if match == NO_MATCH:
                says_more = size_of(known, in_text) >= name_size
            else:
                says_more = size_of(known, in_text) > size_of(known, alias)
            # HILTON 0412 STARBUCKS: the name has lost an alias that counts anywhere.
            if says_more or (known.traits.reach[in_text] == ANYWHERE and match > BRANCH):
                alias, match = in_text, CERTAIN
        if match != NO_MATCH:
            found[row], matches[row] = alias, match
            continue
        word = find_closing_chain(row, evidence)
        if word >= 0:
            found[row], matches[row] = word, CHAIN


def rank_of(known: BrandBuffers, alias: int, match: int, place: int) -> int:
    """Return a number that is lowest for the surest match, then for an outlet, then for the first and longest alias."""
    is_host = 0 if known.traits.is_outlet[alias] else 1  # HILTON STARBUCKS KIOSK is not the hotel
    return ((max(match, BRANCH) * 2 + is_host) * LATEST_START + place) * (1 << 16) - size_of(known, alias)


def find_in_name(row: int, evidence: BrandEvidence, known: BrandBuffers) -> tuple[int, int]:
    """Return the best alias in a name and its kind of match. A namesake's alias is returned too, with NO_MATCH."""
    names, meanings, is_cut = evidence.names, evidence.meanings, evidence.is_cut[row]
    name_start, name_stop = names.offsets[row], names.offsets[row + 1]
    best, best_match, best_rank = -1, NO_MATCH, WORST_RANK
    for start in range(name_start, min(name_stop, name_start + LATEST_START)):
        longest = min(start + LONGEST_ALIAS, name_stop)
        # Each run of words is tried as an alias. The last turn tries the rest of the name as one that was cut short.
        for turn in range(start + 1, longest + 2):
            is_whole = turn <= longest
            stop = turn if is_whole else name_stop
            if is_whole:
                alias = find_key(known.aliases, names.data, names.bounds[start], names.bounds[stop])
            else:
                alias = find_cut_short(names, meanings, start, stop, start == name_start, known) if is_cut else -1
            if alias < 0:
                continue
            run = AliasRun(alias, name_start, start, stop, name_stop)
            match = judge_run(run, names.bounds, meanings, known, is_cut, evidence.is_person[row])
            if not is_whole:
                match = SPELLING if match < POSSIBLE else NO_MATCH
            rank = rank_of(known, alias, match, start - name_start)
            if rank < best_rank:
                best, best_match, best_rank = alias, match, rank
    if best_match >= SPELLING and (meanings.is_coined[name_start] or meanings.has_digit[name_start]):
        alias = find_misspelt(row, evidence, known)
        # CINESTARZ in Toronto is not Germany's CineStar.
        if alias >= 0 and not known.traits.is_foreign[alias] and rank_of(known, alias, SPELLING, 0) < best_rank:
            return alias, SPELLING
    return best, best_match


def find_cut_short(
    names: WordBuffers, meanings: WordMeanings, start: int, stop: int, is_first: bool, known: BrandBuffers
) -> int:
    """Return the alias that the closing words of a cut name are most of, or -1: NO FRIL."""
    last = stop - 1
    # BRITISH AIR: a name that ends in a common word is taken to be whole.
    if meanings.band[last] <= 2 and names.bounds[stop] - names.bounds[last] >= 3:
        return -1
    # SOUTHWEST: a word of its own is no part of a longer one.
    if start == last and not meanings.is_coined[last]:
        return -1
    entry = find_key(known.variants.spellings, names.data, names.bounds[start], names.bounds[stop])
    alias: int = known.variants.cut_short[entry]
    # LADY ACCESSORI: after other words, the start of a single word is more often that of an ordinary one.
    if alias >= 0 and start == last and not is_first and not known.traits.is_chain[alias]:
        return alias if names.bounds[stop] - names.bounds[start] == size_of(known, alias) - 1 else -1
    return alias


def find_misspelt(row: int, evidence: BrandEvidence, known: BrandBuffers) -> int:
    """Return the longest alias that a name misspells, or that is glued into its first word, or -1."""
    names, word = evidence.names, evidence.names.offsets[row]
    start, word_stop, name_stop = names.bounds[word], names.bounds[word + 1], names.bounds[names.offsets[row + 1]]
    # STARBUKS: a letter is dropped, or two are swapped.
    alias: int = known.variants.misspelt[find_key(known.variants.spellings, names.data, start, name_stop)]
    if alias >= 0:
        return alias
    # XQZSHUTTERSTOCK: a publisher that drops stars leaves a processor's three letters on the brand.
    if word_stop - start >= PREFIX_SIZE + SHORTEST_WHOLE:
        alias = find_key(known.aliases, names.data, start + PREFIX_SIZE, word_stop)
        if alias >= 0 and known.traits.reach[alias] > ALONE and known.traits.is_coined[alias]:
            return alias
    # STARBUCKSCARD: more letters are run on to a distinctive alias.
    for end in range(min(word_stop - 1, start + LONGEST_GLUED), start + SHORTEST_WHOLE - 1, -1):
        alias = find_key(known.aliases, names.data, start, end)
        if alias < 0 or known.traits.reach[alias] == ALONE:
            continue
        is_distinctive = known.traits.is_coined[alias] or known.traits.word_count[alias] > 1
        if is_distinctive and not is_inside_a_word(start, end, word_stop, evidence):
            return alias
    return -1


def is_inside_a_word(start: int, end: int, stop: int, evidence: BrandEvidence) -> bool:
    """Tell whether an English word lies across a position in a span, as PLANET lies across the end of PETPLAN."""
    for left in range(max(end - LONGEST_OVERLAP, start), end):
        for right in range(max(end + 1, left + SHORTEST_OVERLAPPING), min(end + LONGEST_OVERLAP, stop) + 1):
            if evidence.bands[find_key(evidence.english, evidence.names.data, left, right)] < NOT_ENGLISH:
                return True
    return False


def find_in_text(texts: WordBuffers, row: int, known: BrandBuffers) -> int:
    """Return the best alias that a text names for certain, or -1."""
    text_start, text_stop = texts.offsets[row], texts.offsets[row + 1]
    best, best_rank = -1, WORST_RANK
    for start in range(text_start, min(text_stop, text_start + LATEST_START)):
        least_reach = LEADING if start == text_start else ANYWHERE
        for last in range(start, min(start + LONGEST_ALIAS, text_stop)):
            word_start, word_stop = texts.bounds[last], texts.bounds[last + 1]
            # KINDLE SVCSM06RA38Q4: an order's reference may be run on to the second word, at any of its first letters.
            has_reference = (
                start == text_start and last == start + 1 and is_reference(texts.data, word_start, word_stop)
            )
            for end in range(
                word_start + PREFIX_SIZE if word_stop - word_start > PREFIX_SIZE else word_stop, word_stop + 1
            ):
                is_run_on = (
                    has_reference and end - word_start <= LONGEST_RUN_ON and word_stop - end >= SHORTEST_REFERENCE
                )
                if end == word_stop or is_run_on or starts_number(texts.data, end, word_stop):
                    alias = find_key(known.aliases, texts.data, texts.bounds[start], end)
                    if alias >= 0 and known.traits.reach[alias] >= least_reach:
                        rank = rank_of(known, alias, CERTAIN, start - text_start)
                        if rank < best_rank:
                            best, best_rank = alias, rank
    return best


def starts_number(data: Array, at: int, stop: int) -> bool:
    """Tell whether three digits are run on to a letter at a position, as in GOOGLE ADS7152572."""
    if at + 3 > stop or is_digit(data[at - 1]):
        return False
    return is_digit(data[at]) and is_digit(data[at + 1]) and is_digit(data[at + 2])


def is_reference(data: Array, start: int, stop: int) -> bool:
    """Tell whether a word has a letter after a digit, as the references of orders have."""
    for at in range(start + PREFIX_SIZE, stop - 1):  # noqa: SIM110 (kernels have no generators)
        if is_digit(data[at]) and not is_digit(data[at + 1]):
            return True
    return False


def find_closing_chain(row: int, evidence: BrandEvidence) -> int:
    """Return the word that ends a name if it is the invented name of a chain, or -1: AIRPORT T2 ZORBLAX."""
    names, meanings = evidence.names, evidence.meanings
    closing = names.offsets[row]
    for word in range(names.offsets[row], names.offsets[row + 1]):
        # FERN BAKERY ZORBLAX is a business of its own, and ZORBLAX is where it is.
        if meanings.trade[word] >= 0:
            return -1
        if not meanings.is_incidental[word]:
            closing = word
    if closing == names.offsets[row] or not meanings.is_coined[closing]:
        return -1
    return (
        closing if find_key(evidence.chains, names.data, names.bounds[closing], names.bounds[closing + 1]) >= 0 else -1
    )
