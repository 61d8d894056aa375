import numpy as np
import pyarrow as pa

from gpumatch.compute.partitions import Parts, Runner
from gpumatch.places.matching import link, normalize
from gpumatch.places.matching.pairs import numbered


def table(*rows):
    columns = dict.fromkeys(column for row in rows for column in row)
    return pa.table({"id": range(len(rows))} | {column: [row.get(column) for row in rows] for column in columns})


def normalized(records):
    return normalize(numbered(records))


def dealt(records, width, seed=0):
    """Normalized, in partitions, and in another order."""
    order = np.random.default_rng(seed).permutation(len(records))
    return Parts([normalize(numbered(records).take(rows)) for rows in np.array_split(order, width)])


def linked(records, width=1, **options):
    runner = Runner(partitions=width)
    result = link(runner, dealt(records, width, seed=width), **options)
    return runner.gather(result.clusters).sort_by("record"), runner.gather(result.review)


def clusters(records, **options):
    return linked(records, **options)[0]["cluster"].to_pylist()


def at(north, east=0):
    """Coordinates, from metres."""
    return {"lat": 40 + north / 111_195, "lon": -80 + east / 85_180}
