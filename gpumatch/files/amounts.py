"""Amounts of money, as people type them."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.errors import InputError
from gpumatch.files.columns import CellError, is_text, plain_type

_CODES = (
    "aed|ars|aud|bdt|bgn|bhd|brl|cad|chf|clp|cny|cop|czk|dkk|egp|eur|gbp|ghs|hkd|huf|idr|ils|inr|isk|jpy|kes|krw|kwd|kzt|"
    "lkr|mxn|myr|ngn|nok|nzd|pen|php|pkr|pln|qar|ron|rsd|rub|sar|sek|sgd|thb|try|twd|uah|usd|vnd|zar"
)
CURRENCY_CODES = frozenset(_CODES.split("|"))
_KORUNA = unicodedata.normalize("NFKD", "kč")
_CURRENCY = (
    rf"(?:[a-z]{{0,2}}[$€£¥₹₩₽₺₪₫₱₴₦฿]|{_CODES}|kr\.?|zł|{_KORUNA}|ft|fr\.|rs\.?|rp\.?|rm|lei|tl|s/|руб\.?|円|元)"
)
_SIGNS = rf"(?:[-+() ]|{_CURRENCY})*"
_DEBIT, _CREDIT = r"dr\.?|db| [ds]", r"cr\.?| [ch]"  # S and H are German
_AMOUNT = (
    rf"^(?P<before>{_SIGNS}(?:r ?-?)?)(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?)(?:[.,]-)?"
    rf"(?P<after>{_SIGNS}(?:{_DEBIT}|{_CREDIT})?)$"
)
_PLAIN = r"^-?\d+(\.(\d\d?|\d{4,}))?$|^-?\d(\.\d+)?[eE][-+]?\d\d?$"
_MISSING = rf"^({_SIGNS}|[*=_]+|\D*:|#?n/?a|nan|null|none|#.*[!?]|(grand |sub-?)?total)$"


def _number_pattern(decimal: str, thousands: str) -> str:
    groups = [rf"[1-9]\d{{0,2}}([{mark}]\d{{3}})+" for mark in (thousands, " ", "'")]
    lakhs = rf"[1-9]\d?([{thousands}]\d\d)+[{thousands}]\d{{3}}"
    return rf"^(\d*|{'|'.join(groups)}|{lakhs})([{decimal}]\d+)?$"


_WITH_POINT = _number_pattern(".", ",")
_WITH_COMMA = _number_pattern(",", ".")


def parse_amounts(column: pa.ChunkedArray | pa.Array, decimal: str | None = None, name: str = "amount") -> pa.Array:
    """Return amounts as float64, and null where there is none.

    Each value is read on its own. `decimal` only settles those, such as 1.234, that either mark fits; without it they
    are refused, like text that is no amount. `name` is the column's header.
    """
    column = column.cast(plain_type(column.type))
    values = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    if _is_number(values.type) or pa.types.is_null(values.type):
        return values.cast(pa.float64(), safe=False)
    if not is_text(values.type):
        raise InputError(f"column {name!r} holds {values.type}, not amounts")
    is_plain = pc.match_substring_regex(values, _PLAIN)
    if pc.all(is_plain, min_count=0).as_py():
        return values.cast(pa.float64())
    others = pc.if_else(is_plain, None, values).dictionary_encode()
    typed = _parse_typed(others.dictionary, decimal, name).take(others.indices)
    return pc.coalesce(pc.if_else(is_plain, values, None).cast(pa.float64()), typed)


def amounts_or_nulls(column: pa.ChunkedArray, decimal: str) -> pa.Array:
    """Return what `parse_amounts` does, but null for anything that it would refuse."""
    if not is_text(column.type):
        return parse_amounts(column) if _is_number(column.type) else pa.nulls(len(column), pa.float64())
    texts = column.combine_chunks().dictionary_encode()
    plain = pc.if_else(pc.match_substring_regex(texts.dictionary, _PLAIN), texts.dictionary, None).cast(pa.float64())
    return pc.coalesce(plain, _read(_tidy(texts.dictionary), decimal)[0]).take(texts.indices)


def currency_marks(column: pa.ChunkedArray) -> pa.Array:
    """Return the symbol or code, in capitals, that each amount in a column of text has, or null."""
    marked = pc.if_else(pc.match_substring_regex(column, r"[^-\d.,]"), column, None)
    texts = marked.combine_chunks().dictionary_encode()
    before, _, after = _parts(_tidy(texts.dictionary))
    marks = pc.extract_regex(pc.binary_join_element_wise(before, after, ""), f"(?P<mark>{_CURRENCY})")
    return pc.utf8_upper(marks.flatten()[0].cast(pa.string())).take(texts.indices)


def decimal_mark(columns: Iterable[pa.ChunkedArray]) -> str | None:
    """Return the one mark that some amounts in the columns cannot be read without, or that whole amounts point to."""
    texts = [pc.unique(column).cast(pa.string()) for column in columns if is_text(column.type)]
    digits = _parts(_tidy(pa.concat_arrays([pa.array([], pa.string()), *texts])))[1]
    point, comma = _fits(digits)
    only = {".": pc.and_not(point, comma), ",": pc.and_not(comma, point)}
    marks = [mark for mark, flags in only.items() if pc.any(flags).as_py()]
    if not marks and pc.any(pc.match_substring_regex(digits, r"^[1-9]\d{0,2}$")).as_py():
        # Beside 480, both 1,234 and 1.200 are thousands: what writes three decimals writes them always.
        grouped = {".": r"^\d+,\d{3}$", ",": r"^\d+\.\d\d0$"}
        marks = [mark for mark, pattern in grouped.items() if pc.any(pc.match_substring_regex(digits, pattern)).as_py()]
    return marks[0] if len(marks) == 1 else None


def looks_like_amounts(column: pa.ChunkedArray) -> bool:
    """Tell whether a column is one that a total could sum, as opposed to dates or text."""
    if not is_text(column.type):
        return _is_number(column.type)
    texts = column.drop_null().to_pylist()
    return 2 * sum(map(_is_amount, texts)) > len(texts)


@lru_cache(maxsize=1 << 12)
def _is_amount(text: str) -> bool:
    """Arrow would compile its patterns again for each column of each file, which costs more than a few cells do."""
    tidy = re.sub("[−–—]", "-", unicodedata.normalize("NFKD", text[:64]).strip().lower()).replace("’", "'")
    parts = re.match(_AMOUNT, tidy, re.ASCII)
    return bool(parts and re.match(f"{_WITH_POINT}|{_WITH_COMMA}", parts["digits"]))


def _parse_typed(texts: pa.Array, decimal: str | None, name: str) -> pa.Array:
    tidy = _tidy(texts)
    amounts, fits_both = _read(tidy, decimal)
    is_missing = pc.or_(pc.match_substring_regex(tidy, _MISSING), pc.equal(texts, name))  # a copy of the header
    CellError.check(name, texts, pc.and_not(amounts.is_null(), is_missing), "is not an amount")
    if decimal is None:
        CellError.check(name, texts, fits_both, 'is ambiguous; name the decimal mark with --decimal "." or ","')
    return amounts


def _read(tidy: pa.Array, decimal: str | None) -> tuple[pa.Array, pa.Array]:
    """Return the amounts, with null for other text, and which of them either decimal mark would fit."""
    before, digits, after = _parts(tidy)
    point, comma = _fits(digits)
    signs = pc.replace_substring_regex(pc.binary_join_element_wise(before, after, ""), rf"{_CURRENCY}|^r| ", "")
    is_amount = pc.and_(pc.or_(point, comma), pc.match_substring_regex(signs, r"^(-?r?|\+|\(\)|[cd]r?\.?|db|[sh])$"))
    has_comma = comma if decimal == "," else pc.invert(point)
    with_point = pc.if_else(
        has_comma,
        pc.replace_substring(pc.replace_substring_regex(digits, "[.' ]", ""), ",", "."),
        pc.replace_substring_regex(digits, "[,' ]", ""),
    )
    size = pc.if_else(is_amount, with_point, None).cast(pa.float64())
    fits_both = pc.and_(pc.and_(point, comma), pc.match_substring_regex(digits, "[.,]"))
    return pc.if_else(pc.match_substring_regex(signs, r"^[-(ch]"), pc.negate(size), size), fits_both


def _tidy(texts: pa.Array) -> pa.Array:
    texts = pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_normalize(texts.cast(pa.string()), "NFKD")))
    texts = pc.replace_substring_regex(texts, '^(\'|=?")|"$', "")  # what keeps a spreadsheet from reading a number
    texts = pc.replace_substring_regex(texts, r"([.,]\d\d)([cdsh])$", r"\1 \2")  # but 12D is a code
    return pc.replace_substring(pc.replace_substring_regex(texts, "[−–—]", "-"), "’", "'")


def _parts(tidy: pa.Array) -> list[pa.Array]:
    """Return what comes before the digits, the digits with their marks, and what follows; nulls for other text."""
    return list(pc.extract_regex(tidy, _AMOUNT).flatten())


def _fits(digits: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Tell which numbers can be read with a decimal point, and which with a decimal comma."""
    return pc.match_substring_regex(digits, _WITH_POINT), pc.match_substring_regex(digits, _WITH_COMMA)


def _is_number(type_: pa.DataType) -> bool:
    return bool(pa.types.is_integer(type_) or pa.types.is_floating(type_) or pa.types.is_decimal(type_))
