"""The catalog's log of rulings on places."""

import json
import time
from dataclasses import asdict

import sqlalchemy as sa

from gpumatch.catalog.places import tables
from gpumatch.places.rulings import Pair, PlaceRulings
from gpumatch.places.undoing import RestorePoint


def rulings_after(connection: sa.Connection, last: int) -> tuple[PlaceRulings, int]:
    """Return the rulings that were added after the one numbered `last`, and the number of the newest."""
    rulings = PlaceRulings()
    query = sa.select(tables.rulings).where(tables.rulings.c.id > last).order_by(tables.rulings.c.id)
    for row in connection.execute(query):
        about, last = json.loads(row.about), row.id
        if "pair" in about:
            (left_source, left_id), (right_source, right_id) = about["pair"]
            rulings.pairs[(left_source, left_id), (right_source, right_id)] = row.accepted
        else:
            place, name, value = about["value"]
            rulings.values[place, name, value] = row.accepted
    return rulings, last


def add_rulings(connection: sa.Connection, rulings: PlaceRulings, who: str, before: RestorePoint | None = None) -> None:
    kept = {"before": asdict(before)} if before else {}
    pairs = [({"pair": pair, **kept}, accepted) for pair, accepted in rulings.pairs.items()]
    values = [({"value": value}, accepted) for value, accepted in rulings.values.items()]
    rows = [{"about": json.dumps(about), "accepted": accepted} for about, accepted in (*pairs, *values)]
    if rows:
        connection.execute(tables.rulings.insert().values(who=who, made_at=time.time()), rows)


def restore_point(connection: sa.Connection, pair: Pair, accepted: bool | None) -> RestorePoint | None:
    """Return the state before the last ruling on a pair, if it was kept and the pair was then ruled this way."""
    start = json.dumps({"pair": pair}).removesuffix("}")
    query = sa.select(tables.rulings).where(sa.func.substr(tables.rulings.c.about, 1, len(start)) == start)
    newest_first = connection.execute(query.order_by(tables.rulings.c.id.desc()).limit(2)).all()
    former = newest_first[1].accepted if len(newest_first) > 1 else None
    before = json.loads(newest_first[0].about).get("before") if newest_first else None
    return RestorePoint(**before) if before and former == accepted else None
