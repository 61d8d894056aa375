"""Fit the model that tells a category from a name's words: python -m scripts.train_categories DATA

DATA holds the public corpora cards/toronto.parquet and cards/delaware.parquet, whose merchants are labelled by their
MCCs, and places/seattle.records.parquet, whose places have categories. The brand table and
scripts/data/shop_names.txt add to them.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from gpumatch.compute.device import CPU
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.text import STRING, Text
from gpumatch.compute.words import Words
from gpumatch.merchants.enrichment.categories import (
    CATEGORIES,
    category_words,
    code_categories,
    listed_words,
    named_categories,
)
from gpumatch.merchants.enrichment.listed import brand_categories
from gpumatch.merchants.enrichment.name_model import UNITS, WEIGHTS
from gpumatch.merchants.pipeline import find_merchants
from gpumatch.merchants.rows.counting import as_counts, count_descriptors
from gpumatch.merchants.settings import Settings
from gpumatch.merchants.words.compared import match_words
from gpumatch_kernels.merchants import categories as layout
from gpumatch_kernels.primitives import Array
from scripts.labelled_cards import DATA, read_rows

CARD_CORPORA = ("toronto", "delaware")
SETTINGS = Settings()
NO_BUSINESSES = ("_stop", "_entrance", "leisure", "waste_basket", "post_box")
"""These parts of Seattle's categories mark what has a street's or a park's name."""
WEIGHT_OF_SOURCE = {"sure code": 1.0, "vague code": 0.3, "place": 0.5, "brand": 0.2, "written": 1.5}
BALANCE = 0.5
"""How far the categories' weights are evened out, from 0 for not at all to 1 for wholly."""
SURE_WORD_IS_RIGHT, HINT_IS_RIGHT, IMAGINED_NAMES = 0.85, 0.4, 50
WORD_SCALE, GRAM_SCALE = 0.6, 0.3
"""A smaller feature is held nearer to zero, so the model trusts the vocabulary before what it has memorized."""
FEWEST_USES = 2


class Example(NamedTuple):
    name: str
    category: int
    source: str
    """A key of WEIGHT_OF_SOURCE."""


def small_shops(data: Path, corpus: str) -> list[Example]:
    """Return a card corpus's merchants that are no brand, each with the commonest category of its MCCs."""
    rows = pq.read_table(data / "cards" / f"{corpus}.parquet")
    codes = rows["mcc"].to_pylist() if "mcc" in rows.column_names else _codes_of(rows["mcc_description"].to_pylist())
    counts = count_descriptors([as_counts(rows["descriptor"])])
    answers = (runner := Runner()).gather(find_merchants(runner, Parts([counts]), SETTINGS))
    brands = {None, *SETTINGS.brands().table["merchant_id"].to_pylist()}
    found = answers.select(["descriptor", "merchant_id", "merchant_name"]).to_pylist()
    name_of = {row["descriptor"]: row["merchant_name"] for row in found if row["merchant_id"] not in brands}
    sure, suggested = code_categories(SETTINGS.files)
    votes: dict[str, Counter[tuple[int, str]]] = defaultdict(Counter)
    for descriptor, code in dict.fromkeys(zip(rows["descriptor"].to_pylist(), codes, strict=True)):
        if descriptor in name_of and code and suggested[code] >= 0:
            votes[name_of[descriptor]][int(suggested[code]), "sure code" if sure[code] >= 0 else "vague code"] += 1
    return [Example(name, *labels.most_common(1)[0][0]) for name, labels in votes.items()]


def _codes_of(descriptions: list[str]) -> list[int | None]:
    known = {row["description_starts"]: int(row["mcc"]) for row in read_rows(DATA / "code_descriptions.csv")}
    return [
        next((code for start, code in known.items() if text.lower().startswith(start)), None) for text in descriptions
    ]


def other_examples(data: Path) -> list[Example]:
    """Return the examples that come from no card corpus."""
    return [*_places(data / "places" / "seattle.records.parquet"), *_brands(), *_written()]


def _places(path: Path) -> Iterator[Example]:
    """Yield the places whose own category, such as `Coffee & Tea`, has a sure word of the vocabulary."""
    places = pq.read_table(path, columns=["name", "category"]).drop_null().to_pylist()
    listed, senses, _ = listed_words(SETTINGS.files)
    is_sure = senses < layout.CATEGORY_COUNT
    category_of = dict(zip(listed.filter(is_sure).to_pylist(), senses[is_sure].tolist(), strict=True))
    for name, label in dict.fromkeys((place["name"], place["category"].split(";")[0]) for place in places):
        words = label.upper().replace("_", " ").split()
        spellings = ["-".join(words), *(form for word in words[::-1] for form in (word, word.removesuffix("S")))]
        known = [category_of[spelling] for spelling in spellings if spelling in category_of]
        if known and not label.endswith(NO_BUSINESSES):
            yield Example(name, known[0], "place")


def _brands() -> Iterator[Example]:
    table = SETTINGS.brands().table
    categories = brand_categories(table, named_categories(SETTINGS.files)).tolist()
    return (
        Example(name, category, "brand") for name, category in zip(table["name"].to_pylist(), categories, strict=True)
    )


def _written() -> Iterator[Example]:
    for line in (DATA / "shop_names.txt").read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            category, names = line.split("\t")
            yield from (Example(name, CATEGORIES.index(category), "written") for name in names.split("|"))


def features_of(names: list[str]) -> sparse.csr_matrix:
    """Return how often each name has each feature."""
    words = Words.of(match_words(Text.of(pa.array(names, STRING))))
    table = np.full(len(names) * layout.MOST_FEATURES, -1)
    CPU.launch(layout.write_features, len(names), words.buffers, category_words(SETTINGS.files), table)
    (places,) = (table >= 0).nonzero()
    entries = np.ones(len(places), np.float32), (places // layout.MOST_FEATURES, table[places])
    return sparse.csr_matrix(entries, shape=(len(names), layout.FEATURE_COUNT))


def vocabulary_prior() -> tuple[sparse.csr_matrix, Array, Array]:
    """Return features, categories and weights of imagined names that have one vocabulary word and nothing else.

    They say how far to trust the vocabulary where real examples are few, as they are for most categories.
    """
    count = layout.CATEGORY_COUNT
    way, sense, category = np.indices((layout.WAYS, layout.SENSES, count)).reshape(3, -1)
    is_plain = np.isin(way, (layout.WHOLE, layout.CUT_SHORT, layout.STARTS_WORD, layout.INSIDE_WORD, layout.ENDS_WORD))
    right = np.where(sense < count, SURE_WORD_IS_RIGHT, HINT_IS_RIGHT) * np.where(is_plain, 1, 0.5)
    shares = np.where(category == sense % count, right, (1 - right) / (count - 1)) * (way != layout.CLOSING)
    (whole,) = (way == layout.WHOLE).nonzero()  # a name's only word is also its closing one
    rows = np.concatenate([np.arange(len(way)), whole])
    columns = np.concatenate([way * layout.SENSES + sense, layout.CLOSING * layout.SENSES + sense[whole]])
    features = sparse.csr_matrix((np.ones(len(rows), np.float32), (rows, columns)), (len(way), layout.FEATURE_COUNT))
    return features, category, shares * IMAGINED_NAMES


def fit(examples: Iterable[Example]) -> Array:
    """Return the weights of a logistic regression, as `NameModel` holds them."""
    names, categories, sources = map(list, zip(*examples, strict=True))
    # The sources have far more restaurants than anything else, which says little about an unknown name elsewhere.
    importance = np.array([WEIGHT_OF_SOURCE[source] for source in sources])
    totals = np.bincount(categories, importance, layout.CATEGORY_COUNT)
    importance *= (totals.mean() / totals[categories]) ** BALANCE
    imagined, their_categories, their_importance = vocabulary_prior()
    features = sparse.vstack([features_of(names), imagined], "csr")
    scales = np.ones(layout.FEATURE_COUNT, np.float32)
    scales[layout.FIRST_WORD_FEATURE :], scales[layout.FIRST_GRAM_FEATURE :] = WORD_SCALE, GRAM_SCALE
    (used,) = (features.getnnz(axis=0) >= FEWEST_USES).nonzero()
    model = LogisticRegression(fit_intercept=False, tol=2e-4, max_iter=300)
    model.fit(
        features[:, used] @ sparse.diags(scales[used]),
        [*categories, *their_categories],
        [*importance, *their_importance],
    )
    weights = np.zeros((layout.FEATURE_COUNT, layout.CATEGORY_COUNT), np.int8)
    weights[used] = np.clip((model.coef_ * scales[used]).T * UNITS, -127, 127).round()
    return weights.ravel()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    examples = [*other_examples(data), *(shop for corpus in CARD_CORPORA for shop in small_shops(data, corpus))]
    np.save(WEIGHTS, fit(examples))
    print(f"Fitted on {dict(Counter(example.source for example in examples))}")
