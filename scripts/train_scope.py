"""Fit the service's scope classifier: python -m scripts.train_scope CARDS

`data/scopes.csv` gives the model-labelled scope of one descriptor each for 800 merchants of two public corpora, drawn
by the square root of their rows. It names descriptors by hash, so the corpora must be in the folder CARDS.
Both are councils' purchases, so `data/scopes_written.csv` adds model-written descriptors of everyday spending.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

from gpumatch.compute.partitions import Parts, Runner
from gpumatch.merchants.pipeline import resolve
from gpumatch.merchants.rows.counting import as_counts, count_descriptors
from gpumatch.merchants.settings import Settings
from gpumatch.service.scope.classifier import SCOPES, SHIPPED
from gpumatch.service.scope.training import EXAMPLES, as_examples, fit, right_on_unseen
from scripts.labelled_cards import DATA, hash_of, read_rows


def labelled(rows: pa.Table, scope_of: Callable[[str], str | None]) -> pa.Table:
    runner, codes = Runner(), rows["mcc"] if "mcc" in rows.column_names else None
    counts = count_descriptors([as_counts(rows["descriptor"], codes=codes)])
    answers = runner.gather(resolve(runner, Parts([counts]), Settings()))
    scope = pa.array(map(scope_of, answers["descriptor"].to_pylist()))
    seen = answers.select(["descriptor", "words", "merchant_id", "facilitator"])
    return seen.append_column("mcc", answers["mcc_low"]).append_column("scope", scope).filter(scope.is_valid())


def real(cards: Path, corpus: str) -> pa.Table:
    scopes = {
        row["descriptor_sha256"]: row["scope"] for row in read_rows(DATA / "scopes.csv") if row["corpus"] == corpus
    }
    return labelled(pq.read_table(cards / f"{corpus}.parquet"), lambda descriptor: scopes.get(hash_of(descriptor)))


def written() -> pa.Table:
    scopes = {row["descriptor"]: row["scope"] for row in read_rows(DATA / "scopes_written.csv")}
    return labelled(pa.table({"descriptor": list(scopes)}), scopes.get)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cards", type=Path)
    judged = pa.concat_tables([real(parser.parse_args().cards, corpus) for corpus in ("birmingham", "toronto")])
    examples = as_examples(pa.concat_tables([judged, written()]), Settings())
    csv.write_csv(examples, EXAMPLES)
    fit(examples).save(SHIPPED)
    is_right, scopes = right_on_unseen(examples)[: len(judged)], judged["scope"].to_numpy()
    print(f"{is_right.mean():.1%} right on unseen real merchants")
    for scope in SCOPES:
        print(f"{is_right[scopes == scope].mean():.1%} of {np.count_nonzero(scopes == scope)}: {scope}")
