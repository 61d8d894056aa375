"""What terminals, facilitators, networks and banks make of a merchant's name."""

from functools import partial
from string import ascii_uppercase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from benchmarks.synthetic.draws import (
    Floats,
    Integers,
    Mask,
    changed,
    characters,
    digits,
    draw_distinct,
    join,
    pick,
    shuffled,
    skewed,
)
from benchmarks.synthetic.names import Names

# Commonest first.
STATES = (
    "CA TX FL NY PA IL OH GA NC MI NJ VA WA AZ TN MA IN MO MD WI CO MN SC AL LA KY OR OK CT UT IA NV AR KS MS NM NE ID "
    "WV HI NH ME MT RI DE SD ND AK VT WY"
)
TILL_FACILITATORS = ("SQ *", "TST* ", "TST*", "CLV*", "IN *", "SUMUP *", "IZ *", "ZETTLE_*")
WEB_FACILITATORS = ("PAYPAL *", "PP*", "SP ", "SP * ", "FS *", "WPY*")
LEGAL_SUFFIXES = (" INC", " LLC", " CO", " LTD", ", INC.", " CORP", " L.L.C.")
STORE_MARKS = (" #", " ", " # ", "#", " STORE ", " - ", "")
ORDER_MARKS = ("*", " ", "* ", " *", " ORDER ")
WALLETS = ("AplPay ", "APPLE PAY ", "GglPay ")
# The share of descriptors, and the words before and after them.
BANK_WORDINGS = (
    (0.03, "CHECKCARD |month|day| ", " |trace"),
    (0.02, "PURCHASE AUTHORIZED ON |month|/|day| ", " S|trace| CARD |card"),
    (0.03, "POS DEBIT ", ""),
    (0.02, "Debit Card Purchase - ", ""),
    (0.02, "", " |month|/|day"),
    (0.01, "", " CD |card"),
)
MONTHS = [f"{month:02}" for month in range(1, 13)]
DAYS = [f"{day:02}" for day in range(1, 29)]
NAME_WIDTHS = (22, 23, 25)
TOWN_WIDTH = 13
LONGEST_SHORT_PREFIX = 5
MOST_VARIANTS_OF_ONE_SHOP = 8
ATTEMPTS_WITHOUT_REFERENCE = 2


class Merchants:
    """Local shops, chains and online sellers, each with habits that its descriptors share."""

    def __init__(self, rng: Generator, variants: Integers) -> None:
        self.rng = rng
        size = len(variants)
        names = Names(rng)
        self.names = names.distinct(size)
        self.towns = pc.utf8_rtrim_whitespace(cut(shuffled(rng, names.words["town"]), TOWN_WIDTH))
        self.state_of_town = pick(rng, STATES.split(), len(self.towns))

        is_large = variants > MOST_VARIANTS_OF_ONE_SHOP
        self.is_online = self._chance(np.where(is_large, 0.3, 0.15), size)
        self.is_chain = ~self.is_online & (is_large | self._chance(0.05, size))
        facilitators = pc.if_else(self.is_online, pick(rng, WEB_FACILITATORS, size), pick(rng, TILL_FACILITATORS, size))
        self.facilitators = pc.if_else(~self.is_chain & self._chance(0.3, size), facilitators, "")
        self.suffixes = pc.if_else(self._chance(0.3, size), pick(rng, LEGAL_SUFFIXES, size), "")
        self.marks = pc.if_else(self.is_online, pick(rng, ORDER_MARKS, size), pick(rng, STORE_MARKS, size))
        self.phones = join(pick(rng, ("800-", "888-", "877-"), size), digits(rng, 3, size), "-", digits(rng, 4, size))
        self.home_towns = skewed(rng, len(self.towns), size)

    def descriptors(self, merchant: Integers) -> pa.Array:
        """Return a different descriptor for each entry of `merchant`."""
        return draw_distinct(len(merchant), lambda slots, attempt: self._draw(merchant[slots], attempt))

    def _draw(self, merchant: Integers, attempt: int) -> pa.Array:
        size = len(merchant)
        text = self._name_field(merchant)
        if attempt >= ATTEMPTS_WITHOUT_REFERENCE:  # this merchant is running out of ways to differ
            text = join(text, " ", digits(self.rng, 4 + attempt, size))
        text = self._with_place(text, merchant)
        text = changed(text, self._chance(0.04, size), pc.ascii_title)
        text = changed(text, self._chance(0.02, size), lambda some: join(pick(self.rng, WALLETS, len(some)), some))
        wording = np.searchsorted(np.cumsum([share for share, _, _ in BANK_WORDINGS]), self.rng.random(size))
        for index, (_, before, after) in enumerate(BANK_WORDINGS):
            text = changed(text, wording == index, partial(self._with_wording, before=before, after=after))
        return text

    def _name_field(self, merchant: Integers) -> pa.Array:
        size = len(merchant)
        is_online, is_chain = self.is_online[merchant], self.is_chain[merchant]
        name = changed(self.names.take(merchant), self._chance(0.01, size), self._misspelt)
        name = changed(name, self._chance(0.3, size), partial(pc.replace_substring, pattern="'", replacement=""))
        is_domain = is_online & self._chance(0.3, size)
        name = changed(name, is_domain, lambda some: join(without_spaces(some), ".COM"))
        suffix = pc.if_else(~is_domain & self._chance(0.4, size), self.suffixes.take(merchant), "")
        facilitator = pc.if_else(self._chance(0.7, size), self.facilitators.take(merchant), "")
        # Beside a long prefix, only a name without spaces keeps its telling letters.
        is_cramped = pc.binary_length(facilitator).to_numpy() > LONGEST_SHORT_PREFIX
        name = changed(name, is_cramped, without_spaces)

        order = characters(self.rng, ascii_uppercase + "0123456789" * 2, 9, size)
        store = pa.array(skewed(self.rng, 30_000, size) + 1).cast(pa.string())
        number = join(self.marks.take(merchant), pc.if_else(is_online, order, pc.ascii_lpad(store, 4, "0")))
        is_numbered = self._chance(np.select([is_chain, is_online], [0.85, 0.6], 0.05), size)
        field = join(facilitator, name, suffix, pc.if_else(is_numbered, number, ""))

        widths = self.rng.choice([*NAME_WIDTHS, 0], size, p=[0.35, 0.1, 0.35, 0.2])
        for width in NAME_WIDTHS:
            field = changed(field, widths == width, partial(cut, width=width))
        return pc.ascii_rtrim_whitespace(field)

    def _with_place(self, field: pa.Array, merchant: Integers) -> pa.Array:
        size = len(merchant)
        town = np.where(self.is_chain[merchant], skewed(self.rng, len(self.towns), size), self.home_towns[merchant])
        town_or_phone = pc.if_else(self.is_online[merchant], self.phones.take(merchant), self.towns.take(town))
        # A field of fixed width pads a short name, and lets a long one run into the town.
        is_fixed = self._chance(0.25, size) & (pc.binary_length(field).to_numpy() <= max(NAME_WIDTHS))
        spaced = pc.if_else(is_fixed, pc.ascii_rpad(field, max(NAME_WIDTHS)), join(field, " "))
        placed = join(spaced, town_or_phone, " ", self.state_of_town.take(town))
        return pc.if_else(self._chance(0.55, size), placed, field)

    def _with_wording(self, text: pa.Array, before: str, after: str) -> pa.Array:
        size = len(text)
        fields = {
            "month": pick(self.rng, MONTHS, size),
            "day": pick(self.rng, DAYS, size),
            "card": digits(self.rng, 4, size),
            "trace": digits(self.rng, 15, size),
            "text": text,
        }
        return join(*(fields.get(part, part) for part in f"{before}|text|{after}".split("|")))

    def _misspelt(self, names: pa.Array) -> pa.Array:
        """Drop, double or swap a letter."""
        typos = [(place, edit) for place in range(2, 9) for edit in (r"\1\3", r"\1\2\2\3", r"\1\3\2")]
        chosen = self.rng.integers(len(typos), size=len(names))
        for index, (place, edit) in enumerate(typos):
            typo = partial(pc.replace_substring_regex, pattern=f"^(.{{{place}}})([A-Z])([A-Z])", replacement=edit)
            names = changed(names, chosen == index, typo)
        return names

    def _chance(self, probability: float | Floats, size: int) -> Mask:
        return self.rng.random(size) < probability


def cut(text: pa.Array, width: int) -> pa.Array:
    return pc.utf8_slice_codeunits(text, 0, width)


def without_spaces(names: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(names, "[ '&]", "")
