"""Stage 1: what a descriptor looks like, which chooses the cleanup rules that it needs."""

import string
from dataclasses import dataclass, fields

import numpy as np

from gpumatch.compute.regex.strings import Strings
from gpumatch_kernels.primitives import Array

LONG = 25
"""Card networks cut names here, so anything longer has a bank's additions."""

_BYTE_CLASSES = np.zeros(256, np.uint8)
for _class, _characters in enumerate((" ", string.digits, string.punctuation), 1):
    _BYTE_CLASSES[list(_characters.encode())] = _class


@dataclass(frozen=True)
class Features:
    """The length, and where each thing first occurs or -1, in bytes."""

    length: Array
    space: Array
    digit: Array
    special: Array
    suffix: Array

    @staticmethod
    def of(strings: Strings, suffixes: str) -> "Features":
        text = strings.text()
        _, space, digit, special = text.first_bytes(_BYTE_CLASSES).T
        from_suffix_on = f"[ ,(-](?:{suffixes})(?:[^A-Z].*)?$"
        has_suffix = strings.contains(from_suffix_on)
        suffix = text.device.xp.full(len(text), -1)
        if has_suffix.any():
            suffix[has_suffix] = strings.filter(has_suffix).replace(from_suffix_on, " ").text().sizes()
        return Features(text.sizes(), space, digit, special, suffix)

    def have(self, feature: str) -> Array:
        if feature in ("any", "long"):
            return self.length > (LONG if feature == "long" else 0)
        positions: Array = getattr(self, feature)
        return positions >= 0


FEATURES = ("any", "long", *(field.name for field in fields(Features)[1:]))
