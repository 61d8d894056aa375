"""What a caller says about one transaction, and its limits."""

import datetime
import re
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

from gpumatch.catalog.service_tables import AMOUNT_PLACES
from gpumatch.errors import InputError

MOST_TRANSACTIONS = 1000
"""One HTTP request may hold so many."""
LONGEST = {
    "descriptor": 200,
    "city": 80,
    "region": 40,
    "postcode": 16,
    "mcc": 6,
    "amount": 32,
    "currency": 3,
    "date": 40,
    "account": 128,
    "id": 128,
}
"""These are the fields of a Payee and then the rest of a Transaction, with how many characters each may have."""
YEARS = range(1900, 2201)
"""A report accepts these years, and an account's figures come from the report's code."""
_NOT_TEXT = int | float | Decimal | datetime.date | None | Real
_AMOUNT = re.compile(r"[-+]?[0-9]*\.?[0-9]+([eE][-+]?[0-9]{1,3})?")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class DuplicateIdError(InputError):
    """A transaction has the id that another one was stored under."""


class Payee(NamedTuple):
    """What a transaction says about who was paid. Its answer depends on nothing else."""

    descriptor: str
    city: str | None = None
    region: str | None = None
    postcode: str | None = None
    mcc: str | None = None


class Transaction(NamedTuple):
    payee: Payee
    amount: int | None
    """It is in ten-thousandths."""
    currency: str | None
    date: str | None
    account: str | None
    id: str | None


def read_transactions(given: Sequence[Any]) -> list[Transaction]:
    """Read mappings of fields. A number or a date may stand for its text, and a blank field is a missing one."""
    transactions = []
    for place, fields in enumerate(given, 1):
        try:
            transactions.append(_transaction(fields))
        except InputError as error:
            raise InputError(f"transaction {place}: {error}" if len(given) > 1 else str(error)) from None
    return transactions


def _transaction(given: Any) -> Transaction:
    if not isinstance(given, Mapping):
        raise InputError("a transaction is an object with a descriptor")
    fields: dict[str, Any] = dict.fromkeys(LONGEST)
    for name, value in given.items():
        if name not in LONGEST:
            raise InputError(f"{name!r:.40} is not a field; they are {', '.join(LONGEST)}")
        text = _checked_text(name, value) if isinstance(value, str) else _as_text(name, value)
        if len(text) > LONGEST[name]:
            raise InputError(f"{name} may have {LONGEST[name]} characters")
        if text:
            fields[name] = _READERS[name](text) if name in _READERS else text
    descriptor, city, region, postcode, mcc, *others = fields.values()
    if not descriptor:
        raise InputError("a transaction needs a descriptor")
    return Transaction(Payee(descriptor, city, region, postcode, mcc), *others)


def _checked_text(name: str, text: str) -> str:
    """Return a field's text. Spaces do not count around a number, a date or a code."""
    if _UNSTORABLE.search(text):
        raise InputError(f"{name} holds a NUL or half of a character")
    return text.strip() if name in _READERS or text.isspace() else text


def _as_text(name: str, value: Any) -> str:
    """Return a field as text. A frame gives NaN for what is missing, and whole numbers beside a NaN as floats."""
    if isinstance(value, bool) or not isinstance(value, _NOT_TEXT):
        raise InputError(f"{name} must be text or a number")
    return "" if value is None or value != value else str(value).removesuffix(".0")


def _amount(text: str) -> int:
    if not _AMOUNT.fullmatch(text) or abs(amount := Decimal(text)) >= 10**11:
        raise InputError(f"amount must be a number such as -12.50, with at most 11 digits before the point: {text!r}")
    return round(amount.scaleb(AMOUNT_PLACES))


def _date(text: str) -> str:
    try:
        date = datetime.datetime.fromisoformat(text).date()
    except ValueError:
        raise InputError(f"date must be written as 2026-01-31: {text!r}") from None
    if date.year not in YEARS:
        raise InputError(f"date must be in the years {YEARS[0]} to {YEARS[-1]}: {text!r}")
    return date.isoformat()


def _code(text: str) -> str:
    if not (text.isascii() and text.isdigit()):
        raise InputError(f"mcc must be digits: {text!r}")
    return text.zfill(4)


_READERS: dict[str, Callable[[str], Any]] = {"amount": _amount, "date": _date, "currency": str.upper, "mcc": _code}
