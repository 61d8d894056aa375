"""What `--changes` writes besides its own: every change that the reader of its files may not have seen.

Those are the changes that no run has written, and those that still lie in the output folder.
"""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import to_numpy
from gpumatch.errors import OutputError
from gpumatch.jobs.places.folder import LINKS, PLACES, ResultFolder, stamp_of
from gpumatch.places.identity import number_of
from gpumatch.places.intake import Intake
from gpumatch.places.ledger import Ledger
from gpumatch.places.pipeline import deletions_of
from gpumatch.places.record_ids import record_keys
from gpumatch.places.tables import occur_in
from gpumatch_kernels.primitives import Array

if TYPE_CHECKING:
    from gpumatch.catalog.places.run import PlacesRun


def unseen_places(run: "PlacesRun", folder: ResultFolder) -> Array:
    """Return the places to write even if this run leaves them alone. Retired ones are among them."""
    if (folder.path / PLACES).exists() and stamp_of(folder.path / PLACES) == run.stored.summary.published:
        raise OutputError(f"{folder.path} holds all the places, which --changes would replace; choose another output")
    earlier = folder.read_earlier(PLACES, ["place_id"])
    in_folder = [] if earlier is None else [number_of(str(place_id)) for place_id in earlier["place_id"].to_pylist()]
    unseen = [run.unwritten_places(), np.array([place for place in in_folder if place is not None], np.int64)]
    if run.has_new_config():
        unseen.append(to_numpy(run.stored.ledger.records["place"]))
    return np.concatenate(unseen)


def unseen_deletions(run: "PlacesRun", folder: ResultFolder, intake: Intake, ledger: Ledger) -> pa.Table:
    """Return the `source` and `id` of each deleted record to write, once. `ledger` is this run's result."""
    parts = [deletions_of(intake), *run.unwritten_deletions()]
    if (links := folder.read_earlier(LINKS, ["source", "id", "place_id"])) is not None:
        parts.append(links.filter(links["place_id"].is_null()).drop_columns("place_id").cast(parts[0].schema))
    deletions = pa.concat_tables(parts)
    keys, firsts = np.unique(record_keys(deletions["source"], deletions["id"]), return_index=True)
    is_back = occur_in(keys, ledger.records["record"])
    return deletions.take(firsts[~is_back])
