"""Which merchant a person means by an id, a display name or a descriptor."""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.engine.arrays import best_in_group, to_numpy
from gpumatch.engine.lookup import StringIndex
from gpumatch.engine.partitions import Parts, Runner
from gpumatch.engine.text import STRING
from gpumatch.merchants.ids import ids_of_named
from gpumatch.merchants.rules_matching import ID_PATTERN, as_name_ids, name_ids, tidied


class By(IntEnum):
    """The ways to mention a merchant. The first that fits counts."""

    ID = 0
    DISPLAY_NAME = 1
    DESCRIPTOR = 2
    CLEANED_NAME = 3


class Mention(NamedTuple):
    merchant_id: str
    merchant_name: str | None
    """None for an id that no merchant of this run has."""
    is_present: bool = False
    descriptor: str | None = None
    """Set if the text is one of the merchant's descriptors."""
    name_id: str | None = None
    name: str | None = None
    """Set, with its id, if the text singles out one of the merchant's cleaned names."""


def find_mentions(
    runner: Runner, answers: Parts[pa.Table], texts: Iterable[str], ways: Iterable[By] = By
) -> dict[str, Mention]:
    """A text that fits no merchant stands for a new one."""
    distinct = sorted(set(texts))
    asked = pa.array(distinct, STRING)
    is_id = pc.match_substring_regex(asked, ID_PATTERN)
    ids, names = pc.if_else(is_id, asked, ids_of_named(asked)), pc.if_else(is_id, None, asked)
    mentions = dict(zip(distinct, map(Mention, ids.to_pylist(), names.to_pylist()), strict=True))
    found = _best(runner.gather(runner.map(_find, answers, asked, tuple(ways)))).to_pydict()
    fields = (found[field] for field in Mention._fields)
    return mentions | dict(zip((distinct[at] for at in found["text"]), map(Mention, *fields), strict=True))


def _find(answers: pa.Table, asked: pa.Array, ways: tuple[By, ...]) -> pa.Table:
    """The best row of a partition for each text that has one."""
    merchants = answers.select(["descriptor", "name", "words", "merchant_id", "merchant_name"])
    merchants = merchants.filter(merchants["merchant_id"].is_valid())
    compared = {
        By.ID: lambda: (asked, merchants["merchant_id"]),
        By.DISPLAY_NAME: lambda: (ids_of_named(asked), ids_of_named(merchants["merchant_name"])),
        By.DESCRIPTOR: lambda: (tidied(asked), tidied(merchants["descriptor"])),
        By.CLEANED_NAME: lambda: (as_name_ids(asked), name_ids(merchants["words"])),
    }
    tables = []
    for way in ways:
        wanted, held = compared[way]()
        index = StringIndex(wanted)
        first = index.find(held)
        best = _best(_describe(merchants.filter(first >= 0), asked, first[first >= 0], way))
        # Texts that differ only in case or punctuation share a row.
        row = to_numpy(pc.index_in(index.find(wanted), best["text"]).fill_null(-1))
        tables.append(best.take(row[row >= 0]).set_column(0, "text", [np.flatnonzero(row >= 0)]))
    return _best(pa.concat_tables(tables))


def _describe(rows: pa.Table, asked: pa.Array, text: np.ndarray, way: By) -> pa.Table:
    ids = name_ids(rows["words"])
    is_descriptor = pc.equal(tidied(asked).take(text), tidied(rows["descriptor"]))
    is_name = pc.or_(is_descriptor, pc.equal(as_name_ids(asked).take(text), ids))
    return pa.table(
        {
            "text": text,
            "way": np.full(len(rows), way),
            "merchant_id": rows["merchant_id"],
            "merchant_name": rows["merchant_name"],
            "is_present": np.ones(len(rows), bool),
            "descriptor": pc.if_else(is_descriptor, rows["descriptor"], None),
            "name_id": pc.if_else(is_name, ids, None),
            "name": pc.if_else(is_name, rows["name"], None),
        }
    )


def _best(found: pa.Table) -> pa.Table:
    order = [(column, "ascending") for column in ("text", "way", "merchant_id", "descriptor", "name")]
    found = found.sort_by(order)  # nulls go last
    return found.take(best_in_group(to_numpy(found["text"])))
