"""The one pass over the input. It leaves the rows on disk as integers, in files that each hold whole accounts."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gpumatch.compute.arrays import extended, offsets_of, starts_run, to_numpy
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import Text, as_strings
from gpumatch.compute.threads import in_threads
from gpumatch.errors import InputError
from gpumatch.files import side_by_side, unguard_formulas
from gpumatch.files.output import writing
from gpumatch.report.database import Database, resource
from gpumatch.report.options import Options
from gpumatch.report.source import ANSWERS, LABEL, ReportInput
from gpumatch_kernels.primitives import Array

ROWS_PER_FILE = 2_000_000
FILES_IF_UNCOUNTED, MOST_FILES = 16, 200
MOST_STORED_ROWS = 200_000
"""Up to here the views of data/base.sql are stored as tables, since planning them again in each query takes longer."""
ROW = pa.schema(
    dict.fromkeys(["label", "merchant", "facet", "account"], pa.int32())
    | {"date": pa.date32(), "mills": pa.int64(), "fingerprint": pa.uint64()}
)
"""A label stands for all of a row's `LABEL` columns, and a facet for the few that time series are split by."""


@dataclass(frozen=True)
class ScannedRows:
    """The tables of data/rows.sql and data/base.sql, and what they came from."""

    database: Database
    labels: pa.Table
    shares: list[list[Path]]
    """The files, in groups that fit in memory."""
    columns: dict[str, str]
    options: Options

    def map(self, function: Callable[[pa.Table], pa.Table], columns: list[str]) -> pa.Table:
        """Apply a function to these columns of the rows, a share of the accounts at a time."""

        def apply(files: list[Path]) -> pa.Table:
            return function(pa.concat_tables(pq.ParquetFile(file).read(columns, use_threads=False) for file in files))

        return pa.concat_tables(in_threads(apply, self.shares))


@contextmanager
def scan_rows(source: ReportInput, options: Options) -> Iterator[ScannedRows]:
    """Read the input into temporary files and a database, which last as long as the context."""
    count = FILES_IF_UNCOUNTED if source.row_count is None else min(1 + source.row_count // ROWS_PER_FILE, MOST_FILES)
    with TemporaryDirectory(prefix="gpumatch-") as folder:
        files = [Path(folder, f"{number}.parquet") for number in range(count)]
        database = Database(folder)
        with database.connection:
            labels, accounts, set_aside = _write_rows(source, database, files)
            pa.default_memory_pool().release_unused()
            database.define(files=list(map(str, files)))
            labels = side_by_side(labels, database.run("rows"))
            database.connection.from_arrow(accounts.drop_null()).create("accounts")
            database.connection.register("set_aside", set_aside)
            row_count = pc.sum(labels["transactions"]).as_py()
            _define_base(database, source, labels, options.in_currency, are_stored=row_count <= MOST_STORED_ROWS)
            share_count = min(1 + row_count // ROWS_PER_FILE, count)
            shares = [files[first::share_count] for first in range(share_count)]
            yield ScannedRows(database, labels, shares, source.columns, options)


def _define_base(
    database: Database, source: ReportInput, labels: pa.Table, currency: str | None, are_stored: bool
) -> None:
    """Settle which way the money goes, and run data/base.sql. `are_stored` turns its views into tables."""
    sign, is_money_in = source.settle(labels, to_numpy(labels["amounts"]), to_numpy(labels["mills"].cast(pa.float64())))
    bits, facets = np.where(is_money_in, b"1", b"0").tobytes().decode(), pc.max(labels["facet"]).as_py() + 1
    database.define(sign=sign, money_in=bits, facets=facets, currency=currency and currency.upper())
    database.connection.register("stored_labels", labels.append_column("is_payer", [is_money_in]))
    database.query(resource("base.sql").replace("CREATE VIEW", "CREATE TABLE" if are_stored else "CREATE VIEW"))
    if currency and not database.value("SELECT bool_or(is_main) FROM facets"):
        raise InputError(f"no row has the currency {currency.upper()!r} that --in-currency names")


def _write_rows(source: ReportInput, database: Database, files: list[Path]) -> list[pa.Table]:
    """Write the rows, and return the labels and the accounts that their numbers stand for, and the rows set aside."""
    numbering, set_aside = _Numbering(), []
    with ExitStack() as stack:
        plain = {"compression": "none", "use_dictionary": False, "write_statistics": ["label", "facet", "date"]}
        writers = [stack.enter_context(pq.ParquetWriter(file, ROW, **plain)) for file in files]
        for typed, hashed, others in in_threads(partial(_hash, source, database, len(files)), source.batches()):
            set_aside.append(others)
            rows = numbering.number(typed, hashed)
            starts = offsets_of(np.bincount(to_numpy(hashed["file"]), minlength=len(files)))
            for writer, start, stop in zip(writers, starts, starts[1:], strict=False):
                if stop > start:
                    with writing("temporary files under TMPDIR"):
                        writer.write_table(rows[start:stop])
    if not any(map(len, numbering.labels)):
        raise InputError(f"{source.name} has no transactions")
    return list(map(pa.concat_tables, (numbering.labels, numbering.accounts, set_aside)))


def _hash(source: ReportInput, database: Database, files: int, batch: pa.Table) -> tuple[pa.Table, pa.Table, pa.Table]:
    """Return the typed transactions, their hashes in the order of their files, and the other rows.

    A fingerprint covers every column of the input. The rows of a single account are spread over the files by merchant.
    """
    typed = source.typed(batch)
    is_other = pc.or_(source.is_subtotal(typed), typed["is_void"])
    others = typed.select(["currency", "mills", "is_void"]).filter(is_other)
    if len(others):
        typed, batch = (table.filter(pc.invert(is_other)) for table in (typed, batch))
    in_label = {*map(source.columns.get, LABEL), *source.answer_columns}
    together = "account" if "account" in source.columns else "merchant_id"
    rest = {f"column_{n}": batch[name] for n, name in enumerate(batch.column_names) if name not in in_label}
    label = ", ".join(role for role in LABEL if role in {*source.columns, "currency", "is_negative"})
    with database.connection.cursor() as cursor:
        cursor.register("batch", pa.table(dict(zip(typed.column_names, typed.columns, strict=True)) | rest))
        hashed = cursor.sql(f"""
            SELECT hash({label}) AS label, hash({", ".join(["label", *rest])}) AS fingerprint, hash(account) AS holder,
                (if({together} IS NULL, fingerprint, hash({together})) % {files})::UTINYINT AS file,
                account IS NULL AS has_no_account, date, mills
            FROM batch""").to_arrow_table()
    order = np.argsort(to_numpy(hashed["file"]), kind="stable")
    hashed = hashed.take(order).append_column("position", pa.array(order))
    for name in ("label", "holder"):  # here in many threads, so that only distinct hashes are left to number in one
        hashed = hashed.drop_columns(name).append_column(name, hashed[name].combine_chunks().dictionary_encode())
    return typed, hashed, others


class _Numbering:
    """Gives labels and accounts consecutive numbers, and keeps the text of each from its first row."""

    def __init__(self) -> None:
        self.labels: list[pa.Table] = []
        self.accounts: list[pa.Table] = []
        self._labels, self._accounts, self._merchants, self._facets = (StringIndex() for _ in range(4))
        self._merchant_and_facet = np.empty(0, [("merchant", np.int32), ("facet", np.int32)])

    def number(self, typed: pa.Table, hashed: pa.Table) -> pa.Table:
        """Return the rows as `ROW` has them."""
        label, new = _add_hashes(self._labels, hashed["label"])
        self._keep_labels(typed.select(LABEL).take(hashed["position"].take(new)), label[new])
        account, new = _add_hashes(self._accounts, hashed["holder"])
        names = typed["account"].take(hashed["position"].take(new)).cast(pa.string())
        self.accounts.append(pa.table({"account": account[new], "account_name": names}))
        implied = self._merchant_and_facet.take(label)
        merchant = pa.array(implied["merchant"], mask=implied["merchant"] < 0)
        account = pa.array(account, mask=to_numpy(hashed["has_no_account"]))
        copied = [hashed[column] for column in ("date", "mills", "fingerprint")]
        return pa.table([label, merchant, implied["facet"], account, *copied], schema=ROW)

    def _keep_labels(self, new: pa.Table, numbers: Array) -> None:
        texts = {name: new[name].cast(pa.string()) for name in LABEL if name not in {"confidence", "is_negative"}}
        texts |= {name: unguard_formulas(texts[name]) for name in ANSWERS if name in texts}
        is_merchant = pc.and_(
            texts["merchant_id"].is_valid(), pc.equal(texts["merchant_type"].fill_null("merchant"), "merchant")
        )
        facets = [texts[name] for name in ("currency", "kind", "facilitator", "merchant_category")]
        facets += [flags.cast(pa.string()) for flags in (is_merchant, new["is_negative"])]
        facet = self._facets.add(as_strings(pc.binary_join_element_wise(*facets, "\t", null_handling="replace")))
        merchant = np.where(to_numpy(is_merchant), self._merchants.add(as_strings(texts["merchant_id"])), -1)
        implied = np.rec.fromarrays([merchant, facet], self._merchant_and_facet.dtype)
        self._merchant_and_facet = extended(self._merchant_and_facet, len(self._labels) - len(new), implied)
        numbered = {"label": numbers, "merchant": pa.array(merchant, pa.int32(), mask=merchant < 0), "facet": facet}
        others = {"confidence": new["confidence"].cast(pa.float64()), "is_negative": new["is_negative"]}
        self.labels.append(pa.table(texts | numbered | others))


def _add_hashes(index: StringIndex, hashes: pa.ChunkedArray) -> tuple[Array, Array]:
    """Return the number of each of some dictionary-encoded hashes, and the first position of each new one."""
    known, encoded = len(index), hashes.combine_chunks()
    distinct, entries = to_numpy(encoded.dictionary), to_numpy(encoded.indices)
    numbers = index.add(Text(np.arange(len(distinct) + 1) * 8, distinct.view(np.uint8))).astype(np.int32)
    first_positions = np.flatnonzero(starts_run(np.maximum.accumulate(entries)))
    new = np.flatnonzero(numbers >= known)
    return numbers[entries], first_positions[new[np.argsort(numbers[new])]]
