"""Each descriptor as a sighting of a name: parsed, and checked against the brands."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.engine.arrays import take_or, to_numpy
from gpumatch.engine.device import Device
from gpumatch.engine.partitions import concatenate
from gpumatch.engine.text import STRING, as_strings
from gpumatch.engine.words import Words
from gpumatch.merchants.brand_matching import Match, find_brands
from gpumatch.merchants.chains import chains_within
from gpumatch.merchants.cleanup import any_of
from gpumatch.merchants.corpus import Customs, field_lengths
from gpumatch.merchants.idioms import NULL, columns_of, equal, matches, take_or_null, with_columns
from gpumatch.merchants.lexicon import Lexicon
from gpumatch.merchants.names import SPELLINGS
from gpumatch.merchants.parse import MERCHANT, Parser
from gpumatch.merchants.settings import Settings
from gpumatch_kernels.primitives import Array

PAYPAL_WIDTH = 11
NARROWEST_FIELD = 18
FACILITATOR_WIDTH = len("SQ *")
_PAYPAL, _MERCHANT = pa.scalar("PayPal", STRING), pa.scalar(MERCHANT)


def parse(descriptors: pa.Table, settings: Settings, customs: Customs, device: Device) -> pa.Table:
    parts = Parser.of(settings.files, customs.prefixes).parse(descriptors["descriptor"], device)
    return with_columns(descriptors, **columns_of(parts))


def parse_again(parsed: pa.Table, settings: Settings, customs: Customs, device: Device) -> pa.Table:
    """Redo just the descriptors that start with a prefix learned since."""
    if not customs.prefixes:
        return parsed
    is_stale = matches(parsed["text"], f"^({any_of(prefix for prefix, _, _ in customs.prefixes)})[ *]")
    if not is_stale.any():
        return parsed
    counted = parsed.column_names[: parsed.column_names.index("merchant_type")]
    redone = parse(parsed.select(counted).filter(is_stale), settings, customs, device)
    return concatenate([parsed.filter(~is_stale), redone])


def sight(parsed: pa.Table, settings: Settings, customs: Customs) -> pa.Table:
    """Adds each descriptor's `key`, `alias`, `match`, `product` and `is_cut`. One that names a brand takes its key."""
    brands, is_cut = settings.brands(customs.countries), _is_cut(parsed, customs)
    alias, match = find_brands(parsed, is_cut, brands, customs.chain_index)
    is_merchant = equal(parsed["merchant_type"], _MERCHANT) & (to_numpy(pc.binary_length(parsed["words"])) > 0)
    match[~is_merchant] = Match.NONE
    if customs.chains:
        chains = chains_within(as_strings(parsed["words"]), customs.chain_index, Lexicon.of(settings.files))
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


def _is_cut(parsed: pa.Table, customs: Customs) -> Array:
    length, field = to_numpy(pc.utf8_length(parsed["name"])), field_lengths(parsed)
    ends_field = to_numpy(parsed["ends_field"])
    by_paypal = equal(parsed["facilitator"], _PAYPAL) & (length == PAYPAL_WIDTH)
    with_prefix = length + FACILITATOR_WIDTH * to_numpy(parsed["has_facilitator"])
    by_bank = to_numpy(parsed["from_statement"]) & (with_prefix >= NARROWEST_FIELD)
    is_cut: Array = (ends_field & (field[:, None] == customs.widths).any(axis=1)) | by_paypal | by_bank
    return is_cut


def spellings_in(sightings: pa.Table, settings: Settings, customs: Customs) -> pa.Table:
    """The names that a partition's descriptors spell, and the brands that they might."""
    brands = settings.brands(customs.countries)
    alias, match = to_numpy(sightings["alias"]), to_numpy(sightings["match"])
    (seen,) = to_numpy(sightings["key"].is_valid()).nonzero()
    unseen = np.union1d(alias[match == Match.POSSIBLE], brands.users_aliases)
    # A row has its descriptor or its brand, and -1 for what it lacks. With both, it takes the brand's spelling.
    row = np.concatenate([seen, np.full(len(unseen), -1)])
    alias = np.concatenate([np.where(match < Match.POSSIBLE, alias, -1)[seen], unseen])
    own = take_or_null(sightings.select(["key", "name", "words", "mcc_low", "mcc_high"]), row)
    branded = take_or_null(brands.aliases.select(["key", "words"]), alias)

    def had(column: str) -> Array:
        return take_or(to_numpy(sightings[column]), row, False)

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
