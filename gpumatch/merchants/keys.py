"""Each descriptor as a keyed of a name: parsed, and checked against the brands."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import take_or, to_numpy
from gpumatch.compute.arrow import NULL, columns_of, equal, matches, take_or_null, with_columns
from gpumatch.compute.device import Device
from gpumatch.compute.partitions import concatenate
from gpumatch.compute.text import STRING, as_strings
from gpumatch.compute.words import Words
from gpumatch.merchants.brands.matching import Match, find_brands
from gpumatch.merchants.corpus.chains import chains_within
from gpumatch.merchants.corpus.traits import CorpusTraits, field_lengths
from gpumatch.merchants.grouping.names import SPELLINGS
from gpumatch.merchants.reading.cleanup import any_of
from gpumatch.merchants.reading.parse import MERCHANT, Parser
from gpumatch.merchants.settings import Settings
from gpumatch.merchants.words.lexicon import Lexicon
from gpumatch_kernels.primitives import Array

PAYPAL_WIDTH = 11
NARROWEST_FIELD = 18
FACILITATOR_WIDTH = len("SQ *")
_PAYPAL, _MERCHANT = pa.scalar("PayPal", STRING), pa.scalar(MERCHANT)


def parse(descriptors: pa.Table, settings: Settings, traits: CorpusTraits, device: Device) -> pa.Table:
    parts = Parser.of(settings.files, traits.prefixes).parse(descriptors["descriptor"], device)
    return with_columns(descriptors, **columns_of(parts))


def parse_again(parsed: pa.Table, settings: Settings, traits: CorpusTraits, device: Device) -> pa.Table:
    """Redo just the descriptors that start with a prefix learned since."""
    if not traits.prefixes:
        return parsed
    is_stale = matches(parsed["text"], f"^({any_of(prefix for prefix, _, _ in traits.prefixes)})[ *]")
    if not is_stale.any():
        return parsed
    counted = parsed.column_names[: parsed.column_names.index("merchant_type")]
    redone = parse(parsed.select(counted).filter(is_stale), settings, traits, device)
    return concatenate([parsed.filter(~is_stale), redone])


def add_keys(parsed: pa.Table, settings: Settings, traits: CorpusTraits) -> pa.Table:
    """Adds each descriptor's `key`, `alias`, `match`, `product` and `is_cut`. One that names a brand takes its key."""
    brands, is_cut = settings.brands(traits.countries), _is_cut(parsed, traits)
    alias, match = find_brands(parsed, is_cut, brands, traits.chain_index)
    is_merchant = equal(parsed["merchant_type"], _MERCHANT) & (to_numpy(pc.binary_length(parsed["words"])) > 0)
    match[~is_merchant] = Match.NONE
    if traits.chains:
        chains = chains_within(as_strings(parsed["words"]), traits.chain_index, Lexicon.of(settings.files))
        is_renamed = (match == Match.NONE) & to_numpy(chains.is_valid())
        renamed = {column: pc.if_else(is_renamed, chains, parsed[column]) for column in ("name", "words")}
        parsed, match = with_columns(parsed, **renamed), np.where(is_renamed, Match.CHAIN, match)
    named = take_or_null(brands.aliases.select(["key", "product"]), np.where(match < Match.POSSIBLE, alias, -1))
    keys = pc.coalesce(named["key"], Words.of(parsed["words"]).joined.to_arrow())
    return with_columns(
        parsed.drop_columns(["text", "ends_field", "from_statement"]),
        is_cut=is_cut,
        key=pc.if_else(is_merchant, keys, NULL),
        alias=alias,
        match=match.astype(np.int8),
        product=named["product"],
    )


def _is_cut(parsed: pa.Table, traits: CorpusTraits) -> Array:
    length, field = to_numpy(pc.utf8_length(parsed["name"])), field_lengths(parsed)
    ends_field = to_numpy(parsed["ends_field"])
    by_paypal = equal(parsed["facilitator"], _PAYPAL) & (length == PAYPAL_WIDTH)
    with_prefix = length + FACILITATOR_WIDTH * to_numpy(parsed["has_facilitator"])
    by_bank = to_numpy(parsed["from_statement"]) & (with_prefix >= NARROWEST_FIELD)
    is_cut: Array = (ends_field & (field[:, None] == traits.widths).any(axis=1)) | by_paypal | by_bank
    return is_cut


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
