"""Fit the reader's probability on real labelled lines, and write it into gpumatch/merchants/data/reader.npz.

    python -m scripts.calibrate_reader LINES.csv...

The files are in the format that `benchmarks.statements` reads. A confidence is this probability times those of the
later stages, so it is their product that is fitted to how often `standardize` is right.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.statements import by_layout, is_right, read_lines
from gpumatch import standardize
from gpumatch.compute.text import STRING, Text
from gpumatch.merchants.corpus.wording import wording_of
from gpumatch.merchants.reading.model import ReaderModel
from gpumatch.merchants.reading.reader import Reader
from gpumatch.merchants.reading.spelling import as_lines
from gpumatch.merchants.words.data_files import DataFiles
from gpumatch_kernels.merchants.reading.signs import SIGN_NAMES, SIGNS, UNIT
from gpumatch_kernels.primitives import Array

PENALTY = 0.15
"""It keeps a sign that few lines have from getting a large weight."""


def observe(paths: list[Path]) -> tuple[Array, Array, Array]:
    """Return each line's signs, the probability that the later stages give it, and whether its answer is right."""
    signs, later = [], []
    outcomes: list[bool] = []
    for lines in (lines for path in paths for lines in by_layout(read_lines(path))):
        descriptors = [line["descriptor"] for line in lines]
        text, answers = Text.of(pa.array(descriptors, STRING)), standardize(descriptors)
        parts = Reader(DataFiles(), wording_of(text, DataFiles())).tag(as_lines(text)).parts
        signs.append(parts.signs.reshape(-1, SIGNS) / UNIT)
        later.append((answers["confidence"].to_numpy() / parts.probabilities).clip(0.01, 0.999))
        outcomes += map(is_right, lines, answers.to_pylist())
    return np.concatenate(signs), np.concatenate(later), np.array(outcomes)


def fit(signs: Array, later: Array, outcomes: Array) -> Array:
    """Return the signs' weights under which the outcomes are likeliest."""

    def loss(weights: Array) -> float:
        confidence = expit(signs @ weights) * later
        return float(PENALTY * (weights[1:] ** 2).sum() - np.log(np.where(outcomes, confidence, 1 - confidence)).sum())

    weights: Array = minimize(loss, np.zeros(SIGNS)).x
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("lines", type=Path, nargs="+")
    weights = fit(*observe(parser.parse_args().lines))
    print(dict(zip(SIGN_NAMES, weights.round(2).tolist(), strict=True)))
    replace(ReaderModel.load(), sign_weights=np.rint(weights * UNIT).astype(np.int64)).save()


if __name__ == "__main__":
    main()
