"""The model that tells a category from the words of a name. `scripts/train_categories.py` fits it.

It knows some 6,000 model-written words in about 25 languages, even where they are cut short or glued together.
"""

from dataclasses import dataclass

import numpy as np

from gpumatch.compute.device import CPU, Device
from gpumatch.compute.text import Text
from gpumatch.compute.words import Words
from gpumatch.merchants.enrichment.categories import category_words
from gpumatch.merchants.words.compared import match_words
from gpumatch.merchants.words.data_files import SHIPPED, DataFiles, loaded_once
from gpumatch_kernels.merchants.categories import CategoryWords, guess_categories
from gpumatch_kernels.primitives import Array

WEIGHTS = SHIPPED / "category_weights.npy"
UNITS = 16
"""A weight of 1 in log odds is stored as this."""
ODDS = (1000 * np.exp(-np.arange(8 * UNITS) / UNITS)).round().astype(np.int32)
"""How likely a category is for each unit that it is behind the best. Integers sum alike on every device."""


@dataclass(frozen=True, eq=False)
class NameModel:
    """A vocabulary and its weights, on one device."""

    vocabulary: CategoryWords
    weights: Array
    """An int8 for each feature and category, with those of one feature together."""
    odds: Array

    @staticmethod
    @loaded_once
    def of(files: DataFiles, device: Device) -> "NameModel":
        """Return the shipped model, with any words that the user has added."""
        weights, odds = device.xp.asarray(np.load(WEIGHTS)), device.xp.asarray(ODDS)
        return NameModel(device.take_from(CPU, category_words(files)), weights, odds)

    def guess(self, names: Text, lines: Text) -> Array:
        """Return the category of each name, or -1. A purpose that its line states wins over a doubtful name."""
        device = names.device
        words = Words.of(match_words(Text.concatenate([names, lines]))).buffers
        name_words, line_words = words, words._replace(offsets=words.offsets[len(names) :])
        categories: Array = device.xp.empty(len(names), np.int8)
        arguments = name_words, line_words, self.vocabulary, self.weights, self.odds, categories
        device.launch(guess_categories, len(names), *arguments)
        return categories
