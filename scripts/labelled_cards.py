"""The model-labelled descriptors that the merchant classifier is fitted on.

`data/*.groups.csv` group the look-alike names of two public corpora. They name descriptors by hash, so the corpora
themselves must be in the folder given. `data/written.txt` holds invented ones.
"""

import csv
import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from gpumatch.merchants.rows.counting import as_counts, count_descriptors

DATA = Path(__file__).parent / "data"
WRITTEN = "written"
CORPORA = ("birmingham", "toronto", WRITTEN)


@dataclass(frozen=True)
class Label:
    merchant: str = ""
    """Empty for a merchant with no other name."""
    maybe: frozenset[str] = frozenset()

    def chance_of_same(self, other: "Label") -> float:
        if self.merchant and self.merchant == other.merchant:
            return 1
        return 0.6 if ({self.merchant} | self.maybe) & ({other.merchant} | other.maybe) - {""} else 0


@dataclass(frozen=True)
class Corpus:
    rows: pa.Table
    labels: dict[str, Label]
    held_out: frozenset[str] = frozenset()
    """The descriptors of the folder's own `*.labels.csv`, which judge the result and so are never trained on."""

    @cached_property
    def counts(self) -> pa.Table:
        """The distinct descriptors with their counts and MCCs, in order."""
        codes = self.rows["mcc"] if "mcc" in self.rows.column_names else None
        return count_descriptors([as_counts(self.rows["descriptor"], codes=codes)]).sort_by("descriptor")


def load(cards: Path, name: str) -> Corpus:
    if name == WRITTEN:
        lines = [line for line in (DATA / "written.txt").read_text().splitlines() if not line.startswith("#")]
        labels = {descriptor: Label(line) for line in lines for descriptor in line.split(" | ")}
        return Corpus(pa.table({"descriptor": list(labels)}), labels)

    rows = pq.read_table(cards / f"{name}.parquet")
    by_hash = {hash_of(descriptor): descriptor for descriptor in rows["descriptor"].unique().to_pylist()}
    labels = {
        by_hash[row["descriptor_sha256"]]: Label(row["merchant"], frozenset(row["maybe"].split()))
        for row in read_rows(DATA / f"{name}.groups.csv")
    }
    return Corpus(rows, labels, frozenset(row["descriptor"] for row in read_rows(cards / f"{name}.labels.csv")))


def hash_of(descriptor: str) -> str:
    return hashlib.sha256(descriptor.encode()).hexdigest()[:10]


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))
