"""Each name's most similar names. Work is done per distinct name, so a copy costs only its rows in the result."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import count_values, lengths_of, offsets_of, place_in_run, spread, stable_order
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.records import Columns
from gpumatch.compute.text import Text
from gpumatch.names.distinct import NamePartition, NameRows, read_names, read_normalized
from gpumatch.names.numbered import Numbered, distinct_rows, pick_by_owner
from gpumatch.names.reranking import reranked
from gpumatch.names.similar import most_similar
from gpumatch.search.nearest import ScoredPairs, check_limits
from gpumatch_kernels.names.pairs import MatchLists, list_matches
from gpumatch_kernels.primitives import Array

PAIRS_PER_BATCH = 1 << 21


@dataclass(frozen=True, eq=False)
class _Copies(Columns):
    """The first few rows that hold each right name, in order."""

    owner: Array
    """The name's first row."""
    row: Array
    written: Text


@dataclass(frozen=True, eq=False)
class MatchedRows(Columns):
    """The best right rows of each distinct name in a partition of the left, best first."""

    name: Array
    row: Array
    written: Text
    score: Array


@dataclass(frozen=True)
class Matches:
    """The result for one partition of the left."""

    left: NameRows
    first_row: int
    matched: MatchedRows
    k: int
    is_self_join: bool

    def batches(self) -> Iterator[pa.Table]:
        """Yield at least one table of pairs, in the order of the left rows and then best first."""
        xp, names = self.left.device.xp, self.left.name
        offsets = offsets_of(count_values(self.matched.name, len(names)))
        most_pairs = offsets_of(lengths_of(offsets)[names])
        ends = np.searchsorted(most_pairs, xp.arange(PAIRS_PER_BATCH, int(most_pairs[-1]), PAIRS_PER_BATCH))
        lists = MatchLists(offsets, self.matched.row, min(self.k, len(self.matched)))
        for start, stop in pairwise([0, *ends.tolist(), len(names)]):
            yield self._pairs(start, stop, lists)

    def _pairs(self, start: int, stop: int, lists: MatchLists) -> pa.Table:
        device, xp, count = self.left.device, self.left.device.xp, stop - start
        own_rows = xp.arange(start, stop) + self.first_row if self.is_self_join else xp.full(count, -1, np.int64)
        listed = self.left.name[start:stop], own_rows, lists
        counts, nothing = xp.empty(count, np.int64), xp.empty(0, np.int64)
        device.launch(list_matches, count, *listed, counts, nothing, nothing, grain=1 << 15)
        places = offsets_of(counts)
        rows, chosen = xp.empty(int(places[-1]), np.int64), xp.empty(int(places[-1]), np.int64)
        device.launch(list_matches, count if len(rows) else 0, *listed, places, rows, chosen, grain=1 << 15)
        rows += start
        return pa.table(
            {
                "left_row": device.to_host(rows + self.first_row),
                "right_row": device.to_host(self.matched.row[chosen]),
                "left_name": self.left.written.take(rows).to_arrow().cast(pa.string()),
                "right_name": self.matched.written.take(chosen).to_arrow().cast(pa.string()),
                "score": device.to_host(self.matched.score[chosen]),
            }
        )


def match_names(
    runner: Runner,
    left: Parts[pa.ChunkedArray],
    right: Parts[pa.ChunkedArray] | None,
    k: int,
    threshold: float,
    rerank: bool = True,
) -> Parts[Matches]:
    """Return each left row's `k` best right rows that score at least the threshold, or its best other left rows."""
    check_limits(k, threshold)
    wanted = k + 1 if right is None else k  # one may be the row itself

    def read(columns: Parts[pa.ChunkedArray]) -> Numbered[NamePartition]:
        tables = Numbered.of(runner, runner.map(_as_table, columns)).evened(runner, None)
        return read_names(runner, tables, partial(read_normalized, only_folds=not rerank))

    with runner.stage("count"):
        queries = read(left)
        index = queries if right is None else read(right)

    def search() -> Parts[MatchedRows]:
        pairs = (reranked if rerank else most_similar)(runner, queries, index, wanted, threshold)
        copies = runner.map(_first_copies, index.parts, index.first_rows, wanted)
        copies = runner.shuffle(copies, index.home_of("owner"), len(index.parts))
        if len(copies) > 1:
            copies = runner.map(_earliest, copies, wanted)
        found = index.holding(copies).take(runner, pairs, "row", pick_by_owner)
        return runner.map(_matched_rows, queries.parts, pairs, found, wanted)

    rows = runner.map(getattr, queries.parts, "rows")
    return runner.map(Matches, rows, queries.first_rows, runner.keep("search", search), k, right is None)


def _as_table(names: pa.ChunkedArray) -> pa.Table:
    return pa.table({"name": names})


def _earliest_rows(owners: Array, copies: int) -> Array:
    """Return the positions of the first few of each owner, grouped by owner."""
    order = stable_order(owners)
    earliest: Array = order[place_in_run(owners[order]) < copies]
    return earliest


def _first_copies(part: NamePartition, first_row: int, copies: int) -> _Copies:
    """Return the first few copies of each name. Ties go to the lower row, so no later one can be a match."""
    rows = _earliest_rows(part.rows.name, copies)
    owners = part.keys.original[part.rows.name[rows]]
    return _Copies(owners, rows + first_row, part.rows.written.take(rows), device=part.rows.device)


def _earliest(rows: _Copies, copies: int) -> _Copies:
    return rows.take(_earliest_rows(rows.owner, copies))


def _matched_rows(queries: NamePartition, pairs: ScoredPairs, copies: _Copies, k: int) -> MatchedRows:
    """Return each query's `k` best rows among the copies of its best names."""
    device, (owners, numbers) = pairs.device, distinct_rows(pairs.row, pairs.device)
    starts = np.searchsorted(copies.owner, owners)
    pair, place = spread((np.searchsorted(copies.owner, owners, side="right") - starts)[numbers])
    chosen = starts[numbers[pair]] + place
    if len(chosen) > len(pairs):
        best = replace(pairs.take(pair), row=copies.row[chosen]).best_positions(k)
        pair, chosen = pair[best], chosen[best]
    names = np.searchsorted(queries.names.row, pairs.query[pair])
    return MatchedRows(names, copies.row[chosen], copies.written.take(chosen), pairs.score[pair], device=device)
