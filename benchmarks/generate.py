"""A seeded file of card transactions whose merchants are known.

    python -m benchmarks.generate ROWS DISTINCT -o FILE.parquet [--seed N]

The truth (descriptor, merchant, rows) goes to FILE.truth.parquet. Memory grows with DISTINCT, not with ROWS.
The names come from gpumatch's own word lists, so accuracy here says less than accuracy on real descriptors.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.random import Generator

from benchmarks.synthetic.descriptors import Merchants
from benchmarks.synthetic.draws import skewed
from benchmarks.synthetic.skew import Skew, draw_skew
from gpumatch.errors import InputError

ROWS_PER_GROUP = 1_000_000
ROWS_PER_ACCOUNT = 250
FIRST_DAY = np.datetime64("2024-01-01")
# Commonest first.
MCCS = np.array(
    [5812, 5814, 5411, 5999, 5541, 5499, 7230, 5651, 5813, 7538, 8011, 5912, 7011, 5734, 5251, 8021, 4121, 7997, 8398],
    np.int16,
)
SCHEMA = pa.schema(
    {"descriptor": pa.string(), "amount": pa.float64(), "mcc": pa.int16(), "account": pa.int64(), "date": pa.date32()}
)


def truth_path(path: Path) -> Path:
    return path.with_suffix(".truth.parquet")


def generate(rows: int, distinct: int, path: Path, seed: int = 0) -> Path:
    """Write `rows` transactions with exactly `distinct` descriptors to `path`, and return the truth's path."""
    if not 1 <= distinct <= rows:
        raise InputError(f"{rows:,} rows cannot hold {distinct:,} distinct descriptors")
    rng = np.random.default_rng(seed)
    with pq.ParquetWriter(path, SCHEMA) as writer, ThreadPoolExecutor(1) as drawing:
        skew = draw_skew(rng, rows, distinct)
        merchants = Merchants(rng, skew.variants)
        descriptors = merchants.descriptors(skew.merchant)
        truth = {"descriptor": descriptors, "merchant": merchants.names.take(skew.merchant), "rows": skew.rows}
        pq.write_table(pa.table(truth), truth_path(path))

        groups = row_groups(rng, descriptors, skew)
        upcoming = drawing.submit(next, groups, None)
        while (group := upcoming.result()) is not None:
            upcoming = drawing.submit(next, groups, None)
            writer.write_table(group)
    return truth_path(path)


def row_groups(rng: Generator, descriptors: pa.Array, skew: Skew) -> Iterator[pa.Table]:
    """Deal the rows out to the groups like cards, and shuffle each group."""
    merchants = len(skew.variants)
    mcc = MCCS[skewed(rng, len(MCCS), merchants)][skew.merchant]
    usual_amount = rng.lognormal(3.2, 0.9, merchants)[skew.merchant]
    ends = np.cumsum(skew.rows)
    rows = int(ends[-1])
    groups = -(-rows // ROWS_PER_GROUP)
    for group in range(groups):
        chosen = rng.permutation(np.searchsorted(ends, np.arange(group, rows, groups), side="right"))
        size = len(chosen)
        columns = [
            descriptors.take(chosen),
            np.round(usual_amount[chosen] * rng.lognormal(0, 0.5, size), 2),
            mcc[chosen],
            rng.integers(1 + rows // ROWS_PER_ACCOUNT, size=size),
            FIRST_DAY + rng.integers(366, size=size),
        ]
        yield pa.table(columns, schema=SCHEMA)


@click.command()
@click.argument("rows", type=int)
@click.argument("distinct", type=int)
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), required=True, help="A Parquet file.")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
def main(rows: int, distinct: int, output: Path, seed: int) -> None:
    """Write ROWS card transactions with DISTINCT descriptors, and their true merchants beside them."""
    try:
        click.echo(f"Wrote {output} and {generate(rows, distinct, output, seed)}")
    except (InputError, OSError) as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
