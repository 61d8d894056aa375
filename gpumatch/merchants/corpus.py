"""What a corpus says about itself: where it is from, where its fields are cut, and what its prefixes are."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.engine.arrays import to_numpy
from gpumatch.engine.lookup import hash_strings
from gpumatch.engine.partitions import Parts, Runner, by_number, total_by
from gpumatch.engine.text import STRING, as_strings
from gpumatch.engine.words import Words
from gpumatch.merchants.brands import Reach, Source
from gpumatch.merchants.lexicon import Lexicon, Meanings
from gpumatch.merchants.parse import Prefix, match_words
from gpumatch.merchants.settings import Settings
from gpumatch_kernels.primitives import Array

USUAL_WIDTHS = (22, 25)
LENGTHS = 64
ENOUGH_NAMES = 500
MOST_PREFIXES = 300
COMPARED = 12
"""Only this much of a name is compared, since a prefix leaves less room for it."""


@dataclass(frozen=True)
class Customs:
    countries: tuple[str, ...] = ()
    widths: tuple[int, ...] = USUAL_WIDTHS
    prefixes: tuple[Prefix, ...] = ()


def learn_customs(runner: Runner, parsed: Parts[pa.Table], settings: Settings) -> Customs:
    heads = runner.map(_heads, parsed, settings)
    sightings = runner.map(_count_sightings, runner.shuffle(heads, by_number("rest"), len(parsed)))
    prefixes = runner.gather(runner.map(_likely_prefixes, runner.total(sightings, "head", len(parsed))))
    prefixes = prefixes.sort_by([("names", "descending"), ("head", "ascending")])[:MOST_PREFIXES]
    seen = runner.fetch(runner.map(_brands_seen, parsed, settings))
    return Customs(
        _countries(settings.brands().table["countries"].take(np.unique(np.concatenate(seen))).to_pylist()),
        _widths(np.sum(runner.fetch(runner.map(_count_lengths, parsed)), axis=0)),
        tuple(
            (head.rstrip("*"), head[:-1], "star") if head.endswith("*") else (head, "", "space")
            for head in prefixes["head"].to_pylist()
        ),
    )


def _count_lengths(parsed: pa.Table) -> Array:
    is_plain = to_numpy(parsed["ends_field"]) & ~to_numpy(parsed["has_facilitator"])
    return np.bincount(np.minimum(field_lengths(parsed)[is_plain], LENGTHS), minlength=LENGTHS + 1)[:LENGTHS]


def field_lengths(parsed: pa.Table) -> Array:
    return to_numpy(pc.utf8_length(pc.utf8_trim_whitespace(parsed["descriptor"])))


def _widths(counts: Array) -> tuple[int, ...]:
    """Names pile up at the width of a field, and just below it where the cut fell after a space."""
    if counts.sum() < ENOUGH_NAMES:
        return USUAL_WIDTHS
    around = np.minimum(np.roll(counts, 1), np.roll(counts, 2)), np.roll(counts, -1)
    is_peak = (counts > 1.5 * np.maximum(*around)) & (counts > counts.sum() / 100)
    return tuple(int(width) for width in np.flatnonzero(is_peak) if width > COMPARED)


def _brands_seen(parsed: pa.Table, settings: Settings) -> Array:
    brands = settings.brands()
    found = brands.index.find(Words.of(parsed["words"]).joined.to_arrow())
    found = found[found >= 0]
    return np.unique(brands.column("brand")[found[brands.column("source")[found] == Source.CURATED]])


def _countries(of_brands: list[str]) -> tuple[str, ...]:
    """Those that account for a fair share of the brands that keep to one country."""
    votes = Counter(countries for countries in of_brands if len(countries) == 2)
    if votes.total() < 20:
        return ()
    return tuple(sorted(country for country, count in votes.items() if count >= 0.15 * votes.total()))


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
    alias = brands.index.find(head.words.joined.to_arrow())
    is_brand = np.append(brands.column("source") < Source.INDEX, False)[alias]
    may_lead = np.where(is_starred, True, head.words.any(head.is_coined) & (head.words.counts == 1))
    is_wordy = rests.any(~Meanings(rests, lexicon).is_incidental) & (rests.joined.sizes() >= np.where(is_starred, 3, 6))
    kept = may_lead & ~is_brand & is_wordy

    first_words = rests.text.to_arrow().take(rests.offsets[:-1])
    is_sure = np.append(brands.column("reach") > Reach.ALONE, False)
    names_brand = is_sure[brands.index.find(rests.joined.to_arrow())] | is_sure[brands.index.find(first_words)]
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
    is_evident = (known >= np.where(is_starred, 2, 3)) & (known >= 0.15 * names)
    return sightings.filter((is_starred & is_short) | is_evident)
