"""What a caller says about one transaction, and its limits."""

import datetime
import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

from gpumatch.catalog.service_tables import AMOUNT_PLACES
from gpumatch.errors import InputError

MOST_TRANSACTIONS = 1000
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
"""The fields, and how many characters each may have."""
_NOT_TEXT = int | float | Decimal | datetime.date | None | Real
YEARS = range(1900, 2201)
"""Those that a report accepts, which an account's figures come from."""
_AMOUNT = re.compile(r"[-+]?[0-9]*\.?[0-9]+([eE][-+]?[0-9]{1,3})?")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class DuplicateIdError(InputError):
    """An idempotency id that came with another transaction before."""


@dataclass(slots=True)
class Transaction:
    descriptor: str
    city: str | None = None
    region: str | None = None
    postcode: str | None = None
    mcc: str | None = None
    amount: int | None = None
    """In ten-thousandths."""
    currency: str | None = None
    date: str | None = None
    account: str | None = None
    id: str | None = None

    @staticmethod
    def of(given: Any) -> "Transaction":
        """Read a mapping of fields. A number or a date may stand for its text, and a blank field is a missing one."""
        if not isinstance(given, Mapping):
            raise InputError("a transaction is an object with a descriptor")
        fields: dict[str, Any] = {name: text for name, value in given.items() if (text := _text(name, value))}
        if "descriptor" not in fields:
            raise InputError("a transaction needs a descriptor")
        for name, read in (("amount", _amount), ("date", _date), ("currency", str.upper), ("mcc", _code)):
            if name in fields:
                fields[name] = read(fields[name])
        return Transaction(**fields)


def _text(name: str, value: Any) -> str:
    if name not in LONGEST:
        raise InputError(f"{name!r:.40} is not a field; they are {', '.join(LONGEST)}")
    if not isinstance(value, str):
        value = _as_text(name, value)
    if len(value) > LONGEST[name]:
        raise InputError(f"{name} may have {LONGEST[name]} characters")
    if _UNSTORABLE.search(value):
        raise InputError(f"{name} holds a NUL or half of a character")
    return "" if value.isspace() else value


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
