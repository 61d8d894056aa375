"""A signature's scope: a business without shops, a chain of them, or a single one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from gpumatch.compute.text import STRING
from gpumatch.compute.trees import Trees
from gpumatch.compute.words import Words
from gpumatch.errors import InputError
from gpumatch.merchants.answers.ids import ids_of_named
from gpumatch.merchants.settings import Settings
from gpumatch.merchants.words.lexicon import Lexicon
from gpumatch.service.profiles import ENTITY, LOCATION
from gpumatch.service.signing import tidy_text
from gpumatch_kernels.primitives import Array

CHAIN = "chain"
SCOPES = (ENTITY, CHAIN, LOCATION)
_SCOPE_NAMES = pa.array(SCOPES, STRING)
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
_MEANINGS = ("is_person", "is_place", "is_coined", "is_filler")


def evidence_of(seen: pa.Table, settings: Settings) -> dict[str, Array]:
    """Return the model's features, from the columns descriptor, words, merchant_id, facilitator and mcc."""
    descriptors, facilitators = list(map(tidy_text, seen["descriptor"].to_pylist())), seen["facilitator"].to_pylist()
    words, lexicon = Words.of(seen["words"]), Lexicon.of(settings.files)
    meanings, code = lexicon.meanings(words), np.array([int(mcc or -1) for mcc in seen["mcc"].to_pylist()], np.int64)
    is_walk_in = np.array([trade in _WALK_IN_TRADES for trade in [*lexicon.trade_names, None]])
    categories = list(map(_brand_categories(settings).get, seen["merchant_id"].to_pylist()))
    return {
        **{name: _matching(descriptors, pattern) for name, pattern in _IN_DESCRIPTOR.items()},
        **{name: _matching(facilitators, pattern) for name, pattern in _IN_FACILITATOR.items()},
        **{name: words.any(getattr(meanings, name)) for name in _MEANINGS},
        "has_trade": words.any(meanings.trade >= 0),
        "has_walk_in_trade": words.any(is_walk_in[meanings.trade]),
        "words": words.counts,
        "length": np.array(list(map(len, descriptors))),
        "is_brand": np.array([category is not None for category in categories], bool),
        "is_remote_brand": _matching(categories, f"^({REMOTE_CATEGORIES})$"),
        "mcc": code,
        "has_walk_in_code": np.array(
            [any(low <= one <= high for low, high in _WALK_IN_CODES) for one in code.tolist()], bool
        ),
    }


def _matching(texts: Sequence[str | None], pattern: str) -> Array:
    """Mark the texts that a pattern is found in. Arrow would compile it again for every request."""
    search = re.compile(pattern, re.ASCII).search
    return np.array([bool(text and search(text)) for text in texts], bool)


@lru_cache(8)
def _brand_categories(settings: Settings) -> dict[str, str]:
    """Return each brand's category by its id. Of two brands with one id, the first counts."""
    brands = settings.brands().table
    return dict(zip(ids_of_named(brands["name"]).to_pylist()[::-1], brands["category"].to_pylist()[::-1], strict=True))


@dataclass(frozen=True)
class ScopeModel:
    """For each scope, trees that tell it from the other two."""

    trees: Sequence[Trees]

    def predict(self, evidence: dict[str, Array]) -> pa.Array:
        """Return the likeliest scope of each row."""
        matrices = (np.array([evidence[name] for name in trees.names], np.float32).T.ravel() for trees in self.trees)
        return _SCOPE_NAMES.take(np.argmax(list(map(Trees.score, self.trees, matrices)), axis=0))

    @staticmethod
    def load(folder: Path) -> "ScopeModel":
        if not all(path.is_file() for path in _files(folder)):
            raise InputError(f"{folder} holds no scope model; `gpumatch retrain` writes one")
        return ScopeModel([Trees.load(path) for path in _files(folder)])

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for trees, path in zip(self.trees, _files(folder), strict=True):
            trees.save(path)


def _files(folder: Path) -> list[Path]:
    return [folder / f"scope_{scope}.json" for scope in SCOPES]
