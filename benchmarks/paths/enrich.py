"""A file's transactions enriched in batches, on an empty catalog: list|http FOLDER FILE.parquet"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.peers.clock import clock
from benchmarks.service import started
from gpumatch.api.enricher import Enricher
from gpumatch.service.transaction import LONGEST, MOST_TRANSACTIONS

ROWS_PER_CALL = 100_000
"""Python takes a list of any length, but a long one of dictionaries would fill the memory."""
Enrich = Callable[[list[dict[str, Any]]], object]


@contextmanager
def in_process(catalog: Path) -> Iterator[Enrich]:
    with Enricher(catalog) as enricher:
        yield enricher.enrich_all


@contextmanager
def over_http(catalog: Path) -> Iterator[Enrich]:
    """Give a function that posts to a server of its own. The CPU seconds are then the client's alone."""
    with started(catalog) as port, httpx.Client(timeout=None, trust_env=False) as client:
        yield lambda batch: client.post(f"http://127.0.0.1:{port}/v1/enrich", json=batch).raise_for_status().json()


def main(interface: str, folder: str, source: str) -> None:
    table = pq.read_table(source, columns=["descriptor", "amount", "mcc", "account"])
    table = table.set_column(0, "descriptor", pc.utf8_slice_codeunits(table["descriptor"], 0, LONGEST["descriptor"]))
    with (over_http if interface == "http" else in_process)(Path(folder, "catalog.db")) as enrich:

        def enrich_all() -> None:
            for batch in table.to_batches(MOST_TRANSACTIONS if interface == "http" else ROWS_PER_CALL):
                enrich(batch.to_pylist())

        # A second run would find every signature known.
        clock(enrich_all, lambda: enrich([{"descriptor": "LUNA BAKERY"}]), most_runs=1)


if __name__ == "__main__":
    main(*sys.argv[1:])
