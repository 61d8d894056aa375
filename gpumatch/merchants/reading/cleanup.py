"""Stage 2: ordered regex rules that take everything but the name out of a descriptor."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from gpumatch.compute.regex.patterns import count_groups, literal
from gpumatch.compute.regex.strings import Strings
from gpumatch.errors import InputError
from gpumatch.merchants.reading.features import FEATURES, Features
from gpumatch.merchants.words.data_files import DataFiles, blaming, rule_lines
from gpumatch_kernels.primitives import Array

SECTIONS = ("statement", "name")
FIELDS = ("bank", "wallet", "facilitator", "store", "reference", "phone", "domain", "town", "suffix", "-")


@dataclass(frozen=True)
class CleanupRule:
    field: str
    feature: str
    pattern: str
    replacement: str

    def value(self, matching: Strings) -> Strings:
        """The text that the rule takes out of strings that it matches."""
        dropped = [group for group in range(1, 1 + count_groups(self.pattern)) if f"\\{group}" not in self.replacement]
        groups = "".join(f"\\{group + 1}" for group in dropped) or "\\1"
        return matching.replace(f"^.*?({self.pattern}).*$", groups)


@dataclass
class Cleaning:
    """Descriptors on their way through the rules."""

    strings: Strings
    features: Features
    wanted: Iterable[str]
    """The fields whose values to keep."""
    found: dict[str, Array] = field(default_factory=dict)
    """Which descriptors had each field."""
    values: list[tuple[str, Array, Strings]] = field(default_factory=list)
    """For each rule of a wanted field: the field, where it matched, and what it took out there."""

    def apply(self, rules: Iterable[CleanupRule]) -> None:
        for rule in rules:
            matches = self._matches(rule)
            if not matches.any():
                continue
            matching = self.strings.filter(matches)
            self.found[rule.field] = matches | self.found.get(rule.field, False)
            if rule.field in self.wanted:
                self.values.append((rule.field, matches, rule.value(matching)))
            self.strings = self.strings.put(matches, matching.replace(rule.pattern, rule.replacement))

    def _matches(self, rule: CleanupRule) -> Array:
        has_feature = self.features.have(rule.feature)
        if has_feature.all():
            return self.strings.contains(rule.pattern)
        matches = has_feature.copy()
        if has_feature.any():
            matches[has_feature] = self.strings.filter(has_feature).contains(rule.pattern)
        return matches


def any_of(words: Iterable[str]) -> str:
    """A pattern for a word list, the longest first."""
    return "|".join(map(literal, sorted({word.upper() for word in words}, key=lambda word: (-len(word), word))))


def load_rules(files: DataFiles, lists: Mapping[str, str]) -> dict[str, list[CleanupRule]]:
    """The rules of each section. A user's come first."""
    sections: dict[str, list[CleanupRule]] = {section: [] for section in SECTIONS}
    for path, text in files.texts("cleanup.txt"):
        rules = sections[SECTIONS[0]]
        for where, parts in rule_lines(path, text):
            if len(parts) == 1 and parts[0].strip("[]") in sections:
                rules = sections[parts[0].strip("[]")]
                continue
            with blaming(where):
                rules.append(rule := _rule(parts, lists))
                files.check(rule.pattern, rule.replacement)
    return sections


def _rule(parts: list[str], lists: Mapping[str, str]) -> CleanupRule:
    if len(parts) != 4:
        raise InputError("a rule has four parts: field, feature, 'pattern' and 'replacement'")
    field_, feature, pattern, replacement = parts
    for value, allowed in ((field_, FIELDS), (feature, FEATURES)):
        if value not in allowed:
            raise InputError(f"{value!r} is not one of {', '.join(allowed)}")
    pattern = re.sub("<([a-z ]+)>", lambda name: lists.get(name[1], name[0]), pattern)
    return CleanupRule(field_, feature, pattern, replacement)
