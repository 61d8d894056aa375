"""Working out what the kernels that compare and display names need to know of each."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gpumatch.compute.arrays import offsets_of
from gpumatch.compute.device import Device
from gpumatch.compute.text import Text
from gpumatch.compute.words import Words
from gpumatch.merchants.brands.known import KnownBrands
from gpumatch.merchants.corpus.traits import CorpusTraits
from gpumatch.merchants.grouping.characters import characters_of
from gpumatch.merchants.grouping.names import IN_ONE_BLOCK, Names
from gpumatch.merchants.grouping.whole_words import whole_words_on
from gpumatch.merchants.grouping.word_use import WordUse
from gpumatch.merchants.settings import Settings
from gpumatch.merchants.words.lexicon import Lexicon
from gpumatch_kernels.answers.casing import Characters
from gpumatch_kernels.grouping import facts
from gpumatch_kernels.grouping.cut_words import WholeWords, mark_cut_places
from gpumatch_kernels.grouping.facts import FullKeys, NameBuffers, NameFacts, SpellingTraits, WordFacts, WordUseBuffers
from gpumatch_kernels.grouping.families import FAMILY_WIDTH, Families, count_families
from gpumatch_kernels.merchants.lexicon import LexiconBuffers
from gpumatch_kernels.primitives import Array


@dataclass(frozen=True, eq=False)
class DescribedNames:
    """One partition's names, as `one_per_key` gives them, with all that is known of them."""

    rows: Names
    keys: Text
    buffers: NameBuffers
    families: Families
    characters: Characters
    lexicon: LexiconBuffers
    use: WordUseBuffers
    known: KnownBrands
    whole_words: WholeWords

    def __len__(self) -> int:
        return len(self.keys)


def describe(names: Names, settings: Settings, traits: CorpusTraits, use: WordUse) -> DescribedNames:
    """Return the names with what the word lists, the corpus and the brands say of them."""
    device, xp, words = names.device, names.device.xp, Words.of(names.words)
    lexicon, known = Lexicon.of(settings.files), settings.brands(traits.countries).on(device)
    count, buffers, meanings = len(words.text), words.buffers, lexicon.meanings(words)
    lists, uses, characters = lexicon.on(device), use.on(device), characters_of(names.name)

    kinds, follows, extends, stems = (xp.empty(count, np.int64) for _ in range(4))
    of_word = WordFacts(kinds, meanings.band, meanings.trade, follows, extends, xp.full(count, -1, np.int64))
    device.launch(facts.describe_words, count, buffers, meanings, lists, uses, of_word)
    device.launch(facts.align_spellings, len(names), buffers, names.name.buffers, characters.key_size, of_word)

    flags, rank = xp.empty(len(names), np.int64), xp.empty(len(names), np.int64)
    of_name = NameFacts(flags, names.descriptors, names.mcc_low, names.mcc_high, names.brand, rank)
    marks = names.has_number, names.has_facilitator, names.is_domain, names.is_cut, names.is_company
    spelled = SpellingTraits(*marks, names.known_id.offsets, names.copy != IN_ONE_BLOCK, names.block)
    standing = known.brands.is_curated, known.brands.has_branches
    device.launch(facts.describe_names, len(names), buffers, spelled, *standing, of_name, stems)

    described = NameBuffers(buffers, of_word, of_name, _full_keys(words, meanings.expansion, lexicon))
    whole_words = whole_words_on(settings.files, device)
    device.launch(mark_cut_places, len(names), described, whole_words)
    distinct, family_of_word = np.unique(stems, return_inverse=True)
    families = Families(family_of_word, xp.zeros(len(distinct) * FAMILY_WIDTH, np.int64))
    device.launch(count_families, len(names), described, families)
    return DescribedNames(names, words.joined, described, families, characters, lists, uses, known, whole_words)


def _full_keys(words: Words, expansion: Array, lexicon: Lexicon) -> FullKeys:
    device, xp = words.text.device, words.text.device.xp
    expansions, sizes = _expansions(lexicon, device)
    room = offsets_of(np.maximum(words.text.sizes(), sizes[expansion]))[words.offsets]
    in_full = FullKeys(room[:-1], xp.empty(len(words), np.int64), xp.empty(int(room[-1]), np.uint8))
    device.launch(facts.write_full_keys, len(words), words.buffers, expansion, expansions.buffers, in_full)
    return in_full


@lru_cache(8)
def _expansions(lexicon: Lexicon, device: Device) -> tuple[Text, Array]:
    """Return the words that abbreviations stand for, and their sizes with a last 0 for expansion -1."""
    expansions = Text.of(lexicon.expansions, device)
    return expansions, np.concatenate([expansions.sizes(), device.xp.zeros(1, np.int64)])
