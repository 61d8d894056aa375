"""Guessing a signature's scope: a business without shops, a chain of them, or a single one.

The classifier is weak. It is right for 76% of the real merchants that are left out of its model-labelled examples.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gpumatch.compute.text import STRING
from gpumatch.compute.trees import Trees
from gpumatch.compute.words import Words
from gpumatch.errors import InputError
from gpumatch.merchants.settings import Settings
from gpumatch.merchants.words.lexicon import Lexicon
from gpumatch.service.profiles import ENTITY, LOCATION, brands_by_id
from gpumatch.service.signing import tidy_text

CHAIN = "chain"
SCOPES = (ENTITY, CHAIN, LOCATION)
SHIPPED = Path(__file__).parents[1] / "data"
REMOTE_CATEGORIES = (
    "software|utilities|airline|telecom|books & news|education|insurance|travel|marketplace|lab supplies|government|"
    "shipping|streaming|association|advertising|charity|printing|food delivery|medical supplies|tickets|gambling|"
    "transport"
)
_IN_DESCRIPTOR = {
    "has_digit": "[0-9]",
    "has_store": "#|[ -][A-Z]?[0-9]{2,5}( |$)",
    "has_reference": "[0-9]{7}|[0-9][A-Z]+[0-9]",
    "has_star": r"\*",
    "has_domain": r"WWW|\.(COM|CO|CA|ORG|NET|GOV|IO)\b",
    "has_suffix": r" (LTD|LIMITED|INC|LLC|PLC|CORP|CO|UK|CANADA)\b",
}
_IN_FACILITATOR = {"by_till": "Square|Toast|SumUp|Zettle|Clover", "by_anyone": "."}
_WALK_IN_TRADES = (
    *("food", "cafe", "bakery", "sweets", "bar", "drinks", "grocery", "tobacco", "lodging", "parking", "fuel", "auto"),
    *("cycling", "dental", "optical", "pharmacy", "pets", "beauty", "gifts", "florist", "garden", "farm", "hardware"),
    "entertainment",
)
_WALK_IN_CODES = ((5200, 5959), (5970, 5999), (7011, 7299), (7523, 7549), (7800, 7999))
_compiled = cache(lambda pattern: re.compile(pattern, re.ASCII))
_MEANINGS = ("is_person", "is_place", "is_coined", "is_filler")


def evidence_of(seen: Mapping[str, list[Any]], settings: Settings) -> dict[str, Any]:
    """Return the model's features, from the columns descriptor, words, merchant_id, facilitator and mcc."""
    descriptors, codes = list(map(tidy_text, seen["descriptor"])), [int(mcc or -1) for mcc in seen["mcc"]]
    words, lexicon = Words.of(pa.array(seen["words"], STRING)), Lexicon.of(settings.files)
    meanings, brands = lexicon.meanings(words), list(map(brands_by_id(settings).get, seen["merchant_id"]))
    is_walk_in = np.array([trade in _WALK_IN_TRADES for trade in [*lexicon.trade_names, None]])
    of_words = {name: getattr(meanings, name) for name in _MEANINGS}
    of_words |= {"has_trade": meanings.trade >= 0, "has_walk_in_trade": is_walk_in[meanings.trade]}
    return {
        **{name: _matching(descriptors, pattern) for name, pattern in _IN_DESCRIPTOR.items()},
        **{name: _matching(seen["facilitator"], pattern) for name, pattern in _IN_FACILITATOR.items()},
        **{name: np.logical_or.reduceat(marked, words.offsets[:-1]) for name, marked in of_words.items()},
        "words": words.counts,
        "length": list(map(len, descriptors)),
        "is_brand": list(map(bool, brands)),
        "is_remote_brand": _matching([brand and brand["category"] for brand in brands], f"^({REMOTE_CATEGORIES})$"),
        "mcc": codes,
        "has_walk_in_code": [any(low <= code <= high for low, high in _WALK_IN_CODES) for code in codes],
    }


def _matching(texts: Sequence[Any], pattern: str) -> list[bool]:
    """Mark the texts that a pattern is found in. Arrow would compile it again for every request."""
    search = _compiled(pattern).search
    return [bool(text and search(text)) for text in texts]


@dataclass(frozen=True)
class ScopeModel:
    """It has trees for each scope, which tell that scope from the other two by the same features."""

    trees: Sequence[Trees]

    def predict(self, evidence: Mapping[str, Any]) -> list[str]:
        """Return the likeliest scope of each row."""
        matrix = np.array([evidence[name] for name in self.trees[0].names], np.float32).T.ravel()
        return [SCOPES[best] for best in np.array([trees.score(matrix) for trees in self.trees]).argmax(0).tolist()]

    @staticmethod
    def load(folder: Path) -> "ScopeModel":
        found = [Trees.load(path) for path in _files(folder) if path.is_file()]
        if len(found) < len(SCOPES) or any(trees.names != found[0].names for trees in found):
            raise InputError(f"{folder} holds no scope model; `gpumatch retrain` writes one")
        return ScopeModel(found)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for trees, path in zip(self.trees, _files(folder), strict=True):
            trees.save(path)


def _files(folder: Path) -> list[Path]:
    return [folder / f"scope_{scope}.json" for scope in SCOPES]
