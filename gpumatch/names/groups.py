"""Groups of rows that name one organization.

Names with the same words and legal form are one from the start. The model then links each name to some of its
neighbours, and `form_groups` gathers the linked names round the commonest. A name joins a group if it is linked to
that name and to most of the members, or at least four. The shipped model links no names in which a word is replaced.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import count_values, offsets_of, starts_run, take_or
from gpumatch.compute.device import CPU
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.records import Columns
from gpumatch.compute.text import Text
from gpumatch.names.comparison import Comparison
from gpumatch.names.distinct import DistinctNames, NamePartition, read_merged, read_names
from gpumatch.names.joining import MARGIN, SMALL_REGISTER, Decider, rounded
from gpumatch.names.neighbours import Candidates, order_by
from gpumatch.names.numbered import Numbered, distinct_rows, pick_by_owner
from gpumatch.names.register import Register
from gpumatch.names.word_counts import RegisterWords
from gpumatch.search.nearest import ScoredPairs
from gpumatch_kernels.names.evidence import ALIKE, APART, UNCLEAR
from gpumatch_kernels.names.neighbours import CLOSEST, Window
from gpumatch_kernels.names.pairs import LinkLists, form_groups
from gpumatch_kernels.primitives import Array

LEAST_CLOSENESS = CLOSEST * 55 // 100
DOUBT = 2.5
"""What the shipped model's odds are divided by for names that are not alike. It expects half of all names to have a
match, and in one list far fewer do."""

Search = Callable[[Register, Numbered[DistinctNames], Decider], Parts[Candidates]]
"""Finds the candidates of some of a register's own names."""


@dataclass(frozen=True, eq=False)
class _Linked(Columns):
    row: Array


@dataclass(frozen=True, eq=False)
class _Standing(Columns):
    """What decides which of some linked names becomes their group's centre."""

    copies: Array
    size: Array
    spelling: Array


@dataclass(frozen=True, eq=False)
class _Members(Columns):
    owner: Array
    """The member's first row."""
    centre: Array
    probability: Array


@dataclass(frozen=True, eq=False)
class _Written(Columns):
    input_row: Array
    name: Text


@dataclass(frozen=True, eq=False)
class GroupedRows(Columns):
    centre: Array
    """The first row with the name that the row's group is known by, or -1 for a blank name."""
    name: Text
    probability: Array


def neighbours_within(register: Register, queries: Numbered[DistinctNames], decider: Decider) -> Parts[Candidates]:
    """Return the usual candidates, of which each name has only a few."""
    reach, k = (16, 32) if register.words.size <= SMALL_REGISTER else (10, 8)
    window = Window(reach, k, LEAST_CLOSENESS, skips_itself=1, skips_apart=int(decider.is_shipped))
    return register.runner.map(Candidates.near_the_closest, register.neighbours(queries, window), MARGIN)


def group_names(
    runner: Runner, tables: Numbered[pa.Table], decider: Decider, search: Search = neighbours_within
) -> Parts[GroupedRows]:
    """Return the group of each row in some tables of names."""
    names = read_names(runner, tables, read_merged)
    register, links = Register(runner, names), []
    for some in names.rounds(runner.threads):
        queries = some.holding(runner.map(NamePartition.originals, some.parts))
        candidates = search(register, queries, decider)
        found = register.names_in(candidates)
        links += runner.fetch(runner.map(_links, queries.parts, found, candidates, register.words, decider))
    members = _members(runner, names, ScoredPairs.concatenate(links).to(CPU))
    spans = pairwise(np.searchsorted(members.owner, names.bounds))
    by_home: Parts[_Members] = Parts([members.take(np.arange(start, stop)) for start, stop in spans])
    joined = names.holding(runner.map(_Members.to, by_home, runner.device))
    linked = joined.take(runner, runner.map(getattr, names.parts, "keys"), "original", pick_by_owner)
    own = runner.map(_own_groups, names.parts, linked)
    written = names.take(runner, own, "centre", _pick_written)
    return runner.map(_grouped_rows, names.parts, own, written)


def _links(
    queries: DistinctNames, found: DistinctNames, pairs: Candidates, words: RegisterWords, decider: Decider
) -> ScoredPairs:
    """Return the pairs that the model takes for one name, with its probability as their score."""
    comparison = Comparison.of(queries, found, pairs, words, is_mutual=True)
    chances, verdicts = comparison.judge(decider.model, UNCLEAR if decider.is_shipped else APART)
    if decider.is_shipped:
        chances = np.where(verdicts == ALIKE, chances, chances / (chances + DOUBT * (1 - chances)))
    chances = rounded(chances)
    kept = np.flatnonzero((chances >= decider.threshold) & (chances > 0))
    return ScoredPairs(pairs.query[kept], pairs.row[kept], chances[kept], device=pairs.device)


def _members(runner: Runner, names: Numbered[NamePartition], links: ScoredPairs) -> _Members:
    """Return the linked names with their groups. This one step is on the host, and sees only links."""
    rows, ends = distinct_rows(np.concatenate([links.query, links.row]), CPU)
    asking = runner.map(_Linked.to, Parts([_Linked(rows, device=CPU)]), runner.device)
    standing: _Standing = runner.gather(names.take(runner, asking, "row", _pick_standing)).to(CPU)
    by_rank = np.lexsort((standing.spelling, -standing.size, -standing.copies))
    ranks = np.empty_like(by_rank)
    ranks[by_rank] = np.arange(len(rows))

    ours, probabilities = ranks[ends], np.tile(links.score, 2)
    others = np.roll(ours, len(links))
    order = order_by(ours, np.rint((1 - probabilities) * 10_000).astype(np.int64), others)
    order = order[starts_run(ours[order], others[order])]
    lists = LinkLists(offsets_of(count_values(ours[order], len(rows))), others[order], probabilities[order])
    centres, chances = np.full(len(rows), -1), np.empty(len(rows))
    CPU.launch(form_groups, len(rows), lists, centres, chances, grain=len(rows))
    return _Members(rows, rows[by_rank[centres[ranks]]], chances[ranks], device=CPU)


def _pick_standing(part: NamePartition, rows: Array, first_row: int) -> _Standing:
    at, names = part.rows.name[rows - first_row], part.names
    return _Standing(part.keys.copies[at], names.size[at], names.spelling[at], device=names.device)


def _pick_written(part: NamePartition, rows: Array, first_row: int) -> _Written:
    input_rows = part.names.input_row[part.rows.name[rows - first_row]]
    return _Written(input_rows, part.rows.written.take(rows - first_row), device=part.rows.device)


def _own_groups(part: NamePartition, linked: _Members) -> _Members:
    """Return the group of each of a partition's names. One with no link is a group of its own."""
    originals = part.keys.original
    at = np.searchsorted(linked.owner, originals, side="right") - 1
    at = np.where(take_or(linked.owner, at, -1) == originals, at, -1)
    centres = np.where(at < 0, originals, take_or(linked.centre, at, -1))
    return _Members(originals, centres, take_or(linked.probability, at, 1), device=part.keys.device)


def _grouped_rows(part: NamePartition, groups: _Members, written: _Written) -> GroupedRows:
    device, names = groups.device, part.rows.name
    at = distinct_rows(groups.centre, device)[1]
    centres = np.where(part.keys.key.sizes() > 0, written.input_row[at], -1)
    return GroupedRows(centres[names], written.name.take(at[names]), groups.probability[names], device=device)
