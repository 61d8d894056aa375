"""Finding profiles by what a person types: any case, accents or punctuation, part of the name, or a misspelling."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch.catalog import bulk, stored, tables
from gpumatch.catalog.database import cached_until
from gpumatch.catalog.rulings import all_rulings
from gpumatch.catalog.service_tables import profiles
from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.folding import fold
from gpumatch.compute.partitions import Parts, Runner, concatenate
from gpumatch.compute.text import STRING, Text
from gpumatch.merchants.settings import Settings
from gpumatch.names.matches import match_names
from gpumatch.service.profiles import ENTITY, kind_of, read_profiles
from gpumatch.service.review.stakes import stakes_of_merchants
from gpumatch.service.signing import letters, tokens

SAME, STARTS, HOLDS = 4.0, 3.0, 2.0
"""These say how well a name fits. One that is only similar gets its cosine, which is lower."""
LEAST_COSINE, MOST_SIMILAR, SHORTEST_MISSPELT = 0.4, 10, 4
_NAMES = pa.schema({"id": STRING, "name": STRING})


def search_profiles(
    connection: sa.Connection, text: str, kind: str | None, limit: int, settings: Settings
) -> dict[str, Any]:
    """Return the best `profiles`, the most used first among equals, and the `total` that fit."""
    rulings, names = all_rulings(connection), _names(connection)
    fits = _fits(names, text)
    rows = np.flatnonzero(fits)
    best: dict[str, float] = {}
    for found, fit in zip(names["id"].take(rows).to_pylist(), fits[rows].tolist(), strict=True):
        if kind in (None, kind_of(id_ := rulings.current(found))):
            best[id_] = max(fit, best.get(id_, 0))
    stakes = stakes_of_merchants(connection, best)
    ranked = sorted(best, key=lambda id_: (-best[id_], -stakes[id_].transactions, id_))
    listed = [
        profile
        | {"transactions": stakes[profile["id"]].transactions}
        | {"is_same_name": bool(text) and letters(profile["name"]) == letters(text)}
        for profile in read_profiles(connection, ranked[:limit], settings)
    ]
    return {"profiles": listed, "total": len(ranked)}


def _fits(names: pa.Table, text: str) -> np.ndarray:
    """Return how well each name fits, or 0. With no text all fit alike."""
    if not text:
        return np.ones(len(names))
    fits, sought = np.zeros(len(names)), letters(text)
    if len(sought) >= SHORTEST_MISSPELT and len(names):
        asked, runner = pa.chunked_array([[text]], STRING), Runner()
        (matches,) = runner.fetch(
            match_names(runner, Parts([asked]), Parts([names["name"]]), MOST_SIMILAR, LEAST_COSINE, False)
        )
        for batch in matches.batches():
            fits[to_numpy(batch["right_row"])] = to_numpy(batch["score"])
    if sought:
        words = Text.of(names["name"]).translate(fold).to_arrow()
        keys = pc.replace_substring(words, " ", "")
        starts_word = pc.or_(pc.starts_with(keys, sought), pc.match_substring(words, " " + " ".join(tokens(text))))
        fits[to_numpy(pc.match_substring(keys, sought))] = HOLDS
        fits[to_numpy(starts_word)] = STARTS
        fits[to_numpy(pc.equal(keys, sought))] = SAME
    fits[to_numpy(pc.equal(names["id"], text))] = SAME
    return fits


def _names(connection: sa.Connection) -> pa.Table:
    """Return every name that a profile has or had."""
    revision, earlier = _merchants_until_now(connection)
    later = sa.select(tables.runs.c.id).where(tables.runs.c.revision > revision)
    given = all_rulings(connection).given_names
    return concatenate(
        [
            earlier,
            _merchants(connection, tables.merchants.c.run_id.in_(later)),
            bulk.read(connection, sa.select(profiles.c.id, profiles.c.name).where(profiles.c.kind != ENTITY)),
            pa.table([list(given), list(given.values())], schema=_NAMES),
        ]
    )


@cached_until(stored.last_batch)
def _merchants_until_now(connection: sa.Connection) -> tuple[int, pa.Table]:
    return stored.revision(connection), _merchants(connection)


def _merchants(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> pa.Table:
    return stored.merchants_where(connection, *conditions).select([0, 1]).rename_columns(_NAMES.names)
