"""Finding the facilitators and bank wording of a corpus: prefixes that known names follow."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.engine.arrays import take_or, to_numpy
from gpumatch.engine.lookup import hash_strings
from gpumatch.engine.partitions import Parts, Runner, by_number, total_by
from gpumatch.engine.text import STRING, as_strings
from gpumatch.engine.words import Words
from gpumatch.merchants.brand_table import Reach, Source
from gpumatch.merchants.lexicon import Lexicon, Meanings
from gpumatch.merchants.parse import Prefix, match_words
from gpumatch.merchants.settings import Settings
from gpumatch_kernels.primitives import Array

MOST_PREFIXES = 300
COMPARED = 12
"""Only this much of a name is compared, since a prefix leaves less room for it."""


def learn_prefixes(runner: Runner, parsed: Parts[pa.Table], settings: Settings) -> tuple[Prefix, ...]:
    """One with a star is a facilitator. One without may be a bank's or a department's, so it is given no name."""
    heads = runner.map(_heads, parsed, settings)
    sightings = runner.map(_count_sightings, runner.shuffle(heads, by_number("rest"), len(parsed)))
    likely = runner.gather(runner.map(_likely_prefixes, runner.total(sightings, "head", len(parsed))))
    commonest = likely.sort_by([("names", "descending"), ("head", "ascending")])["head"][:MOST_PREFIXES].to_pylist()
    return tuple((head[:-1], head[:-1], "star") if head.endswith("*") else (head, "", "space") for head in commonest)


def _name_hashes(words: Words) -> Array:
    return hash_strings(pc.utf8_slice_codeunits(words.joined.to_arrow(), 0, COMPARED))


def _heads(parsed: pa.Table, settings: Settings) -> pa.Table:
    """Each text's first word, or all before its star, with a hash of the name that follows. Names have no head."""
    text = as_strings(parsed["text"])
    starred = pc.match_substring_regex(text, r"^[^*]{2,14}\*[ *]*\pL[^ 0-9]{2}[^ 0-9]*( |$)")
    by_star = pc.split_pattern(text.filter(starred), "*", max_splits=1).flatten()
    names = pc.unique(parsed["name"].filter(pc.invert(starred)))
    by_space = pc.split_pattern(names.filter(pc.match_substring(names, " ")), " ", max_splits=1).flatten()
    is_starred = np.arange((len(by_star) + len(by_space)) // 2) < len(by_star) // 2
    halves = pa.concat_arrays([by_star, by_space])
    heads, rests = pc.utf8_trim_whitespace(halves[::2]), Words.of(match_words(halves[1::2]))

    brands, lexicon = settings.brands(), Lexicon.of(settings.files)
    head = Meanings(Words.of(match_words(heads)), lexicon)
    head_keys, first_words = head.words.joined.to_arrow(), rests.text.to_arrow().take(rests.offsets[:-1])
    run_on = pc.binary_join_element_wise(head_keys, first_words, pa.scalar("", STRING))  # WAL*MART
    is_curated = brands.column("source") < Source.INDEX
    is_brand = take_or(is_curated, np.maximum(brands.index.find(head_keys), brands.index.find(run_on)), False)
    aliases = Words.of(brands.aliases["words"].filter(is_curated))
    starts_brand = to_numpy(pc.is_in(head_keys, aliases.text.to_arrow().take(aliases.offsets[:-1])))
    may_lead = is_starred | (head.words.any(head.is_coined) & (head.words.counts == 1) & ~starts_brand)
    is_wordy = rests.any(~Meanings(rests, lexicon).is_incidental) & (rests.joined.sizes() >= np.where(is_starred, 3, 6))
    kept = may_lead & ~is_brand & is_wordy

    is_sure = brands.column("reach") > Reach.ALONE
    names_brand = take_or(is_sure, brands.index.find(rests.joined.to_arrow()), False)
    names_brand |= take_or(is_sure, brands.index.find(first_words), False)
    heads = pc.if_else(is_starred, pc.binary_join_element_wise(heads, *pa.array(["*", ""], STRING)), heads)
    own = np.unique(_name_hashes(Words.of(parsed["words"].filter(pc.invert(starred)))))
    return pa.concat_tables(
        [
            pa.table({"head": heads, "rest": _name_hashes(rests), "is_brand": names_brand}).filter(kept),
            pa.table({"head": pa.nulls(len(own), STRING), "rest": own, "is_brand": np.zeros(len(own), bool)}),
        ]
    )


def _count_sightings(heads: pa.Table) -> pa.Table:
    """How many names follow each head, and how many of those are also seen without it."""
    alone = heads["rest"].filter(heads["head"].is_null())
    pairs = heads.drop_null().group_by(["head", "rest"], use_threads=False).aggregate([("is_brand", "any")])
    is_known = pc.or_(pairs["is_brand_any"], pc.is_in(pairs["rest"], alone.combine_chunks()))
    counts = {"head": pairs["head"], "names": np.ones(len(pairs), np.int64), "known": is_known.cast(pa.int64())}
    return total_by(pa.table(counts), "head")


def _likely_prefixes(sightings: pa.Table) -> pa.Table:
    """Card networks give a facilitator three letters before the star. Anything else needs evidence."""
    names, known = to_numpy(sightings["names"]), to_numpy(sightings["known"])
    is_starred = to_numpy(pc.ends_with(sightings["head"], "*"))
    is_short = to_numpy(pc.utf8_length(sightings["head"])) <= len("ABC*")
    is_evident = (known >= np.where(is_starred, 2, 3)) & (known >= 0.2 * names)
    return sightings.filter((is_starred & is_short) | is_evident)
