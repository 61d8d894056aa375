"""The table of known merchants: a user's list, the curated brands, and those from the Name Suggestion Index."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.arrow import EMPTY, matches, with_columns
from gpumatch.compute.folding import compact
from gpumatch.compute.partitions import concatenate
from gpumatch.compute.text import STRING, Text, as_strings
from gpumatch.compute.words import Words
from gpumatch.merchants.words.compared import match_words
from gpumatch.merchants.words.data_files import SHIPPED, DataFiles, loaded_once
from gpumatch.merchants.words.lexicon import Lexicon, Meanings
from gpumatch_kernels.primitives import Array

COLUMNS = ("name", "aliases", "leading", "anywhere", "products", "category", "website", "wikidata", "logo", "countries")


class BrandSource(IntEnum):
    """The lower wins a spelling that several claim."""

    USER = 0
    CURATED = 1
    INDEX = 2


class Reach(IntEnum):
    """Where an alias may stand."""

    ALONE = 0
    LEADING = 1
    ANYWHERE = 2


@dataclass(frozen=True)
class MerchantList:
    """A user's own merchants, as rows in the order of COLUMNS."""

    rows: tuple[tuple[str, ...], ...] = ()
    alone: bool = False
    """Match against this list and nothing else."""

    def __hash__(self) -> int:
        """Every stage finds its brands by this, so it must not read a long list."""
        return hash((self.rows[:1], len(self.rows), self.alone))


@loaded_once
def load_brands(own: MerchantList, files: DataFiles) -> tuple[pa.Table, pa.Table]:
    """The brands, and every spelling of each."""
    schema = pa.schema([(column, STRING) for column in COLUMNS])
    tables = [pa.Table.from_pylist([dict(zip(COLUMNS, row, strict=True)) for row in own.rows], schema)]
    for name in () if own.alone else ("brands.csv", "brands_nsi.csv"):
        tables.append(csv.read_csv(SHIPPED / name, convert_options=csv.ConvertOptions(column_types=schema)))
    table = concatenate(tables)
    sources = np.repeat(np.arange(len(tables)), [len(part) for part in tables])

    def spelled(spellings: pa.Array, brands: Array, reach: Reach, products: pa.Array | None = None) -> pa.Table:
        products = pa.nulls(len(brands), STRING) if products is None else products
        numbers = {"brand": brands, "reach": np.full(len(brands), reach), "source": sources[brands]}
        return pa.table({"words": spellings, "product": products, **numbers})

    def listed(column: str, reach: Reach) -> pa.Table:
        lists = pc.split_pattern(as_strings(table[column]), "|")
        parts = pc.list_slice(pc.split_pattern(lists.flatten(), "=", max_splits=1), 0, 2, return_fixed_size_list=True)
        return spelled(parts.values[0::2], to_numpy(pc.list_parent_indices(lists)), reach, parts.values[1::2])

    names = as_strings(table["name"])
    bare_names = pc.replace_substring_regex(names, r"(?i)\.(com|ca|co\.uk|io)$|,? (inc|ltd|llc|plc|limited)\.?$", "")
    is_trimmed = to_numpy(pc.not_equal(names, bare_names))
    aliases = concatenate(
        [
            spelled(names, np.arange(len(names)), Reach.ALONE),
            spelled(bare_names.filter(is_trimmed), np.flatnonzero(is_trimmed), Reach.ALONE),
            listed("aliases", Reach.ALONE),
            listed("leading", Reach.LEADING),
            listed("products", Reach.LEADING),
            listed("anywhere", Reach.ANYWHERE),
        ]
    )
    aliases = aliases.filter(pc.not_equal(aliases["words"], EMPTY))
    words = match_words(Text.of(aliases["words"])).to_arrow()
    # A web address keeps the AND that is dropped from words.
    has_and = matches(aliases["words"], "(?i) (and|&) ")
    glued = pc.replace_substring(as_strings(aliases["words"].filter(has_and)), "&", "AND")
    words = pa.concat_arrays([words, match_words(Text.of(glued).translate(compact)).to_arrow()])
    aliases = with_columns(concatenate([aliases, aliases.filter(has_and)]), words=words)
    return with_columns(table, source=sources), _describe(aliases.filter(pc.not_equal(words, EMPTY)), files)


def _describe(aliases: pa.Table, files: DataFiles) -> pa.Table:
    words = Words.of(aliases["words"])
    meanings, sizes = Meanings(words, Lexicon.of(files)), words.text.sizes()
    is_trade = meanings.trade >= 0
    return with_columns(
        aliases,
        key=words.joined.to_arrow(),
        word_count=words.counts,
        is_coined=words.any(meanings.is_coined & (sizes > 3)),
        is_descriptive=(words.counts < 3) & words.any(is_trade) & ~words.any(~is_trade & (meanings.band > 2)),
        is_personal=~words.any(~meanings.is_person & ~meanings.is_place & (sizes > 1)),
    )
