"""Which merchant a person means by an id, a display name, a descriptor or a cleaned name."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.arrow import EMPTY, with_columns
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import STRING, as_strings
from gpumatch.merchants.answers.ids import ids_of_named
from gpumatch.merchants.rules.matching import ID_PATTERN, as_name_ids, name_ids, tidied
from gpumatch.merchants.rules.rule import Rule


class By(Enum):
    """The ways to mention a merchant. The first that fits counts."""

    ID = auto()
    DISPLAY_NAME = auto()
    DESCRIPTOR = auto()
    CLEANED_NAME = auto()


class Mention(NamedTuple):
    """The merchant that a text means, and what of it the text singles out."""

    merchant_id: str
    merchant_name: str | None
    """None for an id that no merchant of this run has."""
    is_present: bool = False
    namesakes: tuple[str, ...] = ()
    """The ids of smaller merchants with the same display name, which the text means too, except as a target."""
    descriptor: str | None = None
    """Set if the text is one of the merchant's descriptors."""
    name_id: str | None = None
    name: str | None = None
    """Set, with its id, if the text singles out one of the merchant's cleaned names."""
    name_holders: tuple[str, ...] = ()
    """The ids of all merchants that have that name: a brand can claim some of its descriptors and not others."""

    @property
    def ids(self) -> tuple[str, ...]:
        return self.merchant_id, *self.namesakes

    @property
    def shown_id(self) -> str:
        """Return the id of the cleaned name that the merchant is shown under."""
        return str(as_name_ids(pa.array([self.merchant_name], STRING))[0])

    def nearest_to(self, other: "Mention") -> "Mention":
        """Return this mention within the merchant of `other`, if it reaches there."""
        if other.merchant_id in self.name_holders:
            return self._replace(merchant_id=other.merchant_id, merchant_name=other.merchant_name)
        return Mention(other.merchant_id, other.merchant_name, True) if other.merchant_id in self.namesakes else self


class _Hit(NamedTuple):
    merchant_id: str
    merchant_name: str
    descriptor: str
    name_id: str
    name: str


_COMPARED = {
    By.ID: (as_strings, "merchant_id", as_strings),
    By.DISPLAY_NAME: (ids_of_named, "merchant_name", ids_of_named),
    By.DESCRIPTOR: (tidied, "descriptor", tidied),
    By.CLEANED_NAME: (as_name_ids, "words", name_ids),
}
"""The key of what a person wrote, and the column and key that it is compared with."""


def find_mentions(
    runner: Runner, answers: Parts[pa.Table], texts: Iterable[str], ways: Sequence[By] = tuple(By)
) -> dict[str, Mention]:
    """Return the merchant that each text means. A text that fits none makes one, with the id of that name."""
    distinct = list(dict.fromkeys(texts))
    asked = pa.array(distinct, STRING)
    is_id = pc.match_substring_regex(asked, ID_PATTERN)
    ids, names = pc.if_else(is_id, asked, ids_of_named(asked)), pc.if_else(is_id, None, asked)
    hits = {way: _hits(runner, answers, asked, way) for way in ways}
    return {
        text: _mention({way: hits[way][at] for way in ways if hits[way][at]}) or Mention(id_, name)
        for at, (text, id_, name) in enumerate(zip(distinct, ids.to_pylist(), names.to_pylist(), strict=True))
    }


def stayer_and_leaver(rule: Rule, left: Mention, right: Mention) -> tuple[Mention, Mention]:
    """Order the sides of an `apart`. The one stays that means the whole merchant, or the name it is shown under."""
    shown = left.shown_id

    def claim(text: str, side: Mention) -> tuple[bool, bool]:
        return side.name is None or text == side.merchant_id, side.name_id == shown

    return (left, right) if claim(rule.text, left) > claim(rule.merchant, right) else (right, left)


def _mention(hits: dict[By, list[_Hit]]) -> Mention | None:
    if not hits:
        return None
    way, (largest, *others) = next(iter(hits.items()))
    namesakes = tuple(hit.merchant_id for hit in others) if way is By.DISPLAY_NAME else ()
    mention = Mention(largest.merchant_id, largest.merchant_name, True, namesakes)
    for way in (By.DESCRIPTOR, By.CLEANED_NAME):
        for hit in hits.get(way, ()):
            if hit.merchant_id == mention.merchant_id:
                mention = mention._replace(name_id=hit.name_id, name=hit.name)
                if way is By.DESCRIPTOR:
                    return mention._replace(descriptor=hit.descriptor)
                return mention._replace(name_holders=tuple(hit.merchant_id for hit in hits[way]))
    return mention


def _hits(runner: Runner, answers: Parts[pa.Table], asked: pa.Array, way: By) -> list[list[_Hit]]:
    """Return for each text the merchants that it fits in this way, the largest first."""
    keys = _COMPARED[way][0](asked)
    found = _by_merchant(runner.gather(runner.map(_fitting, answers, keys, way)))
    found = found.sort_by([("rows", "descending"), ("merchant_id", "ascending")])
    columns = found.append_column("name_id", name_ids(found["words"])).to_pydict()
    by_key = defaultdict(list)
    for key, hit in zip(columns["key"], map(_Hit, *(columns[field] for field in _Hit._fields)), strict=True):
        by_key[key].append(hit)
    return [by_key.get(key, []) for key in keys.to_pylist()]


def _fitting(answers: pa.Table, keys: pa.Array, way: By) -> pa.Table:
    _, column, key_of = _COMPARED[way]
    rows = answers.select(["descriptor", "rows", "name", "words", "merchant_id", "merchant_name"])
    rows = rows.filter(rows["merchant_id"].is_valid())
    held = key_of(rows[column])
    return _by_merchant(rows.append_column("key", held).filter(StringIndex(keys).find(held) >= 0))


def _by_merchant(rows: pa.Table) -> pa.Table:
    """Return a row for each key and merchant: that of its first descriptor, with the rows of all."""
    rows = rows.sort_by("descriptor")
    pairs = pc.binary_join_element_wise(rows["key"], rows["merchant_id"], EMPTY)
    firsts, merchant = np.unique(StringIndex(pairs).find(pairs), return_inverse=True)
    return with_columns(rows.take(firsts), rows=np.bincount(merchant, to_numpy(rows["rows"])).astype(np.int64))
