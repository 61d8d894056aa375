"""Rows that moved no money: those that were declined or reverted, and holds that a later row books."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.exports.sample import Sample
from gpumatch.exports.vocabulary import cell_terms, header_terms
from gpumatch_kernels.primitives import Array

OTHER_MARKS = {"type": "unbooked", "direction": "no_impact", "success": "no_success", "decline": "decline"}
"""For lists of whole headers in data/headers.toml, the list of cells that mean that no money moved."""


@dataclass(frozen=True)
class StatusColumn:
    name: str
    terms: str
    """The list in data/cells.toml that its cell starts with where no money moved."""

    def is_void(self, cell: str) -> bool:
        return cell_terms(self.terms).start(cell)

    def are_void(self, rows: pa.Table) -> Array:
        cells = rows[self.name].cast(pa.string())
        void = list(filter(self.is_void, pc.unique(cells).drop_null().to_pylist()))
        return to_numpy(pc.is_in(cells, pa.array(void, pa.string())))


def status_columns(sample: Sample, taken: list[str]) -> tuple[StatusColumn, ...]:
    """Return the columns whose first rows show that some moved no money, and the first column of statuses."""
    columns = [
        column for column in sample.columns if column not in taken and not header_terms("paperwork").occur_in(column)
    ]
    statuses = [StatusColumn(column, "void") for column in filter(header_terms("status").occur_in, columns)]
    others = [
        StatusColumn(column, cells)
        for headers, cells in OTHER_MARKS.items()
        for column in filter(header_terms(headers).has, columns)
    ]
    showing = [column for column in statuses + others if any(map(column.is_void, sample.distinct(column.name)))]
    return tuple(dict.fromkeys(showing + statuses[:1]))
