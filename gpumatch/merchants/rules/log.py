"""The log of rulings, and what it says once all of its entries are taken together."""

from collections import ChainMap, defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

import pyarrow as pa

from gpumatch.compute.text import STRING
from gpumatch.merchants.rules.edits import Overlay, as_moves
from gpumatch.merchants.rules.matching import Assignments
from gpumatch.merchants.rules.rule import ASSIGNMENTS

SEPARATIONS = ("apart", "split")
LINKS = ("connect", "disconnect")
ABOUT_A_TEXT = ("entity", "order", "facilitator", "location", "scope", "places", "waiting")
Subject = tuple[str, ...]


class Entry(NamedTuple):
    """One thing that a ruling says. A ruling's entries are stored and undone together.

    | `action`                      | `text`                  | `merchant_id`    | `other_id`                |
    |-------------------------------|-------------------------|------------------|---------------------------|
    | an assignment                 | what it looks for       | gets it, if any  | else perhaps its type     |
    | create, rename, a detail      | the name or value       | the profile      |                           |
    | merge, apart, split, a link   |                         | the profile      | the survivor or the other |
    | confirm                       |                         | the profile      |                           |
    | entity, facilitator, location | a signature             | gets it, if any  |                           |
    | order                         | a descriptor            | gets it, if any  |                           |
    | scope                         | a signature             |                  | the scope                 |
    | places                        | two records, as JSON    |                  | same or different         |
    | waiting                       | a rule with no merchant |                  |                           |
    | undo                          | the ruling's number     |                  |                           |

    An `order` is not stored. It stands for a descriptor that the service has answered by its signature's `entity`.
    """

    action: str
    text: str = ""
    merchant_id: str = ""
    other_id: str = ""
    rule: str = ""
    """The line of a rules file that it came from, as JSON."""
    number: int = 0
    where: str = ""
    """The file and line, or the ruling's number, for messages."""

    @property
    def subject(self) -> Subject:
        """Return what it is about. Of two entries with one subject, the later holds."""
        if self.action in ASSIGNMENTS:
            return self.action, " ".join(self.text.upper().split())
        if self.action in SEPARATIONS:
            return "pair", *sorted((self.merchant_id, self.other_id))
        if self.action in LINKS:
            return "link", self.merchant_id, self.other_id
        return self.action, self.text if self.action in ABOUT_A_TEXT else self.merchant_id

    @property
    def subjects(self) -> set[Subject]:
        """Return everything that it bears on. Two entries can disagree only if they share one of these."""
        if self.action == "merge":
            return {self.subject, self._replace(action="apart").subject, ("rename", self.merchant_id)}
        return set() if self.action in ("create", "confirm", "undo") else {self.subject}


class Rulings:
    """The entries in force, the oldest first."""

    def __init__(self, entries: Iterable[Entry] = (), found_names: Mapping[str, str] | None = None) -> None:
        """`found_names` are the names that runs gave to the profiles that the entries mention."""
        self.entries: list[Entry] = []
        self.latest: dict[Subject, Entry] = {}
        self.merged: dict[str, Entry] = {}
        self.given_names: dict[str, str] = {}
        self.found_names = dict(found_names or {})
        self.names = ChainMap(self.given_names, self.found_names)
        self._merged_from = defaultdict[str, list[str]](list)
        for entry in entries:
            self.add(entry)

    def add(self, entry: Entry) -> None:
        """Add an entry as the latest."""
        self.entries.append(entry)
        self.latest[entry.subject] = entry
        if entry.action == "merge":
            self.merged[entry.merchant_id] = entry
            self._merged_from[entry.other_id].append(entry.merchant_id)
        elif entry.action == "rename" or (entry.action == "create" and entry.merchant_id not in self.given_names):
            self.given_names[entry.merchant_id] = entry.text
        for derived in ("separated", "links", "overlay"):
            self.__dict__.pop(derived, None)

    def with_action(self, *actions: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.action in actions]

    def current(self, id_: str) -> str:
        """Return the id of the profile that an id stands for after all merges."""
        while id_ in self.merged:
            id_ = self.merged[id_].other_id
        return id_

    def sources(self, id_: str) -> list[str]:
        """Return an id, and then every id that was merged into it."""
        ids = [id_]
        for survivor in ids:
            ids += self._merged_from.get(survivor, ())
        return ids

    def detail(self, id_: str, name: str) -> str | None:
        """Return the value that a person gave to a profile's detail, which is empty if they cleared it."""
        entry = self.latest.get((name, id_))
        return None if entry is None else entry.text

    @cached_property
    def separated(self) -> dict[tuple[str, str], Entry]:
        """Return each pair of merchants that is kept apart, both ways round."""
        pairs = {(self.current(e.merchant_id), self.current(e.other_id)): e for e in self.with_action(*SEPARATIONS)}
        return pairs | {(right, left): entry for (left, right), entry in pairs.items()}

    @cached_property
    def links(self) -> dict[tuple[str, str], bool]:
        """Return, for each profile and parent that a person has ruled on, whether they are connected."""
        ruled = self.with_action(*LINKS)
        return {(self.current(e.merchant_id), self.current(e.other_id)): e.action == "connect" for e in ruled}

    @cached_property
    def overlay(self) -> Overlay:
        """Return the function that lays these rulings over a table of answers."""

        def move(source: str | None, id_: str, where: str | None) -> tuple[str | None, ...]:
            return source, self.current(id_) or None, self.names.get(self.current(id_)), where

        # The first that fits wins. That must be the latest of two for one text, but the earliest of two patterns.
        assigned = [entry for entry in self.latest.values() if entry.action == "regex"]
        assigned += [entry for entry in self.with_action(*ASSIGNMENTS, "order")[::-1] if entry.action != "regex"]
        details = {name: {e.merchant_id: e.text for e in self.with_action(name)} for name in ("category", "website")}
        targets = as_moves([move(None, entry.merchant_id, entry.where) for entry in assigned])
        types = pa.array([entry.other_id or None for entry in assigned], STRING)
        return Overlay(
            Assignments([(entry.action, entry.text) for entry in assigned]),
            [self.current(entry.merchant_id) for entry in assigned],
            targets=targets.append_column("merchant_type", types),
            merges=as_moves([move(source, source, entry.where) for source, entry in self.merged.items()]),
            renames=as_moves([move(id_, id_, None) for id_ in self.given_names]),
            settled=as_moves([("".join(pair), None, None, entry.where) for pair, entry in self.separated.items()]),
            details={f"ruled_{name}": values for name, values in details.items() if values},
        )
