"""What rulings do to one partition of answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.arrow import EMPTY, equal, take_or_null, with_columns
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import STRING
from gpumatch.merchants.reading.record import MERCHANT
from gpumatch.merchants.rules.matching import Assignments
from gpumatch_kernels.primitives import Array

RULE = "rule"
"""The stage of an answer that a ruling has decided."""
MOVES = pa.schema([(column, STRING) for column in ("source", "merchant_id", "merchant_name", "rule")])
"""Where the descriptors that have some `source` go, and where the ruling is that says so."""


def as_moves(rows: Sequence[tuple[str | None, ...]]) -> pa.Table:
    """Return tuples as a table of MOVES."""
    return pa.table(list(zip(*rows, strict=True)), schema=MOVES) if rows else MOVES.empty_table()


@dataclass(frozen=True)
class Overlay:
    """Rulings as small tables, which can travel to the workers that hold the answers."""

    assignments: Assignments
    target_ids: Sequence[str]
    """For each assignment, its merchant, or an empty text for none."""
    targets: pa.Table
    merges: pa.Table
    renames: pa.Table
    settled: pa.Table
    details: Mapping[str, Mapping[str, str]]
    """Columns to add, each with its values by merchant id."""

    def __call__(self, answers: pa.Table) -> pa.Table:
        """Return the answers as the rulings leave them. Their column `rule` says where the deciding one is."""
        if "rule" not in answers.column_names:
            answers = answers.append_column("rule", pa.nulls(len(answers), STRING))
        for edit, moves in ((_merge, self.merges), (rename, self.renames), (_keep_apart, self.settled)):
            if len(moves):
                answers = edit(answers, moves)
        if self.target_ids:
            answers = _assign(answers, self.assignments.find(answers)[0], self.targets)
        for column, values in self.details.items():
            found = StringIndex(pa.array(values, STRING)).find(answers["merchant_id"])
            answers = with_columns(answers, **{column: take_or_null(pa.array(values.values(), STRING), found)})
        return answers


def rename(answers: pa.Table, moves: pa.Table) -> pa.Table:
    """Return the answers with the names that some MOVES give their merchants and rivals."""
    found = StringIndex(moves["source"]).find(answers["merchant_id"])
    return _follow_rivals(_put(answers, found >= 0, merchant_name=take_or_null(moves, found)["merchant_name"]), moves)


def _assign(answers: pa.Table, found: Array, moves: pa.Table) -> pa.Table:
    """Move descriptors. A product belongs to the merchant that they leave, and a fee given none stays a fee."""
    moved = _move(answers, found, moves)
    has_none = (found >= 0) & to_numpy(moved["merchant_id"].is_null())
    kind = pc.coalesce(take_or_null(moves, found)["merchant_type"], answers["merchant_type"])
    name = pc.if_else(pc.equal(kind, MERCHANT), pa.scalar("unknown", STRING), None)
    moved = _put(moved, has_none, merchant_name=name, merchant_type=kind)
    return _put(moved, (found >= 0) & ~equal(moved["merchant_id"], answers["merchant_id"]), product=None)


def _merge(answers: pa.Table, moves: pa.Table) -> pa.Table:
    answers = _follow_rivals(_move(answers, StringIndex(moves["source"]).find(answers["merchant_id"]), moves), moves)
    is_own_rival = equal(answers["rival_id"], answers["merchant_id"])
    return _without_rival(_put(answers, is_own_rival & _is_centre(answers), confidence=1.0), is_own_rival)


def _keep_apart(answers: pa.Table, pairs: pa.Table) -> pa.Table:
    """End the doubt between two merchants. Each source is their two ids, joined."""
    pair = pc.binary_join_element_wise(answers["merchant_id"], answers["rival_id"], EMPTY)
    found = StringIndex(pairs["source"]).find(pair)
    where = take_or_null(pairs, found)["rule"]
    answers = _put(answers, (found >= 0) & _is_centre(answers), stage=RULE, confidence=1.0, rule=where)
    return _without_rival(answers, found >= 0)


def _is_centre(answers: pa.Table) -> Array:
    """Mark the answers whose only doubt is their rival. A name that joined a merchant is in doubt about that too."""
    return ~equal(answers["first_stage" if "first_stage" in answers.column_names else "stage"], "fuzzy")


def _move(answers: pa.Table, found: Array, moves: pa.Table) -> pa.Table:
    taken = take_or_null(moves, found)
    decided = {column: taken[column] for column in ("merchant_id", "merchant_name", "rule")}
    answers = _put(answers, found >= 0, stage=RULE, confidence=1.0, merchant_type=MERCHANT, **decided)
    return _without_rival(answers, found >= 0)


def _follow_rivals(answers: pa.Table, moves: pa.Table) -> pa.Table:
    found = StringIndex(moves["source"]).find(answers["rival_id"])
    taken = take_or_null(moves, found)
    return _put(answers, found >= 0, rival_id=taken["merchant_id"], rival_name=taken["merchant_name"])


def _without_rival(answers: pa.Table, where: Any) -> pa.Table:
    return _put(answers, where, rival_id=None, rival_name=None, rival_probability=0.0)


def _put(table: pa.Table, where: Any, **values: Any) -> pa.Table:
    """Return a table with new values in the marked rows of some columns."""
    changed = {name: pc.if_else(where, value, table[name]).cast(table[name].type) for name, value in values.items()}
    return with_columns(table, **changed)
