"""The reader's two linear models. A feature is a hash of up to three cells near a token, and sums are integers."""

from typing import NamedTuple

import numpy as np

from gpumatch_kernels.merchants.reading.tokens import (
    TAGS,
)
from gpumatch_kernels.primitives import Array, local_array

FEATURES = 1 << 21
"""The tags and the types have so many each."""
LARGEST_SUM = (1 << 15) - 1
"""A token's weights for one tag must not add up to more."""
PACKS = TAGS // 4


class ModelBuffers(NamedTuple):
    """The fitted models."""

    templates: Array
    """Three cells for each feature, as offsets from a token. The tags' features come first, then the types'."""
    tag_templates: int
    rows: Array
    """Each feature's row of weights. Row 0 is all zeros."""
    weights: Array
    """A row is four int64s. Each sums four weights, shifted by 0, 16, 32 and 48 bits, so one addition adds four."""
    transitions: Array
    sign_weights: Array


def feature_of(cells: Array, token: int, templates: Array, template: int) -> int:
    """Return the hash of the cells that a template names. It is below FEATURES."""
    mixed = np.int64(template + 1) * 0x4F1BBCDD
    mixed += np.int64(cells[np.uint64(token + templates[np.uint64(3 * template)])]) * 0x6A09E667
    mixed += np.int64(cells[np.uint64(token + templates[np.uint64(3 * template + 1)])]) * 0x3C6EF373
    mixed += np.int64(cells[np.uint64(token + templates[np.uint64(3 * template + 2)])]) * 0x510E527F
    return mixed >> 10 & (FEATURES - 1)  # type: ignore[return-value]


def list_features(first: int, last: int, cells: Array, tokens: Array, templates: Array, features: Array) -> None:
    """Kernel: list the features of some tokens, for fitting."""
    count = len(templates) // 3
    for row in range(first, last):
        for template in range(count):
            features[row * count + template] = feature_of(cells, tokens[row], templates, template)


def add_weights(cells: Array, token: int, model: ModelBuffers, for_types: bool, sums: Array) -> None:
    """Add a token's weights to the sum of each tag, or of each type."""
    packed_sums = local_array(PACKS, np.int64)
    for pack in range(PACKS):
        packed_sums[pack] = 0
    first, last = (model.tag_templates, len(model.templates) // 3) if for_types else (0, model.tag_templates)
    for template in range(first, last):
        feature = feature_of(cells, token, model.templates, template) + for_types * FEATURES
        row = np.int64(model.rows[np.uint64(feature)]) * PACKS
        for pack in range(PACKS):
            packed_sums[pack] += model.weights[np.uint64(row + pack)]
    for tag in range(TAGS):
        lowest = ((packed_sums[tag // 4] + LARGEST_SUM) & 0xFFFF) - LARGEST_SUM
        sums[tag] += lowest
        packed_sums[tag // 4] = (packed_sums[tag // 4] - lowest) >> 16
