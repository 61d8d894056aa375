"""Each name's merchant, and then each descriptor's."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.engine.arrays import to_numpy
from gpumatch.engine.lookup import StringIndex
from gpumatch.engine.text import STRING, as_strings
from gpumatch.merchants.brand_matching import Match
from gpumatch.merchants.brands import Brands
from gpumatch.merchants.display import display_names
from gpumatch.merchants.grouping import Groups
from gpumatch.merchants.ids import ids_of_keys, ids_of_named
from gpumatch.merchants.names import Names

UNKNOWN = "unknown"
STAGES = pa.array(["cleanup", "brand", "fuzzy", "catalog", UNKNOWN], STRING)

SURENESS = {Match.CERTAIN: 0.995, Match.BRANCH: 0.98, Match.WITHIN: 0.93, Match.SPELLING: 0.95, Match.CHAIN: 0.9}
"""How often each kind of brand match is right."""
CLEANUP_SURENESS = 0.99


def merchants_of_names(names: Names, groups: Groups, brands: Brands) -> pa.Table:
    """One row per key. The `rival` is the merchant that it came nearest to joining instead."""
    centres, displayed = display_names(names, groups.centres, brands)
    heads = names.table.take(centres)
    brand = to_numpy(heads["brand"])
    brand_names = as_strings(brands.table["name"]).take(pa.array(brand, mask=brand < 0))
    ids = pc.coalesce(heads["known_id"], pc.if_else(brand < 0, ids_of_keys(heads["key"]), ids_of_named(brand_names)))
    displayed = pc.coalesce(heads["known_name"], brand_names, displayed)
    if brands.own.alone:
        is_listed = names.is_fixed[centres]
        ids, displayed = pc.if_else(is_listed, ids, None), pc.if_else(is_listed, displayed, UNKNOWN)

    group = np.searchsorted(centres, groups.centres)
    rival = pa.array(np.searchsorted(centres, groups.rivals), mask=groups.rivals < 0)
    is_other = pc.not_equal(ids.take(rival), ids.take(group)).fill_null(False)  # a brand has a centre per alias
    rival, rival_probabilities = pc.if_else(is_other, rival, None), groups.rival_probabilities * to_numpy(is_other)
    is_member = groups.centres != np.arange(len(names))
    stage = np.select([to_numpy(ids.is_null())[group], is_member, names.is_known, names["brand"] >= 0], [4, 2, 3, 1], 0)
    return pa.table(
        {
            "key": names.table["key"],
            "merchant_id": ids.take(group),
            "merchant_name": displayed.take(group),
            "confidence": np.where(
                is_member, groups.probabilities, np.minimum(1 - rival_probabilities, CLEANUP_SURENESS)
            ),
            "stage": STAGES.take(stage),
            "rival_id": ids.take(rival),
            "rival_name": displayed.take(rival),
            "rival_probability": rival_probabilities,
        }
    )


def merchants_of_descriptors(sightings: pa.Table, by_key: pa.Table) -> pa.Table:
    """The sightings, each with its key's merchant."""
    has_key = to_numpy(sightings["key"].is_valid())
    found = by_key.drop_columns("key").take(pa.array(StringIndex(by_key["key"]).find(sightings["key"]), mask=~has_key))
    match = to_numpy(sightings["match"])
    sureness = np.array([SURENESS.get(kind, 1) for kind in Match])[match]
    of_name = to_numpy(found["confidence"].fill_null(CLEANUP_SURENESS))
    confidence = np.where(match < Match.POSSIBLE, sureness, np.minimum(sureness, of_name))
    is_own_facilitator = to_numpy(pc.equal(sightings["facilitator"], found["merchant_name"]).fill_null(False))
    columns = {
        "confidence": confidence.round(3),
        "stage": found["stage"].fill_null("cleanup"),
        "merchant_type": sightings["merchant_type"].cast(STRING),
        "facilitator": pc.if_else(has_key & ~is_own_facilitator, sightings["facilitator"], None),
    }
    return pa.table(
        dict(zip(sightings.column_names, sightings.columns, strict=True))
        | dict(zip(found.column_names, found.columns, strict=True))
        | columns
    )
