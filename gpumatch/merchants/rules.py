"""Stage 4: what people have decided, which overrides every other stage.

Names are first kept apart, then descriptors are assigned, and last whole merchants are merged and renamed.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from gpumatch.engine.partitions import Parts, Runner
from gpumatch.engine.text import STRING
from gpumatch.merchants import rules_edits as edits
from gpumatch.merchants.rules_matching import Assignments, as_name_ids
from gpumatch.merchants.rules_mentions import By, Mention, find_mentions
from gpumatch.merchants.rules_model import ASSIGNMENTS, Rule
from gpumatch_kernels.primitives import Array

__all__ = ["Rule", "apply_rules"]


def apply_rules(runner: Runner, answers: Parts[pa.Table], rules: Sequence[Rule]) -> tuple[Parts[pa.Table], list[Rule]]:
    """The answers as the rules leave them, and the rules that matched nothing.

    `answers` is what `pipeline.resolve` returns. If there are rules, it gains `rule`: the `where` of the deciding one.
    """
    if not rules:
        return answers, []
    with runner.stage("rules"):
        ruling = _Ruling(runner, runner.map(edits.with_rule_column, answers), rules)
        ruling.keep_apart()
        ruling.assign()
        ruling.merge()
        ruling.check_apart()
        ruling.rename()
    return ruling.answers, [rule for rule in rules if rule not in ruling.matched]


class _Ruling:
    def __init__(self, runner: Runner, answers: Parts[pa.Table], rules: Sequence[Rule]) -> None:
        self.runner, self.answers, self._rules = runner, answers, rules
        self.matched: set[Rule] = set()
        self._merged: dict[str, tuple[Mention, Rule]] = {}
        """For each id that was merged away: where it ends up, and by which rule it left."""
        self._before_merging: dict[str, Mention] = {}

    def keep_apart(self) -> None:
        rules = self._with("apart")
        if not rules:
            return
        mentions = self._mentions(_both_sides(rules))
        names, descriptors, renamed = [], [], []
        for rule in rules:
            left, right = mentions[rule.text], mentions[rule.merchant]
            if not (left.is_present and right.is_present):
                continue
            self.matched.add(rule)
            if left.merchant_id != right.merchant_id:
                continue
            if left.name_id == right.name_id:
                if left.descriptor != right.descriptor:
                    descriptor = max(left.descriptor or "", right.descriptor or "", key=len)
                    descriptors.append((descriptor, None, descriptor, rule.where))
                continue
            # The merchant keeps its id, and if it can, the name that it is shown under.
            shown = as_name_ids(pa.array([left.merchant_name], STRING))[0].as_py()
            sides = [(left, right, rule.text), (right, left, rule.merchant)]
            leaver, stayer, _ = min(
                sides, key=lambda s: (not s[0].name or s[2] == s[0].merchant_id, s[0].name_id == shown)
            )
            if leaver.name:
                own_id = None if leaver.name_id == leaver.merchant_id else leaver.name_id
                names.append((leaver.name_id, own_id, leaver.name, rule.where))
                if leaver.name_id == shown and stayer.name:
                    renamed.append((stayer.merchant_id, stayer.merchant_id, stayer.name, None))
        self._update(edits.split_off, *map(edits.as_moves, (names, descriptors, renamed)))

    def assign(self) -> None:
        rules = self._with(*ASSIGNMENTS)
        if not rules:
            return
        mentions = self._mentions([rule.merchant for rule in rules], [By.ID, By.DISPLAY_NAME])
        rules = [rule for rule in rules if mentions[rule.merchant].merchant_name]
        assignments, targets = Assignments(rules), [mentions[rule.merchant] for rule in rules]
        for at in np.flatnonzero(assignments.firsts != np.arange(len(rules))):
            first = assignments.firsts[at]
            if targets[at].merchant_id != targets[first].merchant_id:
                raise rules[at].contradicts(rules[first])
        moves = edits.as_moves([(None, *target[:2], rule.where) for rule, target in zip(rules, targets, strict=True)])
        found = self.runner.map(Assignments.find, assignments, self.answers)
        is_matched = np.any(self.runner.fetch(self.runner.map(_matched, found)), axis=0)
        self.matched.update(rules[at] for at in np.flatnonzero(is_matched))
        self._update(_assigned, found, moves)

    def merge(self) -> None:
        if not (later := self._with("merge", "apart", "rename")):
            return
        mentions = self._before_merging = self._mentions(_both_sides(later))
        steps: dict[str, tuple[Mention, Rule]] = {}
        rules = [rule for rule in self._with("merge") if mentions[rule.merchant].merchant_name]
        for rule in rules:
            if mentions[rule.text].merchant_id != mentions[rule.merchant].merchant_id:
                steps.setdefault(mentions[rule.text].merchant_id, (mentions[rule.merchant], rule))
        self._merged = _follow_chains(steps)
        for rule in rules:
            source, target = mentions[rule.text], mentions[rule.merchant]
            if self._final_id(source) != self._final_id(target):
                raise rule.contradicts(steps[source.merchant_id][1])
            if source.is_present:
                self.matched.add(rule)
                while (step := steps.get(target.merchant_id)) and step[1] not in self.matched:
                    target = step[0]
                    self.matched.add(step[1])
        if self._merged:
            moves = [(source, *target[:2], rule.where) for source, (target, rule) in self._merged.items()]
            self._update(edits.merge, edits.as_moves(moves))

    def check_apart(self) -> None:
        """Refuse rules that join what another keeps apart, and drop the doubts that are now settled."""
        pairs = []
        for rule in self._with("apart"):
            left, right = self._before_merging[rule.text], self._before_merging[rule.merchant]
            if rule in self.matched and self._final_id(left) == self._final_id(right):
                for side in (left, right):
                    if left.merchant_id != right.merchant_id and side.merchant_id in self._merged:
                        raise rule.contradicts(self._merged[side.merchant_id][1])
                raise rule.error(f"{rule} cannot hold: they are one name, or another rule gives them one merchant")
            ids = self._final_id(left), self._final_id(right)
            pairs += [("".join(pair), None, None, rule.where) for pair in (ids, ids[::-1])]
        if pairs:
            self._update(edits.settle, edits.as_moves(pairs))

    def rename(self) -> None:
        rules: dict[str, Rule] = {}
        arrivals = {self._final_id(mention) for mention in self._before_merging.values() if mention.is_present}
        for rule in self._with("rename"):
            merchant_id = self._final_id(self._before_merging[rule.text])
            if rules.setdefault(merchant_id, rule).merchant != rule.merchant:
                raise rule.contradicts(rules[merchant_id])
            if merchant_id in arrivals:
                self.matched.add(rule)
        if rules:
            self._update(edits.rename, edits.as_moves([(id_, id_, rule.merchant, None) for id_, rule in rules.items()]))

    def _with(self, *actions: str) -> list[Rule]:
        return [rule for rule in self._rules if rule.action in actions]

    def _update(self, function: Any, *arguments: Any) -> None:
        self.answers = self.runner.map(function, self.answers, *arguments)

    def _mentions(self, texts: Sequence[str], ways: Sequence[By] = tuple(By)) -> dict[str, Mention]:
        """A merchant also answers to the name that a rule gives it. A new one takes its first spelling."""
        former = {rule.merchant: rule.text for rule in self._with("rename")}
        mentions = find_mentions(self.runner, self.answers, [*texts, *former], ways)
        if former:
            renamed = find_mentions(self.runner, self.answers, former.values())
            mentions |= {new: renamed[old] for new, old in former.items() if not mentions[new].is_present}
        spellings: dict[str, Mention] = {}
        return {
            text: mention if (mention := mentions[text]).is_present else spellings.setdefault(mention[0], mention)
            for text in texts
        }

    def _final_id(self, mention: Mention) -> str:
        return self._merged.get(mention.merchant_id, (mention,))[0].merchant_id


def _both_sides(rules: Sequence[Rule]) -> list[str]:
    return [text for rule in rules for text in (rule.merchant, rule.text)]


def _follow_chains(steps: Mapping[str, tuple[Mention, Rule]]) -> dict[str, tuple[Mention, Rule]]:
    ends: dict[str, tuple[Mention, Rule]] = {}
    for source in steps:
        path: dict[str, Rule] = {}
        while source in steps and source not in ends:
            end, rule = steps[source]
            path[source] = rule
            source = end.merchant_id
            if source in path:
                raise rule.contradicts(path[source])
        if source in ends:
            end = ends[source][0]
        ends |= {passed: (end, rule) for passed, rule in path.items()}
    return ends


def _matched(found: tuple[Array, Array]) -> Array:
    return found[1]


def _assigned(answers: pa.Table, found: tuple[Array, Array], moves: pa.Table) -> pa.Table:
    return edits.move(answers, found[0], moves)
