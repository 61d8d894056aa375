"""The two tables that sum up a run: its merchants, and the decisions that a person should look at."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import best_in_group, offsets_of, place_in_run, to_numpy
from gpumatch.compute.arrow import equal, null_if_empty, take_or_null, with_columns
from gpumatch.compute.partitions import Parts, Runner, by_text, concatenate
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import STRING, as_strings
from gpumatch.merchants.brands.aliases import Brands
from gpumatch.merchants.rows.counting import SPEND_UNITS
from gpumatch.merchants.rules.matching import name_ids
from gpumatch.merchants.rules.user_tables import MERGED, NOT_MERGED
from gpumatch_kernels.primitives import Array

SURE = 0.9
"""An answer that is less likely than this is doubtful. Its type, its merchant and its name must all be right."""
NEAR = 0.15
"""Two merchants that are at least this likely to be one are a near miss."""
EXAMPLES = 3
BRAND_DETAILS = ("category", "website", "wikidata", "logo")
_NEEDED = (
    *("descriptor", "rows", "name", "words", "merchant_id", "merchant_name", "merchant_type", "confidence", "stage"),
    *("rival_id", "rival_name", "rival_probability"),
)


class SpendSource(Protocol):
    """What `exports.spending` knows about a run's money."""

    @property
    def typical(self) -> Mapping[str, float]: ...

    def add_to(self, runner: Runner, answers: Parts[pa.Table]) -> Parts[pa.Table]: ...


class Overview:
    """A run's answers, dealt so that each merchant's are in one partition."""

    def __init__(self, runner: Runner, answers: Parts[pa.Table], spending: SpendSource | None) -> None:
        self._runner, self._typical = runner, spending.typical if spending else {}
        answers = runner.map(_needed, answers)
        if spending:
            answers = spending.add_to(runner, answers)
        else:
            answers = runner.shuffle(answers, by_text("merchant_id"), len(answers))
        self._answers = runner.map(_of_merchants, answers)
        self._merchants = runner.map(_merchants, self._answers)

    def merchants(self, brands: Brands) -> pa.Table:
        """Return each merchant with its totals and a brand's details, the largest first."""
        merchants = self._runner.gather(self._merchants)
        found = StringIndex(brands.table["merchant_id"]).find(merchants["merchant_id"])
        details = {column: null_if_empty(take_or_null(brands.table[column], found)) for column in BRAND_DETAILS}
        return _largest_first(with_columns(merchants, **details), self._typical, "merchant_id")

    def review(self) -> pa.Table:
        """Return the doubtful decisions, with those that move most first."""
        runner = self._runner
        doubts = runner.map(_doubts, self._answers, self._merchants)
        others = runner.look_up(runner.map(_other_ids, doubts), self._merchants, "merchant_id")
        return _largest_first(runner.gather(runner.map(_with_others, doubts, others)), self._typical, "id", "other_id")


def _needed(answers: pa.Table) -> pa.Table:
    if "first_stage" in answers.column_names:  # what a catalog recalls stays doubtful until a person has ruled
        stage = pc.if_else(pc.equal(answers["stage"], "catalog"), answers["first_stage"], answers["stage"])
        answers = with_columns(answers, stage=pc.coalesce(stage, answers["stage"]))
    return answers.select(_NEEDED)


def _of_merchants(answers: pa.Table) -> pa.Table:
    return answers.filter(answers["merchant_id"].is_valid())


def _merchants(answers: pa.Table) -> pa.Table:
    first, totals = _totals(answers, answers["merchant_id"])
    return pa.table({column: answers[column].take(first) for column in ("merchant_id", "merchant_name")} | totals)


def _doubts(answers: pa.Table, merchants: pa.Table) -> pa.Table:
    """Return the doubtful decisions and what each moves.

    A name that joined a merchant moves its own rows. A merchant that nearly joined another moves all of its rows.
    """
    is_fuzzy, is_brand = equal(answers["stage"], "fuzzy"), equal(answers["stage"], "brand")
    joined = answers.filter((is_fuzzy | is_brand) & (to_numpy(answers["confidence"]) < SURE))
    ids = name_ids(joined["words"])
    first, totals = _totals(joined, pc.binary_join_element_wise(ids, joined["merchant_id"], pa.scalar("", STRING)))
    heads = joined.take(first)
    merges = _decisions(MERGED, ids.take(first), heads["name"], heads, "merchant", heads["confidence"], totals)

    near = answers.filter(~is_fuzzy & (to_numpy(answers["rival_probability"]) >= NEAR)).sort_by("rival_id")
    merchant = StringIndex(merchants["merchant_id"]).find(near["merchant_id"])
    best = best_in_group(merchant, -to_numpy(near["rival_probability"]))
    near, whole = near.take(best), merchants.take(merchant[best])
    ids, names = near["merchant_id"], near["merchant_name"]
    totals = {column: whole[column] for column in totals}
    return concatenate([merges, _decisions(NOT_MERGED, ids, names, near, "rival", near["rival_probability"], totals)])


def _decisions(
    outcome: str,
    ids: pa.Array,
    names: pa.Array,
    answers: pa.Table,
    other: str,
    probabilities: pa.Array,
    totals: Mapping[str, pa.Array],
) -> pa.Table:
    """Return rows of the review file. `other` says whether the other side is each answer's merchant or its rival."""
    return pa.table(
        {
            "decision": pa.nulls(len(ids), STRING),
            "name": names,
            "other_name": answers[f"{other}_name"],
            "outcome": pa.repeat(pa.scalar(outcome, STRING), len(ids)),
            "probability": to_numpy(probabilities).round(2),
            **totals,
            "id": ids,
            "other_id": answers[f"{other}_id"],
        }
    )


def _other_ids(doubts: pa.Table) -> pa.Table:
    return pa.table({"merchant_id": doubts["other_id"].unique()})


def _with_others(doubts: pa.Table, others: pa.Table) -> pa.Table:
    """Return the doubts with the other merchant's examples. One that rules have emptied leaves nothing to decide."""
    found = StringIndex(others["merchant_id"]).find(doubts["other_id"])
    doubts, others = doubts.filter(found >= 0), others.take(found[found >= 0])
    for column in ("examples", "rows"):
        doubts = doubts.add_column(doubts.column_names.index("id"), f"other_{column}", others[column])
    return doubts


def _totals(answers: pa.Table, keys: pa.Array) -> tuple[Array, dict[str, pa.Array]]:
    """Return the position of each key's commonest descriptor, and what all its descriptors amount to."""
    groups = to_numpy(as_strings(keys).dictionary_encode().indices)
    ranked = with_columns(answers.select(["rows", "descriptor"]), group=groups)
    commonest_first = [("group", "ascending"), ("rows", "descending"), ("descriptor", "ascending")]
    order = to_numpy(pc.sort_indices(ranked, commonest_first))
    variants = np.bincount(groups)
    starts = offsets_of(variants)[:-1]
    summed = ["rows", *(column for column in answers.column_names if column not in _NEEDED)]
    totals = {column: np.add.reduceat(to_numpy(answers[column])[order], starts) for column in summed}
    shown = as_strings(answers["descriptor"]).take(order[place_in_run(groups[order]) < EXAMPLES])
    examples = pa.LargeListArray.from_arrays(offsets_of(np.minimum(variants, EXAMPLES)), shown)
    totals |= {"variants": variants, "examples": pc.binary_join(examples, pa.scalar(" | ", STRING))}
    return order[starts], totals


def _largest_first(table: pa.Table, typical: Mapping[str, float], *ids: str) -> pa.Table:
    """Return the table with its spend as money, sorted by how much moves in either direction."""
    weight = np.zeros(len(table))
    for column, size in typical.items():
        units = to_numpy(table[column])
        weight += np.abs(units) / size
        table = with_columns(table, **{column: units / SPEND_UNITS})
    order = [("weight", "descending"), ("rows", "descending"), *((column, "ascending") for column in ids)]
    foreign = list(typical)[1:]
    columns = [*(column for column in table.column_names if column not in foreign), *foreign]
    return table.append_column("weight", [weight]).sort_by(order).select(columns)
