"""A signature's scope: a business without shops, a chain of them, or a single one."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.text import STRING
from gpumatch.compute.trees import Trees
from gpumatch.compute.words import Words
from gpumatch.errors import InputError
from gpumatch.files.patterns import matches
from gpumatch.merchants.rules.matching import tidied
from gpumatch.merchants.settings import Settings
from gpumatch.merchants.words.lexicon import Lexicon, Meanings
from gpumatch.service.profiles import ENTITY, LOCATION, brands_of
from gpumatch_kernels.primitives import Array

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
    "food cafe bakery sweets bar drinks grocery tobacco lodging parking fuel auto cycling dental optical pharmacy pets "
    "beauty gifts florist garden farm hardware entertainment"
)
_WALK_IN_CODES = ((5200, 5959), (5970, 5999), (7011, 7299), (7523, 7549), (7800, 7999))
_MEANINGS = ("is_person", "is_place", "is_coined", "is_filler")


def evidence_of(seen: pa.Table, settings: Settings) -> dict[str, Array]:
    """From the columns descriptor, words, merchant_id, facilitator and mcc."""
    descriptors, words = tidied(seen["descriptor"]), Words.of(seen["words"])
    lexicon, code = Lexicon.of(settings.files), to_numpy(seen["mcc"].cast(pa.int64()).fill_null(-1))
    meanings, walk_in = Meanings(words, lexicon), np.flatnonzero(np.isin(lexicon.trade_names, _WALK_IN_TRADES.split()))
    category = brands_of(seen["merchant_id"], settings)["category"]
    return {
        **{name: matches(descriptors, pattern) for name, pattern in _IN_DESCRIPTOR.items()},
        **{name: matches(seen["facilitator"], pattern) for name, pattern in _IN_FACILITATOR.items()},
        **{name: words.any(getattr(meanings, name)) for name in _MEANINGS},
        "has_trade": words.any(meanings.trade >= 0),
        "has_walk_in_trade": words.any(np.isin(meanings.trade, walk_in)),
        "words": words.counts,
        "length": to_numpy(pc.utf8_length(descriptors)),
        "is_brand": to_numpy(category.is_valid()),
        "is_remote_brand": matches(category, f"^({REMOTE_CATEGORIES})$"),
        "mcc": code,
        "has_walk_in_code": np.any([(low <= code) & (code <= high) for low, high in _WALK_IN_CODES], axis=0),
    }


@dataclass(frozen=True)
class ScopeModel:
    """For each scope, trees that tell it from the other two."""

    trees: Sequence[Trees]

    def predict(self, evidence: dict[str, Array]) -> pa.Array:
        return pa.array(SCOPES, STRING).take(np.argmax([trees.predict(evidence) for trees in self.trees], axis=0))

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
