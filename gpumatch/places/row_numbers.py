"""Row numbers, which tie the records of a source without ids to the user's file. They hold only for one run."""

import logging
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.arrow import with_columns
from gpumatch.errors import InputError
from gpumatch.places.intake import Intake
from gpumatch.places.record_ids import occurrences
from gpumatch.places.record_store import RecordStore, fetch
from gpumatch.places.rulings import PlaceRulings, Reference, pair_of


def with_row_numbers(records: pa.Table, intake: Intake) -> pa.Table:
    """Return the records of a run without a catalog, with each one's `row` in its source if some source has no ids."""
    if not intake.sources_without_ids:
        return records
    return with_columns(records, row=occurrences(to_numpy(records["source"])) + 1)


def by_content(
    rulings: PlaceRulings, intake: Intake, store: RecordStore, read_last_links: Callable[[], pa.Table | None]
) -> PlaceRulings:
    """Return the rulings with each record that is named by its row number named by its id instead.

    A ruling is refused if the name beside it, or the last run's links, show that its row now holds another record.
    """
    numbered = {
        (source, id_)
        for pair in rulings.pairs
        for source, id_ in pair
        if source in intake.sources_without_ids and id_.isascii() and id_.isdigit()
    }
    if not numbered:
        return rulings
    last_links, ids = read_last_links(), dict[Reference, Reference]()
    for source in {source for source, _ in numbered}:
        rows = np.flatnonzero(to_numpy(intake.arrivals["source"]) == intake.ledger.sources.index(source))
        last_ids = None if last_links is None else last_links["id"].filter(pc.equal(last_links["source"], source))
        for number in (id_ for named, id_ in numbered if named == source and 0 < int(id_) <= len(rows)):
            entry = intake.arrivals.slice(rows[int(number) - 1], 1)
            ((_, cells),) = fetch(store, entry, pa.schema({"name": pa.string()}), 1)
            name, id_ = cells["name"][0].as_py(), entry["id"][0].as_py()
            if (source, number) in rulings.shown_names:
                has_moved = rulings.shown_names[source, number] != name
            else:
                has_moved = last_ids is not None and _has_moved(int(number), id_, last_ids, len(rows))
            if has_moved:
                raise InputError(
                    f"a ruling names row {number} of {source!r}, but its rows have moved, and it is now {name!r}. "
                    "Run once on the file as it was, and then name records by their ids in links.parquet"
                )
            ids[source, number] = (source, id_)
    logging.getLogger("gpumatch").warning(
        "Some rulings name rows by number, which changes when rows move; review.parquet has their lasting ids"
    )
    pairs = {pair_of(*(ids.get(end, end) for end in pair)): accepted for pair, accepted in rulings.pairs.items()}
    return PlaceRulings(pairs, rulings.values)


def _has_moved(number: int, id_: str, last_ids: pa.ChunkedArray, rows: int) -> bool:
    if number > len(last_ids):
        return False
    last_id = last_ids[number - 1].as_py()
    # The first release wrote row numbers for ids, and then only the number of rows can tell.
    return bool(len(last_ids) != rows if last_id.isdigit() else last_id != id_)
