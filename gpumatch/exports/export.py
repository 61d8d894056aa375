"""What each column of an export holds. `standardize`, its overviews and the report all ask here."""

import json
import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import pyarrow as pa

from gpumatch.errors import InputError
from gpumatch.exports.amount_columns import find_amounts
from gpumatch.exports.currencies import find_currencies, mark_by_currency
from gpumatch.exports.dates import date_columns, likely_order, shown_order
from gpumatch.exports.descriptors import DescriptorColumns, find_descriptors
from gpumatch.exports.flows import SIGNS
from gpumatch.exports.money import Money, with_directions
from gpumatch.exports.sample import Sample
from gpumatch.exports.vocabulary import header_terms
from gpumatch.files import CellError
from gpumatch.files.amounts import decimal_mark
from gpumatch.files.columns import NOTES, find_column
from gpumatch.files.dates import DateReader

NOTES_VERSION = 1
ROLES = ("column", "amount", "credit", "currency", "date", "account", "mcc", "kind")
"""The fields of `Choices` that name columns."""
_NOTED = ("column", "amount", "currency", "purchases")


@dataclass(frozen=True)
class Choices:
    """What a user has said about an export. None means "find out"."""

    column: str | None = None
    amount: str | None = None
    credit: str | None = None
    """Money that comes in, where `amount` holds only what goes out."""
    currency: str | None = None
    date: str | None = None
    account: str | None = None
    mcc: str | None = None
    kind: str | None = None
    date_format: str | None = None
    purchases: str | None = None
    """The sign that purchases have: "positive" or "negative"."""

    def __post_init__(self) -> None:
        if self.purchases not in {None, *SIGNS}:
            raise InputError(f"--purchases must be positive or negative, not {self.purchases!r}")

    def as_notes(self) -> dict[bytes, str]:
        """Return the metadata by which a Parquet or Arrow output tells the report what `standardize` used."""
        return {NOTES: json.dumps({"version": NOTES_VERSION} | {name: getattr(self, name) for name in _NOTED})}

    def with_notes(self, schema: pa.Schema) -> "Choices":
        """Return the choices, with those of an earlier run where the user made none and its columns are still there."""
        notes = json.loads((schema.metadata or {}).get(NOTES, "{}"))
        if notes.get("version") != NOTES_VERSION:
            return self
        noted = {name: value for name in _NOTED if (value := notes.get(name)) and not getattr(self, name)}
        gone = [name for name in noted if name in ROLES and not find_column(schema.names, [noted[name]])]
        return replace(self, **(noted | dict.fromkeys(gone)))


class Export:
    """Each column is looked for when it is first asked for, in the sample alone."""

    def __init__(self, sample: Sample, choices: Choices) -> None:
        self.sample, self.choices = sample, choices
        for role in ROLES:  # a column that a user names must be there, even if it is never needed
            if column := getattr(choices, role):
                sample.named(column, "descriptor" if role == "column" else role)

    @cached_property
    def descriptors(self) -> DescriptorColumns:
        return find_descriptors(self.sample, self.choices.column)

    @cached_property
    def money(self) -> Money | None:
        sample, choices = self.sample, self.choices
        amounts = find_amounts(sample, choices.amount, choices.credit)
        if amounts is None:
            return None
        own = sample.rows.select(amounts.names).columns
        balances = (sample.rows[column] for column in sample.columns if header_terms("balance").occur_in(column))
        currencies = find_currencies(sample, amounts, choices.currency)
        decimal = sample.decimal or decimal_mark(own) or decimal_mark(balances)
        money = Money(amounts, currencies, decimal or mark_by_currency(sample, amounts, currencies))
        taken = [*self.descriptors.columns, *([sample.named(choices.kind, "kind")] if choices.kind else [])]
        money = with_directions(money, sample, self.sample_descriptors, taken)
        return replace(money, sign=SIGNS[choices.purchases]) if choices.purchases and not money.sign else money

    @cached_property
    def sample_descriptors(self) -> list[str]:
        """The descriptors of the sample's few rows."""
        texts = self.descriptors.read(self.sample.rows).take(self.sample.few)
        return [(text or "").strip() for text in texts.to_pylist()]

    @cached_property
    def date(self) -> str | None:
        return self.sample.named(self.choices.date, "date") if self.choices.date else next(iter(self._dates), None)

    @cached_property
    def account(self) -> str | None:
        return self._by_header("account", self.choices.account)

    @cached_property
    def mcc(self) -> str | None:
        return self._by_header("mcc", self.choices.mcc)

    @cached_property
    def kind(self) -> str | None:
        """The column that says whether a card is a debit or a credit card."""
        if self.choices.kind:
            return self.sample.named(self.choices.kind, "kind")
        named = find_column(self.sample.columns, ["kind"])
        if self.money is None:
            return named
        return self.money.card_kind or (None if named in self.money.columns else named)

    def date_reader(self, column: str, batches: Iterable[pa.ChunkedArray]) -> DateReader:
        """Return a reader for the dates of all the rows. Other evidence counts where no date shows the order."""
        date_format = self.choices.date_format
        try:
            return DateReader(column, date_format, batches, shown_order(self.sample, self._dates))
        except CellError as error:
            money = self.money
            currency = money.currencies.only_one(self.sample, money.amounts) if money else None
            order = likely_order(self.sample, column, self.sample_descriptors, currency)
            if order is None or "ambiguous" not in error.problem:
                raise
            message = "Dates such as %r are ambiguous, and were read %s; --date-format sets another order"
            logging.getLogger("gpumatch").warning(message, error.text, order)
            return DateReader(column, date_format, [pa.chunked_array([[error.text]])], order)

    @cached_property
    def _dates(self) -> list[str]:
        return date_columns(self.sample, has_format=self.choices.date_format is not None)

    def _by_header(self, role: str, requested: str | None) -> str | None:
        if requested:
            return self.sample.named(requested, role)
        return next(iter(sorted(self.sample.ranked(header_terms(role)), key=self.sample.is_empty)), None)
