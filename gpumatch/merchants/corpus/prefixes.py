"""Finding the facilitators and bank wording of a corpus: prefixes that known names follow."""

from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import take_or, to_numpy
from gpumatch.compute.arrow import EMPTY, edited, matches
from gpumatch.compute.partitions import Parts, Runner, by_number
from gpumatch.compute.regex.strings import ArrowStrings
from gpumatch.compute.string_index import hash_strings
from gpumatch.compute.text import STRING, Text, as_strings
from gpumatch.compute.words import Words
from gpumatch.merchants.brands.table import Reach
from gpumatch.merchants.corpus.tallies import Tally, distinct_pairs
from gpumatch.merchants.reading.parse import DATE_OR_CARD, Parser, Prefix, match_words
from gpumatch.merchants.settings import Settings
from gpumatch.merchants.words.lexicon import Lexicon, Meanings
from gpumatch_kernels.primitives import Array

MOST_PREFIXES = 300
FEWEST_NAMES = 3
"""So many known names must follow a prefix that has no star."""
COMPARED = 12
"""Only this much of a name is compared, since a prefix leaves less room for it."""
_STAR = pa.scalar("*", STRING)


class Separator(IntEnum):
    """What stands between a head and the name after it."""

    STAR = 0
    DATE = 1
    SPACE = 2


def learn_prefixes(runner: Runner, parsed: Parts[pa.Table], settings: Settings) -> tuple[Prefix, ...]:
    """One with a star is a facilitator. One without may be a bank's or a department's, so it is given no name."""
    heads = runner.shuffle(runner.map(_heads, parsed, settings), by_number("rest"), len(parsed))
    likely = Tally("head", _is_prefix, ("names",), MOST_PREFIXES).of(runner, runner.map(_count_names, heads))
    return tuple(
        (head[:-1], head[:-1], "star") if head.endswith("*") else (head, "", "space")
        for head in likely["head"].to_pylist()
    )


def has_star(parsed: pa.Table) -> bool:
    return bool(matches(parsed["text"], r"\*").any())


def _name_hashes(keys: pa.Array) -> Array:
    return hash_strings(pc.utf8_slice_codeunits(keys, 0, COMPARED))


def _heads(parsed: pa.Table, settings: Settings) -> pa.Table:
    """Each text's first word, or all before its star or date, with a hash of the name after it. Names have no head."""
    text = as_strings(parsed["text"])
    letter = "[A-Z]" if Text.of(text).is_ascii() else r"\pL"  # which is slow to compile
    starred = matches(text, rf"^[^*]{{2,14}}\*[ *]*{letter}[^ 0-9]{{2}}[^ 0-9]*( |$)")
    names = as_strings(parsed["name"]).filter(~starred).unique()
    by_star = pc.split_pattern(text.filter(starred), "*", max_splits=1)
    by_space = pc.split_pattern(names.filter(matches(names, " ")), " ", max_splits=1)
    by_date = _split_at_dates(text.filter(to_numpy(parsed["has_number"])), letter)
    halves = pa.concat_arrays([by_star.values, by_date.values, by_space.values])
    split = np.repeat(list(Separator), [len(by_star), len(by_date), len(by_space)])
    is_starred, words = split == Separator.STAR, Words.of(match_words(halves))
    may_be_prefix, is_evident = _judge_halves(words, split, settings)

    (kept,) = may_be_prefix.nonzero()
    heads = pc.utf8_trim_whitespace(halves.take(2 * kept))
    heads = edited(heads, is_starred[kept], lambda heads: pc.binary_join_element_wise(heads, _STAR, EMPTY))
    alone = Words.of(as_strings(parsed["words"]).filter(~starred).unique()).joined.to_arrow()
    return pa.table(
        {
            "head": pa.concat_arrays([heads, pa.nulls(len(alone), STRING)]),
            "rest": _name_hashes(pa.concat_arrays([words.joined.to_arrow().take(2 * kept + 1), alone])),
            "is_evident": np.concatenate([is_evident[kept], np.zeros(len(alone), bool)]),
        }
    )


def _split_at_dates(texts: pa.Array, letter: str) -> pa.Array:
    """Cleanup takes a bank's unknown words before a date or card number for the name, and drops the real one."""
    pattern = f"^([^0-9*]{{2,30}}?) (?:(?:{DATE_OR_CARD}) )+({letter}[^0-9#*]{{2,}}).*"
    suspects = ArrowStrings(texts.filter(matches(texts, "[0-9][/.][0-9]|[X*]{4}")))  # quicker to compile
    dated = suspects.filter(suspects.contains(pattern))
    return pc.split_pattern(dated.replace(pattern, r"\1*\2").column, "*", max_splits=1)


def _judge_halves(words: Words, split: Array, settings: Settings) -> tuple[Array, Array]:
    """Of heads and rests in turn: whether each head may be a prefix, and whether a name plainly follows it."""
    brands, meanings = settings.brands(), Meanings(words, Lexicon.of(settings.files))
    data, bounds = words.text.data, words.joined.offsets
    head_starts, rest_starts, stops = bounds[:-1:2].copy(), bounds[1::2].copy(), bounds[2::2].copy()
    first_word_stops = words.text.offsets[words.offsets[1::2] + 1]

    def alias(starts: Array, stops: Array) -> Array:
        return brands.index.find_spans(data, starts, stops)

    as_head = np.maximum(alias(head_starts, rest_starts), alias(head_starts, first_word_stops))  # WAL*MART
    is_brand = take_or(brands.column("is_curated"), as_head, False)
    starts_brand = brands.first_words.find_spans(data, head_starts, rest_starts) >= 0
    is_bank_word = Parser.of(settings.files, ()).bank_words.find_spans(data, head_starts, rest_starts) >= 0
    is_strange = words.any(meanings.is_coined)[::2] & (words.counts[::2] == 1) & ~starts_brand
    is_dated = (split == Separator.DATE) & ~words.any(meanings.trade >= 0)[::2]
    may_lead = (split == Separator.STAR) | is_dated | is_bank_word | (is_strange & (split == Separator.SPACE))
    telling = np.bincount(words.owners[~meanings.is_incidental], minlength=len(words))[1::2]
    is_wordy = (telling > 0) & (stops - rest_starts >= np.where(split == Separator.SPACE, 6, 3))
    after = alias(rest_starts, stops), alias(rest_starts, first_word_stops)
    reaches = (take_or(brands.column("reach"), found, Reach.ALONE) for found in after)
    is_evident = (np.maximum(*reaches) > Reach.ALONE) | (is_dated & (telling > 1))
    return may_lead & ~is_brand & is_wordy, is_evident


def _count_names(heads: pa.Table) -> pa.Table:
    """A row for each name that follows a head, which is known if it is plainly a name or also stands alone."""
    has_head, rest = to_numpy(heads["head"].is_valid()), to_numpy(heads["rest"])
    texts = as_strings(heads["head"]).drop_null()
    is_seen_alone = to_numpy(pc.is_in(pa.array(rest[has_head]), pa.array(rest[~has_head])))
    rows, is_known = distinct_pairs(texts, rest[has_head], to_numpy(heads["is_evident"])[has_head] | is_seen_alone)
    counts = {"names": np.ones(len(rows), np.int64), "known": is_known.astype(np.int64)}
    return pa.table({"head": texts.take(rows), **counts})


def _is_prefix(keyed: pa.Table) -> Array:
    """Card networks give a facilitator three letters before the star. Anything else needs evidence."""
    names, known = to_numpy(keyed["names"]), to_numpy(keyed["known"])
    is_starred = to_numpy(pc.ends_with(keyed["head"], "*"))
    is_short = to_numpy(pc.utf8_length(keyed["head"])) <= len("ABC*")
    is_evident = (known >= FEWEST_NAMES - is_starred) & (known >= 0.2 * names)
    is_prefix: Array = (is_starred & is_short) | is_evident
    return is_prefix
