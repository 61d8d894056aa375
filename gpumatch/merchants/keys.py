"""Each descriptor's key: its brand's, its chain's, or else its own name's."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import take_or, to_numpy
from gpumatch.compute.arrow import EMPTY, NULL, columns_of, take_or_null, with_columns
from gpumatch.compute.device import CPU
from gpumatch.compute.records import Columns
from gpumatch.compute.text import STRING, Text
from gpumatch.compute.words import Words
from gpumatch.merchants.brands.matching import SURENESS_OF_MATCH, Match, match_brands
from gpumatch.merchants.corpus.traits import CorpusTraits
from gpumatch.merchants.corpus.widths import mark_cut_names
from gpumatch.merchants.grouping.names import SPELLINGS
from gpumatch.merchants.reading.record import TYPES, Reading
from gpumatch.merchants.rows.counting import Descriptors
from gpumatch.merchants.settings import Settings
from gpumatch.merchants.words.lexicon import Lexicon
from gpumatch_kernels.merchants.brands import CHAIN, POSSIBLE
from gpumatch_kernels.primitives import Array


@dataclass(frozen=True, eq=False)
class Keyed(Columns):
    """Descriptors with their parts, their keys and the brands that they name."""

    descriptors: Descriptors
    parts: Reading
    """A branch of one of the corpus's chains has the chain's `name` and `words`."""
    key: Text
    """It is empty for what is no merchant. A descriptor that names a brand has the key of the alias."""
    is_cut: Array
    """Whether the name may have lost its end."""
    alias: Array
    """The alias that it names or possibly names, or -1."""
    brand: Array
    """The brand that it names, or -1."""
    match: Array
    """A `Match`."""
    sureness: Array
    """How often its kind of match is right, or 1 where no match decides."""
    product: Text


def add_keys(descriptors: Descriptors, parts: Reading, settings: Settings, traits: CorpusTraits) -> Keyed:
    """Return the descriptors with their keys and brands."""
    device, words = parts.device, Words.of(parts.words)
    known, lexicon = settings.brands(traits.countries).on(device), Lexicon.of(settings.files)
    is_merchant = (parts.merchant_type == 0) & (parts.words.sizes() > 0)
    is_cut = mark_cut_names(descriptors, parts, traits.widths)
    found, match = match_brands(parts, words, is_merchant, is_cut, known, traits.chains_on(device), lexicon)
    names_brand, names_chain, own_keys = match < POSSIBLE, match == CHAIN, words.joined
    if names_chain.any():
        chains = words.text.take(np.where(names_chain, found, -1))
        name, spaced, own_keys = (chains.where(names_chain, own) for own in (parts.name, parts.words, own_keys))
        parts = replace(parts, name=name, words=spaced)
    named = np.where(names_brand, found, -1)
    return Keyed(
        descriptors,
        parts,
        key=own_keys.where(is_merchant & ~names_brand, known.aliases.key.take(named)),
        is_cut=is_cut,
        alias=np.where(names_chain, -1, found),
        brand=take_or(known.aliases.brand, named, -1),
        match=match,
        sureness=device.xp.asarray(SURENESS_OF_MATCH)[match],
        product=known.aliases.product.take(named),
        device=device,
    )


def keyed_table(keyed: Keyed) -> pa.Table:
    """Return the keyed descriptors as a table on the host, with nulls for what they lack."""
    keyed = keyed.to(CPU)
    parts = keyed.parts.to_arrow().drop_columns(["text", "ends_field", "from_statement", "store", "is_person"])
    own = {"is_cut": keyed.is_cut, "alias": keyed.alias, "match": keyed.match}
    own["merchant_type"] = pa.DictionaryArray.from_arrays(keyed.parts.merchant_type, pa.array(TYPES))
    for column, text in {"facilitator": keyed.parts.facilitator, "key": keyed.key, "product": keyed.product}.items():
        own[column] = pc.if_else(pc.equal(text.to_arrow(), EMPTY), NULL, text.to_arrow())
    return with_columns(keyed.descriptors.to_counts(), **columns_of(parts) | own)


def spellings_in(keyed: pa.Table, settings: Settings, traits: CorpusTraits) -> pa.Table:
    """The names that a partition's descriptors spell, and the brands that they might."""
    brands = settings.brands(traits.countries)
    alias, match = to_numpy(keyed["alias"]), to_numpy(keyed["match"])
    (seen,) = to_numpy(keyed["key"].is_valid()).nonzero()
    unseen = np.union1d(alias[match == Match.POSSIBLE], brands.users_aliases)
    # A row has its descriptor or its brand, and -1 for what it lacks. With both, it takes the brand's spelling.
    row = np.concatenate([seen, np.full(len(unseen), -1)])
    alias = np.concatenate([np.where(match < Match.POSSIBLE, alias, -1)[seen], unseen])
    own = take_or_null(keyed.select(["key", "name", "words", "mcc_low", "mcc_high"]), row)
    branded = take_or_null(brands.aliases.select(["key", "words"]), alias)

    def had(column: str) -> Array:
        return take_or(to_numpy(keyed[column]), row, False)

    columns = {
        "key": pc.coalesce(branded["key"], own["key"]),
        "name": pc.coalesce(branded["words"], own["name"]),
        "words": pc.coalesce(branded["words"], own["words"]),
        "descriptors": (row >= 0).astype(np.int64),
        "has_number": had("has_number"),
        **{column: had(column) & (alias < 0) for column in ("has_facilitator", "is_domain", "is_cut")},
        "mcc_low": own["mcc_low"],
        "mcc_high": own["mcc_high"],
        "brand": take_or(brands.column("brand"), alias, -1),
        "known_id": pa.nulls(len(row), STRING),
    }
    return pa.table(columns, schema=SPELLINGS)
