"""Fit the service's scope classifier: python -m scripts.train_scope CARDS

`data/scopes.csv` gives the model-labelled scope of one descriptor each for 800 merchants of two public corpora, drawn
by the square root of their rows. It names descriptors by hash, so the corpora must be in the folder CARDS.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from gpumatch.engine.partitions import Parts, Runner
from gpumatch.merchants.counting import as_counts, count_descriptors
from gpumatch.merchants.pipeline import resolve
from gpumatch.merchants.settings import Settings
from gpumatch.service.scope import SHIPPED
from gpumatch.service.scope_training import EXAMPLES, accuracy_on_unseen, as_examples, fit
from scripts.labelled_cards import DATA, _hash, _read


def labelled(cards: Path, corpus: str) -> pa.Table:
    rows, runner = pq.read_table(cards / f"{corpus}.parquet"), Runner()
    codes = rows["mcc"] if "mcc" in rows.column_names else None
    counts = count_descriptors([as_counts(rows["descriptor"], codes=codes)])
    answers = runner.gather(resolve(runner, Parts([counts]), Settings()))
    labels = _read(DATA / "scopes.csv")
    scopes = {label["descriptor_sha256"]: label["scope"] for label in labels if label["corpus"] == corpus}
    scope = pa.array([scopes.get(_hash(descriptor)) for descriptor in answers["descriptor"].to_pylist()])
    seen = answers.select(["descriptor", "words", "merchant_id", "facilitator"])
    return seen.append_column("mcc", answers["mcc_low"]).append_column("scope", scope).filter(scope.is_valid())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cards", type=Path)
    cards = parser.parse_args().cards
    examples = as_examples(pa.concat_tables([labelled(cards, name) for name in ("birmingham", "toronto")]), Settings())
    csv.write_csv(examples, EXAMPLES)
    fit(examples).save(SHIPPED)
    commonest = np.max(pc.value_counts(examples["scope"]).field("counts")) / len(examples)
    print(f"{accuracy_on_unseen(examples):.1%} right on unseen merchants; the commonest scope is {commonest:.1%}")
