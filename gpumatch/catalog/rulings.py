"""People's rulings. They are laid over the stored answers at every reading, so they win, and can be undone."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from gpumatch.catalog import bulk, stored, tables
from gpumatch.compute.string_index import hash_strings
from gpumatch.compute.text import STRING
from gpumatch.merchants.rules import edits
from gpumatch.merchants.rules.matching import Assignments, as_name_ids, name_ids
from gpumatch.merchants.rules.rule import ASSIGNMENTS, Rule

PATTERNS = ("prefix", "word", "regex")
SEPARATIONS = ("apart", "split")
WAITING = "waiting"
"""The action of a rule whose merchants are not in the catalog yet."""
_ruling = tables.rulings.c


class Ruling(NamedTuple):
    """Like a `Rule`, but with ids for merchants."""

    action: str
    text: str = ""
    """What an assignment looks for, or a new name."""
    merchant_id: str = ""
    other_id: str = ""
    """What the merchant is merged into, or kept apart from."""
    rule: str = ""
    decision: int = 0

    @property
    def where(self) -> str:
        return f"catalog, ruling {self.decision}" if self.decision else "catalog"

    @property
    def subjects(self) -> set[tuple[str, ...]]:
        """Two rulings can only disagree if they share one of these."""
        if self.action in ASSIGNMENTS:
            return {(self.action, self.text.upper())}
        if self.action == WAITING:
            return {(WAITING, self.rule)}
        pair = {tuple(sorted((self.merchant_id, self.other_id)))} if self.other_id else set()
        return pair if self.action in SEPARATIONS else pair | {(self.action, self.merchant_id)}


@dataclass
class Rulings:
    """Some rulings in force, the oldest first."""

    listed: list[Ruling] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)
    """Of the merchants that they mention, as renamed."""
    merged: dict[str, Ruling] = field(default_factory=dict)

    def add(self, ruling: Ruling) -> None:
        self.listed.append(ruling)
        if ruling.action == "merge":
            self.merged[ruling.merchant_id] = ruling
        elif ruling.action == "rename":
            self.names[ruling.merchant_id] = ruling.text

    def current(self, merchant_id: str) -> str:
        """The merchant that an id stands for now."""
        while merchant_id in self.merged:
            merchant_id = self.merged[merchant_id].other_id
        return merchant_id

    def with_action(self, *actions: str) -> list[Ruling]:
        return [ruling for ruling in self.listed if ruling.action in actions]

    def separated(self) -> dict[tuple[str, str], Ruling]:
        """Each pair of merchants that is kept apart, both ways round."""
        pairs = {(self.current(r.merchant_id), self.current(r.other_id)): r for r in self.with_action(*SEPARATIONS)}
        return pairs | {(right, left): ruling for (left, right), ruling in pairs.items()}

    def overlay(self) -> "Overlay":
        def move(source: str | None, merchant_id: str, where: str | None) -> tuple[str | None, ...]:
            return source, self.current(merchant_id), self.names[self.current(merchant_id)], where

        assigned = self.with_action(*ASSIGNMENTS)[::-1]  # of two for one text, the first listed wins
        renamed = [ruling.merchant_id for ruling in self.with_action("rename")]
        return Overlay(
            [Rule(ruling.action, ruling.text, ruling.merchant_id) for ruling in assigned],
            edits.as_moves([move(None, ruling.merchant_id, ruling.where) for ruling in assigned]),
            edits.as_moves([move(source, source, ruling.where) for source, ruling in self.merged.items()]),
            edits.as_moves([move(merchant_id, merchant_id, None) for merchant_id in renamed]),
            edits.as_moves([("".join(pair), None, None, ruling.where) for pair, ruling in self.separated().items()]),
        )


@dataclass(frozen=True)
class Overlay:
    """Rulings in the form that is applied to a partition of answers."""

    rules: Sequence[Rule]
    targets: pa.Table
    merges: pa.Table
    renames: pa.Table
    settled: pa.Table

    @cached_property
    def _assignments(self) -> Assignments:
        return Assignments(self.rules)

    def __call__(self, answers: pa.Table) -> pa.Table:
        for edit, moves in ((edits.merge, self.merges), (edits.rename, self.renames), (edits.settle, self.settled)):
            if len(moves):
                answers = edit(answers, moves)
        return edits.move(answers, self._assignments.find(answers)[0], self.targets) if self.rules else answers


def last_decision(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.max(_ruling.decision))) or 0


def read_rulings(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> dict[int, Ruling]:
    """Those in force, by their place in time."""
    query = sa.select(_ruling.id, *_ruling[Ruling._fields]).where(_ruling.undone_at.is_(None), *conditions)
    return {row[0]: Ruling(*row[1:]) for row in connection.execute(query.order_by(_ruling.id))}


def all_rulings(connection: sa.Connection, pending: pa.Table = stored.NO_MERCHANTS) -> Rulings:
    """`pending` is as for `stored.merchant_names`."""
    return _with_names(connection, read_rulings(connection), pending=pending)


def rulings_about(connection: sa.Connection, answers: pa.Table | None = None, ids: Iterable[str] = ()) -> Rulings:
    """Only those that bear on some answers or merchants."""
    found: dict[int, Ruling] = {}
    wanted, seen = set(ids), {None, ""}
    if answers is not None:
        digests = [stored.descriptor_digests(answers["descriptor"]), hash_strings(name_ids(answers["words"]))]
        found |= read_rulings(connection, bulk.among(connection, _ruling.digest, np.concatenate(digests)))
        found |= read_rulings(connection, _ruling.action.in_(PATTERNS))
        wanted.update(*(answers[column].unique().to_pylist() for column in ("merchant_id", "rival_id")))
        wanted.update(ruling.merchant_id for ruling in found.values())
    while wanted := wanted - seen:
        seen |= wanted
        is_wanted = bulk.among(connection, _ruling.merchant_id, pa.array(wanted, STRING))
        more = read_rulings(connection, is_wanted, _ruling.action.not_in(ASSIGNMENTS))
        found |= more
        wanted = {ruling.other_id for ruling in more.values()}
    return _with_names(connection, found, ids)


def _with_names(
    connection: sa.Connection,
    found: dict[int, Ruling],
    also: Iterable[str] = (),
    pending: pa.Table = stored.NO_MERCHANTS,
) -> Rulings:
    rulings = Rulings()
    if ids := list({*also, *(id_ for ruling in found.values() for id_ in (ruling.merchant_id, ruling.other_id))}):
        names = stored.merchant_names(connection, pa.array(ids, STRING), pending).to_pylist()
        rulings.names = {id_: name for id_, name in zip(ids, names, strict=True) if name is not None}
    for _, ruling in sorted(found.items()):
        rulings.add(ruling)
    return rulings


def record(
    connection: sa.Connection, decisions: Sequence[Sequence[Ruling]], who: str, run_id: int | None = None
) -> int:
    """Store decisions, each of one or more rulings, and give the number of the last."""
    first = last_decision(connection) + 1
    listed = [ruling._replace(decision=number) for number, some in enumerate(decisions, first) for ruling in some]
    if listed:
        actions, texts = np.array([r.action for r in listed]), pa.array([r.text for r in listed], STRING)
        digests = np.select(
            [actions == "exact", actions == "name"],
            [stored.descriptor_digests(texts), hash_strings(as_name_ids(texts))],
        )
        signed = {"who": who, "made_at": time.time(), "run_id": run_id}
        rows = pa.Table.from_pylist([ruling._asdict() | signed for ruling in listed]).append_column("digest", [digests])
        schema = pa.schema([field.with_type(STRING) if field.type == pa.string() else field for field in rows.schema])
        bulk.insert(connection, tables.rulings, rows.cast(schema))
    return first + len(decisions) - 1
