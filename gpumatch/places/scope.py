"""What must be matched again: the changed records, their candidates, their places, and those places' rivals."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import take_or, to_numpy
from gpumatch.places.identity import NO_PLACE
from gpumatch.places.intake import Intake
from gpumatch.places.ledger import RECORDS, SIDES, entries
from gpumatch.places.lineage import Lineage
from gpumatch.places.matching import neighbours
from gpumatch.places.rulings import PlaceRulings
from gpumatch.places.tables import among, positions_in, rows_among, rows_not_among
from gpumatch_kernels.primitives import Array

MOST_HOPS = 4
"""How far a change is followed from place to place, along doubtful pairs and rulings."""


@dataclass(frozen=True)
class Scope:
    records: pa.Table
    """The records to match, with the places that they had."""
    unchanged: int
    """How many of them, at the start, are not arrivals."""
    normalized: pa.Table
    """This has a row for each of `records`."""
    corpus: pa.Table | None
    """This holds all the records, if those in scope are only some."""
    edited: pa.Table
    """The other arrivals, which changed in nothing that the matcher reads."""


def scope_of(
    intake: Intake,
    lineage: Lineage,
    normalized: pa.Table,
    distinct_sources: bool,
    rulings: PlaceRulings,
    recent: PlaceRulings,
) -> Scope:
    """Return the records that the arrivals, the deletions and the `recent` rulings could move to another place."""
    old, stored = intake.ledger.records, intake.ledger.normalized.drop_columns("gone")
    arrivals = _in_their_old_places(intake.arrivals, lineage)
    if intake.matches_all or not len(stored):
        return Scope(arrivals, 0, normalized, None, arrivals.slice(0, 0))

    # A record's old version stays in the corpus, since its old candidates may now be free to join others.
    corpus = pa.concat_tables([stored, normalized])
    ruled = recent.records(True, False, None).ravel()
    near = np.concatenate([to_numpy(arrivals["record"])[lineage.is_changed], intake.deleted, ruled])
    if len(near):
        near = neighbours(corpus, near, distinct_sources)
    doubts = np.column_stack([to_numpy(intake.ledger.doubts[side]) for side in SIDES])
    places = _places_around(old.select(["record", "place"]), near, np.vstack([doubts, rulings.records(True, False)]))

    staying = rows_not_among(rows_among(old, "place", places), "record", lineage.earlier["record"])
    stored = rows_among(stored, "record", staying["record"])
    staying = staying.take(positions_in(stored["record"], staying["record"]))
    is_in_scope = lineage.is_changed | among(arrivals["place"], places)
    records = pa.concat_tables([staying, arrivals.filter(is_in_scope)])
    subset = pa.concat_tables([stored, normalized.filter(is_in_scope)])
    return Scope(records, len(staying), subset, corpus, arrivals.filter(~is_in_scope))


def _places_around(placed: pa.Table, records: Array, ties: Array) -> Array:
    """Return the places of these records, and those that `ties`, which are pairs of records, lead on to.

    A record that loses its partner may join its second choice, and so free another.
    """
    placed = rows_among(placed, "record", records, ties.ravel())
    places = to_numpy(rows_among(placed, "record", records)["place"])
    tied = take_or(to_numpy(placed["place"]), positions_in(ties.ravel(), placed["record"]), NO_PLACE).reshape(-1, 2)
    reached = tied[among(ties.ravel(), records).reshape(-1, 2).any(axis=1)]  # a new record has no place yet
    for _ in range(MOST_HOPS):
        places = np.union1d(places, reached[reached != NO_PLACE])
        reached = tied[among(tied.ravel(), places).reshape(-1, 2).any(axis=1)]
    return places


def _in_their_old_places(arrivals: pa.Table, lineage: Lineage) -> pa.Table:
    """Return the arrivals as ledger entries, each with the place and score of the record that it continues."""

    def before(column: str, missing: int = 0) -> Array:
        return take_or(to_numpy(lineage.earlier[column]), lineage.predecessors, missing)

    is_unchanged = (lineage.predecessors >= 0) & (before("digest") == to_numpy(arrivals["digest"]))
    versions = np.where(is_unchanged, before("version"), to_numpy(arrivals["version"]))
    return entries(RECORDS, arrivals, place=before("place", NO_PLACE), score=before("score"), version=versions)
