"""Which earlier record each new or changed one continues, so that a place id stays with its business.

A provider's ids cannot be trusted for this: a spreadsheet turns 101 into 101.0, and a new export hands the same ids
to other businesses. So the records that left or changed are paired with those that came or changed, by content first.
"""

import logging
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import take_or, to_numpy
from gpumatch.compute.arrow import with_columns
from gpumatch.compute.partitions import Runner
from gpumatch.compute.trees import Trees
from gpumatch.errors import InputError
from gpumatch.places.digests import row_digests
from gpumatch.places.intake import Intake
from gpumatch.places.matching import COMPARED, link
from gpumatch.places.matching.columns import RecordPairs
from gpumatch.places.record_ids import occurrences
from gpumatch.places.rulings import Pair, PlaceRulings, Reference, keys_of, pair_of
from gpumatch.places.tables import among, positions_in, rows_among
from gpumatch_kernels.places.houses import NO_HOUSE
from gpumatch_kernels.primitives import Array

_SITE = ("name_code", "house", "street_code", "lat", "lon")
EQUAL_IN = (("record", *_SITE), ("source", "digest"), ("source", *_SITE, "branch_code", "phone_code", "postcode_code"))
"""Two records are one if they are equal in all of one of these sets of columns. The sets are tried in order."""
_CONTACTS = ("street_code", "postcode_code", "phone_code", "domain_code")
SAME_SPOT = 50
"""Two points within so many metres count as one site."""


@dataclass(frozen=True)
class Lineage:
    earlier: pa.Table
    """The ledger's entries for the arrivals and for the deleted records."""
    predecessors: Array
    """For each arrival, the row of `earlier` that it continues, or -1."""
    is_changed: Array
    """For each arrival, whether the matcher would see it as new or different."""
    is_lost: Array
    """For each earlier entry, whether it is gone, and has not just been edited or renumbered."""

    def places_left(self, arrivals: pa.Table) -> Array:
        """Return the places of the earlier records that no arrival continues under the same id."""
        continued = take_or(to_numpy(self.earlier["record"]), self.predecessors, -1)
        stays = np.zeros(len(self.earlier), bool)
        stays[self.predecessors[continued == to_numpy(arrivals["record"])]] = True
        places: Array = to_numpy(self.earlier["place"])[~stays]
        return places


def trace(intake: Intake, normalized: pa.Table, model: Trees) -> Lineage:
    """Find the predecessor of each arrival. `normalized` is row for row with the arrivals."""
    arrivals, records = intake.arrivals, intake.ledger.records
    earlier = rows_among(records, "record", arrivals["record"], intake.deleted) if len(records) else records
    predecessors = positions_in(arrivals["record"], earlier["record"]).copy()
    digests = take_or(to_numpy(earlier["matched_digest"]), predecessors, 0)
    is_changed = (predecessors < 0) | (digests != to_numpy(arrivals["matched_digest"]))
    is_lost = np.ones(len(earlier), bool)
    is_lost[predecessors[~is_changed]] = False
    leaving, coming = np.flatnonzero(is_lost), np.flatnonzero(is_changed)
    if len(leaving) and len(coming):
        old, new = earlier.take(leaving), arrivals.take(coming)
        stored = rows_among(intake.ledger.normalized, "record", old["record"]).select(COMPARED)
        old = with_columns(stored.take(positions_in(old["record"], stored["record"])), **_digests(old))
        new = with_columns(normalized.select(COMPARED).take(coming), **_digests(new))
        found, is_sure = _pair(old, new, model)
        predecessors[coming] = take_or(leaving, found, -1)
        if intake.matches_all:  # records may now be read differently, so equal content need not look equal
            is_sure = found >= 0
        is_lost[predecessors[coming[is_sure]]] = False
    return Lineage(earlier, predecessors, is_changed, is_lost)


def refuse_losses(intake: Intake, lineage: Lineage) -> None:
    """Stop a run that deletes much of a source, or replaces it with other records."""
    if intake.max_shrink == 1:
        return
    sources = intake.ledger.sources

    def by_source(records: pa.Table) -> Array:
        return np.bincount(to_numpy(records["source"]), minlength=len(sources))

    is_deleted = among(lineage.earlier["record"], intake.deleted)
    is_unasked = lineage.is_lost & (intake.is_snapshot | ~is_deleted)
    before, lost = by_source(intake.ledger.records), by_source(lineage.earlier.select(["source"]).filter(is_unasked))
    after = before + by_source(intake.arrivals) - by_source(lineage.earlier)
    is_replaced = (lost == before) & (before > 0) & (after > 0)
    for source in np.flatnonzero(is_replaced | (lost > np.maximum(before * intake.max_shrink, 1))).tolist():
        if before[source] - after[source] == lost[source]:
            problem = f"shrank from {before[source]:,} to {after[source]:,} records, so its file may be cut off"
        else:
            problem = (
                f"would lose {lost[source]:,} of its {before[source]:,} records and get others. If this is another "
                "source's file, rename it, or name its source with `files` under [sources.NAME] in the config"
            )
        raise InputError(
            f"source {sources[source]!r} {problem}. Nothing was changed. If the file is right, pass --allow-shrink"
        )


def moved_rulings(rulings: PlaceRulings, intake: Intake, lineage: Lineage, normalized: pa.Table) -> PlaceRulings:
    """Return the rulings that make each pair follow its records to their new ids, or lapse if an id was given away."""
    standing = {pair: accepted for pair, accepted in rulings.pairs.items() if accepted is not None}
    if not standing:
        return PlaceRulings()
    references = list({reference for pair in standing for reference in pair})
    keys = keys_of(references)
    rows = positions_in(keys, lineage.earlier["record"])
    heirs, is_reused = positions_in(rows, lineage.predecessors), among(keys, intake.arrivals["record"])
    is_stranger = among(keys, _strangers(intake, normalized, keys[is_reused & (rows < 0)]))
    moves: dict[Reference, Reference | None] = {references[at]: None for at in np.flatnonzero(is_stranger)}
    for at in np.flatnonzero(rows >= 0).tolist():
        if heirs[at] >= 0:
            (heir,) = intake.arrivals.slice(heirs[at], 1).to_pylist()
            moves[references[at]] = (intake.ledger.sources[heir["source"]], heir["id"])
        elif is_reused[at]:
            moves[references[at]] = None

    withdrawn: dict[Pair, bool | None] = {}
    restated: dict[Pair, bool | None] = {}
    for pair, accepted in standing.items():
        one, other = (moves.get(reference, reference) for reference in pair)
        if (one, other) != pair:
            withdrawn[pair] = None
            if one and other and one != other:
                restated[pair_of(one, other)] = accepted
    if lapsed := len(withdrawn) - len(restated):
        logging.getLogger("gpumatch").warning(f"{lapsed:,} rulings lapsed, since their ids now name other businesses")
    return PlaceRulings(withdrawn | restated)


def _strangers(intake: Intake, normalized: pa.Table, returning: Array) -> Array:
    """Return those of some once deleted records that are now another business.

    The ledger keeps the normalized fields of a deleted record that has a ruling, for this purpose.
    """
    if not len(returning) or not len(old := rows_among(intake.ledger.normalized, "record", returning)):
        return returning[:0]
    new = normalized.take(positions_in(old["record"], normalized["record"]))
    strangers: Array = to_numpy(old["record"])[~_could_be_edits(old.select(COMPARED), new.select(COMPARED))]
    return strangers


def _pair(old: pa.Table, new: pa.Table, model: Trees) -> tuple[Array, Array]:
    """Return the old row that each new one continues or -1, and whether equal content or an equal id shows it."""
    found = np.full(len(new), -1)

    def unpaired() -> tuple[Array, Array]:
        return np.setdiff1d(np.arange(len(old)), found), np.flatnonzero(found < 0)

    for columns in EQUAL_IN:
        olds, news = unpaired()
        codes = row_digests(old, columns)[olds], row_digests(new, columns)[news]
        found[news] = take_or(olds, _pair_equals(*codes), -1)
    olds, news = unpaired()
    found[news] = take_or(olds, _pair_completed(old.take(olds), new.take(news)), -1)
    is_equal = found >= 0
    olds, news = unpaired()
    if len(olds) and len(news):
        found[news] = take_or(olds, _pair_matches(old.take(olds), new.take(news), model), -1)

    same_id = positions_in(new["record"], old["record"])
    news = np.flatnonzero((found < 0) & (same_id >= 0) & ~np.isin(same_id, found))
    news = news[_could_be_edits(old.take(same_id[news]), new.take(news))]
    found[news] = same_id[news]
    return found, is_equal | ((found >= 0) & (found == same_id))


def _pair_equals(old: Array, new: Array) -> Array:
    """Return where each new code is among the old, or -1. Copies of one code are paired in order."""
    kinds = np.unique(np.concatenate([old, new]), return_inverse=True)[1]
    old_copies, new_copies = (side << 32 | occurrences(side) for side in np.split(kinds, [len(old)]))
    return positions_in(new_copies, old_copies)


def _pair_completed(old: pa.Table, new: pa.Table) -> Array:
    """Return the old row with each new one's name and unmatched cells, if no matched field disagrees, or -1.

    These are the same row once a column such as `zip` has come to be matched.
    """
    found = _pair_equals(*(row_digests(side, ("source", "name_code", "unmatched_digest")) for side in (old, new)))
    news = np.flatnonzero((found >= 0) & (to_numpy(new["unmatched_digest"]) != 0))
    pairs = RecordPairs.between(old.take(found[news]), new.take(news))
    agreements = [pairs.agreement("house", NO_HOUSE), *map(pairs.agreement, _CONTACTS)]
    news = news[(np.min(agreements, axis=0) >= 0) & ~(pairs.metres > SAME_SPOT)]
    kept = np.full(len(new), -1)
    kept[news] = found[news]
    return kept


def _digests(entries: pa.Table) -> dict[str, Array]:
    """Return the digests of all of each record's cells, and of those that the matcher does not read."""
    digests = to_numpy(entries["digest"])
    return {"digest": digests, "unmatched_digest": digests - to_numpy(entries["matched_digest"])}


def _pair_matches(old: pa.Table, new: pa.Table, model: Trees) -> Array:
    """Return the old row that the matcher gives each new one, or -1. It takes the two for distinct sources."""
    rows = np.arange(len(old) + len(new))
    both = with_columns(pa.concat_tables([old, new]), record=rows, source=(rows >= len(old)).astype(np.int32))
    linked = link(Runner(), both, model=model, distinct_sources=True)
    lowest = to_numpy(linked.clusters["cluster"])[len(old) :]
    return np.where(lowest < len(old), lowest, -1)


def _could_be_edits(old: pa.Table, new: pa.Table) -> Array:
    """Mark the pairs of rows that agree at least as much as they differ, as after a move or a change of name."""
    pairs = RecordPairs.between(old, new)
    old_words, new_words = zip(pairs.both("first_code"), pairs.both("second_code"), strict=True)
    share_word = np.any([(one == other) & (one != 0) for one in old_words for other in new_words], axis=0)
    name = np.where(share_word, 1, pairs.agreement("name_code"))
    address = np.minimum(pairs.agreement("house", NO_HOUSE), pairs.agreement("street_code"))
    site = np.where((address != 0) | np.isnan(pairs.metres), address, np.where(pairs.metres < SAME_SPOT, 1, -1))
    could_be: Array = name + site + pairs.agreement("phone_code") + pairs.agreement("domain_code") >= 0
    return could_be
