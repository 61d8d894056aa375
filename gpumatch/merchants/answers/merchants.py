"""Each name's merchant, and then each descriptor's."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import take_or, to_numpy
from gpumatch.compute.arrow import FALSE, NULL, columns_of, equal, take_or_null, with_columns
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import STRING, as_strings
from gpumatch.merchants.answers.display import display_names
from gpumatch.merchants.answers.ids import ids_of_keys, ids_of_named
from gpumatch.merchants.brands.aliases import Brands
from gpumatch.merchants.brands.matching import Match
from gpumatch.merchants.grouping.groups import Groups
from gpumatch.merchants.grouping.names import Names
from gpumatch_kernels.primitives import Array

UNKNOWN = "unknown"
STAGES = pa.array(["cleanup", "brand", "fuzzy", "catalog", UNKNOWN], STRING)

SURENESS = {Match.CERTAIN: 0.995, Match.BRANCH: 0.98, Match.WITHIN: 0.93, Match.SPELLING: 0.95, Match.CHAIN: 0.9}
"""How often each kind of brand match is right."""
CLEANUP_SURENESS = 0.99
_SURENESS_OF_MATCH = np.array([SURENESS.get(kind, 1) for kind in Match])


def merchants_of_names(names: Names, groups: Groups, brands: Brands) -> pa.Table:
    """One row per key. The `rival` is the merchant that it came nearest to joining instead."""
    centres, displayed = display_names(names, groups.centres, brands)
    ids = ids_of_keys(as_strings(names.table["key"]).take(centres))
    if names.is_fixed.any():
        brand_names = take_or_null(as_strings(brands.table["name"]), names["brand"][centres])
        ids = pc.if_else(brand_names.is_valid(), ids_of_named(brand_names), ids)
        ids = pc.coalesce(as_strings(names.table["known_id"]).take(centres), ids)
        displayed = pc.coalesce(brand_names, displayed)
    if brands.own.alone:
        is_listed = names.is_fixed[centres]
        ids, displayed = pc.if_else(is_listed, ids, None), pc.if_else(is_listed, displayed, UNKNOWN)

    group = centres.searchsorted(groups.centres)
    own_ids, rivals = ids.take(group), np.where(groups.rivals < 0, group, centres.searchsorted(groups.rivals))
    is_other = to_numpy(pc.coalesce(pc.not_equal(ids.take(rivals), own_ids), FALSE))  # a brand has a centre per alias
    rival, rival_probabilities = pa.array(rivals, mask=~is_other), groups.rival_probabilities * is_other
    is_member = groups.centres != np.arange(len(names))
    stage = np.select([to_numpy(ids.is_null())[group], is_member, names.is_known, names["brand"] >= 0], [4, 2, 3, 1], 0)
    return pa.table(
        {
            "key": names.table["key"],
            "merchant_id": own_ids,
            "merchant_name": displayed.take(group),
            "confidence": np.where(is_member, groups.probabilities, _sureness_alone(rival_probabilities)),
            "stage": STAGES.take(stage),
            "rival_id": ids.take(rival),
            "rival_name": displayed.take(rival),
            "rival_probability": rival_probabilities,
        }
    )


def _sureness_alone(rival_probabilities: Array) -> Array:
    """A name with one near miss often has more, so the odds that it belongs elsewhere are twice its rival's."""
    sureness: Array = np.minimum((1 - rival_probabilities) / (1 + rival_probabilities), CLEANUP_SURENESS)
    return sureness


def merchants_of_descriptors(keyed: pa.Table, by_key: pa.Table) -> pa.Table:
    """The keyed, each with its key's merchant."""
    has_key = to_numpy(keyed["key"].is_valid())
    row, match = np.where(has_key, StringIndex(by_key["key"]).find(keyed["key"]), -1), to_numpy(keyed["match"])
    found = take_or_null(by_key.drop_columns("key"), row)
    sureness, of_name = _SURENESS_OF_MATCH[match], take_or(to_numpy(by_key["confidence"]), row, CLEANUP_SURENESS)
    has_facilitator = has_key & ~equal(keyed["facilitator"], found["merchant_name"])
    columns = {
        "confidence": np.where(match < Match.POSSIBLE, sureness, np.minimum(sureness, of_name)).round(3),
        "stage": pc.coalesce(found["stage"], STAGES[0]),
        "merchant_type": keyed["merchant_type"].cast(STRING),
        "facilitator": pc.if_else(has_facilitator, keyed["facilitator"], NULL),
    }
    return with_columns(keyed, **columns_of(found) | columns)
