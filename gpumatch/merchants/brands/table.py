"""The table of known merchants: a user's list, the curated brands, and those from the Name Suggestion Index.

`scripts/build_brands.py` and `scripts/build_logos.py` refresh the shipped tables.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pyarrow as pa
from pyarrow import csv

from gpumatch.compute.arrow import with_columns
from gpumatch.compute.partitions import concatenate
from gpumatch.compute.text import STRING
from gpumatch.merchants.answers.ids import ids_of_named
from gpumatch.merchants.words.data_files import SHIPPED
from gpumatch.merchants.words.saved import saved_between_runs

COLUMNS = ("name", "aliases", "leading", "anywhere", "products", "category", "website", "wikidata", "logo", "countries")


class BrandSource(IntEnum):
    """Where a brand is listed. Of several that claim a spelling, the lowest wins."""

    USER = 0
    CURATED = 1
    INDEX = 2


@dataclass(frozen=True)
class MerchantList:
    """A user's own merchants, as rows in the order of COLUMNS."""

    rows: tuple[tuple[str, ...], ...] = ()
    alone: bool = False
    """Whether to match against this list and nothing else."""

    @property
    def is_users(self) -> bool:
        """Whether a user has listed any."""
        return bool(self.rows)

    def __hash__(self) -> int:
        """Return a hash that does not read a long list, since every stage finds its brands by it."""
        return hash((self.rows[:1], len(self.rows), self.alone))


@saved_between_runs
def load_brands(own: MerchantList) -> pa.Table:
    """Return a row for each brand, the user's first, with the COLUMNS, its `source` and its `merchant_id`."""
    schema = pa.schema(dict.fromkeys(COLUMNS, STRING))
    tables = [pa.Table.from_pylist([dict(zip(COLUMNS, row, strict=True)) for row in own.rows], schema)]
    for name in () if own.alone else ("brands.csv", "brands_nsi.csv"):
        tables.append(csv.read_csv(SHIPPED / name, convert_options=csv.ConvertOptions(column_types=schema)))
    table = concatenate(tables)
    sources = np.repeat(np.arange(len(tables)), [len(part) for part in tables])
    return with_columns(table, source=sources, merchant_id=ids_of_named(table["name"]))
