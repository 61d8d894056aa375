"""Finding the column of descriptors. Each text column scores for its header, and for reading as merchants."""

import re
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.errors import InputError
from gpumatch.exports.sample import MOST_COLUMNS, Sample, UnclearError, share
from gpumatch.exports.shops import names_a_shop
from gpumatch.exports.vocabulary import LONGEST_TEXT, cell_terms, header_terms, plain_words
from gpumatch.files.columns import name_column, name_rank

BY_RANK = (12, 7, 6, 5, 5, 4, 3)
"""What a header earns on each line of `files.columns.NAME_HEADERS`."""
PARTY, TEXT, NEVER = 4.5, 1.5, -4
SURE = BY_RANK[1]
"""A full column with such a header needs no comparing."""
CLOSE = 0.5
"""Two columns whose scores are closer than this are a tie."""
IBAN = re.compile(r"[A-Z]{2}\d\d ?[A-Z\d]{4}[A-Z\d ]{6,30}")
PLACEHOLDER = (
    r"(?i)^(?:[\s\d*.,/-]|debit|credit|card|pos|eftpos|purchase|visa|issuer|n/a)*$|^[\d* -]*\*{4}[\d* -]*\w?\w?$"
)
"""What some banks write in place of a counterparty, such as DEBIT or the card's masked number."""
_CODE = re.compile(r"\S*\d\S*\d\S*\d\S*|\S+@\S+|https?://\S+|\d\d?\W*\w{3,9}\W*\d{2,4}( [\d:]+ ?\w*)?")

_AMOUNT = re.compile(r"\W*\w{0,3}[\d\W]+\w{0,3}")
_WORD = re.compile(r"(?i)(?<![\w@])(?![a-f]+\b)[a-z]{4,}\b")  # and no hexadecimal number
_NOTE = re.compile(r"[A-Z][a-z]+( [a-z]+)+")  # such as Desk lamp
_ADDRESS_OR_DATE = re.compile(r"^[\w.+-]+@\S+\.|://|^\d\d?\W+[a-zA-Z]+\W+\d")


@dataclass(frozen=True)
class DescriptorColumns:
    main: str
    fallback: str | None = None
    """What is read where the main column is empty or a placeholder, as a bank's counterparty is for card payments."""
    payer_and_amount: tuple[str, ...] = ()
    """Where the main column names who was paid, money that comes in is described by who paid it."""

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([self.main, *filter(None, [self.fallback]), *self.payer_and_amount]))

    def read(self, rows: pa.Table) -> pa.ChunkedArray:
        """Return each row's descriptor as text."""
        texts = rows[self.main].cast(pa.string())
        if self.fallback:
            other = rows[self.fallback].cast(pa.string())
            is_gap = pc.match_substring_regex(texts, PLACEHOLDER).fill_null(True)
            texts = pc.if_else(pc.and_(is_gap, other.is_valid()), other, texts)
        if self.payer_and_amount:
            payer, amount = (rows[column].cast(pa.string()) for column in self.payer_and_amount)
            comes_in = pc.match_substring_regex(amount, "^[^-−(]*$")
            is_named = pc.invert(pc.match_substring_regex(payer, PLACEHOLDER))
            texts = pc.if_else(pc.and_(comes_in, is_named).fill_null(False), payer, texts)
        return texts


def find_descriptors(sample: Sample, requested: str | None) -> DescriptorColumns:
    """Return where the descriptors are. In a standardized export, that is the column that its answers came from."""
    if requested is not None:
        return DescriptorColumns(sample.named(requested, "descriptor"))
    priors = {column: _header_score(column) for column in sample.columns}
    considered = [column for at, column in enumerate(sample.columns) if at < MOST_COLUMNS or priors[column] > 0]
    texts = sorted(filter(sample.has_text, considered), key=priors.__getitem__, reverse=True)
    sure = [column for column in texts if priors[column] >= max(SURE, priors[texts[0]])]
    is_sure = len(sure) == 1 and not sample.answers and _has_names(sample, sure[0])
    if is_sure and not any(map(_is_gap, sample.texts(sure[0]))):
        return _with_payer(sample, DescriptorColumns(sure[0]))
    worded = [column for column in considered if column in texts and _has_names(sample, column)]
    if not worded:
        return DescriptorColumns(_by_header(sample))
    if len(worded) == 1 and (priors[worded[0]] > TEXT or (priors[worded[0]] >= 0 and not sample.answers)):
        return DescriptorColumns(worded[0])

    scores = {column: _score(sample, column, priors[column]) for column in worded}
    best, *others = sorted(worded, key=scores.__getitem__, reverse=True)
    if sample.answers and priors[best] <= TEXT and _agreement(sample, best, sample.answers["merchant_name"]) < 0.2:
        return DescriptorColumns(sample.answers["merchant_name"])  # the descriptors were dropped, and notes are none
    fallback = next((other for other in others if _can_stand_in(sample, other, best, priors[other])), None)
    rivals = [other for other in others if scores[best] - scores[other] < CLOSE and other != fallback]
    rivals = [other for other in rivals if max(_agreement(sample, best, other), _agreement(sample, other, best)) < 0.5]
    has_only_codes = priors[best] < 0 and len(texts) > 1 and scores[best] < 1 and not _is_varied(sample, best)
    if (rivals or has_only_codes) and not sample.answers:
        raise sample.cannot_tell("the descriptors", "--column", sorted([best, *rivals], key=worded.index))
    return _with_payer(sample, DescriptorColumns(best, fallback))


def _has_names(sample: Sample, column: str) -> bool:
    return share(map(_is_name, _filled(sample, column))) >= 0.3


def _with_payer(sample: Sample, found: DescriptorColumns) -> DescriptorColumns:
    """Return the columns with that of the payer, if the main one is of payees and money out is negative."""
    payers = [column for column in sample.columns if header_terms("payer").has(column) and sample.has_text(column)]
    if not payers or not header_terms("payee").occur_in(found.main):
        return found
    amounts = filter(header_terms("amount_words").occur_in, sample.columns)
    signed = [column for column in amounts if np.nansum(np.sign(sample.numbers(column))) < 0]
    return replace(found, payer_and_amount=(payers[0], signed[0])) if signed else found


def _by_header(sample: Sample) -> str:
    own = pa.schema([sample.rows.schema.field(column) for column in sample.columns])
    if len(own) > 1 and all(header_terms("amount").has(name) or header_terms("date").has(name) for name in own.names):
        raise InputError(f"{sample.name} has no column of descriptors; the columns are {', '.join(own.names)}")
    if sample.answers and not any(name_rank(column) is not None for column in sample.columns):
        return str(sample.answers["merchant_name"])
    try:
        return str(name_column(own, None, sample.name))
    except InputError as error:
        raise UnclearError(*error.args) from None


def _header_score(header: str) -> float:
    header = header.removesuffix("_input")
    if (rank := name_rank(header)) is not None:
        return BY_RANK[rank]
    if (rank := name_rank(_stem(header))) is not None:  # Description 2
        return BY_RANK[rank] - 1
    if header_terms("never_names").occur_in(header):
        return NEVER
    if header_terms("party").occur_in(header):
        return PARTY
    return TEXT if header_terms("text").occur_in(header) else 0


def _score(sample: Sample, column: str, prior: float) -> float:
    """Return how well a column reads as descriptors. `prior` is what its header earns."""
    texts = _filled(sample, column)
    names = [text for text in texts if _is_name(text) and not _is_general(text)]
    distinct = list(dict.fromkeys(names))
    shops = share(map(names_a_shop, distinct))
    businesses = share(map(_is_like_a_business, distinct))
    # One repeated text is an account's or a holder's name, unless it is a shop.
    variety = len({re.sub(r"[\d ]", "", plain_words(text)) for text in names})
    varied = min(1, (variety - 1) / min(max(len(names) - 1, 1), 8)) if len(names) > 1 else 0.5
    is_repeated = variety == 1 and len(names) > 2 and (not shops or _may_be_a_person(names[0]))
    notes = share(_NOTE.fullmatch(text) is not None for text in distinct)
    content = 1 + 5 * shops * (not is_repeated) + 1.5 * businesses + 2 * varied - 2 * notes
    usable = len(names) / len(texts) * (0.2 if is_repeated else 1)
    fill = len(texts) / len(sample.few)
    score = (content + max(prior, 0)) * (0.2 + 0.8 * usable) * min(1, 0.4 + fill) + min(prior, 0)
    before = sample.columns[sample.columns.index(column) - 1]
    is_name = plain_words(column) in {"name", "naam"} and _has_ibans(sample)
    if is_name or (prior == 0 and len(set(filter(IBAN.fullmatch, sample.texts(before)))) > 1):
        score += 2  # beside an IBAN, it is the other party's name
    if sample.answers:
        score += 20 * _agreement(sample, column, sample.answers["merchant_name"]) * _determines_answers(sample, column)
    return score


def _can_stand_in(sample: Sample, column: str, main: str, prior: float) -> bool:
    """Tell whether a column names the merchant where the main one is empty. A council's notes on a purchase do not."""
    gaps = [(text, own) for text, own in zip(sample.texts(column), sample.texts(main), strict=True) if _is_gap(own)]
    names = [text for text, _ in gaps if _is_name(text) and not _is_general(text)]
    if not names:
        return False
    if any(own and text in names for text, own in gaps):  # only banks write placeholders
        return prior >= 0 or len(set(names)) > len(gaps) / 2
    is_statement = _has_ibans(sample) or any(map(header_terms("balance").occur_in, sample.columns))
    takes_turns = not any(text and own for text, own in zip(sample.texts(column), sample.texts(main), strict=True))
    is_alike = takes_turns or _stem(column) == _stem(main) or _agreement(sample, column, main) >= 0.5
    return prior >= 0 and (is_alike or (prior > 0 and (is_statement or share(map(names_a_shop, names)) >= 0.3)))


def _is_varied(sample: Sample, column: str) -> bool:
    """Tell whether a column names several parties, even though its header is that of a type or a code."""
    names = [text for text in set(_filled(sample, column)) if _is_name(text) and not _is_general(text)]
    return len(names) > 2 and any(map(names_a_shop, names))


def _is_gap(text: str) -> bool:
    return re.search(PLACEHOLDER, text[:LONGEST_TEXT]) is not None


def _agreement(sample: Sample, column: str, other: str) -> float:
    """Return the share of the other column's texts whose first letters are in this column's text."""
    pairs = zip(sample.texts(column), sample.texts(other), strict=True)
    return share(_letters(theirs)[:4] in _letters(own) for own, theirs in pairs if _letters(theirs))


def _determines_answers(sample: Sample, column: str) -> bool:
    """Tell whether equal texts have equal merchants, as the descriptors of one run do."""
    names = sample.texts(sample.answers["merchant_name"])
    pairs = {(text, name) for text, name in zip(sample.texts(column), names, strict=True) if text and name}
    return len(pairs) <= 1.1 * len(dict(pairs))


def _filled(sample: Sample, column: str) -> list[str]:
    return [text for text in sample.texts(column) if text and "****" not in text[:12]]


def _letters(text: str) -> str:
    return plain_words(text).replace(" ", "")


def _stem(header: str) -> str:
    return re.sub(r"[\W_]*\d+$", "", header.strip())


def _has_ibans(sample: Sample) -> bool:
    columns = filter(sample.has_text, sample.columns[:MOST_COLUMNS])
    return any(IBAN.fullmatch(text) for column in columns for text in sample.texts(column)[:30])


def _is_name(text: str) -> bool:
    """Tell words from an id, a date, an amount or an IBAN. UBER*4410AB is words."""
    has_letters = re.search(r"[^\W\d_]{2}|\w&\w", text)
    if not has_letters or IBAN.fullmatch(text) or _AMOUNT.fullmatch(text):
        return False
    if len(text) > 64 or not _CODE.fullmatch(text):
        return True
    return bool(_WORD.search(text)) and not _ADDRESS_OR_DATE.search(text)


def _is_general(text: str) -> bool:
    """Tell whether most words of a text only name a sort of transaction or of spending."""
    words = [word for word in plain_words(text).split() if word.isalpha()]
    specific = sum(word not in _general_words() for word in words)
    return bool(words) and (not specific or (specific == 1 and _is_short_code(words)))


def _is_short_code(words: list[str]) -> bool:
    return all(word in _general_words() or (len(word) <= 3 and not names_a_shop(word)) for word in words)


@cache
def _general_words() -> frozenset[str]:
    terms = (term for name in ("general", "money_in", "money_out") for term in cell_terms(name).listed)
    return frozenset(word for term in terms for word in plain_words(term).split())


def _may_be_a_person(text: str) -> bool:
    """Tell whether a text is a few plain words, of which at most some are a shop's name, as in Ana Costa."""
    is_plain = re.fullmatch(r"[^\W\d]+(,? [^\W\d]+){1,3}", text) and not cell_terms("business").occur_in(text)
    return bool(is_plain) and not names_a_shop(_letters(text))


def _is_like_a_business(text: str) -> bool:
    """Tell whether a text has a legal form or a trade, or the capitals of a card network's descriptor."""
    return cell_terms("business").occur_in(text) or (text.isupper() and len(text) > 5)
