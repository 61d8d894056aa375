"""Speed, peak memory and accuracy, beside the peers, with equal threads.

The searches and self-joins use --names, or else GLEIF's names in --data, or else generated names. Accuracy needs a
known truth, so it is measured on generated data, and on the real listings in --data. The exit status is 1 if an exact
search disagrees with gpumatch's.
"""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.charts import draw_charts
from benchmarks.contest import Contest
from benchmarks.generate import generate
from benchmarks.harness import Row, argument_parser, publish
from benchmarks.name_joins import place_task
from benchmarks.search import Case, compare_joins, compare_lookups, compare_searches, read_names
from benchmarks.standings import with_standings
from benchmarks.synthetic.names import Names
from benchmarks.whole_jobs import compare_merchants, compare_places
from gpumatch import GpumatchError

ALL = sys.maxsize


@dataclass(frozen=True)
class Size:
    generated_names: int
    searches: Sequence[Case]
    joins: Sequence[Case]
    lookups: int
    card_rows: int
    place_records: int


SMALL = [(1000, 0.8), (1000, 0), (4000, 0.8), (20_000, 0.8)]
SIZES = {
    "smallest": Size(500, [(500, 0.4)], [], 300, 2000, 2000),
    "quick": Size(
        100_000,
        [*SMALL, (20_000, 0), (100_000, 0.8)],
        [(1000, 0.8), (20_000, 0.8), (100_000, 0.8)],
        5000,
        200_000,
        50_000,
    ),
    "full": Size(
        400_000,
        [*SMALL, (20_000, 0), (100_000, 0.95), (100_000, 0.4), (100_000, 0), (ALL, 0.8), (ALL, 0.6)],
        [(1000, 0.8), (20_000, 0.8), (ALL, 0.8)],
        10_000,
        1_000_000,
        200_000,
    ),
}


def compare_accuracy(contest: Contest, descriptors: int, data: Path | None) -> Iterator[Row]:
    """Yield how often each tool's best match is right, on names that our model was not fitted on."""
    truth = pq.read_table(generate(descriptors, descriptors, contest.folder / "lookups.parquet"))
    reference = truth["merchant"].unique()
    answers = pc.index_in(truth["merchant"], reference).to_numpy()
    case = f"{descriptors:,} generated descriptors"
    yield from compare_lookups(contest, case, truth["descriptor"].to_pylist(), reference.to_pylist(), answers)
    if data:
        task = place_task(data / "places", "singapore")
        case = f"{len(task.queries):,} real listings in Singapore"
        yield from compare_lookups(contest, case, task.queries, task.reference, task.answers)


def compare(contest: Contest, size: Size, source: Path | None, data: Path | None) -> Iterator[Row]:
    names = read_names(source) if source else Names(np.random.default_rng(0)).distinct(size.generated_names).to_pylist()
    if not any(len(name) >= 3 for name in names):
        sys.exit(f"{source} has no names to compare")
    yield from compare_searches(contest, names, size.searches)
    yield from compare_accuracy(contest, size.lookups, data)
    yield from compare_joins(contest, names, size.joins)
    yield from compare_merchants(contest, size.card_rows)
    yield from compare_places(contest, size.place_records)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--size", choices=SIZES, default="quick", help="smallest only checks the answers")
    parser.add_argument("--names", type=Path, metavar="FILE", help="your own, in any format that gpumatch reads")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="holds names/gleif.parquet and places/")
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("docs"), metavar="FOLDER", help="for results/, images/"
    )
    options = parser.parse_args(arguments)
    source = options.names or (options.data and options.data / "names" / "gleif.parquet")

    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for row in compare(Contest(options.peers, Path(scratch)), SIZES[options.size], source, options.data):
            print(f"{row['work']}, {row['case']}: {row['tool']}", file=sys.stderr)
            rows.append(row)
    rows = list(with_standings(rows))
    results, images = options.output / "results", options.output / "images"
    for folder in (results, images):
        folder.mkdir(parents=True, exist_ok=True)
    publish(rows, options.json or results / f"suite-{options.size}.json")
    draw_charts(rows, images)
    if any(row.get("pairs that differ") for row in rows):
        sys.exit("The searches disagree")


if __name__ == "__main__":
    try:
        main()
    except GpumatchError as error:
        sys.exit(str(error))
