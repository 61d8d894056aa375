"""Rows that moved no money: those that were declined or reverted, and holds that a later row books."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.exports.sample import Sample
from gpumatch.exports.vocabulary import cell_terms, header_terms
from gpumatch_kernels.primitives import Array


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
    """Return the column of statuses, and any column of types or directions in which the first rows have a hold."""

    def shows_void(column: StatusColumn) -> bool:
        return any(map(column.is_void, sample.distinct(column.name)))

    texts = [column for column in sample.columns if column not in taken and sample.has_text(column)]
    statuses = [StatusColumn(column, "void") for column in filter(header_terms("status").occur_in, texts)]
    types = [StatusColumn(column, "unbooked") for column in filter(header_terms("type").has, texts)]
    impacts = [StatusColumn(column, "no_impact") for column in filter(header_terms("direction").has, texts)]
    return (*sorted(statuses, key=shows_void, reverse=True)[:1], *filter(shows_void, types + impacts))
