"""The service, over HTTP and in Python.

    python -m benchmarks.service latency [--signatures N] [--requests N]
    python -m benchmarks.service replay --cards FOLDER

`latency` runs a batch of generated descriptors, a fifth as many as the signatures, and then copies their signatures
into other postcodes until there are enough. The kinds of request take turns on one connection, and
then in an `Enricher`.
`replay` runs a batch on birmingham.parquet without its last year, and sends that year a day at a time. The lookup
job runs after each day, without a web search, and nobody reviews.
"""

import csv
import json
import re
import socket
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count, groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
import sqlalchemy as sa

import gpumatch
from benchmarks.generate import generate
from benchmarks.harness import GPUMATCH, Row, argument_parser, publish, timed
from gpumatch.catalog import open_catalog
from gpumatch.catalog.service_tables import signatures
from gpumatch.service.transaction import MOST_TRANSACTIONS

Call = Callable[[str, Any], Any]
SLOW_EVERY = 20
"""A new name is sent in one round of so many."""


@contextmanager
def started(catalog: Path) -> Iterator[int]:
    """The port of a server in a process of its own."""
    command = [*GPUMATCH, "serve", "--catalog", str(catalog), "--port", "0", "--lookup-every", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            said = ""
            for said in server.stderr or ():
                if port := re.match(r"Serving \S+:(\d+) ", said):
                    break
            else:
                raise RuntimeError(f"the server did not start: {said}")
            yield int(port[1])
        finally:
            server.terminate()


@contextmanager
def serving(catalog: Path) -> Iterator[Call]:
    """A call on a bare socket, since an HTTP library's own time would flatter the ratios."""

    def call(path: str, given: Any) -> Any:
        method, body = ("GET", "") if given is None else ("POST", json.dumps(given, default=str))
        headers = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
        link.sendall(f"{method} {path} HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode())
        status, *lines = iter(lambda: replies.readline().strip(), b"")
        reply = replies.read(next(int(line[15:]) for line in lines if line.startswith(b"content-length")))
        if b" 200 " not in status:
            raise RuntimeError(reply)
        return json.loads(reply)

    with (
        started(catalog) as port,
        socket.create_connection(("127.0.0.1", port)) as link,
        link.makefile("rb") as replies,
    ):
        yield call


def build(folder: Path, wanted: int) -> list[str]:
    """Fill a catalog with signatures, and give the descriptors of the batch run's."""
    generate(wanted // 5, wanted // 5, folder / "rows.parquet")
    gpumatch.standardize(pq.read_table(folder / "rows.parquet")["descriptor"], catalog=folder / "catalog.db")
    gpumatch.Enricher(folder / "catalog.db").close()
    with open_catalog(folder / "catalog.db") as catalog, catalog.writing() as connection:
        connection.exec_driver_sql("PRAGMA cache_size = -500000")
        descriptors = list(connection.scalars(sa.select(signatures.c.descriptor)))
        for postcode, held in enumerate(range(len(descriptors), wanted, len(descriptors)), 10001):
            changed = {"signature": signatures.c.signature + str(postcode), "postcode": sa.literal(str(postcode))}
            copies = sa.select(*(changed.get(column.name, column) for column in signatures.c))
            copies = copies.where(signatures.c.postcode.is_(None)).limit(wanted - held)
            connection.execute(signatures.insert().prefix_with("OR IGNORE").from_select(signatures.c.keys(), copies))
    return descriptors


def latency(folder: Path, wanted: int, rounds: int) -> list[Row]:
    descriptors, seconds = timed(lambda: build(folder, wanted))
    with open_catalog(folder / "catalog.db") as catalog, catalog.reading() as connection:
        built = connection.scalar(sa.select(sa.func.count()).select_from(signatures))
    print(f"{built:,} signatures built in {seconds:.0f} s")
    random, fresh = np.random.default_rng(0), count(100_000)
    stores = [descriptor for descriptor in descriptors if re.search(r"[A-Z] #[0-9]+$", descriptor)]

    def any_of(texts: list[str]) -> str:
        return texts[random.integers(len(texts))]

    def coined() -> str:
        return "".join(any_of([*"BDFGKLMNPRSTVZ"]) + any_of([*"AEIOU"]) for _ in range(5))

    kinds: dict[str, Callable[[], dict[str, str]]] = {
        "known": lambda: {"descriptor": any_of(descriptors)},
        "known, and asked for lately": lambda: {"descriptor": any_of(descriptors[:20])},
        "new: another postcode": lambda: {"descriptor": any_of(descriptors), "postcode": str(next(fresh))},
        "new: another store number": lambda: {"descriptor": f"{any_of(stores).rsplit('#', 1)[0]}#{next(fresh)}"},
        "new: a name never seen": lambda: {"descriptor": f"{coined()} BAKERY"},
    }
    times: dict[tuple[str, bool | str], list[float]] = defaultdict(list)

    def take_turns(way: bool | str, send: Callable[[dict[str, str] | None], object]) -> None:
        for turn in range(-100, rounds):
            sent = {kind: make() for kind, make in kinds.items() if "never" not in kind or turn % SLOW_EVERY == 0}
            for kind, given in {"empty endpoint": None, **sent}.items():
                start = time.perf_counter()
                send(given)
                if turn >= 0:  # the first rounds warm up
                    times[kind, way].append(1000 * (time.perf_counter() - start))

    with serving(folder / "catalog.db") as call:
        take_turns(False, lambda given: call("/v1/enrich?record=false" if given else "/health", given))
        take_turns(True, lambda given: call("/v1/enrich" if given else "/health", given))
    with gpumatch.Enricher(folder / "catalog.db") as enricher:
        take_turns("in Python", lambda given: given and enricher.enrich_all([given], record=False))
    p99 = {key: float(np.percentile(taken, 99)) for key, taken in times.items()}
    return [
        {
            "request": kind,
            "median ms": float(np.median(times[kind, False])),
            "median ms in Python": float(np.median(times[kind, "in Python"])),
            "p99 ms": p99[kind, False],
            "p99 / empty": p99[kind, False] / p99["empty endpoint", False],
            "median ms with the write": float(np.median(times[kind, True])),
            "p99 ms with the write": p99[kind, True],
        }
        for kind in ("empty endpoint", *kinds)
    ]


def replay(folder: Path, cards: Path) -> list[Row]:
    rows = pq.read_table(cards / "birmingham.parquet").sort_by("date")
    is_last = pc.equal(pc.year(rows["date"]), pc.max(pc.year(rows["date"])))
    batch = gpumatch.standardize(rows.filter(pc.invert(is_last))["descriptor"], catalog=folder / "catalog.db")
    sent, answers = rows.filter(is_last).to_pylist(), []
    with serving(folder / "catalog.db") as call, gpumatch.Enricher(folder / "catalog.db") as job:
        for _, of_day in groupby(sent, lambda row: row["date"]):
            day = list(of_day)
            for start in range(0, len(day), MOST_TRANSACTIONS):
                answers += call("/v1/enrich", day[start : start + MOST_TRANSACTIONS])
            job.look_up()
    given = [(row["descriptor"], (answer["entity"] or {}).get("id")) for row, answer in zip(sent, answers, strict=True)]
    earlier = list(zip(batch["descriptor"].to_pylist(), batch["merchant_id"].to_pylist(), strict=True))
    verdicts = judge(given, earlier, cards / "birmingham.labels.csv")

    def summary(*statuses: str) -> Row:
        chosen = [place for place, answer in enumerate(answers) if answer["status"] in statuses]
        judged = [place for place in chosen if verdicts[place] is not None]
        distinct = {given[place]: verdicts[place] for place in judged}
        return {
            "status": " or ".join(statuses),
            "rows": len(chosen),
            "% of rows": 100 * len(chosen) / len(sent),
            "% of rows with an entity": 100 * sum(bool(given[place][1]) for place in chosen) / len(sent),
            "labelled rows": len(judged),
            "% right": 100 * sum(bool(verdicts[place]) for place in judged) / len(judged) if judged else None,
            "% right, by descriptor": 100 * sum(map(bool, distinct.values())) / len(distinct) if judged else None,
        }

    return [summary("SETTLED"), summary("PENDING"), summary("SCRAPER"), summary("SETTLED", "PENDING")]


def judge(given: list[tuple[str, Any]], earlier: list[tuple[str, Any]], labels: Path) -> list[bool | None]:
    """A labelled merchant's id is the one that most of its rows have. It is wrong for a row of that merchant to get
    another id, and for any other row to get that one. None where the labels do not say, or there is no entity."""
    with labels.open(encoding="utf-8") as file:
        listed = list(csv.DictReader(file))
    merchant_of = {label["descriptor"]: label["merchant"] for label in listed if label["role"] == "member"}
    unsure = {(label["descriptor"], label["merchant"]) for label in listed if label["role"] == "unsure"}
    pairs = Counter((merchant_of[text], id_) for text, id_ in earlier + given if text in merchant_of and id_)
    id_of = dict(pair for pair, _ in reversed(pairs.most_common()))
    owner_of = {id_: merchant for (merchant, id_), _ in reversed(pairs.most_common()) if id_of[merchant] == id_}

    def verdict(text: str, id_: str | None) -> bool | None:
        if id_ and text in merchant_of:
            return owner_of.get(id_) == merchant_of[text]
        return False if id_ in owner_of and (text, owner_of[id_]) not in unsure else None

    return [verdict(*pair) for pair in given]


if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("part", choices=["latency", "replay"])
    parser.add_argument("--cards", type=Path, metavar="FOLDER", help="holds birmingham.parquet and its labels")
    parser.add_argument("--signatures", type=int, default=1_000_000, metavar="N")
    parser.add_argument("--requests", type=int, default=3000, metavar="N", help="of each kind")
    options = parser.parse_args()
    if options.part == "replay" and not options.cards:
        parser.error("replay needs --cards")
    with tempfile.TemporaryDirectory() as scratch:
        if options.part == "replay":
            publish(replay(Path(scratch), options.cards), options.json)
        else:
            publish(latency(Path(scratch), options.signatures, options.requests), options.json)
