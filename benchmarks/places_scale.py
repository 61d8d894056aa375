"""Places at scale, on three generated sources with typing errors, gaps, chains and malls, and with known truth.

splink  gpumatch and Splink on DuckDB, from Parquet files to clusters, with pairwise F1
wide    many rows of many columns, with peak memory
day     the same run with a catalog, then full snapshots in which 1% of the records differ, then another 1% as --changes
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from benchmarks.harness import GPUMATCH, PEERS, THREADS, Finished, Row, argument_parser, publish, run
from benchmarks.synthetic.draws import Integers
from benchmarks.synthetic.places import OWN_COLUMNS, Feeds, write_feeds
from benchmarks.truth import group_numbers

PARTS = ("splink", "wide", "day")


def pairwise_f1(links: Path, truth: Path) -> float:
    found, true = (pq.read_table(path) for path in (links, truth))
    by_id = [np.argsort(table["id"].cast("int64").to_numpy()) for table in (found, true)]
    clusters, places = group_numbers(found["place_id"])[by_id[0]], group_numbers(true["place"])[by_id[1]]
    return 2 * _pairs(clusters * len(places) + places) / (_pairs(clusters) + _pairs(places))


def _pairs(groups: Integers) -> int:
    sizes = np.unique(groups, return_counts=True)[1]
    return int((sizes * (sizes - 1) // 2).sum())


def _row(name: str, records: int, columns: int, finished: Finished, **more: float) -> Row:
    print(name, finished.stderr, file=sys.stderr)
    return {
        "run": name,
        "records": records,
        "columns": columns,
        "seconds": finished.seconds,
        "peak GB": finished.peak_gb,
        **more,
    }


def _places(paths: list[Path], folder: Path, *options: object) -> Finished:
    return run(*GPUMATCH, "places", *paths, "-o", folder / "out", *options)


def _f1(folder: Path, feeds: Feeds) -> float:
    return pairwise_f1(folder / "out" / "links.parquet", feeds.truth)


def beside_splink(folder: Path, records: int, peers: str) -> Iterator[Row]:
    """Both know that no source lists a place twice. Only gpumatch also merges the records."""
    feeds = write_feeds(folder, records)
    ours = _places(feeds.first_day, folder, "--distinct-sources")
    theirs = run(peers, PEERS / "splink_places.py", THREADS, folder / "splink.parquet", *feeds.first_day)
    yield _row("Splink", records, OWN_COLUMNS, theirs, F1=pairwise_f1(folder / "splink.parquet", feeds.truth))
    yield _row("gpumatch", records, OWN_COLUMNS, ours, F1=_f1(folder, feeds), share=ours.seconds / theirs.seconds)


def wide(folder: Path, records: int, columns: int, with_day: bool) -> Iterator[Row]:
    feeds = write_feeds(folder, records, columns, next_day=with_day)
    options = ["--distinct-sources", *(("--catalog", folder / "catalog.db") if with_day else ())]
    first = _places(feeds.first_day, folder, *options)
    yield _row("wide, with a catalog" if with_day else "wide", records, columns, first, F1=_f1(folder, feeds))
    if with_day:
        day = _places(feeds.next_day, folder, *options)
        yield _row("a day of snapshots", records, columns, day, share=day.seconds / first.seconds)
        day = _places(feeds.changes, folder / "changes", *options, "--changes")
        yield _row("a day of --changes", records, columns, day, share=day.seconds / first.seconds)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=["splink", "day"], help="day includes wide")
    parser.add_argument("--records", type=int, default=1_000_000, help="beside Splink")
    parser.add_argument("--wide-records", type=int, default=21_000_000)
    parser.add_argument("--columns", type=int, default=120)
    parser.add_argument("--scratch", type=Path, metavar="FOLDER", help="for the generated files")
    options = parser.parse_args()
    rows: list[Row] = []
    with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
        small = Path(scratch, "small")  # compiles the kernels, if this machine has not yet
        list(wide(small, 2000, options.columns, with_day=True))
        if "splink" in options.parts:
            rows += beside_splink(Path(scratch, "splink"), options.records, options.peers)
        if {"wide", "day"} & set(options.parts):
            rows += wide(Path(scratch, "wide"), options.wide_records, options.columns, "day" in options.parts)
    publish(rows, options.json)


if __name__ == "__main__":
    main()
