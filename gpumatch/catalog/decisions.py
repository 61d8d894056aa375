"""The desk at which a person makes and undoes rulings, from the command line, the review page or Python."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch.catalog import stored, tables
from gpumatch.catalog.merchants import Merchant, descriptors_named, descriptors_of, find_merchants, merchant_of
from gpumatch.catalog.rulings import IN_FORCE, all_rulings, last_ruling, read_entries, record, withdraw
from gpumatch.compute.columns import check_names
from gpumatch.compute.partitions import concatenate
from gpumatch.compute.text import STRING, as_strings
from gpumatch.errors import InputError
from gpumatch.merchants.rules.log import Entry, Rulings, Subject
from gpumatch.merchants.rules.matching import as_name_ids, display_name, id_of_named, name_ids, tidied
from gpumatch.merchants.rules.rule import ASSIGNMENTS, Rule

LARGEST_NUMBER = 1 << 62
_entry = tables.rulings.c


class RulingConflictError(InputError):
    """Someone else has ruled on the same thing."""


class Desk:
    """One person's rulings, within a transaction of `Catalog.writing`. Each returns the number that undoes it."""

    def __init__(self, connection: sa.Connection, who: str, seen: int | None = None) -> None:
        """`seen` is the `last_ruling` when the person looked. A later one on the same thing is a conflict."""
        self.connection, self.who = connection, who
        self._unseen = range(0) if seen is None else range(seen + 1, last_ruling(connection) + 1)

    def create(self, name: str) -> str:
        """Add a merchant, and return its id."""
        self.rule(f"Created {name}", entry := self.new_merchant(name))
        return entry.merchant_id

    def assign(self, text: str, merchant_id: str, action: str = "exact") -> int:
        """Give a descriptor to a merchant, or with another action all that have a name, prefix, word or pattern."""
        if action not in ASSIGNMENTS:
            raise InputError(f"the action must be one of {', '.join(ASSIGNMENTS)}, not {action!r}")
        target, name = self._merchant(merchant_id)
        _check_rule(action, text, target)
        compared = as_name_ids(pa.array([text], STRING))[0].as_py() if action == "name" else text
        summary = f"Gave {text if action == 'exact' else f'everything with the {action} {text}'} to {name}"
        return self.rule(summary, Entry(action, compared, target))

    def merge(self, merchant_id: str, into: str) -> int:
        """Merge a merchant into another. Its id then stands for the other."""
        gone, kept = self._two(merchant_id, into)
        return self.rule(f"Merged {gone[1]} into {kept[1]}", Entry("merge", "", gone[0], kept[0]))

    def keep_apart(self, merchant_id: str, other_id: str) -> int:
        """Rule that two merchants are not one, so that their merge is never proposed."""
        one, other = self._two(merchant_id, other_id)
        return self.rule(f"Kept {one[1]} apart from {other[1]}", Entry("apart", "", one[0], other[0]))

    def rename(self, merchant_id: str, name: str) -> int:
        """Give a merchant another display name."""
        id_, former = self._merchant(merchant_id)
        return self.rule(f"Renamed {former} to {name}", Entry("rename", _check_rule("rename", id_, name).value, id_))

    def categorize(self, merchant_id: str, category: str) -> int:
        """Put a merchant in a category."""
        id_, name = self._merchant(merchant_id)
        category = _check_rule("category", id_, category).value
        return self.rule(f"Put {name} in the category {category}", Entry("category", category, id_))

    def split(
        self,
        merchant_id: str,
        descriptors: Sequence[str],
        name: str | None = None,
        into: str | None = None,
        live: pa.Table = stored.NO_ANSWERS,
    ) -> int:
        """Move some of a merchant's descriptors to a new merchant, or `into` a known one. The rest keep the id.

        `live` holds the answers for its descriptors that only the service has seen.
        """
        merchant = self._merchant(merchant_id)
        members = concatenate([stored.as_answers(descriptors_of(self.connection, merchant.merchant_id)), live])
        if strangers := set(descriptors) - set(members["descriptor"].to_pylist()):
            self.check(Entry("exact", text).subject for text in strangers)
            raise InputError(f"{min(strangers)!r} is not a descriptor of {merchant.merchant_name}")
        texts = tidied(pa.array(descriptors, STRING))  # an exact ruling ignores case
        leaves = pc.is_in(tidied(members["descriptor"]), texts)
        leaving = members.filter(leaves)
        if not len(leaving) or (len(leaving) == len(members) and not into):
            raise InputError("a split needs some of the merchant's descriptors, but not all")
        if into:
            (target, name), created = self._two(merchant_id, into)[1], []
        else:
            created = [self.new_merchant(name := name or _commonest_name(leaving), merchant.merchant_id)]
            target = created[0].merchant_id

        # A cleaned name that leaves whole gets one entry, which its later descriptors follow.
        names = name_ids(leaving["words"])
        namesakes = concatenate([stored.as_answers(descriptors_named(self.connection, names)), live])
        staying = namesakes.filter(pc.invert(pc.is_in(tidied(namesakes["descriptor"]), texts)))
        is_in_part = pc.or_(pc.is_in(names, name_ids(staying["words"])), pc.equal(leaving["words"], ""))
        singly = leaving["descriptor"].filter(pc.or_(is_in_part, leaving["rule"].is_valid())).unique().to_pylist()
        moves = [Entry("exact", text, target) for text in singly]
        moves += [Entry("name", id_, target) for id_ in names.filter(pc.invert(is_in_part)).unique().to_pylist()]
        moved = descriptors[0] if len(texts) == 1 else f"{len(texts):,} descriptors"
        head = Entry("split", name or "", merchant.merchant_id, target)
        return self.rule(f"Moved {moved} from {merchant.merchant_name} to {name}", head, *created, *moves)

    def correct(self, corrections: pa.Table, accept: bool = True) -> int:
        """Accept some of `open_corrections`, or reject them by confirming each descriptor's present answer."""
        if not (rows := corrections.to_pylist()):
            raise InputError("no correction awaits a ruling")
        what = rows[0]["descriptor"] + (f" and {len(rows) - 1:,} more" if len(rows) > 1 else "")
        if not accept:
            kept = [Entry("exact", row["descriptor"], row["merchant_id"] or "") for row in rows]
            return self.rule(f"Rejected the correction of {what}", *kept)
        targets = [(row["into_id"], "") if row["into_id"] else ("", row["into_type"]) for row in rows]
        moves = [Entry("exact", row["descriptor"], *target) for row, target in zip(rows, targets, strict=True)]
        names = {row["into_id"]: row["into_name"] for row in rows if row["into_id"]}
        known = find_merchants(self.connection, names)
        created = [Entry("create", name, id_) for id_, name in names.items() if id_ not in known]
        return self.rule(f"Corrected {what}", *moves, *created)

    def undo(self, number: int, withdraw_places: Callable[[Entry], None] | None = None) -> int:
        """Withdraw a ruling. One that a later ruling replaces or relies on is refused."""
        is_it = sa.and_(_entry.number == min(number, LARGEST_NUMBER), _entry.action != "undo")
        first = self.connection.execute(tables.rulings.select().where(is_it).order_by(_entry.id)).first()
        if first is None:
            raise InputError(f"there is no ruling {number} to undo")
        if not (own := read_entries(self.connection, is_it, IN_FORCE)):
            raise RulingConflictError(f"{first.undone_by} has already undone this")
        before = all_rulings(self.connection)
        rest = Rulings((entry for entry in before.entries if entry.number != number), before.found_names)
        if later := _dependent_entry(number, before, rest):
            self._refuse("first undo this later ruling by {who}: {summary}", later.number)
        _check_ownership(before, rest)
        for entry in (entry for entry in own if entry.action == "places"):
            if withdraw_places is None:
                raise InputError(f"ruling {number} is about places; undo it on the review page")
            withdraw_places(entry)
        withdraw(self.connection, self.who, is_it)
        return record(self.connection, [(f"Undid: {first.summary}", [Entry("undo", str(number))])], self.who)

    def rule(self, summary: str, *entries: Entry) -> int:
        """Record one ruling. `summary` is its line in the history."""
        self.check(subject for entry in entries for subject in entry.subjects)
        if any(entry.action in ("merge", "connect") for entry in entries):
            before = all_rulings(self.connection)
            _check_ownership(before, Rulings([*before.entries, *entries]))
        return record(self.connection, [(summary, entries)], self.who)

    def check(self, subjects: Iterable[Subject]) -> None:
        """Raise `RulingConflictError` if a ruling on one of these was made or undone since the person looked."""
        if not self._unseen:
            return
        wanted, is_unseen = set(subjects), _entry.number.between(self._unseen.start, self._unseen.stop - 1)
        for entry in reversed(read_entries(self.connection, is_unseen, IN_FORCE)):
            is_undo_of_seen = entry.action == "undo" and int(entry.text) < self._unseen.start
            changed = read_entries(self.connection, _entry.number == int(entry.text)) if is_undo_of_seen else [entry]
            if any(other.subjects & wanted for other in changed):
                self._refuse("{who} changed this while you were looking: {summary}", entry.number)

    def new_merchant(self, name: str, parent: str = "") -> Entry:
        """Return the entry that creates a merchant. Its id is the name's own, unless that is in use."""
        _check_rule("rename", name, name)
        ids = (id_of_named(f"{name} {f'{parent} {attempt}' if attempt else ''}") for attempt in itertools.count())
        return Entry("create", name, next(id_ for id_ in ids if not find_merchants(self.connection, [id_])))

    def _merchant(self, merchant_id: str) -> Merchant:
        self.check([("merge", merchant_id)])
        return merchant_of(self.connection, merchant_id)

    def _two(self, *ids: str) -> tuple[Merchant, Merchant]:
        left, right = map(self._merchant, ids)
        if left == right:
            raise InputError(f"{' and '.join(ids)} are one merchant")
        return left, right

    def _refuse(self, message: str, number: int) -> NoReturn:
        query = sa.select(_entry.who, _entry.summary).where(_entry.number == number).order_by(_entry.id).limit(1)
        who, summary = self.connection.execute(query).one()
        raise RulingConflictError(message.format(who=who, summary=f"{summary} (ruling {number})"))


def _dependent_entry(number: int, before: Rulings, rest: Rulings) -> Entry | None:
    """Return an entry that replaces one ruling's, or else one that needs a merchant which only that ruling creates."""
    subjects, created = set[Subject](), set[str]()
    for entry in before.entries:
        if entry.number == number:
            subjects |= entry.subjects
            created |= {entry.merchant_id} if entry.action == "create" else set()
        elif entry.subjects & subjects:
            return entry
    gone = created - rest.names.keys()
    return next((entry for entry in reversed(rest.entries) if gone & {entry.merchant_id, entry.other_id}), None)


def _check_rule(action: str, text: str, merchant: str) -> Rule:
    check_names(pa.array([text, merchant], STRING))
    return Rule(action, text, merchant, action)


def _commonest_name(answers: pa.Table) -> str:
    counts = as_strings(answers["name"]).sort().value_counts()
    return display_name(counts.field("values")[int(np.argmax(counts.field("counts")))].as_py())


def _check_ownership(before: Rulings, after: Rulings) -> None:
    if _has_cycle(after) and not _has_cycle(before):
        raise InputError("a profile would then belong to one that belongs to it; disconnect them first")


def _has_cycle(rulings: Rulings) -> bool:
    owners = TopologicalSorter[str]()
    for (id_, parent), is_connected in rulings.links.items():
        if is_connected and id_ != parent:
            owners.add(id_, parent)
    try:
        owners.prepare()
    except CycleError:
        return True
    return False
