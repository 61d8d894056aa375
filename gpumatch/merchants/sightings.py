"""Each descriptor as a sighting of a name: parsed, and checked against the brands."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.engine.arrays import to_numpy
from gpumatch.engine.device import Device
from gpumatch.engine.partitions import concatenate
from gpumatch.engine.text import as_strings
from gpumatch.engine.words import Words
from gpumatch.merchants.brand_matching import Match, find_brands
from gpumatch.merchants.brand_table import Source
from gpumatch.merchants.brands import Brands
from gpumatch.merchants.chains import chains_within
from gpumatch.merchants.cleanup import any_of
from gpumatch.merchants.corpus import Customs, field_lengths
from gpumatch.merchants.lexicon import Lexicon
from gpumatch.merchants.names import SPELLINGS, merge_spellings
from gpumatch.merchants.parse import MERCHANT, Parser
from gpumatch.merchants.settings import Settings
from gpumatch_kernels.primitives import Array

PAYPAL_WIDTH = 11
NARROWEST_FIELD = 18
FACILITATOR_WIDTH = len("SQ *")


def parse(descriptors: pa.Table, settings: Settings, customs: Customs, device: Device) -> pa.Table:
    parts = Parser.of(settings.files, customs.prefixes).parse(descriptors["descriptor"], device)
    return pa.table([*descriptors.columns, *parts.columns], [*descriptors.column_names, *parts.column_names])


def parse_again(parsed: pa.Table, settings: Settings, customs: Customs, device: Device) -> pa.Table:
    """Redo just the descriptors that start with a prefix learned since."""
    if not customs.prefixes:
        return parsed
    is_stale = pc.match_substring_regex(parsed["text"], f"^({any_of(prefix for prefix, _, _ in customs.prefixes)})[ *]")
    if not pc.any(is_stale).as_py():
        return parsed
    counted = parsed.column_names[: parsed.column_names.index("merchant_type")]
    redone = parse(parsed.select(counted).filter(is_stale), settings, customs, device)
    return concatenate([parsed.filter(pc.invert(is_stale)), redone])


def sight(parsed: pa.Table, settings: Settings, customs: Customs) -> pa.Table:
    """Adds each descriptor's `key`, `alias`, `match`, `product` and `is_cut`. One that names a brand takes its key."""
    brands = settings.brands(customs.countries)
    parsed = parsed.append_column("is_cut", [_is_cut(parsed, customs)])
    alias, match = find_brands(parsed, brands, customs.chain_index)
    is_merchant = to_numpy(pc.equal(parsed["merchant_type"], MERCHANT)) & to_numpy(pc.not_equal(parsed["words"], ""))
    match[~is_merchant] = Match.NONE
    parsed, match = _take_chains_names(parsed, match, settings, customs)
    named = brands.aliases.select(["key", "product"]).take(pa.array(alias, mask=match >= Match.POSSIBLE))
    keys = pc.if_else(is_merchant, pc.coalesce(named["key"], Words.of(parsed["words"]).joined.to_arrow()), None)
    added = {
        "key": keys,
        "alias": alias,
        "match": match.astype(np.int8),
        "product": named["product"],
    }
    for column, values in added.items():
        parsed = parsed.append_column(column, values if isinstance(values, pa.ChunkedArray) else [values])
    return parsed.drop_columns(["text", "ends_field", "from_statement"])


def _take_chains_names(parsed: pa.Table, match: Array, settings: Settings, customs: Customs) -> tuple[pa.Table, Array]:
    chains = chains_within(as_strings(parsed["words"]), customs.chain_index, Lexicon.of(settings.files))
    is_renamed = (match == Match.NONE) & to_numpy(chains.is_valid())
    for column in ("name", "words"):
        renamed = pc.if_else(is_renamed, chains, parsed[column])
        parsed = parsed.set_column(parsed.column_names.index(column), column, renamed)
    return parsed, np.where(is_renamed, Match.CHAIN, match)


def _is_cut(parsed: pa.Table, customs: Customs) -> Array:
    length, field = to_numpy(pc.utf8_length(parsed["name"])), field_lengths(parsed)
    ends_field = to_numpy(parsed["ends_field"])
    by_paypal = to_numpy(pc.equal(parsed["facilitator"], "PayPal").fill_null(False)) & (length == PAYPAL_WIDTH)
    with_prefix = length + FACILITATOR_WIDTH * to_numpy(parsed["has_facilitator"])
    by_bank = to_numpy(parsed["from_statement"]) & (with_prefix >= NARROWEST_FIELD)
    is_cut: Array = (ends_field & np.isin(field, customs.widths)) | by_paypal | by_bank
    return is_cut


def spellings_in(sightings: pa.Table, settings: Settings, customs: Customs) -> pa.Table:
    """The names that a partition's descriptors spell, and the brands that they might."""
    brands, match = settings.brands(customs.countries), to_numpy(sightings["match"])
    alias = to_numpy(sightings["alias"])
    seen = sightings.append_column("descriptors", [np.ones(len(match), np.int64)])
    is_branded = match < Match.POSSIBLE
    branded = seen.filter(is_branded).select(["descriptors", "has_number", "mcc_low", "mcc_high"])
    unseen = np.union1d(alias[match == Match.POSSIBLE], np.flatnonzero(brands.column("source") == Source.USER))
    tables = [
        seen.filter(~is_branded & to_numpy(seen["key"].is_valid())),
        _as_brands(branded, alias[is_branded], brands),
        _as_brands(pa.table({"descriptors": np.zeros(len(unseen), np.int64)}), unseen, brands),
    ]
    return merge_spellings(concatenate([_conform(table) for table in tables]))


def _as_brands(seen: pa.Table, alias: Array, brands: Brands) -> pa.Table:
    for column, source in (("key", "key"), ("name", "words"), ("words", "words"), ("brand", "brand")):
        seen = seen.append_column(column, brands.aliases[source].take(alias))
    return seen


def _conform(table: pa.Table) -> pa.Table:
    def column(field: pa.Field) -> pa.Array:
        if field.name in table.column_names:
            return table[field.name].cast(field.type)
        default = False if field.type == pa.bool_() else -1 if field.name == "brand" else None
        return pa.repeat(pa.scalar(default, field.type), len(table))

    return pa.table(list(map(column, SPELLINGS)), schema=SPELLINGS)
