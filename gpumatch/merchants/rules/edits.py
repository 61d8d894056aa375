"""What rules do to one partition of answers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.arrow import EMPTY, take_or_null, with_columns
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import STRING
from gpumatch.merchants.answers.casing import title_case
from gpumatch.merchants.answers.ids import ids_of_named
from gpumatch.merchants.reading.parse import MERCHANT
from gpumatch.merchants.rules.matching import name_ids, tidied
from gpumatch.merchants.words.data_files import DataFiles
from gpumatch.merchants.words.lexicon import Lexicon
from gpumatch_kernels.primitives import Array

RULE = "rule"
"""The stage."""
MOVES = pa.schema([(column, STRING) for column in ("source", "merchant_id", "merchant_name", "rule")])
"""Where the descriptors that have some `source` go, and where the rule is that says so."""


def as_moves(rows: Sequence[tuple[str | None, ...]]) -> pa.Table:
    return pa.table(list(zip(*rows, strict=True)), schema=MOVES) if rows else MOVES.empty_table()


def with_rule_column(answers: pa.Table) -> pa.Table:
    return answers if "rule" in answers.column_names else answers.append_column("rule", pa.nulls(len(answers), STRING))


def split_off(answers: pa.Table, names: pa.Table, descriptors: pa.Table, remainders: pa.Table) -> pa.Table:
    """Cleaned names and single descriptors become merchants, and what is left of a merchant may need another name."""
    if len(remainders):
        answers = rename(answers, _as_merchants(remainders))
    if len(names):
        found = StringIndex(names["source"]).find(name_ids(answers["words"]))
        answers = move(answers, np.where(to_numpy(answers["merchant_id"].is_valid()), found, -1), _as_merchants(names))
    if len(descriptors):
        found = StringIndex(tidied(descriptors["source"])).find(tidied(answers["descriptor"]))
        answers = move(answers, found, _as_merchants(descriptors))
    return answers


def move(answers: pa.Table, found: Array, moves: pa.Table) -> pa.Table:
    """A product belongs to the merchant that a descriptor leaves."""
    moved = _ruled(answers, found, moves)
    return _put(moved, pc.not_equal(moved["merchant_id"], answers["merchant_id"]).fill_null(True), product=None)


def merge(answers: pa.Table, moves: pa.Table) -> pa.Table:
    answers = _follow_rivals(_ruled(answers, StringIndex(moves["source"]).find(answers["merchant_id"]), moves), moves)
    return _no_rival(answers, pc.equal(answers["rival_id"], answers["merchant_id"]).fill_null(False))


def rename(answers: pa.Table, moves: pa.Table) -> pa.Table:
    found = StringIndex(moves["source"]).find(answers["merchant_id"])
    return _follow_rivals(_put(answers, found >= 0, merchant_name=take_or_null(moves, found)["merchant_name"]), moves)


def settle(answers: pa.Table, pairs: pa.Table) -> pa.Table:
    """The sources are two ids, joined, that are no longer rivals. A name's doubt about its own merchant stays."""
    pair = pc.binary_join_element_wise(answers["merchant_id"], answers["rival_id"], EMPTY)
    found = StringIndex(pairs["source"]).find(pair)
    is_settled = (found >= 0) & to_numpy(pc.not_equal(answers["stage"], "fuzzy"))
    answers = _put(answers, is_settled, stage=RULE, confidence=1.0, rule=take_or_null(pairs, found)["rule"])
    return _no_rival(answers, found >= 0)


def _as_merchants(moves: pa.Table) -> pa.Table:
    names = title_case(tidied(moves["merchant_name"]), Lexicon.of(DataFiles()))
    ids = pc.coalesce(moves["merchant_id"], ids_of_named(names))
    return pa.table([moves["source"], ids, names, moves["rule"]], schema=MOVES)


def _ruled(answers: pa.Table, found: Array, moves: pa.Table) -> pa.Table:
    taken = take_or_null(moves, found)
    decided = {column: taken[column] for column in ("merchant_id", "merchant_name", "rule")}
    answers = _put(answers, found >= 0, stage=RULE, confidence=1.0, merchant_type=MERCHANT, **decided)
    return _no_rival(answers, found >= 0)


def _follow_rivals(answers: pa.Table, moves: pa.Table) -> pa.Table:
    found = StringIndex(moves["source"]).find(answers["rival_id"])
    taken = take_or_null(moves, found)
    return _put(answers, found >= 0, rival_id=taken["merchant_id"], rival_name=taken["merchant_name"])


def _no_rival(answers: pa.Table, where: Any) -> pa.Table:
    return _put(answers, where, rival_id=None, rival_name=None, rival_probability=0.0)


def _put(table: pa.Table, where: Any, **values: Any) -> pa.Table:
    changed = {name: pc.if_else(where, value, table[name]).cast(table[name].type) for name, value in values.items()}
    return with_columns(table, **changed)
