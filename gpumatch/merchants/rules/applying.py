"""Stage 4: what people have decided, which overrides every other stage.

Names are first kept apart, then descriptors are assigned, and last whole merchants are merged and renamed. The rules
are worked out here, and only small tables of moves go to the partitions.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from gpumatch.compute.partitions import Parts, Runner
from gpumatch.merchants.rules import edits
from gpumatch.merchants.rules.matching import Assignments
from gpumatch.merchants.rules.mentions import By, Mention, find_mentions, stayer_and_leaver
from gpumatch.merchants.rules.rule import ASSIGNMENTS, Rule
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
        ruling.split()
        ruling.assign()
        ruling.merge()
        ruling.keep_apart()
        ruling.rename()
    return ruling.answers, [rule for rule in rules if rule not in ruling.matched]


class _Step(NamedTuple):
    target: Mention
    rule: Rule


class _Ruling:
    def __init__(self, runner: Runner, answers: Parts[pa.Table], rules: Sequence[Rule]) -> None:
        self.answers, self._runner, self._rules = answers, runner, rules
        self.matched: set[Rule] = set()
        self._before_merging: dict[str, Mention] = {}
        self._merged: dict[str, _Step] = {}
        """For each id that was merged away: where it ends up, and by which rule it left."""

    def split(self) -> None:
        """One side of each `apart` within a merchant leaves it: a cleaned name, or else a single descriptor."""
        if not (rules := self._with("apart")):
            return
        mentions = self._mentions(_both_sides(rules))
        names, descriptors, remainders = [], [], []
        for rule in rules:
            left, right = mentions[rule.text], mentions[rule.merchant]
            if not (left.is_present and right.is_present):
                continue
            self.matched.add(rule)
            left = left.nearest_to(right)
            right = right.nearest_to(left)
            if left.merchant_id != right.merchant_id:
                continue
            if left.name_id == right.name_id:
                if left.descriptor != right.descriptor:
                    descriptor = max(left.descriptor or "", right.descriptor or "", key=len)
                    descriptors.append((descriptor, None, descriptor, rule.where))
                continue
            stayer, leaver = stayer_and_leaver(rule, left, right)
            if leaver.name:
                own_id = None if leaver.name_id == leaver.merchant_id else leaver.name_id
                names.append((leaver.name_id, own_id, leaver.name, rule.where))
                if leaver.name_id == left.shown_id and stayer.name:
                    remainders.append((stayer.merchant_id, stayer.merchant_id, stayer.name, None))
        self._edit(edits.split_off, edits.as_moves(names), edits.as_moves(descriptors), edits.as_moves(remainders))

    def assign(self) -> None:
        if not (rules := self._with(*ASSIGNMENTS)):
            return
        # Never by descriptor: assigning JOES CAFE to "Joes Cafe" must take it out of the merchant that it is in.
        mentions = self._mentions([rule.merchant for rule in rules], [By.ID, By.DISPLAY_NAME])
        rules = [rule for rule in rules if mentions[rule.merchant].merchant_name]
        assignments, steps = Assignments(rules), [_Step(mentions[rule.merchant], rule) for rule in rules]
        for step, first in zip(steps, assignments.firsts, strict=True):
            if step.target.merchant_id != steps[first].target.merchant_id:
                raise step.rule.contradicts(steps[first].rule)
        found = self._runner.map(Assignments.find, assignments, self.answers)
        is_matched = np.any(self._runner.fetch(self._runner.map(_matched, found)), axis=0)
        self.matched.update(rules[at] for at in np.flatnonzero(is_matched))
        self._edit(_assigned, found, edits.as_moves([_as_move(None, step) for step in steps]))

    def merge(self) -> None:
        if not (later := self._with("merge", "apart", "rename")):
            return
        mentions = self._before_merging = self._mentions(_both_sides(later))
        wishes = [
            (source, _Step(mentions[rule.merchant], rule))
            for rule in self._with("merge")
            if mentions[rule.merchant].merchant_name
            for source in mentions[rule.text].ids
        ]
        steps = {source: step for source, step in reversed(wishes) if source != step.target.merchant_id}
        self._merged = _follow_chains(steps)
        for source, (target, rule) in wishes:
            if self._final(source) != self._final(target.merchant_id):
                raise rule.contradicts(steps[source].rule)
            if mentions[rule.text].is_present:
                self.matched.add(rule)
                while (step := steps.get(target.merchant_id)) and step.rule not in self.matched:
                    self.matched.add(step.rule)
                    target = step.target
        if self._merged:
            self._edit(edits.merge, edits.as_moves([_as_move(*item) for item in self._merged.items()]))

    def keep_apart(self) -> None:
        """Refuse rules that join what an `apart` separates, and drop the doubts that it settles."""
        pairs = []
        for rule in self._with("apart"):
            sides = [self._before_merging[text].merchant_id for text in (rule.text, rule.merchant)]
            left, right = map(self._final, sides)
            if left == right and sides[0] != sides[1]:
                raise rule.contradicts(next(self._merged[side].rule for side in sides if side in self._merged))
            if left == right and rule in self.matched:
                raise rule.error(f"{rule} cannot hold: they are one name, or another rule gives them one merchant")
            pairs += [(pair, None, None, rule.where) for pair in (left + right, right + left)]
        if pairs:
            self._edit(edits.settle, edits.as_moves(pairs))

    def rename(self) -> None:
        rules: dict[str, Rule] = {}
        present = {self._final(found.merchant_id) for found in self._before_merging.values() if found.is_present}
        for rule in self._with("rename"):
            for merchant_id in map(self._final, self._before_merging[rule.text].ids):
                if rules.setdefault(merchant_id, rule).merchant != rule.merchant:
                    raise rule.contradicts(rules[merchant_id])
                if merchant_id in present:
                    self.matched.add(rule)
        if rules:
            self._edit(edits.rename, edits.as_moves([(id_, id_, rule.merchant, None) for id_, rule in rules.items()]))

    def _with(self, *actions: str) -> list[Rule]:
        return [rule for rule in self._rules if rule.action in actions]

    def _edit(self, edit: Callable[..., pa.Table], *arguments: Any) -> None:
        self.answers = self._runner.map(edit, self.answers, *arguments)

    def _mentions(self, texts: Sequence[str], ways: Sequence[By] = tuple(By)) -> dict[str, Mention]:
        """A merchant also answers to the name that a rule gives it. A new one takes its first spelling."""
        former = {rule.merchant: rule.text for rule in self._with("rename")}
        mentions = find_mentions(self._runner, self.answers, [*texts, *former], ways)
        if former:
            renamed = find_mentions(self._runner, self.answers, former.values())
            mentions |= {new: renamed[old] for new, old in former.items() if not mentions[new].is_present}
        first: dict[str, Mention] = {}
        return {
            text: found if found.is_present else first.setdefault(found.merchant_id, found)
            for text, found in mentions.items()
        }

    def _final(self, merchant_id: str) -> str:
        return self._merged[merchant_id].target.merchant_id if merchant_id in self._merged else merchant_id


def _both_sides(rules: Sequence[Rule]) -> list[str]:
    return [text for rule in rules for text in (rule.merchant, rule.text)]


def _follow_chains(steps: Mapping[str, _Step]) -> dict[str, _Step]:
    ends: dict[str, _Step] = {}
    for source in steps:
        path: dict[str, Rule] = {}
        while source in steps and source not in ends:
            end, path[source] = steps[source]
            if end.merchant_id in path:
                raise path[end.merchant_id].contradicts(path[source])
            source = end.merchant_id
        end = ends[source].target if source in ends else end
        ends |= {passed: _Step(end, rule) for passed, rule in path.items()}
    return ends


def _as_move(source: str | None, step: _Step) -> tuple[str | None, ...]:
    return source, step.target.merchant_id, step.target.merchant_name, step.rule.where


def _matched(found: tuple[Array, Array]) -> Array:
    return found[1]


def _assigned(answers: pa.Table, found: tuple[Array, Array], moves: pa.Table) -> pa.Table:
    return edits.move(answers, found[0], moves)
