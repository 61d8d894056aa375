"""Each row's money: its amount with a direction, its currency, and whether it moved at all."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.exports.amount_columns import Amounts
from gpumatch.exports.balances import Balance, find_balance
from gpumatch.exports.currencies import Currencies
from gpumatch.exports.directions import IN, OUT, TypeColumn, holds_card_kinds, type_columns
from gpumatch.exports.flows import Votes, votes_of
from gpumatch.exports.sample import Sample
from gpumatch.exports.vocabulary import cell_terms, header_terms
from gpumatch.files.amounts import amounts_or_nulls, parse_amounts
from gpumatch.files.columns import is_text
from gpumatch_kernels.primitives import Array


@dataclass(frozen=True)
class Money:
    """How to read the money of an export's rows."""

    amounts: Amounts
    currencies: Currencies = field(default_factory=Currencies)
    decimal: str | None = None
    status: str | None = None
    """The column that says which rows were declined or reverted."""
    direction: TypeColumn | None = None
    """The column that gives the sign, where the amounts have none."""
    balance: Balance | None = None
    """The running balance, where nothing else gives the sign."""
    card_kind: str | None = None
    sign: int | None = None
    """The sign that `read` gives purchases, if a user or the columns say. Otherwise all the rows vote."""
    votes: Votes = field(default_factory=Counter)
    """What the first rows' type column and balance say about that sign."""

    @property
    def columns(self) -> list[str]:
        """The columns that the methods need."""
        hints = self.currencies.column, self.status, self.direction and self.direction.name
        names = *(column.name for column in self.amounts.columns), *hints, self.balance and self.balance.column
        return list(dict.fromkeys(name for name in names if isinstance(name, str)))

    def read(self, rows: pa.Table, is_transaction: pa.ChunkedArray) -> Array:
        """Return each row's amount, or NaN. Text that is no amount is refused in a transaction, but not in a footer."""
        parts = [self._parsed(rows, column.name, is_transaction) for column in self.amounts.columns]
        amounts = self.amounts.combined(parts)
        if self.direction:
            return np.where(self.direction.directions(rows) == IN, -np.abs(amounts), amounts)
        if self.balance:
            balances = to_numpy(amounts_or_nulls(rows[self.balance.column], self.decimal or ".").fill_null(np.nan))
            moves = self.balance.moves(balances, amounts)
            # The oldest row has no balance before it, and goes the way that most do.
            signed: Array = amounts * np.where(moves, moves, 1 if moves.sum() > 0 else -1)
            return signed
        return amounts

    def are_void(self, rows: pa.Table) -> Array:
        """Tell which rows were declined or reverted."""
        if self.status is None:
            return np.zeros(len(rows), bool)
        statuses = rows[self.status].cast(pa.string())
        void = [status for status in pc.unique(statuses).drop_null().to_pylist() if cell_terms("void").has(status)]
        return to_numpy(pc.is_in(statuses, pa.array(void, pa.string())))

    def _parsed(self, rows: pa.Table, column: str, is_transaction: pa.ChunkedArray) -> Array:
        cells = rows[column]
        if pa.types.is_float32(cells.type):  # its shortest spelling is what was meant
            cells = cells.cast(pa.string()).cast(pa.float64())
        if not is_text(cells.type) or pc.all(is_transaction).as_py():
            return to_numpy(parse_amounts(cells, self.decimal, column).fill_null(np.nan))
        strict = parse_amounts(pc.if_else(is_transaction, cells, None), self.decimal, column)
        lenient = amounts_or_nulls(pc.if_else(is_transaction, None, cells), self.decimal or ".")
        return to_numpy(pc.coalesce(strict, lenient).fill_null(np.nan))


def with_directions(money: Money, sample: Sample, descriptors: list[str], taken: list[str]) -> Money:
    """Return the money with what the other columns say: statuses, directions, card kinds and the balance."""
    amounts, taken = money.amounts.in_sample(sample), [*taken, *money.columns]
    columns = type_columns(sample, taken)
    kinds = [column for column in columns if holds_card_kinds(sample, column, amounts, descriptors)]
    money = replace(money, status=_status_column(sample, taken), card_kind=kinds[0].name if kinds else None)
    if money.amounts.are_spending:
        return replace(money, sign=1)
    signs, votes = np.nan_to_num(np.sign(amounts)), Votes()
    for column in (column for column in columns if column not in kinds):
        directions = column.directions(sample.rows)
        out, back = (int(np.sign(signs[mask].sum())) for mask in (directions != IN, directions == IN))
        is_unsigned = out == back != 0 if out and back else bool(column.codes) and not (signs < 0).any()
        if is_unsigned and (column.codes or not (signs == -out).any()):
            turned = tuple(replace(part, factor=part.factor * (out or 1)) for part in money.amounts.columns)
            return replace(money, amounts=Amounts(turned), direction=column, sign=OUT)
        votes += votes_of("type column", signs * directions)
    if balance := find_balance(sample, amounts, taken):
        moves = balance.moves(sample.numbers(balance.column), amounts)
        if not (signs < 0).any() and {1, -1} <= set(moves):
            return replace(money, balance=balance, votes=Votes({("balance", -1): int(np.count_nonzero(moves))}))
        votes += votes_of("balance", -signs * moves)
    return replace(money, votes=votes)


def _status_column(sample: Sample, taken: list[str]) -> str | None:
    named = (column for column in sample.columns if header_terms("status").occur_in(column) and column not in taken)
    texts = [column for column in named if sample.has_text(column)]
    with_void = [column for column in texts if any(map(cell_terms("void").has, sample.distinct(column)))]
    return next(iter(with_void or texts), None)
