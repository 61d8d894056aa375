"""Whole commands beside their peers, from Parquet to Parquet, on generated data with known truth."""

from collections.abc import Iterator

import pyarrow.parquet as pq

from benchmarks.contest import Contest, measure
from benchmarks.generate import generate
from benchmarks.harness import GPUMATCH, THREADS, Row
from benchmarks.places_scale import pairwise_f1
from benchmarks.search import LONG_LIMIT
from benchmarks.synthetic.places import write_feeds
from benchmarks.truth import score

ROWS_PER_DESCRIPTOR = 10
GROUPER = "regex and string_grouper"


def compare_merchants(contest: Contest, rows: int) -> Iterator[Row]:
    source, ours, theirs = (contest.folder / f"{name}.parquet" for name in ("cards", "standardized", "grouped"))
    truth = pq.read_table(generate(rows, rows // ROWS_PER_DESCRIPTOR, source))
    command = (*GPUMATCH, "standardize", source, "-o", ours, "--device", "cpu")
    for tool, output, cost in (
        ("gpumatch", ours, measure(*command, limit=LONG_LIMIT, warm=False)),
        (
            GROUPER,
            theirs,
            contest.enter(GROUPER, "group_descriptors", source, theirs, THREADS, limit=LONG_LIMIT, warm=False),
        ),
    ):
        f1 = None if cost.note else score(pq.read_table(output), truth)["f1"]
        yield {"work": "merchants", "case": f"{rows:,} generated rows", "tool": tool, **cost.row(), "accuracy": f1}


def compare_places(contest: Contest, records: int) -> Iterator[Row]:
    feeds = write_feeds(contest.folder / "feeds", records)
    ours, theirs = contest.folder / "places" / "links.parquet", contest.folder / "splink.parquet"
    command = (*GPUMATCH, "places", *feeds.first_day, "-o", ours.parent, "--distinct-sources")
    arguments = (THREADS, theirs, *feeds.first_day)
    for tool, output, cost in (
        ("gpumatch", ours, measure(*command, limit=LONG_LIMIT, warm=False)),
        ("Splink", theirs, contest.enter("Splink", "splink_places", *arguments, limit=LONG_LIMIT, warm=False)),
    ):
        f1 = None if cost.note else pairwise_f1(output, feeds.truth)
        yield {"work": "places", "case": f"{records:,} generated records", "tool": tool, **cost.row(), "accuracy": f1}
