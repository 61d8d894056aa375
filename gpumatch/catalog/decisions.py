"""Making and undoing rulings."""

import itertools
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch.catalog import bulk, staging, stored, tables
from gpumatch.catalog.merchants import Merchant, descriptors_of, merchant_of
from gpumatch.catalog.rulings import Ruling, read_rulings, record
from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.columns import check_names
from gpumatch.compute.text import STRING, as_strings
from gpumatch.errors import InputError
from gpumatch.merchants.answers.casing import title_case
from gpumatch.merchants.answers.ids import ids_of_named
from gpumatch.merchants.rules.matching import name_ids
from gpumatch.merchants.rules.rule import ASSIGNMENTS, Rule
from gpumatch.merchants.words.data_files import DataFiles
from gpumatch.merchants.words.lexicon import Lexicon
from gpumatch_kernels.primitives import Array

_ruling = tables.rulings.c


class RulingConflictError(InputError):
    """Someone else has ruled on the same thing."""


@dataclass
class NewMerchants:
    """Those that some rulings need, until they are stored."""

    connection: sa.Connection
    names: dict[str, str] = field(default_factory=dict)

    def create(self, name: str, parent: str = "") -> str:
        """Its id is the one that the name has without a catalog, unless that is in use or it is split off."""
        for attempt in itertools.count():
            ids = ids_of_named(pa.array([f"{name} {parent} {attempt or ''}"], STRING))
            merchant_id: str = ids[0].as_py()
            if merchant_id not in self.names and stored.merchant_names(self.connection, ids).null_count:
                break
        self.names[merchant_id] = name
        return merchant_id

    def table(self) -> pa.Table:
        return pa.table(
            [list(self.names), list(self.names.values()), [None] * len(self.names)], schema=stored.MERCHANTS
        )

    def split(self, members: pa.Table, leaves: Array, name: str | None = None) -> list[Ruling]:
        """Part one merchant's answers. `name` is for those that leave, and the larger part keeps the id."""
        digests = stored.descriptor_digests(members["descriptor"])
        leaves = np.isin(digests, digests[leaves])  # an exact rule ignores case
        if leaves.all() or not leaves.any():
            raise InputError("a split needs some of the merchant's descriptors, but not all")
        merchant_id, old_name = (members[column][0].as_py() for column in ("merchant_id", "merchant_name"))
        name = name or _commonest_name(members.filter(leaves))
        rest_name = _commonest_name(members.filter(~leaves)) if name.upper() == old_name.upper() else old_name
        moves, new_name, kept_name = (~leaves, rest_name, name) if leaves.mean() > 0.5 else (leaves, name, rest_name)
        renaming = [Ruling("rename", kept_name, merchant_id)] if kept_name != old_name else []
        return [*self._move(members, moves, new_name), *renaming]

    def vacate(self, members: pa.Table) -> list[Ruling]:
        """Take all of a merchant's descriptors from it, as when a brand's only one is a namesake."""
        return self._move(members, np.ones(len(members), bool), _commonest_name(members))

    def _move(self, members: pa.Table, moves: Array, new_name: str) -> list[Ruling]:
        """A cleaned name that moves whole needs one ruling, which new variants follow and a later one can replace."""
        merchant_id = members["merchant_id"][0].as_py()
        new_id, names = self.create(new_name, merchant_id), name_ids(members["words"])
        is_whole = ~to_numpy(pc.or_(pc.is_in(names, names.filter(~moves)), pc.equal(members["words"], "")))
        singly = moves & (~is_whole | to_numpy(members["rule"].is_valid()))  # an exact ruling would win over the name's
        return [
            Ruling("split", new_name, merchant_id, new_id),
            *(Ruling("exact", text, new_id) for text in members["descriptor"].filter(singly).to_pylist()),
            *(Ruling("name", name_id, new_id) for name_id in names.filter(is_whole).unique().sort().to_pylist()),
        ]


def _commonest_name(answers: pa.Table) -> str:
    counts = as_strings(answers["name"]).sort().value_counts()
    commonest = counts.field("values").take([np.argmax(counts.field("counts"))])
    name: str = title_case(commonest, Lexicon.of(DataFiles()))[0].as_py()
    return name


@dataclass(frozen=True)
class Desk:
    """One person's rulings, within a transaction of `Catalog.writing`. Each gives the number that undoes it."""

    connection: sa.Connection
    who: str
    seen: int | None = None
    """The `last_decision` when the person looked. A later one on the same thing raises `RulingConflictError`."""

    def create(self, name: str) -> str:
        """Add a merchant, and give its id."""
        new = NewMerchants(self.connection)
        merchant_id = new.create(_checked("rename", name, name).merchant)
        staging.add_merchants(self.connection, new.table())
        self._record(Ruling("create", name, merchant_id))
        return merchant_id

    def assign(self, text: str, merchant_id: str, action: str = "exact") -> int:
        """Give a descriptor to a merchant, or with another action all that have a name, prefix, word or pattern."""
        if action not in ASSIGNMENTS:
            raise InputError(f"the action must be one of {', '.join(ASSIGNMENTS)}, not {action!r}")
        target = self._merchant(merchant_id).merchant_id
        return self._record(Ruling(action, _checked(action, text, target).text, target))

    def merge(self, merchant_id: str, into: str) -> int:
        return self._record(Ruling("merge", "", *self._two(merchant_id, into)))

    def keep_apart(self, merchant_id: str, other_id: str) -> int:
        return self._record(Ruling("apart", "", *self._two(merchant_id, other_id)))

    def rename(self, merchant_id: str, name: str) -> int:
        renamed = self._merchant(merchant_id).merchant_id
        return self._record(Ruling("rename", _checked("rename", renamed, name).merchant, renamed))

    def split(self, merchant_id: str, descriptors: Sequence[str], name: str | None = None) -> int:
        """Part some descriptors from the rest of their merchant's."""
        members = descriptors_of(self.connection, self._merchant(merchant_id).merchant_id)
        if strangers := set(descriptors) - set(members["descriptor"].to_pylist()):
            raise InputError(f"{min(strangers)!r} is not a descriptor of {merchant_id}")
        new = NewMerchants(self.connection)
        leaves = to_numpy(pc.is_in(members["descriptor"], pa.array(descriptors, STRING)))
        rulings = new.split(members, leaves, name and _checked("rename", name, name).merchant)
        staging.add_merchants(self.connection, new.table())
        return self._record(*rulings)

    def undo(self, decision: int) -> None:
        is_it = sa.and_(_ruling.decision == min(decision, 1 << 62), _ruling.action.not_in(("create", "undo")))
        if not (rulings := read_rulings(self.connection, is_it)):
            raise InputError(f"there is no ruling {decision} to undo")
        self._check(rulings.values())
        self.connection.execute(tables.rulings.update().where(is_it).values(undone_by=self.who, undone_at=time.time()))
        record(self.connection, [[Ruling("undo", str(decision))]], self.who)  # so that `last_decision` moves on

    def _merchant(self, merchant_id: str) -> Merchant:
        found = merchant_of(self.connection, merchant_id)
        if found.merchant_id != merchant_id:
            self._check([Ruling("merge", "", merchant_id)])
        return found

    def _two(self, *ids: str) -> tuple[str, str]:
        left, right = (self._merchant(merchant_id).merchant_id for merchant_id in ids)
        if left == right:
            raise InputError(f"{' and '.join(ids)} are one merchant")
        return left, right

    def _check(self, rulings: Iterable[Ruling]) -> None:
        if self.seen is None:
            return
        subjects = set().union(*(ruling.subjects for ruling in rulings))
        for other in read_rulings(self.connection, _ruling.decision > self.seen, _ruling.who != self.who).values():
            if other.subjects & subjects:
                raise RulingConflictError(f"someone else has ruled on this meanwhile (ruling {other.decision})")

    def _record(self, *rulings: Ruling) -> int:
        self._check(rulings)
        return record(self.connection, [rulings], self.who)


def _checked(action: str, text: str, merchant: str) -> Rule:
    check_names(pa.array([text, merchant], STRING))
    return Rule(action, text, merchant, action)


def history(connection: sa.Connection, limit: int | None = None) -> pa.Table:
    """Who decided what and when, the latest first. Each decision is shown by its first ruling."""
    latest = _ruling.decision.desc()
    firsts = sa.select(sa.func.min(_ruling.id)).group_by(_ruling.decision).order_by(latest).limit(limit)
    shown = _ruling["decision", "action", "text", "merchant_id", "other_id", "who", "made_at", "undone_by", "undone_at"]
    rows = bulk.read(connection, sa.select(*shown).where(_ruling.id.in_(firsts)).order_by(latest))
    for column in ("made_at", "undone_at"):
        times = pc.floor(rows[column]).cast(pa.int64()).cast(pa.timestamp("s", "UTC"))
        rows = rows.set_column(rows.column_names.index(column), column, times)
    return rows
