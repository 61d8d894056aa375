import numpy as np
import pyarrow as pa

from gpumatch.compute.partitions import Runner
from gpumatch.places.matching import link, normalize
from gpumatch.places.matching.pairs import numbered


def table(*rows):
    columns = dict.fromkeys(column for row in rows for column in row)
    return pa.table({"id": range(len(rows))} | {column: [row.get(column) for row in rows] for column in columns})


def normalized(records):
    return normalize(numbered(records))


def linked(records, width=1, **options):
    """The rows are shuffled, in another way for each number of partitions."""
    order = np.random.default_rng(width).permutation(len(records))
    result = link(Runner(partitions=width), normalized(records).take(order), **options)
    return result.clusters.sort_by("record"), result.review


def clusters(records, **options):
    return linked(records, **options)[0]["cluster"].to_pylist()


def at(north, east=0):
    """Coordinates, from metres."""
    return {"lat": 40 + north / 111_195, "lon": -80 + east / 85_180}
