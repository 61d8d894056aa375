"""The name that a group of names is shown under."""

import numpy as np

from gpumatch.compute.arrays import best_in_group, offsets_of, stable_order
from gpumatch.compute.string_index import hash_bytes, shared_prefixes
from gpumatch.compute.text import Text
from gpumatch.merchants.grouping.facts import DescribedNames
from gpumatch.merchants.grouping.names import IN_ONE_BLOCK
from gpumatch_kernels.answers.casing import case_names
from gpumatch_kernels.answers.choosing import Members, agree_on_words, find_cores, rate_names
from gpumatch_kernels.answers.spelling import ROOM, write_names
from gpumatch_kernels.answers.sureness import rate_sureness
from gpumatch_kernels.primitives import Array


def display_names(names: DescribedNames, groups: Array, centres: Array) -> tuple[Text, Array]:
    """Return each group's display name, and the chance that it is right. `groups` numbers each name's group."""
    device, xp, buffers = names.rows.device, names.rows.device.xp, names.buffers
    cores, stops, sureness = xp.empty(len(names), np.int64), xp.empty(len(centres), np.int64), xp.empty(len(centres))
    device.launch(find_cores, len(names), buffers, cores)

    order = stable_order(groups)
    members, shown = Members(np.searchsorted(groups[order], xp.arange(len(centres) + 1)), order, groups[order]), centres
    # A name that is in several blocks must be shown alike in all of them.
    is_copied = names.rows.copy[centres] != IN_ONE_BLOCK
    if len(centres) < len(names):
        costs = xp.empty(len(names), np.int64)
        device.launch(rate_names, len(names), buffers, cores, members, costs)
        shown = np.where(is_copied, centres, order[best_in_group(members.groups, costs, buffers.of_name.rank[order])])
    device.launch(agree_on_words, len(centres), buffers, cores, members, shown, stops)
    stops = np.where(is_copied | _is_taken(names, shown, stops), buffers.words.offsets[shown + 1], stops)
    device.launch(rate_sureness, len(centres), buffers, members, shown, stops, sureness)
    return _written(names, shown, stops), sureness


def _is_taken(names: DescribedNames, shown: Array, stops: Array) -> Array:
    """Mark each name that would be trimmed to a brand's or another merchant's, since totals go by name."""
    keys, starts, ends = names.keys, names.keys.offsets[shown], names.buffers.words.bounds[stops]
    hashes = hash_bytes(keys.data, starts, ends, seed=1, device=keys.device) ^ names.rows.block[shown]
    _, name, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    is_taken: Array = (counts[name] > 1) | (names.known.index.find_spans(keys.data, starts, ends) >= 0)
    return is_taken


def _written(names: DescribedNames, shown: Array, stops: Array) -> Text:
    """Return the spellings of some names, each up to a word, as people would write them."""
    device, spellings = names.rows.device, names.rows.name
    room = offsets_of(2 * (spellings.offsets[shown + 1] - spellings.offsets[shown]) + ROOM)
    written, ends = Text(room, device.xp.empty(int(room[-1]), np.uint8), device), np.empty_like(stops)
    # If the next key starts with this one, finishing its last word could give two merchants one name.
    after, keys, blocks = np.minimum(shown + 1, len(names) - 1), names.keys, names.rows.block
    is_continued = (shared_prefixes(keys, shown, after) == keys.sizes()[shown]) & (blocks[after] == blocks[shown])
    may_finish = ~(is_continued & (after > shown)) & (names.rows.copy[shown] == IN_ONE_BLOCK)
    facts = names.buffers.words.offsets, names.buffers.of_word, names.buffers.of_name.flags
    lists, chosen = (names.lexicon, names.use, names.whole_words), (shown, stops, may_finish)
    device.launch(write_names, len(shown), spellings.buffers, *facts, *lists, *chosen, written.buffers, ends)
    device.launch(case_names, len(shown), written.data, room[:-1], ends, names.characters, names.lexicon)
    return written.spans(room[:-1], ends)
