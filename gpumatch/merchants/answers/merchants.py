"""Each name's merchant, and then each descriptor's."""

from dataclasses import dataclass

import numpy as np

from gpumatch.compute.arrays import take_or
from gpumatch.compute.records import Columns
from gpumatch.compute.string_index import StringIndex, hash_strings
from gpumatch.compute.text import Text
from gpumatch.merchants.answers.display import display_names
from gpumatch.merchants.answers.ids import key_ids
from gpumatch.merchants.grouping.facts import DescribedNames
from gpumatch.merchants.grouping.groups import Groups
from gpumatch.merchants.grouping.names import COPY
from gpumatch.merchants.keys import Keyed
from gpumatch_kernels.answers.sureness import CONFIRMED
from gpumatch_kernels.primitives import Array

UNKNOWN = "unknown"
STAGES = ("cleanup", "brand", "fuzzy", "catalog", UNKNOWN)
BY_CLEANUP, BY_BRAND, BY_LIKENESS, BY_CATALOG, UNLISTED = range(len(STAGES))


@dataclass(frozen=True, eq=False)
class Decided(Columns):
    """The merchants of some keys or descriptors. The rival is the one that each came nearest to joining instead."""

    merchant_id: Text
    """It is empty for what is no merchant, and for what a user's list lacks when only that list counts."""
    merchant_name: Text
    confidence: Array
    join_probability: Array
    """The chance that the key is in the right group, whatever its name and however it was read."""
    stage: Array
    """A position in STAGES."""
    rival_id: Text
    rival_name: Text
    rival_probability: Array


@dataclass(frozen=True, eq=False)
class DecidedKeys(Columns):
    """Keys with their merchants."""

    key: Text
    decided: Decided


@dataclass(frozen=True, eq=False)
class Answers(Columns):
    """Descriptors with their parts and their merchants."""

    keyed: Keyed
    decided: Decided
    facilitator: Text
    """It is empty for what is no merchant, and where the facilitator is the merchant."""


def merchants_of_names(names: DescribedNames, groups: Groups, is_list_only: bool) -> DecidedKeys:
    """Return the merchant of each key. With `is_list_only`, only brands and known names are merchants."""
    rows, device = names.rows, names.rows.device
    is_centre = groups.centres == device.xp.arange(len(names))
    centres, numbers = np.flatnonzero(is_centre), is_centre.cumsum() - 1
    own, rival = numbers[groups.centres], numbers[groups.rivals]
    (shown, sureness), ids = display_names(names, own, centres), key_ids(rows.key.take(centres))

    brand, is_known = rows.brand[centres], rows.known_id.sizes() > 0
    if (is_brand := brand >= 0).any():
        ids = names.known.brands.merchant_id.take(brand).where(is_brand, ids)
        shown = names.known.brands.name.take(brand).where(is_brand, shown)
    if is_known.any():
        ids = rows.known_id.take(centres).where(is_known[centres], ids)
    stage = np.where(is_known, BY_CATALOG, np.where(rows.brand >= 0, BY_BRAND, BY_CLEANUP))
    stage = np.where(is_centre, stage, BY_LIKENESS)

    hashes = hash_strings(ids)
    has_rival, merchant = hashes[own] != hashes[rival], own  # a brand has a centre for each of its aliases
    if is_list_only:
        is_listed = is_brand | is_known[centres]
        merchant, stage = np.where(is_listed[own], own, -1), np.where(is_listed[own], stage, UNLISTED)
        has_rival &= is_listed[rival]
    rival, doubt = np.where(has_rival, rival, -1), groups.rival_probabilities * has_rival
    # A name with one near miss often has more, so the odds that it belongs elsewhere are twice its rival's.
    joined = np.where(is_centre, (1 - doubt) / (1 + doubt), groups.probabilities)

    merchants, rivals = (ids.take(merchant), shown.take(merchant)), (ids.take(rival), shown.take(rival))
    of_keys = Decided(*merchants, joined * sureness[own], joined, stage, *rivals, doubt, device=device)
    decided = DecidedKeys(rows.key, of_keys, device=device)
    is_copy = rows.copy == COPY
    return decided.take(np.flatnonzero(~is_copy)) if is_copy.any() else decided


def merchants_of_descriptors(keyed: Keyed, keys: DecidedKeys) -> Answers:
    """Return each descriptor with its key's merchant, and a confidence that covers its reading too."""
    device, found, of_key = keyed.device, StringIndex(keys.key).find(keyed.key), keys.decided
    names = of_key.merchant_name.take(found)
    of_name = np.minimum(keyed.sureness, take_or(of_key.confidence, found, CONFIRMED))
    confidence = np.where(keyed.brand >= 0, keyed.sureness, of_name) * keyed.parts.probability
    decided = Decided(
        of_key.merchant_id.take(found),
        names,
        np.rint(1000 * confidence) / 1000,
        take_or(of_key.join_probability, found, 1),
        take_or(of_key.stage, found, BY_CLEANUP),
        of_key.rival_id.take(found),
        of_key.rival_name.take(found),
        take_or(of_key.rival_probability, found, 0),
        device=device,
    )
    facilitator = keyed.parts.facilitator
    if len(facilitator.data):
        is_another = (found >= 0) & (hash_strings(facilitator) != hash_strings(names))
        facilitator = facilitator.take(np.where(is_another, device.xp.arange(len(keyed)), -1))
    return Answers(keyed, decided, facilitator, device=device)
