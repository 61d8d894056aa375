"""The sections of a report, what each needs, and the tables that they give."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import iso18245
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import starts_run, to_numpy
from gpumatch.errors import InputError
from gpumatch.exports.export import ROLES
from gpumatch.report.options import Options
from gpumatch.report.scan import ScannedRows, scan_rows
from gpumatch.report.segments import add_segments
from gpumatch.report.source import ANSWERS, ReportInput
from gpumatch.report.subscriptions import add_subscriptions
from gpumatch.report.transactions import add_largest_purchases


@dataclass(frozen=True, repr=False)
class Insights(Mapping[str, pa.Table]):
    """Arrow tables by name."""

    tables: dict[str, pa.Table]
    left_out: dict[str, str]
    """What each missing section needs."""
    columns: dict[str, str]
    """The input's column for each role."""

    def __getitem__(self, name: str) -> pa.Table:
        return self.tables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.tables)

    def __len__(self) -> int:
        return len(self.tables)

    def __repr__(self) -> str:
        return f"Insights({', '.join(self)})"


def _add_identical_rows(scanned: ScannedRows) -> None:
    """Sum the rows that equal an earlier one in every column."""

    def copies(rows: pa.Table) -> pa.Table:
        fingerprints = to_numpy(rows["fingerprint"])
        ordered = np.sort(fingerprints)  # several times quicker than argsort
        repeated = np.flatnonzero(to_numpy(pc.is_in(rows["fingerprint"], pa.array(ordered[~starts_run(ordered)]))))
        first = np.unique(fingerprints[repeated], return_index=True)[1]
        rows = rows.take(np.delete(repeated, first))
        return rows.group_by("facet").aggregate([([], "count_all"), ("mills", "sum")])

    scanned.database.run("identical_rows", copies=scanned.map(copies, ["fingerprint", "facet", "mills"]))


def _add_merchants(scanned: ScannedRows) -> None:
    database = scanned.database
    database.run("merchants")
    # Each share holds whole accounts, so its largest are all that can be largest overall, and memory stays small.
    shares = scanned.shares if "account" in scanned.columns else [[file for files in scanned.shares for file in files]]
    largest = [database.query("FROM largest_accounts(?)", list(map(str, files))) for files in shares]
    database.run("merchant_accounts", largest=pa.concat_tables(largest))


def _add_category_codes(scanned: ScannedRows) -> None:
    database, peers = scanned.database, [peer.lower() for peer in scanned.options.peers]
    database.connection.execute("SET VARIABLE peers = ?::VARCHAR[]", [peers])
    database.run("category_codes")
    found = database.query("SELECT unnest([lower(merchant_name), lower(merchant_id)]) FROM peers")[0].to_pylist()
    if unknown := [peer for peer in scanned.options.peers if peer.lower() not in found]:
        raise InputError(f"--peer {unknown[0]!r} is not the name or id of a merchant in the input")


def _category_names(scanned: ScannedRows) -> pa.Table:
    """Return each `mcc` of the input with the name of its `category`."""

    def name(code: str) -> str | None:
        try:
            entry = iso18245.get_mcc(code)
        except (KeyError, ValueError):
            return None
        return entry.stripe_description or entry.iso_description or entry.usda_description or None

    codes = scanned.database.query("SELECT DISTINCT mcc FROM labels WHERE mcc IS NOT NULL")[0]
    is_sic = re.search(r"(?i)(?<![a-z])sic", scanned.columns.get("mcc", ""))  # the same numbers mean other things there
    names = [None if is_sic else name(code) for code in codes.to_pylist()]
    return pa.table({"mcc": codes, "category": pa.array(names, pa.string())})


SECTIONS: dict[str, tuple[tuple[str, ...], Callable[[ScannedRows], None] | None]] = {
    "overview": ((), None),
    "totals": (("amount",), None),
    "merchants": ((), _add_merchants),
    "spend_by_category": (("merchant_category", "amount"), None),
    "money_in": (("amount",), None),
    "identical_rows": ((), _add_identical_rows),
    "coverage": (("date",), None),
    "quality": (("stage", "confidence"), None),
    "concentration": ((), None),
    "category_codes": (("mcc",), _add_category_codes),
    "kinds": (("kind",), None),
    "facilitators": (("facilitator",), None),
    "segments": (("account", "amount"), add_segments),
    "subscriptions": (("date", "amount"), add_subscriptions),
    "per_transaction": (("amount",), add_largest_purchases),
}
"""The columns that each section needs, and the function that computes it. None runs the SQL file of its name."""


def analyse(source: ReportInput, options: Options) -> Insights:
    """Compute every section that the input has the columns for."""
    roles = [role for role in source.columns if role not in ANSWERS]
    used = ", ".join(f"{role} in {source.columns[role]!r}" for role in roles)
    logging.getLogger("gpumatch").info(f"Columns: {used}")
    left_out = {}
    with scan_rows(source, options) as scanned:
        scanned.database.connection.register("category_names", _category_names(scanned))
        for section, (needs, compute) in SECTIONS.items():
            if lack := _lack(scanned, section, needs):
                left_out[section] = lack
            elif compute:
                compute(scanned)
            else:
                scanned.database.run(section)
        return Insights(scanned.database.results(), left_out, source.columns)


def _lack(scanned: ScannedRows, section: str, needs: tuple[str, ...]) -> str | None:
    """Return what a section needs and the input lacks, if anything."""
    if section == "segments" and scanned.options.accounts is not None:
        needs = ("account",)
    if missing := [role for role in needs if role not in scanned.columns]:
        named = [f"{role} (--{role})" if role in ROLES else role for role in missing]
        return f"needs {'a column' if len(named) == 1 else 'columns'} for {', '.join(named)}"
    if section == "segments" and scanned.database.value("SELECT count(*) FROM accounts") < 2:
        return "needs several accounts"
    count_kinds = "SELECT count(DISTINCT kind) FROM facets WHERE kind IN ('debit', 'credit')"
    if section == "kinds" and scanned.database.value(count_kinds) < 2:
        return f"needs both debit and credit in the column {scanned.columns['kind']!r}"
    return None
