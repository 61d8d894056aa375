"""Which records are the same place. Start at `linking`."""

from gpumatch.places.matching.linking import COMPARED, Linked, link, neighbours
from gpumatch.places.matching.normalizer import NORMALIZED_FORMAT, normalize
from gpumatch.places.matching.pairs import score_pairs
from gpumatch.places.matching.scoring import load_model

__all__ = ["COMPARED", "NORMALIZED_FORMAT", "Linked", "link", "load_model", "neighbours", "normalize", "score_pairs"]
