"""Three providers' records of the same places, with known truth, made a region at a time."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.random import Generator

from benchmarks.synthetic.attributes import attributes
from benchmarks.synthetic.draws import Integers, Mask, changed, digits, join, pick, skewed
from benchmarks.synthetic.names import Names
from gpumatch.compute.threads import in_threads

SOURCES = ("atlas", "beacon", "compass")
LISTED = 0.55
"""The chance that a source lists a place."""
OWN_COLUMNS = 9
REGION_RECORDS = 300_000
TOWN_PLACES, TOWN_STREETS = 3000, 150
CHAINS, IN_CHAINS = 400, 0.12
MALL_SHOPS, IN_MALLS = 60, 0.08
DAILY_CHANGE = 0.01
DELETION, NEW_PHONE, EDIT = range(3)
"""Each is a quarter of a day's changes, as additions are."""

SHORT_FORMS = {
    " STREET": " ST",
    " AVENUE": " AVE",
    " ROAD": " RD",
    " BOULEVARD": " BLVD",
    " DRIVE": " DR",
    " LANE": " LN",
}
PHONE_LAYOUTS = (("(", ") ", "-"), ("", "-", "-"), ("+1 ", " ", " "))


@dataclass(frozen=True)
class Feeds:
    first_day: list[Path]
    next_day: list[Path]
    changes: list[Path]
    """For the day after that: only the rows that differ, with a column `deleted`."""
    truth: Path
    """`id` and `place`, for the first day. Ids are unique across sources."""


def write_feeds(
    folder: Path, records: int, columns: int = OWN_COLUMNS, *, next_day: bool = False, seed: int = 0
) -> Feeds:
    """A Parquet file for each source. On the next day, 1% of the records are added, deleted or changed."""
    days = [[folder / day / f"{source}.parquet" for source in SOURCES] for day in ("first", "next", "changes")]
    feeds = Feeds(days[0], days[1], days[2], folder / "truth.parquet")
    chains = Names(np.random.default_rng(seed)).distinct(CHAINS)
    sizes = np.diff(np.linspace(0, records, -(-records // REGION_RECORDS) + 1).astype(int))

    def region(number: int) -> list[pa.Table]:
        rng = np.random.default_rng([seed, number])
        return list(_region(rng, number, int(sizes[number]), columns - OWN_COLUMNS, chains, next_day))

    paths = [
        feeds.truth,
        *(path for of_source in zip(*days[: 3 if next_day else 1], strict=True) for path in of_source),
    ]
    with ExitStack() as stack:
        writers: dict[Path, pq.ParquetWriter] = {}
        for tables in in_threads(region, range(len(sizes))):
            for path, table in zip(paths, tables, strict=True):
                if path not in writers:
                    writers[path] = stack.enter_context(_writer(path, table.schema))
            list(in_threads(lambda job: writers[job[0]].write_table(job[1]), zip(paths, tables, strict=True)))
    return feeds


def _writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    path.parent.mkdir(parents=True, exist_ok=True)
    repeating = [field.name for field in schema if pa.types.is_dictionary(field.type)]
    return pq.ParquetWriter(path, schema, use_dictionary=repeating, write_statistics=False, store_schema=False)


def _region(
    rng: Generator, number: int, size: int, extras: int, chains: pa.Array, next_day: bool
) -> Iterator[pa.Table]:
    """The truth, and then each source's table for each day."""
    late = round(size * DAILY_CHANGE / 4)
    listings = np.flatnonzero(rng.random(int((size + 2 * late) / LISTED * 1.2) + 100) < LISTED)[: size + 2 * late]
    place, source = np.divmod(rng.permutation(listings), len(SOURCES))
    places = _places(rng, int(place.max()) + 1, chains)
    ids = pa.array(np.arange(len(place)) + number * 2 * REGION_RECORDS).cast(pa.string())
    yield pa.table({"id": ids[:size], "place": place[:size] + number * 2 * REGION_RECORDS})

    for at in range(len(SOURCES)):
        rows = np.flatnonzero(source == at)
        listed = {"id": ids.take(rows), **_as_listed(rng, places.take(place[rows]), at)}
        table = pa.table(listed | attributes(rng, place[rows], extras))
        yield table.slice(0, np.searchsorted(rows, size))
        if next_day:
            table, kinds = _a_day_later(rng, table)
            table, arrival = table.filter(kinds != DELETION), (rows[kinds != DELETION] - size) // max(late, 1)
            yield table.filter(arrival < 1)
            table, kinds = _a_day_later(rng, table)
            yield table.append_column("deleted", pa.array(kinds == DELETION)).filter((kinds <= EDIT) | (arrival == 1))


def _places(rng: Generator, size: int, chains: pa.Array) -> pa.Table:
    """A chain's branches share a name and a site, and half of them a phone. A mall's shops share an address."""
    names, towns = Names(rng), size // TOWN_PLACES + 1
    in_mall = rng.random(size) < IN_MALLS
    site = np.where(in_mall, rng.integers(int(size * IN_MALLS) // MALL_SHOPS + 1, size=size), np.arange(size))
    town = rng.integers(towns, size=size)[site]
    street = town * TOWN_STREETS + (TOWN_STREETS * rng.random(size) ** 1.5).astype(int)[site]
    house = rng.integers(1, 3000, size)[site]
    streets = towns * TOWN_STREETS
    street_names = join(pick(rng, names.words["person"], streets), pick(rng, list(SHORT_FORMS), streets))
    start = rng.uniform((26, -122), (48, -72), (towns, 2)).repeat(TOWN_STREETS, axis=0) + rng.normal(
        0, 0.03, (streets, 2)
    )
    lat, lon = (start[street] + rng.normal(0, 7e-6, (streets, 2))[street] * house[:, None]).T

    chain, in_chain = skewed(rng, CHAINS, size), rng.random(size) < IN_CHAINS
    name = pc.if_else(in_chain, chains.take(chain), names.distinct(size))
    number = rng.integers(201, 990, towns)[town] * 10**7 + rng.integers(2 * 10**6, 10**7, size)
    number = np.where(in_chain & (chain % 2 == 0), 8_002_000_000 + 7919 * chain, number)
    domain = join(pc.ascii_lower(pc.replace_substring_regex(name, "[^A-Z]", "")), ".example")
    return pa.table(
        {
            "name": name,
            "address": join(_text(house), " ", street_names.take(street)),
            "unit": pc.if_else(in_mall, _text(rng.integers(100, 400, size)), None),
            "city": pc.ascii_title(pick(rng, names.words["town"], towns)).take(town),
            "postcode": _text(rng.integers(10_000, 99_000, towns)[town] + street % 6),
            "phone": _text(number),
            "website": pc.if_else(in_chain | (rng.random(size) < 0.5), domain, None),
            "lat": lat,
            "lon": lon,
        }
    )


def _as_listed(rng: Generator, places: pa.Table, source: int) -> dict[str, pa.Array]:
    """With a provider's habits, gaps and mistakes."""
    true = {name: places[name].combine_chunks() for name in places.column_names}

    def chance(share: float) -> Mask:
        return rng.random(len(places)) < share

    def missing(values: pa.Array, share: float) -> pa.Array:
        return pc.if_else(chance(share), None, values)

    name = changed(
        true["name"], chance(0.12), lambda names: join(names, pick(rng, [" INC", " LLC", " & CO"], len(names)))
    )
    name = changed(name, chance(0.10), lambda names: pc.replace_substring_regex(names, r"^(\S+ \S+) \S+$", r"\1"))
    name = changed(
        name, chance(0.3), lambda names: pc.replace_substring(pc.replace_substring(names, "'", ""), "&", "AND")
    )
    name = changed(name, chance(0.08), lambda names: _mistyped(rng, names))
    address = changed(
        changed(true["address"], chance(0.5), _shortened), chance(0.05), lambda all_: _mistyped(rng, all_)
    )
    with_unit = join(address, (" STE ", " #", " SUITE ")[source], missing(true["unit"], 0.3))
    number = changed(
        true["phone"], chance(0.06), lambda old: join(pc.utf8_slice_codeunits(old, 0, 6), digits(rng, 4, len(old)))
    )
    parts = (pc.utf8_slice_codeunits(number, start, stop) for start, stop in ((0, 3), (3, 6), (6, 10)))
    phone = join(*(text for pair in zip(PHONE_LAYOUTS[source], parts, strict=True) for text in pair))
    error, has_no_point = np.where(chance(0.05), 3e-3, 2e-4), chance(0.15)
    case = pc.ascii_title if source else pc.ascii_upper
    return {
        "name": case(name),
        "address": missing(case(pc.coalesce(with_unit, address)), 0.03),
        "city": missing(true["city"], 0.03),
        "postcode": missing(true["postcode"], 0.1),
        "phone": missing(pc.if_else(chance(0.002), "n/a", phone), 0.25),
        "website": missing(join(("", "https://www.", "http://")[source], true["website"]), 0.4),
        **{axis: pa.array(true[axis].to_numpy() + rng.normal(0, error), mask=has_no_point) for axis in ("lat", "lon")},
    }


def _a_day_later(rng: Generator, table: pa.Table) -> tuple[pa.Table, Integers]:
    """The rows with their edits, and the kind of change that each has."""
    kinds = (rng.random(len(table)) / DAILY_CHANGE * 4).astype(np.int64)
    phones = changed(
        table["phone"].combine_chunks(), kinds == NEW_PHONE, lambda old: join("512-", digits(rng, 7, len(old)))
    )
    edited = "rating" if "rating" in table.column_names else "lat"
    values = pc.if_else(kinds == EDIT, pc.add(table[edited].fill_null(1), 1e-3), table[edited])
    for name, column in (("phone", phones), (edited, values)):
        table = table.set_column(table.column_names.index(name), name, column)
    return table, kinds


def _mistyped(rng: Generator, texts: pa.Array) -> pa.Array:
    """A character is dropped or replaced."""
    at = rng.integers(3, 10, len(texts))
    for position in range(3, 10):
        typo = ("", "E", "N")[position % 3]
        texts = pc.if_else(at == position, pc.utf8_replace_slice(texts, position, position + 1, typo), texts)
    return texts


def _shortened(addresses: pa.Array) -> pa.Array:
    for long, short in SHORT_FORMS.items():
        addresses = pc.replace_substring(addresses, long, short)
    return addresses


def _text(numbers: Integers) -> pa.Array:
    return pa.array(numbers).cast(pa.string())
