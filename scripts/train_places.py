"""Fit the shipped place matcher on labelled sets and invented towns.

    python -m scripts.train_places DATA/places

DATA/places holds NAME.records.parquet and NAME.pairs.parquet for each set. Test splits are never read.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.partitions import Runner
from gpumatch.compute.training import Examples
from gpumatch.places.matching.candidates import propose
from gpumatch.places.matching.columns import ends_of, pair_numbers
from gpumatch.places.matching.normalizer import normalize
from gpumatch.places.matching.pairs import GivenPairs, numbered
from gpumatch.places.matching.scoring import SHIPPED_MODEL
from gpumatch.places.matching.training import LEARNER, examples_of
from gpumatch_kernels.primitives import Array
from scripts.invented_towns import chinese, latin, listings

SETS = ("fodors-zagats", "pittsburgh", "chicago", "edinburgh", "singapore", "seattle")
ONE_TO_ONE = ("fodors-zagats", "pittsburgh")
SET_WEIGHTS = {"chicago": 0.2, "seattle": 0.2}
"""Their records have many copies, which count for less."""
MATCH_WEIGHT = 2.2
"""What a labelled match weighs. At 1, trees missed several true pairs of an unseen set for each false one."""
TOWNS, TOWN_SIZE, TOWN_WEIGHT = 72, 250, 0.15


@dataclass(frozen=True)
class LabelledSet:
    name: str
    records: pa.Table
    pairs: pa.Table

    @staticmethod
    def read(folder: Path, name: str) -> "LabelledSet":
        return LabelledSet(name, *(pq.read_table(folder / f"{name}.{part}.parquet") for part in ("records", "pairs")))

    @property
    def is_end_to_end(self) -> bool:
        """Whether `pairs` has every match, and not a sample of pairs in splits."""
        return bool(pc.all(self.pairs["match"]).as_py())

    @cached_property
    def given(self) -> GivenPairs:
        return GivenPairs.of(self.records, self.pairs)

    def split(self, *names: str) -> pa.Table:
        return self.pairs.filter(pc.is_in(self.pairs["split"], pa.array(names)))

    def examples(self, phonetic: Sequence[str] = ()) -> Examples:
        examples = self._unweighted(phonetic)
        return replace(
            examples,
            weights=examples.weights * SET_WEIGHTS.get(self.name, 1) * np.where(examples.labels, MATCH_WEIGHT, 1),
        )

    def _unweighted(self, phonetic: Sequence[str]) -> Examples:
        if not self.is_end_to_end:
            pairs = self.split("train", "valid")
            return examples_of(GivenPairs.of(self.records, pairs), to_numpy(pairs["match"]), phonetic=phonetic)
        found = replace(self.given, rows=_candidates(self.given.records, self.name in ONE_TO_ONE))
        examples = examples_of(
            found, np.isin(pair_numbers(*found.rows), pair_numbers(*self.given.rows)), phonetic=phonetic
        )
        if self.name != "chicago":
            return examples
        # Its labels follow the address, which would teach that a shop is its mall.
        return examples.where(~examples.labels | (examples.figures["most_name_share"] > 0.6))


def _candidates(records: pa.Table, distinct_sources: bool) -> Array:
    return ends_of(propose(Runner(), records, distinct_sources))


def invented_examples(phonetic: Sequence[str] = ()) -> Examples:
    """Return candidates, and the namesakes, neighbours and strangers that `score_pairs` may be asked about too."""
    styles, parts = [latin(), latin(), chinese()], []
    for seed in range(TOWNS):
        listed = listings(styles[seed % len(styles)], TOWN_SIZE, seed)
        records, places = normalize(numbered(listed)), listed["place"].to_numpy()
        left, by_name = np.arange(0, len(records) - 1, 3), np.argsort(records["name_code"].to_numpy(), kind="stable")
        namesakes = np.hstack([[by_name[:-step], by_name[step:]] for step in (1, 2, 3)])
        namesakes = namesakes[:, np.equal(*records["name_code"].to_numpy()[namesakes])]
        strangers = [left[::2], np.random.default_rng(seed).permutation(left[::2] + 1)]
        rows = np.hstack([_candidates(records, distinct_sources=True), namesakes, [left, left + 1], strangers])
        rows = np.unique(np.sort(rows, axis=0), axis=1)
        parts.append(examples_of(GivenPairs(records, rows), np.equal(*places[rows]), TOWN_WEIGHT, phonetic))
    return Examples.unite(parts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("places", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=SHIPPED_MODEL)
    options = parser.parse_args()
    labelled = [LabelledSet.read(options.places, name).examples() for name in SETS]
    LEARNER.fit(Examples.unite([*labelled, invented_examples()])).save(options.output)
