"""Amounts of money, as people type them."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.errors import InputError
from gpumatch.files.columns import CellError, is_text, plain_type

_CODES = (
    "aed|ars|aud|bgn|brl|cad|chf|clp|cny|cop|czk|dkk|egp|eur|gbp|hkd|huf|idr|ils|inr|isk|jpy|krw|mxn|myr|ngn|nok|nzd|"
    "pen|php|pln|ron|rub|sar|sek|sgd|thb|try|twd|uah|usd|vnd|zar"
)
_CURRENCY = rf"(?:[a-z]{{0,2}}[$€£¥₹₩₽₺₪₫₱₴₦฿]|{_CODES}|kr\.?|zł|kč|ft|fr\.|rs\.?|円|元)"
_SIGNS = rf"(?:[-+() ]|{_CURRENCY})*"
_AMOUNT = rf"^(?P<before>{_SIGNS})(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?)(?P<after>{_SIGNS}(?:cr|dr)?)$"
_PLAIN = r"^-?\d+(\.(\d\d?|\d{4,}))?$|^-?\d(\.\d+)?[eE][-+]?\d\d?$"
_MISSING = rf"^({_SIGNS}|#?n/?a|nan|null|none|#.*[!?]|(grand |sub-?)?total:?)$"


def _number_pattern(decimal: str, thousands: str) -> str:
    groups = [rf"[1-9]\d{{0,2}}([{mark}]\d{{3}})+" for mark in (thousands, " ", "'")]
    lakhs = rf"[1-9]\d?([{thousands}]\d\d)+[{thousands}]\d{{3}}"
    return rf"^(\d*|{'|'.join(groups)}|{lakhs})([{decimal}]\d+)?$"


_WITH_POINT = _number_pattern(".", ",")
_WITH_COMMA = _number_pattern(",", ".")


def parse_amounts(column: pa.ChunkedArray | pa.Array, decimal: str | None = None, name: str = "amount") -> pa.Array:
    """Amounts as float64, and null where there is none.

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


def decimal_mark(columns: Iterable[pa.ChunkedArray]) -> str | None:
    """The one mark that some amounts in the columns cannot be read without."""
    marks = set()
    for column in (column for column in columns if is_text(column.type)):
        point, comma = _fits(_parts(_tidy(pc.unique(column)))[1])
        only = {".": pc.and_not(point, comma), ",": pc.and_not(comma, point)}
        marks |= {mark for mark, flags in only.items() if pc.any(flags).as_py()}
    return marks.pop() if len(marks) == 1 else None


def looks_like_amounts(column: pa.ChunkedArray) -> bool:
    """Whether a column is one that a total could sum, as opposed to dates or text."""
    if not is_text(column.type):
        return _is_number(column.type)
    _, digits, _ = _parts(_tidy(column.drop_null().combine_chunks()))
    return bool(2 * (pc.sum(pc.or_(*_fits(digits))).as_py() or 0) > len(digits))


def _parse_typed(texts: pa.Array, decimal: str | None, name: str) -> pa.Array:
    tidy = _tidy(texts)
    before, digits, after = _parts(tidy)
    point, comma = _fits(digits)
    signs = pc.replace_substring_regex(pc.binary_join_element_wise(before, after, ""), rf"{_CURRENCY}| ", "")
    is_amount = pc.and_(pc.or_(point, comma), pc.match_substring_regex(signs, r"^([-+]|\(\)|cr|dr|)$"))
    is_missing = pc.or_(pc.match_substring_regex(tidy, _MISSING), pc.equal(texts, name))  # a copy of the header
    CellError.check(name, texts, pc.invert(pc.or_(is_amount.fill_null(False), is_missing)), "is not an amount")
    if decimal is None:
        fits_both = pc.and_(pc.and_(point, comma), pc.match_substring_regex(digits, "[.,]"))
        CellError.check(name, texts, fits_both, 'is ambiguous; name the decimal mark with --decimal "." or ","')
    has_comma = comma if decimal == "," else pc.invert(point)
    with_point = pc.if_else(
        has_comma,
        pc.replace_substring(pc.replace_substring_regex(digits, "[.' ]", ""), ",", "."),
        pc.replace_substring_regex(digits, "[,' ]", ""),
    )
    size = with_point.cast(pa.float64())
    return pc.if_else(pc.match_substring_regex(signs, r"-|\(|cr"), pc.negate(size), size)


def _tidy(texts: pa.Array) -> pa.Array:
    texts = pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_normalize(texts.cast(pa.string()), "NFKC")))
    return pc.replace_substring(pc.replace_substring_regex(texts, "[−–—]", "-"), "’", "'")


def _parts(tidy: pa.Array) -> list[pa.Array]:
    """What comes before the digits, the digits with their marks, and what follows; nulls for other text."""
    return list(pc.extract_regex(tidy, _AMOUNT).flatten())


def _fits(digits: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Which numbers can be read with a decimal point, and which with a decimal comma."""
    return pc.match_substring_regex(digits, _WITH_POINT), pc.match_substring_regex(digits, _WITH_COMMA)


def _is_number(type_: pa.DataType) -> bool:
    return bool(pa.types.is_integer(type_) or pa.types.is_floating(type_) or pa.types.is_decimal(type_))
