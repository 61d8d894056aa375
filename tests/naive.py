"""Slow, obvious versions of what the engine does fast, and names to try them on."""

import math
import random
from collections import Counter

import numpy as np

from gpumatch.compute.folding import fold

WORDS = (
    *("north", "star", "auto", "glass", "city", "café", "Ünion", "bank", "76", "b&q", "shell", "shellfish"),
    *("老王", "面馆", "магнит", "ltd", "inc", "of", "the", "😀", "a"),
)


def random_names(count, seed):
    """Full of copies, near copies, ties, short names and nulls."""
    rng = random.Random(seed)
    names = [" ".join(rng.choices(WORDS, k=rng.choice([1, 2, 2, 3, 4, 30]))) for _ in range(count)]
    return [
        rng.choice([None, "", " ", "--", name.upper(), name[:-1]]) if rng.random() < 0.2 else name for name in names
    ]


def key_of(name):
    return " ".join("".join(map(fold, name or "")).split()) or (name or "").strip()


def trigrams(key):
    return Counter(f" {key} "[at : at + 3] for at in range(len(key)))


def scores_between(left, right):
    keys = {key_of(name) for name in left + right} - {""}
    frequency = Counter(gram for key in keys for gram in trigrams(key))
    column = {gram: at for at, gram in enumerate(frequency)}

    def vectors(names):
        rows = np.zeros((len(names), len(column)))
        for row, name in zip(rows, names, strict=True):
            for gram, count in trigrams(key_of(name)).items():
                row[column[gram]] = count * (math.log((1 + len(keys)) / (1 + frequency[gram])) + 1)
            row /= np.linalg.norm(row) or 1
        return rows

    return vectors(left) @ vectors(right).T


def assert_is_top_k(queries, rows, found, scores, k, threshold, slack):
    """The found pairs are each query's k best in the dense `scores`, as far as `slack` lets us tell."""
    np.testing.assert_allclose(found, scores[queries, rows], atol=slack)
    assert list(zip(queries, -found, rows, strict=True)) == sorted(zip(queries, -found, rows, strict=True))
    assert len(set(zip(queries, rows, strict=True))) == len(rows)
    assert (found > 0).all()
    assert (found >= threshold - 1.1e-6).all()
    for query, row_scores in enumerate(scores):
        kept, kept_scores = rows[queries == query], found[queries == query]
        assert len(kept) <= k
        left_out = np.setdiff1d(np.arange(len(row_scores)), kept)
        bar = kept_scores[-1] if len(kept) == k else threshold
        assert (row_scores[left_out] <= bar + slack).all()
        if len(kept) == k:
            assert not (row_scores[left_out[left_out < kept[-1]]] == row_scores[kept[-1]]).any(), (
                "ties go to lower rows"
            )
