"""Place ids and slugs, and how they pass from one run's places to the next's."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import best_in_group, starts_run, take_or, to_numpy
from gpumatch.compute.arrow import EMPTY, take_or_null
from gpumatch.compute.folding import fold
from gpumatch.compute.ids import ALPHABET, spell_ids
from gpumatch.compute.text import STRING, Text
from gpumatch.places.digests import cell_digests
from gpumatch.places.tables import among, positions_in, rows_among, whole
from gpumatch_kernels.primitives import Array

DIGITS = 12
ID_BITS = 5 * DIGITS
NO_PLACE = -1
LONGEST_SLUG = 60
_PLACE_ID = re.compile(f"p[{ALPHABET}]{{{DIGITS}}}")


def spelled(numbers: Array, prefix: str = "p") -> pa.Array:
    """Return numbers as the ids that users see."""
    return spell_ids(prefix, [numbers], DIGITS).to_arrow().cast(pa.string())


def number_of(place_id: str) -> int | None:
    if not _PLACE_ID.fullmatch(place_id):
        return None
    return sum(ALPHABET.index(letter) << 5 * digit for digit, letter in enumerate(reversed(place_id[1:])))


@dataclass(frozen=True)
class Succession:
    places: Array
    """The place of each record."""
    merged: Array
    """The places that became part of another."""
    successors: Array


def assign_places(records: Array, clusters: Array, previous: Array, taken_ids: pa.ChunkedArray) -> Succession:
    """Give each old id to the cluster with most of its records, and name any other cluster after its least record."""
    order = np.argsort(clusters)
    starts = starts_run(clusters[order])
    cluster_of = np.empty(len(order), np.int64)
    cluster_of[order] = np.cumsum(starts) - 1
    founders = np.minimum.reduceat(records[order], np.flatnonzero(starts)) if len(records) else records

    is_old = previous != NO_PLACE
    old, heirs, sizes, has_founder = _shares(previous[is_old], cluster_of[is_old], records[is_old])
    claims = best_in_group(old, -sizes, ~has_founder, founders[heirs])
    granted = claims[best_in_group(heirs[claims], -sizes[claims], old[claims])]
    places = np.full(len(founders), NO_PLACE)
    places[heirs[granted]] = old[granted]
    places[places == NO_PLACE] = _unused(named_after(founders[places == NO_PLACE]), taken_ids)
    merged = np.setdiff1d(claims, granted)
    return Succession(places[cluster_of], old[merged], places[heirs[merged]])


def named_after(records: Array) -> Array:
    """Return the id that a new place gets from each of these records."""
    return records & ((1 << ID_BITS) - 1)


def _shares(places: Array, clusters: Array, records: Array) -> tuple[Array, Array, Array, Array]:
    """Return each place and cluster that overlap, by how many records, and whether the place is named after one."""
    order = np.lexsort((clusters, places))
    starts = starts_run(places[order], clusters[order])
    share = np.cumsum(starts) - 1
    has_founder = np.bincount(share, (named_after(records) == places)[order]) > 0
    return places[order][starts], clusters[order][starts], np.bincount(share), has_founder


def _unused(wanted: Array, taken_ids: pa.ChunkedArray) -> Array:
    """Return the wanted ids, with others drawn for those that are taken or wanted twice."""
    while True:
        ranked = np.sort(wanted)
        taken = taken_ids.filter(among(taken_ids, wanted)) if len(taken_ids) else ranked[:0]
        clashes = among(wanted, taken, ranked[~starts_run(ranked)])
        if not clashes.any():
            return wanted
        redrawn = cell_digests(pa.array(wanted[clashes] + np.arange(clashes.sum())))
        wanted[clashes] = named_after(redrawn.view(np.int64))


def followed(places: Array, retired: pa.Table) -> Array:
    """Return each place, or the one that it was merged into, or NO_PLACE if that has lost all its records."""
    while (found := positions_in(places, retired["place"])).max(initial=-1) >= 0:
        places = np.where(found < 0, places, take_or(to_numpy(retired["successor"]), found, NO_PLACE))
    return places


def slugs_of(places: Array, names: pa.Array, cities: pa.Array, known: pa.Table) -> pa.Array:
    """Return each place's slug, which never changes. It ends in the id's digits, so that no two places share one."""
    texts = pc.binary_join_element_wise(names.fill_null(""), cities.fill_null(""), " ")
    words = Text.of(texts).translate(_in_small_letters)
    words.data[words.data == ord(" ")] = ord("-")
    stems = pc.ascii_rtrim(pc.utf8_slice_codeunits(words.to_arrow(), 0, LONGEST_SLUG), "-")
    slugs = pc.ascii_ltrim(pc.binary_join_element_wise(stems, spelled(places, "-").cast(STRING), EMPTY), "-")
    known = rows_among(known, "place", places)
    return pc.coalesce(take_or_null(whole(known["slug"]), positions_in(places, known["place"])), slugs)


def _in_small_letters(character: str) -> str:
    return fold(character).lower()
