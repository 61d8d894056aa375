"""The rule engine. It turns rules, which name merchants as people do, into entries of the log of rulings.

Without a catalog the log starts empty and is thrown away afterwards, so both kinds of run give the same result.

1. `apart` moves one side's cleaned name to a new merchant, as a `name` rule would, or just the descriptor if both sides
   have one name. What stays keeps the id.
2. Descriptors are assigned. They get the stage `rule` and a confidence of 1, and a fee becomes a purchase.
3. Merchants are merged, and then renamed and categorized. A rule may call one by the name that a `rename` gives it.
"""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import astuple

import numpy as np
import pyarrow as pa

from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.text import STRING
from gpumatch.errors import InputError
from gpumatch.merchants.rules.log import Entry, Rulings, Subject
from gpumatch.merchants.rules.matching import Assignments, as_name_ids, display_name, id_of_named
from gpumatch.merchants.rules.mentions import By, Mention, find_mentions, stayer_and_leaver
from gpumatch.merchants.rules.rule import ASSIGNMENTS, Rule
from gpumatch_kernels.primitives import Array

__all__ = ["Rule", "apply_rules"]
Mentions = Mapping[str, Mention]
Step = Callable[[Rule, Mentions], list[Entry] | None]
"""It returns a rule's entries, or None if a merchant that the rule needs is not there."""


def apply_rules(runner: Runner, answers: Parts[pa.Table], rules: Sequence[Rule]) -> tuple[Parts[pa.Table], list[Rule]]:
    """Return the answers as the rules leave them, and the rules that matched nothing."""
    if not rules:
        return answers, []
    with runner.stage("rules"):
        plan = Plan(runner, answers, Rulings(), rules)
        return runner.map(plan.rulings.overlay, answers), plan.unmatched


def as_json(rule: Rule) -> str:
    """Return what a rule says, without where it stands, as a catalog stores it."""
    return json.dumps(astuple(rule)[:3])


class Plan:
    """What some rules add to a log. A rule that is given again adds nothing, unless it was undone or replaced."""

    def __init__(
        self,
        runner: Runner,
        answers: Parts[pa.Table],
        rulings: Rulings,
        given: Sequence[Rule],
        waiting: Sequence[Rule] = (),
    ) -> None:
        """The new entries are added to `rulings`. A rule that was `waiting` and cannot hold stops no run."""
        self._runner, self._answers, self.rulings = runner, answers, rulings
        self._rules, self._given = [*waiting, *given], set(given)
        self.entries: dict[Rule, list[Entry]] = {}
        self.lacking: set[Rule] = set()
        """The rules that name a merchant which is not there."""
        self._made: dict[str, str] = {}
        self._claims: dict[Subject, tuple[Rule, Entry]] = {}
        from_rules = [entry for entry in rulings.entries if entry.rule and entry.action not in ("waiting", "create")]
        in_force = set({entry.subject: entry.rule for entry in from_rules}.values())
        self._repeated = {rule for rule in given if as_json(rule) in in_force} if in_force else set()

        aparts = [rule for rule in self._with("apart") if rule not in self._repeated]
        merges = [rule for rule in self._with("merge") if rule not in self._repeated]
        self._apply(self._keep_apart, aparts, self._mentions(aparts))
        unfitting = self._assign(self._with(*ASSIGNMENTS))
        described = self._with("rename", "category")
        mentions = self._mentions(aparts + merges + described)
        while ready := {rule: None for rule in merges if self._existing(mentions[rule.text])}:
            self._apply(self._merge, ready, mentions)  # it may make the merchant that another merge needs
            merges = [rule for rule in merges if rule not in ready]
        self.lacking.update(merges)
        self._apply(self._describe, described, mentions)
        self._check(mentions)
        self.unmatched = [rule for rule in given if rule in self.lacking or rule in unfitting]

    def _with(self, *actions: str) -> list[Rule]:
        return [rule for rule in self._rules if rule.action in actions]

    def _mentions(self, rules: Sequence[Rule], ways: Sequence[By] = tuple(By)) -> Mentions:
        """Find the rules' merchants. One also answers to its id and name from before any ruling, and to a new name."""
        if not rules:
            return {}
        former = {rule.merchant: rule.text for rule in self._with("rename")}
        mentions = self._find([*(text for rule in rules for text in rule.mentioned), *former], ways)
        if former:
            renamed = self._find(list(former.values()), tuple(By))
            mentions |= {new: renamed[old] for new, old in former.items() if not mentions[new].is_present}
        for mention in mentions.values():
            if mention.is_present and mention.merchant_name:
                self.rulings.found_names.setdefault(mention.merchant_id, mention.merchant_name)
        return mentions

    def _find(self, texts: Sequence[str], ways: Sequence[By]) -> dict[str, Mention]:
        mentions = find_mentions(self._runner, self._runner.map(self.rulings.overlay, self._answers), texts, ways)
        if self.rulings.entries and (absent := [text for text in texts if not mentions[text].is_present]):
            mentions |= find_mentions(self._runner, self._answers, absent, ways)
        # An id that was merged away is also a cleaned name's, by which it would mean the whole survivor.
        return mentions | {text: Mention(text, None, True) for text in texts if text in self.rulings.merged}

    def _existing(self, mention: Mention) -> tuple[str, ...]:
        return mention.ids if mention.is_present or mention.merchant_id in self.rulings.names else ()

    def _target(self, mention: Mention) -> str | None:
        """Return the id that a mention stands for now. A name that no merchant has makes one."""
        if not self._existing(mention):
            if mention.merchant_name is None:
                return None
            self._made.setdefault(mention.merchant_id, mention.merchant_name)
        return self.rulings.current(mention.merchant_id)

    def _apply(self, step: Step, rules: Collection[Rule], mentions: Mentions) -> None:
        """Add to the log the entries that a step makes of each rule."""
        for rule in rules:
            try:
                entries = step(rule, mentions)
            except InputError:
                if rule in self._given:
                    raise
                continue
            if rule in self._repeated:
                continue
            if entries is None:
                self.lacking.add(rule)
            elif entries:
                # Each ruling creates what it needs, so that any of them can be undone alone.
                used = {id_ for entry in entries for id_ in (entry.merchant_id, entry.other_id)}
                entries += [Entry("create", self._made[id_], id_) for id_ in sorted(used) if id_ in self._made]
                self.entries[rule] = [entry._replace(rule=as_json(rule), where=rule.where) for entry in entries]
                for entry in self.entries[rule]:
                    self.rulings.add(entry)

    def _claim(self, rule: Rule, entries: Sequence[Entry]) -> list[Entry]:
        """Return the entries that no earlier rule has made. Refuse one that a given rule contradicts."""
        new = []
        for entry in entries:
            subject = (entry.action, entry.text) if entry.action in ASSIGNMENTS else entry.subject
            earlier_rule, earlier = self._claims.setdefault(subject, (rule, entry))
            if earlier != entry and earlier_rule in self._given:
                raise rule.contradicts(earlier_rule)
            if earlier_rule is rule or earlier != entry:
                new.append(entry)
        return new

    def _assign(self, rules: Sequence[Rule]) -> set[Rule]:
        """Add the assignments, and return those that fit no descriptor."""
        if not rules:
            return set()
        assignments = Assignments([(rule.action, rule.text) for rule in rules])
        firsts = {rule: rules[first].text for rule, first in zip(rules, assignments.firsts.tolist(), strict=True)}
        names = list({firsts[rule] for rule in rules if rule.action == "name"})
        name_ids = dict(zip(names, as_name_ids(pa.array(names, STRING)).to_pylist(), strict=True))

        def assign(rule: Rule, mentions: Mentions) -> list[Entry] | None:
            if (target := self._target(mentions[rule.merchant])) is None:
                return None
            entry = Entry(rule.action, name_ids[firsts[rule]] if rule.action == "name" else firsts[rule], target)
            return self._claim(rule, [entry])

        # Never by descriptor: assigning JOES CAFE to "Joes Cafe" must take it out of the merchant that it is in.
        self._apply(assign, rules, self._mentions(rules, [By.ID, By.DISPLAY_NAME]))
        fits = np.any(self._runner.fetch(self._runner.map(_fitting, self._answers, assignments)), axis=0)
        return {rules[at] for at in np.flatnonzero(~fits).tolist()}

    def _merge(self, rule: Rule, mentions: Mentions) -> list[Entry] | None:
        if (target := self._target(into := mentions[rule.merchant])) is None:
            return None
        sources = [id_ for id_ in self._existing(mentions[rule.text]) if id_ != into.merchant_id]
        if target in sources and (circle := self._rule_that_merged(into.merchant_id)):
            raise rule.contradicts(circle)
        unmerged = [id_ for id_ in sources if id_ != target and id_ not in self.rulings.merged]
        return self._claim(rule, [Entry("merge", "", id_, target) for id_ in unmerged])

    def _rule_that_merged(self, *ids: str) -> Rule | None:
        return next((self._claims["merge", id_][0] for id_ in ids if ("merge", id_) in self._claims), None)

    def _describe(self, rule: Rule, mentions: Mentions) -> list[Entry] | None:
        """Give merchants a name or a category."""
        ids = dict.fromkeys(map(self.rulings.current, self._existing(mentions[rule.text])))
        return self._claim(rule, [Entry(rule.action, rule.value, id_) for id_ in ids]) if ids else None

    def _keep_apart(self, rule: Rule, mentions: Mentions) -> list[Entry] | None:
        """Separate two merchants. Within one, a cleaned name or else a descriptor leaves, and the id stays behind."""
        left, right = mentions[rule.text], mentions[rule.merchant]
        if not (left.is_present and right.is_present):
            return None
        left = left.nearest_to(right)
        right = right.nearest_to(left)
        merchant_id, other_id = self.rulings.current(left.merchant_id), self.rulings.current(right.merchant_id)
        if merchant_id != other_id:
            return [Entry("apart", "", merchant_id, other_id)]
        stayer, leaver = stayer_and_leaver(rule, left, right)
        if left.name_id == right.name_id and left.descriptor != right.descriptor:
            descriptor = max(left.descriptor or "", right.descriptor or "", key=len)
            name, new_id = display_name(descriptor), id_of_named(descriptor)
            entries = [Entry("exact", descriptor, new_id)]
        elif leaver.name and leaver.name_id and leaver.name_id != stayer.name_id:
            name = display_name(leaver.name)
            new_id = id_of_named(name) if leaver.name_id == merchant_id else leaver.name_id
            entries = [Entry("name", leaver.name_id, new_id)]
            if (exact := Entry("exact", leaver.descriptor or "", new_id)).subject in self.rulings.latest:
                entries.append(exact)  # or the earlier ruling on the descriptor would hold it back
            if leaver.name_id == left.shown_id and stayer.name:
                entries.append(Entry("rename", display_name(stayer.name), merchant_id))
        else:
            return []  # an assignment may still part them
        self._made[new_id] = name
        return [Entry("split", name, merchant_id, new_id), *entries]

    def _check(self, mentions: Mentions) -> None:
        """Refuse a merge or an `apart` that does not hold once all rules are in."""
        current = self.rulings.current
        for rule in self._with("merge", "apart"):
            if rule not in self._given or rule in self._repeated:
                continue
            left, right = mentions[rule.text], mentions[rule.merchant]
            if rule.action == "apart":
                is_one = current(left.merchant_id) == current(right.merchant_id)
                is_parted = is_one and (left.merchant_id != right.merchant_id)
                merged = [left.merchant_id, right.merchant_id] if is_parted else []
                if is_one and not is_parted and rule not in self.lacking:
                    raise rule.error(f"{rule} cannot hold: they are one name, or a ruling gives them one merchant")
            else:
                is_elsewhere = (id_ for id_ in left.ids if current(id_) != current(right.merchant_id))
                merged = [] if rule in self.lacking else list(is_elsewhere)
            if other := self._rule_that_merged(*merged):
                raise rule.contradicts(other)
            if earlier := next(filter(None, map(self.rulings.merged.get, merged)), None):
                raise rule.error(f"{rule} contradicts a merge ({earlier.where}); undo that first")


def _fitting(answers: pa.Table, assignments: Assignments) -> Array:
    return assignments.find(answers)[1]
