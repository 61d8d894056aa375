"""From the rules that a run is given, which name merchants as people do, to rulings about ids."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import astuple, replace

import pyarrow as pa
import sqlalchemy as sa

from gpumatch.catalog import bulk, staging, stored, tables
from gpumatch.catalog.decisions import NewMerchants
from gpumatch.catalog.parting import Parting
from gpumatch.catalog.rulings import WAITING, Ruling, all_rulings, record
from gpumatch.compute.partitions import Parts, Runner, concatenate
from gpumatch.compute.string_index import hash_strings
from gpumatch.compute.text import STRING
from gpumatch.errors import InputError
from gpumatch.merchants.reading.parse import MERCHANT
from gpumatch.merchants.rules.applying import apply_rules
from gpumatch.merchants.rules.matching import as_name_ids
from gpumatch.merchants.rules.mentions import By, Mention, find_mentions
from gpumatch.merchants.rules.rule import ASSIGNMENTS, Rule


class Plan:
    """What some rules come to, given a run's answers. Nothing is stored until `record`."""

    def __init__(
        self,
        runner: Runner,
        connection: sa.Connection,
        answers: Parts[pa.Table],
        merchants: pa.Table,
        given: Sequence[Rule],
    ) -> None:
        """`merchants` are those that the run is about to store."""
        self._runner, self._connection, self._pool, self._pending = runner, connection, answers, merchants
        self.rulings = all_rulings(connection, merchants)
        """Those of the catalog, and then those planned."""
        self.decisions: list[list[Ruling]] = []
        self.unmatched: list[Rule] = []
        self._new = NewMerchants(connection)
        self._made: dict[str, str] = {}
        """The id of the merchant that was made for a name."""
        self._parting = Parting(self._new)
        self._waiting = {ruling.rule for ruling in self.rulings.with_action(WAITING)}

        # A rule that is given again changes nothing, unless another rule has replaced it since.
        latest = {min(r.subjects): r.rule for r in self.rulings.listed if r.rule and r.action != WAITING}
        in_force = set(latest.values())
        new = {_as_json(rule): rule for rule in given if _as_json(rule) not in in_force}
        to_check = [rule for rule in given if rule.action in ASSIGNMENTS or _as_json(rule) in new]
        awake = [rule for rule in self._awakened() if _as_json(rule) not in new]
        if to_check or awake:
            self._pool = runner.map(_with_context, answers, Parts(range(len(answers))), self._context(to_check + awake))
            _, unmatched = apply_rules(runner, runner.map(self.rulings.overlay(), self._pool), to_check)
            self.unmatched = [rule for rule in unmatched if rule.action in ASSIGNMENTS]
            self._translate(awake, list(new.values()))

    def record(self, connection: sa.Connection, since: int, who: str, run_id: int) -> None:
        """Store the decisions, but for those on things that people have ruled on after decision `since`."""
        if not self.decisions:
            return
        staging.add_merchants(connection, self._new.table())
        now, kept = all_rulings(connection), []
        taken = set().union(*(ruling.subjects for ruling in now.listed if ruling.decision > since))
        for decision in self.decisions:
            head = decision[0]
            is_moot = head.action == "merge" and now.current(head.other_id) == head.merchant_id
            if not is_moot and not any(ruling.subjects & taken for ruling in decision):
                now.add(head)
                kept.append(decision)
        woken = pa.array([head.rule for head, *_ in self.decisions if head.action != WAITING], STRING)
        ruling = tables.rulings.c
        connection.execute(
            tables.rulings.delete().where(ruling.action == WAITING, bulk.among(connection, ruling.rule, woken))
        )
        record(connection, kept, who, run_id)

    def _awakened(self) -> list[Rule]:
        """The waiting rules that mention a merchant of this run."""
        rules = [
            replace(Rule(*json.loads(ruling.rule)), where=ruling.where) for ruling in self.rulings.with_action(WAITING)
        ]
        if not rules:
            return []
        mentions = find_mentions(self._runner, self._pool, _texts(rules))
        return [rule for rule in rules if any(mentions[text].is_present for text in _texts([rule]))]

    def _context(self, rules: Sequence[Rule]) -> pa.Table:
        """Answers from the catalog for what the rules may mention. A merchant gets one with no descriptor."""
        connection, merchant = self._connection, tables.merchants.c
        texts = bulk.storable(pa.array(_texts(rules), STRING))
        ids = pa.concat_arrays([texts, pa.array(self.rulings.names, STRING)])
        is_mentioned = bulk.among(connection, merchant.merchant_id, ids)
        is_named = bulk.among(connection, merchant.digest, stored.name_digests(texts))
        is_no_merchant = stored.merchant_names(connection, texts).is_null()
        blank = dict.fromkeys(("descriptor", "name", "words"), "") | {
            "merchant_type": MERCHANT,
            "stage": stored.CATALOG,
        }
        return concatenate(
            [
                stored.as_answers(stored.merchants_where(connection, is_mentioned | is_named), rows=0, **blank),
                stored.with_digests(connection, stored.descriptor_digests(texts)),
                stored.owned_by(connection, hash_strings(as_name_ids(texts.filter(is_no_merchant)))),
            ]
        )

    def _translate(self, awake: list[Rule], given: list[Rule]) -> None:
        """In the order of `apply_rules`. A waiting rule that cannot hold goes on waiting, and stops no run."""
        rules, is_given, reported = awake + given, set(given), set(self.unmatched)
        steps = (
            (("apart",), self._keep_apart, tuple(By)),
            (ASSIGNMENTS, self._assign, (By.ID, By.DISPLAY_NAME)),
            (("merge",), self._merge, tuple(By)),
            (("rename",), self._rename, tuple(By)),
        )
        for actions, step, ways in steps:
            if not (some := [rule for rule in rules if rule.action in actions]):
                continue
            mentions = self._mentions(rules, ways)
            if "apart" in actions:
                self._prepare_to_part(_sides(rule, mentions) for rule in some)
            for rule in some:
                try:
                    rulings = step(rule, mentions)
                except InputError:
                    if rule in is_given:
                        raise
                    continue
                if rulings is None and rule in is_given and rule not in reported:
                    self.unmatched.append(rule)
                self._decide(rule, rulings)

    def _decide(self, rule: Rule, rulings: list[Ruling] | None) -> None:
        written = _as_json(rule)
        if rulings is None:
            rulings = [] if written in self._waiting else [Ruling(WAITING, str(rule))]
        if rulings:
            self.decisions.append([ruling._replace(rule=written) for ruling in rulings])
            for ruling in self.decisions[-1]:
                for merchant_id in self._new.names.keys() & {ruling.merchant_id, ruling.other_id}:
                    self.rulings.names.setdefault(merchant_id, self._new.names[merchant_id])
                self.rulings.add(ruling)

    def _mentions(self, rules: Sequence[Rule], ways: Sequence[By]) -> dict[str, Mention]:
        """A merchant also answers to its id and name from before any ruling, and to a name that a rule gives it."""
        runner, texts = self._runner, _texts(rules)
        mentions = find_mentions(runner, runner.map(self.rulings.overlay(), self._pool), texts, ways)
        if absent := [text for text in texts if not mentions[text].is_present]:
            mentions |= find_mentions(runner, self._pool, absent, ways)
        mentions |= self._parting.remainders()
        for rule in rules:
            if rule.action == "rename" and mentions[rule.text].is_present and not mentions[rule.merchant].is_present:
                mentions[rule.merchant] = mentions[rule.text]
        ids = [id_ for mention in mentions.values() if mention.is_present for id_ in mention.ids]
        names = stored.merchant_names(self._connection, pa.array(ids, STRING), self._pending).to_pylist()
        self.rulings.names = {id_: name for id_, name in zip(ids, names, strict=True) if name} | self.rulings.names
        return mentions

    def _prepare_to_part(self, pairs: Iterable[tuple[Mention, Mention] | None]) -> None:
        sides = ([self.rulings.current(side.merchant_id) for side in pair] for pair in pairs if pair)
        if ids := {left for left, right in sides if left == right}:
            self._parting.load(self._runner, self._pool, self.rulings.overlay(), ids)

    def _existing(self, mention: Mention) -> list[str]:
        if mention.is_present:
            return list(mention.ids)
        return [self._made[mention.merchant_id]] if mention.merchant_id in self._made else []

    def _target(self, mention: Mention) -> str | None:
        """A name that no merchant has makes one."""
        if not self._existing(mention) and mention.merchant_name:
            self._made[mention.merchant_id] = self._new.create(mention.merchant_name)
        return next(map(self.rulings.current, self._existing(mention)), None)

    # Each of these gives a rule's rulings, or None if it has to wait for a merchant.

    def _assign(self, rule: Rule, mentions: dict[str, Mention]) -> list[Ruling] | None:
        target = self._target(mentions[rule.merchant])
        return None if target is None else [Ruling(rule.action, rule.text, target)]

    def _merge(self, rule: Rule, mentions: dict[str, Mention]) -> list[Ruling] | None:
        sources = self._existing(mentions[rule.text])
        if not sources or (target := self._target(mentions[rule.merchant])) is None:
            return None
        sources = [source for source in sources if self.rulings.current(source) != target]
        for source in sources:
            if earlier := self.rulings.merged.get(source):
                raise rule.error(f"{rule} contradicts another merge of it ({earlier.where}); undo that first")
        return [Ruling("merge", "", source, target) for source in sources]

    def _rename(self, rule: Rule, mentions: dict[str, Mention]) -> list[Ruling] | None:
        ids = self._existing(mentions[rule.text])
        return [Ruling("rename", rule.merchant, self.rulings.current(id_)) for id_ in ids] or None

    def _keep_apart(self, rule: Rule, mentions: dict[str, Mention]) -> list[Ruling] | None:
        if (sides := _sides(rule, mentions)) is None:
            return None
        left, right = sides
        merchant_id, other_id = self.rulings.current(left.merchant_id), self.rulings.current(right.merchant_id)
        if merchant_id != other_id:
            return [Ruling("apart", "", merchant_id, other_id)]
        return self._parting.part(rule, merchant_id, left, right)


def _sides(rule: Rule, mentions: dict[str, Mention]) -> tuple[Mention, Mention] | None:
    left, right = mentions[rule.text], mentions[rule.merchant]
    if not (left.is_present and right.is_present):
        return None
    left = left.nearest_to(right)
    return left, right.nearest_to(left)


def _with_context(answers: pa.Table, partition: int, context: pa.Table) -> pa.Table:
    return answers if partition else pa.concat_tables([answers, context])


def _texts(rules: Sequence[Rule]) -> list[str]:
    """Those that stand for merchants."""
    return [
        text
        for rule in rules
        for text in ((rule.merchant,) if rule.action in ASSIGNMENTS else (rule.text, rule.merchant))
    ]


def _as_json(rule: Rule) -> str:
    return json.dumps(astuple(rule)[:3])
