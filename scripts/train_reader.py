"""Fit the reader's models, and write them to gpumatch/merchants/data/reader.npz.

    pip install -e '.[train-reader]'
    python -m scripts.train_reader DATA_FOLDER

The tags and the types are fitted on made-up statements. Their shops are the descriptors of the corpora in `cards/`, but
for those in its `*.labels.csv`, which judge the result. Some of their billers are from the lists of companies in
`names/`, of which half are kept out. The probability keeps its weights until `scripts.calibrate_reader` is run.
"""

import argparse
import re
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from random import Random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from benchmarks.statements import COMPANY_LISTS, is_kept_out, read_companies
from gpumatch.compute.arrays import offsets_of
from gpumatch.compute.device import CPU
from gpumatch.compute.text import STRING, Text
from gpumatch.merchants.corpus.wording import wording_of
from gpumatch.merchants.reading.model import SCALE, SHIPPED_MODEL, ReaderModel, cell_offsets
from gpumatch.merchants.reading.reader import Reader, Tagged
from gpumatch.merchants.reading.record import TYPES, LearnedWording
from gpumatch.merchants.words.data_files import DataFiles
from gpumatch_kernels.merchants.reading import tokens as t
from gpumatch_kernels.merchants.reading.signs import SIGNS
from gpumatch_kernels.merchants.reading.weights import FEATURES, LARGEST_SUM, list_features
from gpumatch_kernels.primitives import Array
from scripts.labelled_cards import read_rows
from scripts.statements import lines as purpose
from scripts.statements.files import made_up_files
from scripts.statements.lines import Line
from scripts.statements.sources import RealNames, usable_names

TAG_TEMPLATES = (
    "word", "word-1", "word+1", "word mark", "word mark+1", "ending",
    "shape case", "shape-1 mark sort", "shape+1 mark+1 sort", "case-1 case mark", "case case+1 mark+1",
    "wording lexical", "wording-1 mark", "wording+1 mark+1", "wording shape", "wording before", "wording after",
    "lexical mark+1", "lexical-1 place", "place lexical", "place place+1 back", "place-1 place mark",
    "place back line", "place+1 place+2 mark+1", "brand lexical", "brand-1 brand", "brand before",
    "gap sort", "gap+1 sort", "mark mark+1 sort", "sort-1 sort mark", "sort sort+1 mark+1", "sort-2 sort-1 sort",
    "sort sort+1 sort+2", "before sort", "after sort", "before after", "at back line", "at sort mark+1",
    "back sort line", "learned sort", "learned-1 learned mark", "learned learned+1 mark+1", "learned at back",
    "run mark+1", "column mark", "label sort", "label mark at", "echo sort",
    "before mark sort", "wording wording+1 mark+1", "wording-1 wording mark", "run before",
)  # fmt: skip
TYPE_TEMPLATES = (
    "word role", "word-1 word", "word role back", "word party", "wording role lexical", "kind role party",
    "kind role at", "kind role shape", "kind-1 kind role", "kind role sort+1", "sort role", "wording lexical",
    "strong_kind", "strong_kind party", "strong_kind weak_kind party", "weak_kind party",
    "strong_kind named_kind party", "strong_kind named_kind place", "strong_kind weak_kind place",
)  # fmt: skip
FITS, LINES = 2, 90_000
COMPANIES, LONGEST_COMPANY = 6000, 45
EPOCHS = 7
LEFT_OUT, WORDS_LEFT_OUT = 0.08, 0.25
TO_LOG_ODDS = 7
"""Passive-aggressive training gives small weights. So many times as large, their sums are about log-odds."""
FEWEST_USES = 3
LARGEST_WEIGHT = LARGEST_SUM // len(TAG_TEMPLATES)
MOST_TAG_FEATURES, MOST_TYPE_FEATURES = 45_000, 15_000
MOST_FEATURES = 65_000
"""A feature's row of weights is stored in 16 bits."""
_TAGS_OF_PURPOSE = {
    purpose.WORDING: (t.WORDING_BEFORE, t.WORDING_AFTER),
    purpose.REFERENCE: (t.REFERENCE_BEFORE, t.REFERENCE_AFTER),
    purpose.PERSON: (t.PERSON_BEFORE, t.PERSON_AFTER),
    purpose.OTHER: (t.OTHER_BEFORE, t.OTHER_AFTER),
    purpose.FACILITATOR: (t.FACILITATOR, t.WORDING_AFTER),
    purpose.TOWN: (t.OTHER_BEFORE, t.TOWN_REST),
    purpose.REGION: (t.OTHER_BEFORE, t.REGION),
}
File = tuple[Sequence[Line], Text, LearnedWording]


def card_names(cards: Path) -> list[str]:
    """Return the descriptors that made-up lines may use."""
    held_out = {row["descriptor"] for path in cards.glob("*.labels.csv") for row in read_rows(path)}
    tables = [pq.read_table(path, columns=["descriptor"]) for path in sorted(cards.glob("*.parquet"))]
    descriptors = {text for table in tables for text in table["descriptor"].unique().drop_null().to_pylist()}
    return usable_names(list(descriptors - held_out))


def company_names(folder: Path) -> list[str]:
    """Return the companies that made-up lines may use: as many from each list, and none that judge the result."""
    chosen = []
    for file in COMPANY_LISTS:
        usable = [
            name for name in read_companies(folder / file) if len(name) <= LONGEST_COMPANY and not is_kept_out(name)
        ]
        chosen += Random(0).sample(usable, min(len(usable), COMPANIES))
    return chosen


def as_file(lines: Sequence[Line]) -> File:
    text = Text.of(pa.array([line.text for line in lines], STRING))
    return lines, text, wording_of(text, DataFiles()) if len(lines) > 1 else ()


def tagged(file: File, model: ReaderModel) -> Tagged:
    return Reader(DataFiles(), file[2], model).tag(file[1])


def features_of(cells: Array, tokens: Array, templates: Sequence[str], skipped: int = 0) -> Array:
    """Return a row of features for each token, without the first few."""
    features = np.empty(len(tokens) * len(templates), np.int32)
    CPU.launch(list_features, len(tokens), cells, tokens, cell_offsets(templates), features)
    return features.reshape(len(tokens), len(templates))[:, skipped:]


def true_tags(line: Line, starts: Array, forms: Array) -> list[int]:
    """Return the tags of a made-up line's tokens."""
    purposes = [line.purposes[start] for start in starts]
    name = [at for at, letter in enumerate(purposes) if letter == purpose.NAME] or [len(purposes)]
    tags = []
    for at, (letter, form) in enumerate(zip(purposes, forms, strict=True)):
        if name[0] <= at <= name[-1]:
            tags.append([[t.NAME_INSIDE, t.NAME_END], [t.NAME_START, t.WHOLE_NAME]][at == name[0]][at == name[-1]])
        elif letter == purpose.TOWN and at > name[-1] and purposes[at - 1] != purpose.TOWN:
            tags.append(t.TOWN_START)
        else:
            is_number = form >= t.NUMBER and letter in (purpose.WORDING, purpose.OTHER)
            tags.append(_TAGS_OF_PURPOSE[purpose.REFERENCE if is_number else letter][at > name[-1]])
    return tags


def fit_tags(files: Sequence[File], blank: ReaderModel) -> ReaderModel:
    """Return a model with the tags' weights, which CRFsuite fits by averaged passive-aggressive steps."""
    features, tags = [], []
    for file in files:
        tokens = tagged(file, blank).tokens
        (line, positions), cells = tokens.positions(), tokens.buffers.cells
        features.append(features_of(cells, positions, TAG_TEMPLATES))
        for row, made_up in enumerate(file[0]):
            own = positions[line == row]
            tags.append(true_tags(made_up, cells[own + t.START], cells[own + t.FORM]))
    rows = np.concatenate(features)
    uses = np.bincount(rows.ravel())
    names = np.full(len(uses), b"", object)
    names[uses >= FEWEST_USES] = [b"%d" % feature for feature in np.flatnonzero(uses >= FEWEST_USES)]
    # Other banks have other words, so the tagger must often do without some of its features.
    left_out = [WORDS_LEFT_OUT if "word" in re.split("[-+ ]", template) else LEFT_OUT for template in TAG_TEMPLATES]
    random = np.random.default_rng(0)

    crfsuite = import_module("pycrfsuite")
    trainer = crfsuite.Trainer("pa", {"max_iterations": EPOCHS, "feature.possible_transitions": True}, verbose=False)
    for start, of_line in zip(offsets_of(np.array(list(map(len, tags)))), tags, strict=False):
        named = names[rows[start : start + len(of_line)]]
        named[random.random(named.shape) < left_out] = b""
        trainer.append([list(filter(None, of_token)) for of_token in named.tolist()], list(map(str, of_line)))
    with tempfile.TemporaryDirectory() as folder:
        trainer.train(f"{folder}/tags")
        with crfsuite.Tagger().open(f"{folder}/tags") as tagger:
            fitted = tagger.info()
    transitions, weights = np.zeros((t.TAGS, t.TAGS)), np.zeros((len(uses), t.TAGS), np.float32)
    for table, entries in ((transitions, fitted.transitions), (weights, fitted.state_features)):
        for (row, tag), weight in entries.items():
            table[int(row), int(tag)] = weight * TO_LOG_ODDS
    kept = _weightiest(weights, MOST_TAG_FEATURES)
    return replace(blank, features=kept, weights=_whole(weights[kept]), transitions=_whole(transitions))


def fit_types(files: Sequence[File], model: ReaderModel) -> ReaderModel:
    """Return the model with the types' weights too, fitted on the tags that it gives."""
    features, sizes, types = [], [], []
    for file in files:
        tokens = tagged(file, model).tokens
        (line, positions), cells = tokens.positions(), tokens.buffers.cells
        blanks = tokens.buffers.offsets[:-1] + t.FIRST - t.STEP
        is_judged = cells[blanks + t.PARTY] > 0  # the others are only names
        is_word = (cells[positions + t.FORM] == t.LETTERS) & is_judged[line]
        positions = np.sort(np.concatenate([positions[is_word], blanks[is_judged]]))
        types += [TYPES.index(file[0][row].type) for row in np.flatnonzero(is_judged).tolist()]
        features.append(features_of(cells, positions, TAG_TEMPLATES + TYPE_TEMPLATES, len(TAG_TEMPLATES)).ravel())
        sizes.append((np.bincount(line[is_word], minlength=len(blanks))[is_judged] + 1) * len(TYPE_TEMPLATES))
    seen, columns, uses = np.unique(np.concatenate(features), return_inverse=True, return_counts=True)
    (common,) = (uses >= FEWEST_USES).nonzero()
    matrix = sparse.csr_matrix((np.ones(len(columns), np.float32), columns, offsets_of(np.concatenate(sizes))))
    fitted = LogisticRegression(C=0.5, fit_intercept=False, max_iter=300, tol=3e-4).fit(matrix[:, common], types)
    weights = np.pad(fitted.coef_.T, ((0, 0), (0, t.TAGS - len(TYPES))))
    kept = _weightiest(weights, MOST_TYPE_FEATURES)
    features_kept = np.concatenate([model.features, seen[common[kept]] + FEATURES])
    return replace(model, features=features_kept, weights=np.concatenate([model.weights, _whole(weights[kept])]))


def _weightiest(weights: Array, count: int) -> Array:
    sizes = np.abs(weights).max(axis=1)
    order = np.argsort(-sizes, kind="stable")[:count]
    return np.sort(order[sizes[order] * SCALE >= 2]).astype(np.int32)


def _whole(weights: Array) -> Array:
    whole: Array = np.rint(weights * SCALE).clip(-LARGEST_WEIGHT, LARGEST_WEIGHT).astype(np.int16)
    return whole


def fit(names: RealNames, lines: int, seed: int) -> ReaderModel:
    """Return new models of the tags and the types, with the shipped weights of the probability."""
    signs = ReaderModel.load().sign_weights if SHIPPED_MODEL.exists() else np.zeros(SIGNS, np.int64)
    templates = np.array(TAG_TEMPLATES), np.array(TYPE_TEMPLATES)
    no_weights = np.zeros((0, t.TAGS), np.int16)
    blank = ReaderModel(*templates, np.zeros(0, np.int32), no_weights, np.zeros((t.TAGS, t.TAGS), np.int16), signs)
    # The last files are kept from the tagger, so that the types are fitted on some of its mistakes too.
    files = [as_file(lines) for lines in made_up_files(names, lines, seed) if lines]
    return fit_types(files, fit_tags(files[: len(files) * 5 // 6], blank))


def averaged(models: Sequence[ReaderModel]) -> ReaderModel:
    """Return the mean of some models. It errs less than any one, whose weights owe much to the lines that it drew."""
    features = np.unique(np.concatenate([model.features for model in models]))
    weights = np.zeros((len(features), t.TAGS))
    for model in models:
        weights[np.searchsorted(features, model.features)] += model.weights / (SCALE * len(models))
    transitions = np.mean([model.transitions for model in models], axis=0) / SCALE
    kept = _weightiest(weights, MOST_FEATURES)
    return replace(models[0], features=features[kept], weights=_whole(weights[kept]), transitions=_whole(transitions))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--lines", type=int, default=LINES, help="how many lines to make up for each fit")
    options = parser.parse_args()
    names = RealNames(card_names(options.data / "cards"), company_names(options.data / "names"))
    averaged([fit(names, options.lines, seed) for seed in range(FITS)]).save()


if __name__ == "__main__":
    main()
