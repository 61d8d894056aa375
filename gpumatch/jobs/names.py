"""Joining and grouping tables of names, wherever the tables come from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrow import take_or_null
from gpumatch.compute.columns import as_names
from gpumatch.compute.device import CPU, Device
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.errors import InputError
from gpumatch.files.columns import plain_schema
from gpumatch.names.groups import GroupedRows, group_names
from gpumatch.names.joining import BestMatches, Decider, join_names, register_of
from gpumatch.names.numbered import Numbered, distinct_rows, pick_from_table, wanted_rows
from gpumatch.names.register import Register
from gpumatch.names.saved import SavedRegister
from gpumatch.names.spellings import Spellings

ADDED = ("right_row", "probability")


def name_table(names: pa.ChunkedArray, block: pa.ChunkedArray | None = None) -> pa.Table:
    """Return names, and the values that they must agree on, as the table that the jobs here take."""
    return pa.table({"name": as_names(names)} | ({} if block is None else {"block": as_names(block)}))


@dataclass(frozen=True)
class RegisterRows:
    """The right side of a join: its own rows, and a `name_table` for each partition of those."""

    rows: Parts[pa.Table]
    names: Parts[pa.Table]

    def prepared(self, runner: Runner) -> tuple[Register, Numbered[pa.Table]]:
        """Return the names as a register, and the rows in partitions of a size to take from."""
        names = Numbered.of(runner, self.names)
        return register_of(runner, names), names.holding(runner.map(_plain, self.rows)).evened(runner)


def joined_columns(
    runner: Runner,
    left: Parts[pa.Table],
    left_columns: Sequence[str],
    right: RegisterRows | SavedRegister,
    decider: Decider,
) -> Parts[pa.Table]:
    """Return the columns that a join adds to each partition of the left, which is given as a `name_table`."""
    given = Numbered.of(runner, left)

    def join() -> Parts[pa.Table]:
        spellings = Spellings.of(runner, given)
        if isinstance(right, SavedRegister):
            added = runner.map(joined_to_saved, spellings.tables.parts, left_columns, right, decider, runner.device)
        else:
            register, rows = right.prepared(runner)
            matches = runner.map(BestMatches.to, join_names(runner, spellings.tables, register, decider), CPU)
            del register
            found = rows.take(runner, matches, "row", pick_from_table)
            added = runner.map(_added_columns, matches, found, left_columns)
        return spellings.for_each_row(runner, added)

    return runner.keep("join", join)


def joined_to_saved(
    table: pa.Table, left_columns: Sequence[str], saved: SavedRegister, decider: Decider, device: Device
) -> pa.Table:
    """Return the columns that a join with an index adds to one `name_table`."""
    if saved.block is None and "block" in table.column_names:
        raise InputError(f"{saved.path} was made with no block, so a join with it can have none")
    if saved.block is not None and "block" not in table.column_names:
        raise InputError(f"{saved.path} was made with the block {saved.block!r}, so each name needs a value for it")
    matches = saved.best_matches(table, decider, device).to(CPU)
    return _added_columns(matches, saved.rows(wanted_rows(matches, "row")), left_columns)


def grouped_columns(runner: Runner, names: Parts[pa.Table], decider: Decider) -> Parts[pa.Table]:
    """Return the columns that grouping adds to each partition, which is given as a `name_table`."""
    given = Numbered.of(runner, names)

    def group() -> Parts[pa.Table]:
        spellings = Spellings.of(runner, given)
        added = runner.map(_group_columns, group_names(runner, spellings.tables, decider))
        return spellings.for_each_row(runner, added)

    return runner.keep("dedupe", group)


def right_names(left_columns: Sequence[str], right_columns: Sequence[str]) -> list[str]:
    """Return what the right side's columns are called in a join. One whose name is taken becomes `<name>_right`."""
    taken, names = {name.casefold() for name in (*left_columns, *ADDED)}, []
    own = {name.casefold() for name in right_columns}
    for name in right_columns:
        if name.casefold() in taken:
            while name.casefold() in taken | own:
                name += "_right"
        taken.add(name.casefold())
        names.append(name)
    return names


def _plain(rows: pa.Table) -> pa.Table:
    return rows.cast(plain_schema(rows.schema))


def _added_columns(matches: BestMatches, found: pa.Table, left_columns: Sequence[str]) -> pa.Table:
    """Return the columns of each row's match, given the distinct matched rows in order."""
    is_unmatched, positions = matches.row < 0, np.full(len(matches), -1)
    positions[~is_unmatched] = distinct_rows(matches.row[~is_unmatched], CPU)[1]
    own = [pa.array(column, mask=is_unmatched) for column in (matches.row, matches.probability)]
    names = [*right_names(left_columns, found.column_names), *ADDED]
    return pa.table([*take_or_null(found, positions).columns, *own], names)


def _group_columns(groups: GroupedRows) -> pa.Table:
    groups = groups.to(CPU)
    is_blank = groups.centre < 0
    return pa.table(
        {
            "group_id": pa.array(groups.centre, mask=is_blank),
            "group_name": pc.if_else(is_blank, None, groups.name.to_arrow()).cast(pa.string()),
            "probability": pa.array(groups.probability, mask=is_blank),
        }
    )
