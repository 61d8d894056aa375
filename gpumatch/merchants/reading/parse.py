"""From a descriptor to its parts, through stages 1 and 2."""

import unicodedata
from collections.abc import Sequence
from functools import partial, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.arrow import EMPTY, edited, matches
from gpumatch.compute.device import Device
from gpumatch.compute.folding import APOSTROPHES, fold
from gpumatch.compute.regex import strings_on
from gpumatch.compute.regex.strings import ArrowStrings
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import STRING, Text, as_strings
from gpumatch.errors import InputError
from gpumatch.merchants.reading.cleanup import FIELDS, Cleaning, any_of, load_rules
from gpumatch.merchants.reading.features import Features
from gpumatch.merchants.reading.towns import split_towns
from gpumatch.merchants.words.data_files import DataFiles, blaming, loaded_once, rule_lines
from gpumatch.merchants.words.lexicon import Lexicon
from gpumatch_kernels.primitives import Array

MERCHANT = "merchant"
TYPES = ("fee", "cash", "transfer", "repayment", "redacted")
TYPE_NAMES = pa.array([MERCHANT, *TYPES])
IS_SPACE = (np.arange(256) == ord(" ")).astype(np.uint8)
TRAILING = " ,.:;&/(*#@_-"
DATE = "(?:[01][0-9][/.][0-3][0-9]|[0-3][0-9][/.][01][0-9])(?:[/.][0-9]{2,4})?"
DATE_OR_CARD = f"{DATE}|[0-9]*[X*]{{4,}}[0-9]+"
STAMP = (
    f"{DATE}(?:/[0-9.:]+)?|1?[0-9]/[0-9]{{1,2}}(?:/[0-9]+)?|[0-9]{{2}}(?:-[0-9]{{2,4}}){{1,2}}|[0-9]{{2}}[A-Z]{{3}}[0-9]{{2}}"
    "|[0-9]{1,2}:[0-9:]+(?:[AP]| ?[AP]M)?|(?:[#A-Z]|POS)?[0-9X*]{3,}[0-9]|L[0-9]{3}|NR:[^ ]+"
)
"""A date or time, or the number of a card, terminal or receipt."""
Prefix = tuple[str, str, str]
"""A line of facilitators.txt."""


def tidy(character: str) -> str:
    """Upper case with plain punctuation. Accents stay, for the display name."""
    if character in APOSTROPHES:
        return "'"
    match unicodedata.category(character):
        case "Cf":
            return ""
        case "Pd":
            return "-"
        case category if category[0] in "CZ":
            return " "
    return unicodedata.normalize("NFKC", character).upper()


def match_words(names: pa.Array) -> pa.Array:
    """Names as they are compared: folded, without the words that come and go."""

    def without_them(words: pa.Array) -> pa.Array:
        words = pc.replace_substring_regex(words, r"^THE(?: |([B-DF-HJ-LNPQS-TV-X]\S\S))", r"\1")
        words = pc.replace_substring_regex(words, " AND( |$)", r"\1")
        # Some publishers blank apostrophes, but ASSOCIATION OF S is cut.
        return pc.replace_substring_regex(words, r"(\S{3}|[^O ]\S|O[^F ]) S( |$)", r"\1S\2")

    words = Text.of(names).translate(fold).to_arrow()
    return edited(words, matches(words, "^THE| (AND|S)( |$)"), without_them)


class Parser:
    def __init__(self, files: DataFiles, learned: Sequence[Prefix]) -> None:
        self.lexicon = Lexicon.of(files)
        prefixes = [*files.rows("facilitators.txt", 3), *learned]
        self.prefixes = pa.array([prefix.upper() for prefix, _, _ in prefixes], STRING)
        self.facilitators = pa.array([name or None for _, name, _ in prefixes], STRING)
        suffixes, wording = files.rows("suffixes.txt", 2), files.rows("bank_wording.txt", 2)
        bank_words = [word for word, may_start_name in wording if may_start_name]
        self.bank_words = StringIndex(match_words(pa.array(bank_words, STRING)))
        self.lists = {
            "bank": any_of(words for words, may_start_name in wording if not may_start_name),
            "bank word": any_of(bank_words),
            "date": DATE,
            "date or card": DATE_OR_CARD,
            "stamp": STAMP,
            "lookalike": any_of(word for (word,) in files.rows("lookalikes.txt")),
            "wallet": any_of(word for (word,) in files.rows("wallets.txt")),
            "ending": any_of(word for (word,) in files.rows("endings.txt")),
            "numbered": any_of(word for (word,) in files.rows("numbered.txt")),
            "suffix": any_of(word for word, place in suffixes if not place),
            "last suffix": any_of(word for word, _ in suffixes),
            "facilitator star": any_of(prefix for prefix, _, _ in prefixes),
            "facilitator space": any_of(prefix for prefix, _, follows in prefixes if follows in ("space", "glued")),
            "facilitator glued": any_of(prefix for prefix, _, follows in prefixes if follows == "glued"),
        }
        self.rules = load_rules(files, self.lists)
        self.types = _load_types(files)
        self._any_type = "|".join(pattern for _, pattern in self.types)

    @staticmethod
    @loaded_once
    def of(files: DataFiles, learned: tuple[Prefix, ...] = ()) -> "Parser":
        return Parser(files, learned)

    def parse(self, descriptors: pa.Array, device: Device, in_detail: bool = False) -> pa.Table:
        """`text` is what the merchant sent, without the bank's or a facilitator's additions; `name` is cut from it."""
        descriptors = self._restore_stars(_composed(as_strings(descriptors)))
        tidied = strings_on(Text.of(descriptors, device).translate(tidy))
        cleaning = Cleaning(tidied, Features.of(tidied, self.lists["suffix"]), FIELDS if in_detail else ["facilitator"])
        cleaning.apply(self.rules["statement"])
        text = cleaning.strings.text().to_arrow()
        cleaning.apply(self.rules["name"])
        is_long = device.to_host(cleaning.features.have("long"))
        name = self._trim(split_towns(cleaning.strings.text().to_arrow(), is_long, self.lexicon).names())
        words = self._spell_out_first_word(match_words(name))
        if (is_empty := pc.equal(words, EMPTY)).true_count:  # nothing but punctuation, or a rule took all
            name = pc.if_else(is_empty, text, name)
            words = pc.if_else(is_empty, pc.coalesce(_null_if_empty(match_words(text)), text), words)

        def found(*fields: str) -> Array:
            masks = [device.to_host(cleaning.found[field]) for field in fields if field in cleaning.found]
            return reduce(np.logical_or, masks, np.zeros(len(name), bool))

        values = {field: _first_values(cleaning, field, device) for field in cleaning.wanted if field != "-"}
        parts = {
            "merchant_type": self._types(tidied.text().to_arrow()),
            "facilitator": self.facilitators.take(pc.index_in(values.pop("facilitator"), self.prefixes)),
            "text": text,
            "name": name,
            "words": words,
            "has_facilitator": found("facilitator"),
            "has_number": found("store", "reference", "phone"),
            "is_domain": found("domain") | to_numpy(pc.starts_with(text, "WWW")),
            "ends_field": _ends_text(text, name),
            "from_statement": (is_long | found("bank", "wallet")) & ~found("suffix", "store"),
        }
        if in_detail:
            whole = split_towns(text, is_long, self.lexicon)
            values["town"] = pc.coalesce(_null_if_empty(whole.towns()), values["town"])
            parts |= values | {"region": _null_if_empty(whole.regions())}
            parts |= {f"at_{name}": device.to_host(at) for name, at in vars(cleaning.features).items()}
        return pa.table(parts)

    def _restore_stars(self, descriptors: pa.Array) -> pa.Array:
        """Some publishers blank the star, which leaves a wider gap than any between words."""
        has_gap = matches(descriptors, "  ")
        if has_gap.any():
            heads = pc.split_pattern(descriptors.filter(has_gap), "  ", max_splits=1).values[::2]
            has_gap[has_gap.copy()] = to_numpy(pc.is_in(pc.utf8_upper(heads), self.prefixes))
        return edited(descriptors, has_gap, lambda gapped: pc.replace_substring(gapped, "  ", "*", max_replacements=1))

    def _trim(self, names: pa.Array) -> pa.Array:
        def without_suffixes(names: pa.Array) -> pa.Array:
            pattern = rf"([^ ,&+(-]{{2}}\.?)(?:[ ,&+(-]+(?:AND )?(?:{self.lists['last suffix']})\.?)+$"
            return pc.utf8_rtrim(ArrowStrings(names).replace(pattern, r"\1").column, TRAILING)

        names = pc.utf8_rtrim(names, TRAILING)
        return edited(names, ArrowStrings(names).contains(f" (?:{self.lists['last suffix']})$"), without_suffixes)

    def _spell_out_first_word(self, names: pa.Array) -> pa.Array:
        """Only names that start alike are compared, and NATL must meet NATIONAL."""
        text, lexicon = Text.of(names), self.lexicon
        starts = text.offsets[:-1]
        spaces = starts + np.maximum(text.first_bytes(IS_SPACE)[:, 1], 0)
        expansion = lexicon.expansion[lexicon.index.find_spans(text.data, starts, spaces)]
        if not (is_short := expansion >= 0).any():
            return names
        rests = text.spans(spaces[is_short], text.offsets[1:][is_short]).to_arrow()
        spelled = pc.binary_join_element_wise(lexicon.expansions.take(expansion[is_short]), rests, EMPTY)
        return pc.replace_with_mask(names, pa.array(is_short), spelled)

    def _types(self, tidied: pa.Array) -> pa.Array:
        kinds = np.zeros(len(tidied), np.int8)
        (rows,) = ArrowStrings(tidied).contains(self._any_type).nonzero()
        if len(rows):
            suspects = ArrowStrings(tidied.take(rows))
            for kind, pattern in reversed(self.types):
                kinds[rows[suspects.contains(pattern)]] = 1 + TYPES.index(kind)
        return pa.DictionaryArray.from_arrays(kinds, TYPE_NAMES)


def _composed(descriptors: pa.Array) -> pa.Array:
    return edited(descriptors, ~to_numpy(pc.string_is_ascii(descriptors)), partial(pc.utf8_normalize, form="NFC"))


def _load_types(files: DataFiles) -> list[tuple[str, str]]:
    """Each type that is not a merchant, with a pattern for it."""
    types = []
    for path, text in files.texts("non_merchants.txt"):
        for where, parts in rule_lines(path, text):
            with blaming(where):
                if len(parts) != 2 or parts[0] not in TYPES:
                    raise InputError(f"a line has a type ({', '.join(TYPES)}) and a 'pattern'")
                files.check(parts[1])
            types.append((parts[0], parts[1]))
    return types


def _ends_text(text: pa.Array, name: pa.Array) -> Array:
    """Whether the name runs to where a field may have cut it: no suffix, number or web ending follows."""

    def tail(strings: pa.Array) -> pa.Array:
        return pc.utf8_slice_codeunits(pc.utf8_rtrim(strings, TRAILING), -4)

    return to_numpy(pc.equal(tail(text), tail(name)))


def _first_values(cleaning: Cleaning, field: str, device: Device) -> pa.Array:
    values = pa.nulls(len(cleaning.features.length), STRING)
    for name, mask, taken in reversed(cleaning.values):
        if name == field:
            taken = pc.utf8_trim(taken.text().to_arrow(), " ,*#-")
            values = pc.replace_with_mask(values, pa.array(device.to_host(mask)), taken)
    return values


def _null_if_empty(strings: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(strings, EMPTY), None, strings)
