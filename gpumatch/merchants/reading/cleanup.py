"""Users' own patterns: the rules of cleanup.txt and the types of non_merchants.txt. None ship."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from gpumatch.compute.regex import strings_on
from gpumatch.compute.regex.patterns import check_pattern, count_groups, literal
from gpumatch.compute.regex.strings import Strings
from gpumatch.compute.text import Text
from gpumatch.errors import InputError
from gpumatch.merchants.reading.record import TYPES
from gpumatch.merchants.words.data_files import DataFiles, blaming, loaded_once, rule_lines
from gpumatch_kernels.merchants.reading.tokens import LONGEST_CARD_NAME
from gpumatch_kernels.primitives import Array

SECTIONS = ("statement", "name")
FIELDS = ("bank", "wallet", "facilitator", "store", "reference", "phone", "domain", "town", "suffix", "-")
FEATURES = {
    "any": ".",
    "long": f".{{{LONGEST_CARD_NAME + 1}}}",
    "space": " ",
    "digit": "[0-9]",
    "special": "[^ 0-9A-Z]",
    "suffix": "[ ,(-](?:<suffix>)(?:[^A-Z]|$)",
}
"""What a descriptor must have for a rule to run, as patterns."""
_DATE = "(?:[01][0-9][/.][0-3][0-9]|[0-3][0-9][/.][01][0-9])(?:[/.][0-9]{2,4})?"
_SHAPES = {
    "date": _DATE,
    "date or card": f"{_DATE}|[0-9]*[X*]{{4,}}[0-9]+",
    "stamp": (
        f"{_DATE}(?:/[0-9.:]+)?|1?[0-9]/[0-9]{{1,2}}(?:/[0-9]+)?|[0-9]{{2}}(?:-[0-9]{{2,4}}){{1,2}}"
        "|[0-9]{2}[A-Z]{3}[0-9]{2}|[0-9]{1,2}:[0-9:]+(?:[AP]| ?[AP]M)?|(?:[#A-Z]|POS)?[0-9X*]{3,}[0-9]"
    ),
}
_LISTS: dict[str, tuple[str, int, tuple[str, ...]]] = {
    "bank": ("bank_wording", 1, ("", "card", "bill")),
    "bank word": ("bank_wording", 1, ("word",)),
    "suffix": ("suffixes", 1, ("",)),
    "last suffix": ("suffixes", 1, ("", "last")),
    "facilitator star": ("facilitators", 2, ()),
    "facilitator space": ("facilitators", 2, ("space", "glued")),
    "facilitator glued": ("facilitators", 2, ("glued",)),
    "lookalike": ("lookalikes", 0, ()),
    "wallet": ("wallets", 0, ()),
    "ending": ("endings", 0, ()),
    "numbered": ("numbered", 0, ()),
}
"""The lists that a pattern can name: a file, one of its fields, and the values that this must have, if any."""


@dataclass(frozen=True)
class CleanupRule:
    field: str
    needs: str
    """A pattern that the whole descriptor must match."""
    pattern: str
    replacement: str

    def taken_from(self, matching: Strings) -> Text:
        """Return what the rule takes out of strings that it matches: the groups that it drops, or else its match."""
        dropped = [group for group in range(1, 1 + count_groups(self.pattern)) if f"\\{group}" not in self.replacement]
        groups = "".join(f"\\{group + 1}" for group in dropped) or "\\1"
        taken = matching.replace(f"^.*?({self.pattern}).*$", groups)
        return taken.replace("^[ ,*#-]+", "").replace("[ ,*#-]+$", "").text()


@dataclass(frozen=True)
class Cleaned:
    """Some texts after the rules of a section."""

    texts: Text
    is_changed: Array
    taken: dict[str, Text] = field(default_factory=dict)
    """For each field that a rule matched, what the first such rule took from each text, or the empty string."""


def clean(texts: Text, descriptors: Text, rules: Iterable[CleanupRule]) -> Cleaned:
    """Return some texts after each rule in turn. They, and the descriptors that they are part of, are tidied."""
    device, strings, wholes = texts.device, strings_on(texts), strings_on(descriptors)
    is_changed = device.xp.zeros(len(texts), bool)
    taken: dict[str, Text] = {}
    for rule in rules:
        matches = strings.contains(rule.pattern) & wholes.contains(rule.needs)
        if matches.any():
            matching, is_match = strings.filter(matches), device.xp.asarray(matches)
            strings = strings.put(matches, matching.replace(rule.pattern, rule.replacement))
            values = rule.taken_from(matching).to(device).take(np.where(is_match, is_match.cumsum() - 1, -1))
            earlier = taken.get(rule.field, values)
            taken[rule.field], is_changed = earlier.where(earlier.sizes() > 0, values), is_changed | is_match
    return Cleaned(strings.text().to(device), is_changed, taken)


@loaded_once
def load_rules(files: DataFiles) -> dict[str, list[CleanupRule]]:
    """Return the rules of each section."""
    sections: dict[str, list[CleanupRule]] = {section: [] for section in SECTIONS}
    for path, text in files.texts("cleanup.txt"):
        rules = sections[SECTIONS[0]]
        for where, parts in rule_lines(path, text):
            if len(parts) == 1 and parts[0].strip("[]") in sections:
                rules = sections[parts[0].strip("[]")]
                continue
            with blaming(where):
                rules.append(_rule(parts, files))
    return sections


@loaded_once
def load_types(files: DataFiles) -> list[tuple[int, str]]:
    """Return each line of non_merchants.txt as a position in TYPES and a pattern."""
    types = []
    for path, text in files.texts("non_merchants.txt"):
        for where, parts in rule_lines(path, text):
            with blaming(where):
                if len(parts) != 2 or parts[0] not in TYPES:
                    raise InputError(f"a line has a type ({', '.join(TYPES)}) and a 'pattern'")
                check_pattern(parts[1])
            types.append((TYPES.index(parts[0]), parts[1]))
    return types


def _rule(parts: list[str], files: DataFiles) -> CleanupRule:
    if len(parts) != 4:
        raise InputError("a rule has four parts: field, feature, 'pattern' and 'replacement'")
    field_, feature, pattern, replacement = parts
    for value, allowed in ((field_, FIELDS), (feature, FEATURES)):
        if value not in allowed:
            raise InputError(f"{value!r} is not one of {', '.join(allowed)}")
    check_pattern(pattern := _with_lists(pattern, files), replacement)
    return CleanupRule(field_, _with_lists(FEATURES[feature], files), pattern, replacement)


def _with_lists(pattern: str, files: DataFiles) -> str:
    """Return a pattern with each <name> spelled out: a list's entries, the longest first, or a shape."""

    def spelled(name: re.Match[str]) -> str:
        if name[1] not in _LISTS:
            return _SHAPES.get(name[1], name[0])
        file, column, values = _LISTS[name[1]]
        words = {row[0].upper() for row in files.rows(f"{file}.txt", 3) if not values or row[column] in values}
        return "|".join(map(literal, sorted(words, key=lambda word: (-len(word), word))))

    return re.sub("<([a-z ]+)>", spelled, pattern)
