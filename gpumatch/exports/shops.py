"""Known shops, as evidence: a column that names them holds descriptors, and money from one is a refund."""

from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.exports.vocabulary import plain_words
from gpumatch.merchants.words.data_files import SHIPPED
from gpumatch_kernels.primitives import Array

NO_SHOPS = "(?i)bank|financ|payment|money|invest|government|insurance"
"""The categories of brands that pay people for other reasons than a refund."""
SHORTEST_NAME = 3
MOST_WORDS = 3


@cache
def _brands(file: str) -> pa.Table:
    from pyarrow import csv

    columns = dict.fromkeys(["name", "leading", "category"], pa.string())
    options = csv.ConvertOptions(column_types=columns, include_columns=list(columns))
    return csv.read_csv(SHIPPED / file, convert_options=options)


@cache
def _keys(file: str) -> frozenset[str]:
    brands = _brands(file)
    aliases = pc.split_pattern(brands["leading"], "|").combine_chunks().flatten()
    names = pc.utf8_normalize(pa.chunked_array([*brands["name"].chunks, aliases]), "NFKD")
    keys = pc.replace_substring_regex(pc.utf8_lower(names), r"[^\pL\d]", "")
    return frozenset(keys.filter(pc.greater_equal(pc.utf8_length(keys), SHORTEST_NAME)).to_pylist())


def names_a_shop(text: str) -> bool:
    """Tell whether a text holds a well-known brand's name, or starts with a lesser one's. This is only a quick hint."""
    words = plain_words(text).split()

    def has_name(keys: frozenset[str], start: int) -> bool:
        return any("".join(words[start : start + size]) in keys for size in range(1, MOST_WORDS + 1))

    curated = _keys("brands.csv")
    return any(has_name(curated, start) for start in range(len(words))) or has_name(_keys("brands_nsi.csv"), 0)


def are_known_shops(merchant_names: pa.ChunkedArray, stages: pa.ChunkedArray) -> Array:
    """Tell which answers are brands that sell things. A catalog or a rule hides the stage, so names count too."""
    brands = pa.concat_tables([_brands("brands.csv"), _brands("brands_nsi.csv")])
    others = brands["name"].filter(pc.match_substring_regex(brands["category"], NO_SHOPS))
    names = merchant_names.cast(pa.string())
    is_brand = pc.or_(pc.equal(stages.cast(pa.string()), "brand").fill_null(False), pc.is_in(names, brands["name"]))
    return np.asarray(to_numpy(pc.and_not(is_brand, pc.is_in(names, others))), bool)
