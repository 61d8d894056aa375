"""Whether the words around an alias leave it the brand, or make it a namesake."""

from typing import NamedTuple

from gpumatch_kernels.merchants.brands import (
    ALONE,
    ANYWHERE,
    BRANCH,
    CERTAIN,
    LEADING,
    NO_MATCH,
    POSSIBLE,
    WITHIN,
    BrandBuffers,
    size_of,
    suits,
)
from gpumatch_kernels.merchants.lexicon import NOT_ENGLISH, WordMeanings
from gpumatch_kernels.primitives import Array

SHORTEST_WHOLE = 7
"""An alias with fewer letters than this, at the end of a cut name, may be the start of any word."""


class AliasRun(NamedTuple):
    """An alias, and the words from `start` up to `stop` that spell it, within the words of a name."""

    alias: int
    name_start: int
    start: int
    stop: int
    name_stop: int


def judge_run(
    run: AliasRun, bounds: Array, meanings: WordMeanings, known: BrandBuffers, is_cut: bool, is_person: bool
) -> int:
    """Return the kind of match that a run of words is, in a name that may be cut or may look like a person's."""
    alias, name_start, start, stop, name_stop = run
    traits, starts_name = known.traits, start == name_start
    reach, is_coined, is_long = traits.reach[alias], traits.is_coined[alias], traits.word_count[alias] > 1
    is_initials = is_long and size_of(known, alias) == traits.word_count[alias]
    is_glued = is_long and stop == start + 1
    rest_fits, has_other_trade, is_namesake = read_rest(run, meanings, known)

    # MCDONALDS PLUMBING: the brand keeps out of that trade.
    if is_namesake:
        return NO_MATCH
    # KOHLS, MARTIN PAUL: many brands are surnames.
    if is_person and stop < name_stop and meanings.is_person[stop] and not is_long and reach < ANYWHERE:
        return NO_MATCH
    # M S D C: the initials go on, so they are not M&S.
    if is_initials and stop < name_stop and is_letter(bounds, meanings, stop):
        return NO_MATCH
    # SMART IT: an ordinary word is not S-Mart. The curated brands' glued forms, such as PAYLESS, are meant.
    if is_glued and meanings.band[start] < NOT_ENGLISH and not traits.is_curated[alias]:
        return NO_MATCH
    # ATL MED CTR STARBUCKS: the table says that nobody else writes this.
    if reach == ANYWHERE:
        return CERTAIN
    if not starts_name:
        # BRIGHTWHEEL & MOBIL: a cut name may end in the start of a longer word.
        may_be_fragment = is_cut and stop == name_stop and size_of(known, alias) < SHORTEST_WHOLE
        if may_be_fragment and not traits.is_chain[alias]:
            return NO_MATCH
        # VANHOF & BLOKKER in Toronto: only a brand that is well known here is likelier than a namesake.
        if traits.is_foreign[alias] or not traits.is_curated[alias]:
            return NO_MATCH
        return judge_within(run, bounds, meanings, known, rest_fits, has_other_trade)
    # AMZN MKTP US: the table says that nobody else starts with this.
    if reach == LEADING:
        return CERTAIN
    # SHELL: it is the whole name.
    if stop == name_stop:
        return CERTAIN
    # HM PRISON, DR KENDALL: two letters without their & stand for too many things.
    if is_initials and is_glued and not (rest_fits and traits.is_curated[alias]):
        return NO_MATCH
    # SHELL FUEL 0417: the rest is a place, a number, filler or the brand's own trade.
    if rest_fits and (traits.is_curated[alias] or is_coined or is_long):
        return BRANCH
    # SHELL AQUEDUCT: the brand has more branches than any list has places.
    if traits.is_chain[alias] and not has_other_trade:
        return BRANCH
    if is_coined or is_long:
        return POSSIBLE
    # SONIC FOUNDRY, TARGET SPECIALTY PRODUCTS: one ordinary word before another trade, or before a phrase, is chance.
    return NO_MATCH if has_other_trade or count_ordinary_words(meanings, stop, name_stop) > 1 else POSSIBLE


def count_ordinary_words(meanings: WordMeanings, start: int, stop: int) -> int:
    """Return how many of some words are English, or short for English, and name no place."""
    count = 0
    for word in range(start, stop):
        count += meanings.band[word] < NOT_ENGLISH and not meanings.is_place[word]
    return count


def read_rest(run: AliasRun, meanings: WordMeanings, known: BrandBuffers) -> tuple[bool, bool, bool]:
    """Tell whether the words after an alias fit its brand, name another trade, and name one that it keeps out of."""
    alias, _, _, stop, name_stop = run
    rest_fits, has_other_trade, is_namesake = True, False, False
    for word in range(stop, name_stop):
        trade = meanings.trade[word]
        if meanings.is_filler[word] or meanings.is_region[word] or meanings.has_digit[word]:
            continue
        if suits(known.trades, known.brand[alias], trade):
            continue
        # DELTA TORONTO: an airline has no branches. And many ordinary words are towns too.
        is_town = meanings.is_place[word] and meanings.band[word] >= NOT_ENGLISH - 1
        rest_fits &= is_town and known.traits.has_branches[alias]
        has_other_trade |= trade >= 0
        if word - stop >= 3:
            continue
        # MCDONALDS LAW OFFICE: the trade ends the name, or nearly.
        if known.trades.is_independent[trade] and word >= name_stop - 2:
            is_namesake = True
        # SAFEWAY DRIVING SCHOOL, but not STARBUCKS UNIVERSITY: only some outlets are named after a venue.
        if known.trades.is_venue[trade] and word == name_stop - 1 and known.traits.reach[alias] < ANYWHERE:
            is_namesake = True
    # TESCO CHURCH STRETTON: a trade's word before a place is part of that place.
    return rest_fits, has_other_trade, is_namesake and not meanings.is_place[name_stop - 1]


def judge_within(
    run: AliasRun,
    bounds: Array,
    meanings: WordMeanings,
    known: BrandBuffers,
    rest_fits: bool,
    has_other_trade: bool,
) -> int:
    """Return WITHIN if the words before an alias only say where or whose the branch is, and else NO_MATCH."""
    alias, name_start, start, stop, _ = run
    traits = known.traits
    is_coined, is_long, may_lead = traits.is_coined[alias], traits.word_count[alias] > 1, traits.reach[alias] > ALONE
    is_chain = traits.is_chain[alias]
    after_codes, after_whose, after_incidentals, after_trade = True, True, True, False
    for word in range(name_start, start):
        size, is_person = bounds[word + 1] - bounds[word], meanings.is_person[word]
        is_where = meanings.is_place[word] or meanings.has_digit[word]
        after_codes &= meanings.is_filler[word] or (size < 4 and meanings.band[word] > 2 and not is_person)
        after_whose &= is_where or is_person or size < 3 or meanings.is_coined[word]
        after_incidentals &= meanings.is_incidental[word]
        after_trade |= meanings.trade[word] >= 0

    # FAWCETT TRACTOR SUPPLY only says what it sells.
    if traits.is_descriptive[alias] and not after_incidentals:
        return NO_MATCH
    # I R M S, MALVERN LINK T/O and M A C HOTELS spell a brand by chance.
    continues_initials = is_letter(bounds, meanings, start - 1) and is_letter(bounds, meanings, start)
    if continues_initials or is_letter(bounds, meanings, stop - 1):
        return NO_MATCH
    # HALVORSEN BODY SHOP, HR ONE STOP, KING MIDAS: what is not sure even at the start of a name is less so inside one.
    if not may_lead and not is_chain and not (is_coined and is_long):
        return NO_MATCH
    # DD BRITISH GAS: a bank's code, or a word such as ONLINE, can come before any brand.
    if after_codes and rest_fits and (is_long or may_lead):
        return WITHIN
    if not traits.has_branches[alias] or meanings.is_filler[start]:
        return NO_MATCH
    # AIRPORT T2 DUNKIN: nobody else has so odd a name.
    is_unmistakable = is_coined and (is_chain or may_lead)
    if is_unmistakable and not after_trade and not has_other_trade:
        return WITHIN
    # OXFORD KFC, ALI AND MIRA'S NO FRILLS: a place or an owner comes first.
    is_recognizable = is_chain or (not traits.is_personal[alias] and (is_coined or is_long))
    if is_recognizable and after_whose and (rest_fits or (is_unmistakable and not has_other_trade)):
        return WITHIN
    return NO_MATCH


def is_letter(bounds: Array, meanings: WordMeanings, word: int) -> bool:
    """Tell whether a word is a single letter."""
    return bounds[word + 1] - bounds[word] == 1 and not meanings.has_digit[word]
