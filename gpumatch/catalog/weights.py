"""What was learned from the catalog's descriptors, and when to learn it again."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from gpumatch.catalog import bulk, tables
from gpumatch.compute.text import STRING
from gpumatch.merchants.corpus.traits import CorpusTraits
from gpumatch.merchants.grouping.word_use import WordUse
from gpumatch.merchants.settings import Settings
from gpumatch.merchants.words.data_files import SHIPPED

_LAST_FIT = bulk.Query(
    lambda _: tables.finished(tables.weights, "run_id").order_by(tables.runs.c.revision.desc()).limit(1)
)
GROWTH = 1.25
"""A refit reads every descriptor, so refitting at this much growth keeps the total work linear."""
NO_WORDS = pa.schema({"word": STRING, "follows": pa.int64(), "extends": pa.int64()}).empty_table()


@dataclass(frozen=True)
class Weights:
    """What so many descriptors showed of their corpus."""

    traits: CorpusTraits = field(default_factory=CorpusTraits)
    use: WordUse = field(default_factory=lambda: WordUse.from_arrow(NO_WORDS))
    descriptors: int = 0
    fingerprint: str = ""
    """A digest of the brands, word lists and model that they were fitted with."""

    def as_row(self) -> dict[str, Any]:
        """Return the weights as a row of the catalog's table."""
        sink, use = pa.BufferOutputStream(), self.use.to_arrow()
        with pa.ipc.new_stream(sink, use.schema) as writer:
            writer.write_table(use)
        return {
            "customs": json.dumps(asdict(self.traits)),
            "word_use": sink.getvalue().to_pybytes(),
            "descriptors": self.descriptors,
            "fingerprint": self.fingerprint,
        }


def last_fit(connection: sa.Connection) -> int | None:
    """Return the run whose weights are in use."""
    return next((run_id for run_id, _ in _LAST_FIT.rows(connection)), None)


def load_weights(connection: sa.Connection) -> Weights:
    """Return the weights in use, or those of an empty catalog."""
    row = connection.execute(tables.weights.select().where(tables.weights.c.run_id == last_fit(connection))).first()
    if row is None:
        return Weights()
    traits = CorpusTraits(**{name: _as_tuples(value) for name, value in json.loads(row.customs).items()})
    use = WordUse.from_arrow(pa.ipc.open_stream(row.word_use).read_all())
    return Weights(traits, use, row.descriptors, row.fingerprint)


def fingerprint_of(settings: Settings) -> str:
    """Return a digest of the brands, word lists and model of a run."""
    given = [text for _, text in settings.files.added], settings.own
    return hashlib.sha256(_digest_of_data(settings.model) + repr(given).encode()).hexdigest()


@cache
def _digest_of_data(model: Path) -> bytes:
    return hashlib.sha256(b"".join(path.read_bytes() for path in (*sorted(SHIPPED.glob("*.*")), model))).digest()


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value
