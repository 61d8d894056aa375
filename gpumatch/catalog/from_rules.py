"""The rules that a run is given, planned against the catalog's merchants and stored as rulings."""

import json
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import sqlalchemy as sa

from gpumatch.catalog import bulk, stored, tables
from gpumatch.catalog.rulings import all_rulings, is_merchant_id, read_rulings, record, withdraw
from gpumatch.compute.partitions import Parts, Runner, concatenate
from gpumatch.compute.string_index import hash_strings
from gpumatch.compute.text import STRING
from gpumatch.merchants.reading.record import MERCHANT
from gpumatch.merchants.rules.applying import Plan, as_json
from gpumatch.merchants.rules.log import Entry, Rulings
from gpumatch.merchants.rules.matching import as_name_ids
from gpumatch.merchants.rules.rule import Rule

WAITING = "waiting"
"""The action of a rule whose merchants are not in the catalog yet."""


class RunRules:
    """What a run's rules come to. Nothing is stored until `record`."""

    def __init__(
        self, runner: Runner, connection: sa.Connection, answers: Parts[pa.Table], new: pa.Table, given: Sequence[Rule]
    ) -> None:
        """`new` are the merchants that the run is about to store."""
        self.rulings = read_rulings(connection, new)
        """The catalog's rulings come first, and then those that are planned."""
        held = {entry.rule: entry.where for entry in self.rulings.with_action(WAITING)}
        written = set(map(as_json, given))
        waiting = [replace(Rule(*json.loads(text)), where=where) for text, where in held.items() if text not in written]
        if given or waiting:
            context = _context(connection, self.rulings, [*waiting, *given])
            ids = context["merchant_id"].unique()  # a rule may mention a merchant by a name that was completed
            names = zip(ids.to_pylist(), stored.merchant_names(connection, ids, new).to_pylist(), strict=True)
            self.rulings.found_names |= {id_: name for id_, name in names if name is not None}
            answers = runner.map(_with_context, answers, Parts(range(len(answers))), context)
        plan = Plan(runner, answers, self.rulings, given, waiting)
        self.unmatched = plan.unmatched
        self.entries = plan.entries | {
            rule: [Entry(WAITING, str(rule), rule=as_json(rule))]
            for rule in given
            if rule in plan.lacking and as_json(rule) not in held
        }

    def record(self, connection: sa.Connection, since: int, who: str, run_id: int) -> None:
        """Store the rulings, except those on things that people have ruled on after ruling `since`."""
        if not self.entries:
            return
        now, kept = Rulings(all_rulings(connection).entries), []
        taken = {subject for entry in now.entries if entry.number > since for subject in entry.subjects}
        for rule, entries in self.entries.items():
            is_circle = any(e.action == "merge" and now.current(e.other_id) == e.merchant_id for e in entries)
            if not is_circle and not any(entry.subjects & taken for entry in entries):
                kept.append((f"Rule: {rule}" + ", waiting for its merchant" * (entries[0].action == WAITING), entries))
                for entry in entries:
                    now.add(entry)
        woken = pa.array([head.rule for _, (head, *_) in kept if head.action != WAITING], STRING)
        column = tables.rulings.c
        withdraw(connection, who, sa.and_(column.action == WAITING, bulk.among(connection, column.rule, woken)))
        record(connection, kept, who, run_id)


def _context(connection: sa.Connection, rulings: Rulings, rules: Sequence[Rule]) -> pa.Table:
    """Return the catalog's answers for what the rules may mention. A merchant gets one with no descriptor."""
    merchant = tables.merchants.c
    texts = bulk.storable(pa.array({text for rule in rules for text in rule.mentioned}, STRING))
    is_named = bulk.among(connection, merchant.digest, stored.name_digests(texts))
    found = stored.merchants_where(connection, bulk.among(connection, merchant.merchant_id, texts) | is_named)
    names = {id_: name for id_, name in (rulings.given_names | rulings.found_names).items() if is_merchant_id(id_)}
    ruled = pa.table([list(names), list(names.values()), [None] * len(names)], schema=stored.MERCHANTS)
    blank = dict.fromkeys(("descriptor", "name", "words"), "") | {"merchant_type": MERCHANT, "stage": stored.CATALOG}
    return concatenate(
        [
            stored.as_answers(concatenate([found, ruled]), rows=0, **blank),
            stored.with_digests(connection, stored.descriptor_digests(texts)),
            stored.owned_by(connection, hash_strings(as_name_ids(texts))),
        ]
    )


def _with_context(answers: pa.Table, partition: int, context: pa.Table) -> pa.Table:
    """Return the first partition with the context added, and any other as it is."""
    return answers if partition else pa.concat_tables([answers, context])
