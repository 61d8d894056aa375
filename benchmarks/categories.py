"""How often the category is right with no MCC, and how often each kind of brand match is.

python -m benchmarks.categories DATA_FOLDER [statements|shops|matches]...

DATA_FOLDER is that of `scripts.train_categories`, with cards/birmingham.parquet and statements/lines.csv too.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import gpumatch
from benchmarks.harness import Row, argument_parser, publish
from benchmarks.statements import FRESH_LINES, by_layout, read_lines
from gpumatch.compute.device import CPU
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.text import STRING, Text
from gpumatch.merchants.brands.matching import Match
from gpumatch.merchants.enrichment.categories import category_words
from gpumatch.merchants.enrichment.name_model import ODDS, NameModel
from gpumatch.merchants.pipeline import prepare
from gpumatch.merchants.rows.counting import as_counts, count_descriptors, distinct_descriptors
from gpumatch_kernels.primitives import Array
from scripts.labelled_cards import DATA, hash_of, read_rows
from scripts.train_categories import CARD_CORPORA, SETTINGS, fit, other_examples, small_shops


def statements(data: Path) -> Iterator[Row]:
    """Score the shipped model and brands on bank-statement lines. Each layout is standardized as a file of its own."""
    for name, path in (("statement lines", data / "statements" / "lines.csv"), ("fresh lines", FRESH_LINES)):
        marks = []
        for lines in by_layout(read_lines(path)):
            found = gpumatch.standardize([line["descriptor"] for line in lines])["merchant_category"].to_pylist()
            labelled = [(got, line["category"]) for got, line in zip(found, lines, strict=True) if line["category"]]
            marks += [(category is not None, category in accepted.split("|")) for category, accepted in labelled]
        yield _scores(name, *np.array(marks).T)


def shops(data: Path) -> Iterator[Row]:
    """Score each card corpus's merchants that are no brand and have a sure MCC, with a model fitted without it."""
    examples, others = {corpus: small_shops(data, corpus) for corpus in CARD_CORPORA}, other_examples(data)
    for corpus, own in examples.items():
        weights = fit([*others, *(shop for other in CARD_CORPORA if other != corpus for shop in examples[other])])
        judged = [shop for shop in own if shop.source == "sure code"]
        names = Text.of(pa.array([shop.name for shop in judged], STRING))
        found = NameModel(category_words(SETTINGS.files), weights, ODDS).guess(names, names)
        yield _scores(f"small shops, {corpus}", found >= 0, found == [shop.category for shop in judged])


def _scores(what: str, is_answered: Array, is_right: Array) -> Row:
    shares = {
        "answered": is_answered.mean(),
        "right": is_right.mean(),
        "right if answered": is_right[is_answered].mean(),
    }
    return {"on": what, "count": len(is_right)} | {name: f"{share:.3f}" for name, share in shares.items()}


def matches(data: Path) -> Iterator[Row]:
    """Score each kind of match on a model-labelled sample, in which descriptors are named by hash."""
    labels = {
        (row["descriptor_sha256"], row["brand"]): row["is_right"] == "1"
        for row in read_rows(DATA / "brand_matches.csv")
    }
    marks = defaultdict(list)
    for corpus in ("birmingham", *CARD_CORPORA):
        rows, runner = pq.read_table(data / "cards" / f"{corpus}.parquet"), Runner()
        descriptors = distinct_descriptors(runner, Parts([count_descriptors([as_counts(rows["descriptor"])])]))
        prepared = prepare(runner, descriptors, SETTINGS)
        keyed, known = runner.gather(prepared.keyed), SETTINGS.brands(prepared.traits.countries).on(CPU)
        texts = (
            text.to_arrow().to_pylist() for text in (keyed.descriptors.descriptor, known.brands.name.take(keyed.brand))
        )
        for descriptor, brand, match, sureness in zip(*texts, keyed.match, keyed.sureness, strict=True):
            if (is_right := labels.get((hash_of(descriptor), brand))) is not None:
                marks[Match(match), float(sureness)].append(is_right)
    for (kind, sureness), outcomes in sorted(marks.items()):
        yield {
            "match": kind.name.lower(),
            "stated": sureness,
            "count": len(outcomes),
            "right": float(np.mean(outcomes)),
        }


if __name__ == "__main__":
    parts = {part.__name__: part for part in (statements, shops, matches)}
    parser = argument_parser(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    options = parser.parse_args()
    for name in options.parts:
        publish(list(parts[name](options.data)), options.json and options.json.with_stem(f"{options.json.stem}-{name}"))
