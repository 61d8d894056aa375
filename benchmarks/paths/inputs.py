"""Generated files in each shape, written when a cell first needs them."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks.generate import generate
from benchmarks.paths.cells import Cell
from benchmarks.search import as_peers_clean, save_vectors
from benchmarks.synthetic.draws import join
from benchmarks.synthetic.names import Names
from benchmarks.synthetic.places import write_feeds

ROWS_PER_NAME = {"ordinary": 10, "same": 10, "distinct": 1, "long": 2, "cjk": 2, "prefix": 2}
FIRST_HAN, COMMON_HAN = 0x4E00, 3500
ADDED_NAMES = 11
"""They make a long name of about 200 characters."""


def _lengthened(names: pa.Array) -> pa.Array:
    rng = np.random.default_rng(1)
    others = Names(rng).distinct(min(len(names), 100_000))
    added = (others.take(rng.integers(len(others), size=len(names))) for _ in range(ADDED_NAMES))
    return pc.binary_join_element_wise(names, *added, " ")


def _in_han(names: pa.Array) -> pa.Array:
    """Return the names with a Chinese character for every two letters, so that similar names stay similar."""

    def spell(word: bytes) -> str:
        pairs = (int.from_bytes(word[at : at + 2]) for at in range(0, len(word), 2))
        return "".join(chr(FIRST_HAN + pair % COMMON_HAN) for pair in pairs)

    return pa.array(["".join(map(spell, name.encode().split())) for name in names.to_pylist()])


RESHAPE: dict[str, Callable[[pa.Array], pa.Array]] = {
    "long": _lengthened,
    "cjk": _in_han,
    "same": lambda names: pa.repeat("LUNA BAKERY #12 AUSTIN TX", len(names)),
    "prefix": lambda names: join("INTERNATIONAL PAYMENT SERVICES GROUP ", names),
}


def reshaped(table: pa.Table, column: str, shape: str) -> pa.Table:
    """Return the table with one column in another shape. Equal names stay equal."""
    if shape not in RESHAPE:
        return table
    names = table[column].cast(pa.string()).combine_chunks().dictionary_encode()
    values = RESHAPE[shape](names.dictionary).cast(pa.large_string()).take(names.indices)
    return table.set_column(table.column_names.index(column), column, values)


def sources_of(cell: Cell, scratch: Path) -> list[Path]:
    """Return a cell's input files, in its format. A Parquet file of the same name lies beside each."""
    kind = cell.feature if cell.feature in ("places", "report", "join") else "cards"
    folder = scratch / f"{kind}-{cell.shape}-{cell.rows}"
    if not folder.exists():
        folder.mkdir()
        for name, table in _tables(cell, scratch / "generated").items():
            pq.write_table(table, folder / name)
    suffix = ".npz" if cell.feature == "cosine_top_k" else f".{cell.format or 'parquet'}"
    return [_converted(path, path.with_suffix(suffix)) for path in sorted(folder.glob("*.parquet"))]


def _tables(cell: Cell, folder: Path) -> dict[str, pa.Table]:
    folder.mkdir(exist_ok=True)
    if cell.feature == "places":
        feeds = write_feeds(folder, cell.rows).first_day
        return {path.name: reshaped(pq.read_table(path), "name", cell.shape) for path in feeds}
    path = folder / "cards.parquet"
    truth = pq.read_table(generate(cell.rows, max(cell.rows // ROWS_PER_NAME[cell.shape], 1), path))
    cards = pq.read_table(path)
    if cell.feature == "report":
        merchants = truth["merchant"].take(pc.index_in(cards["descriptor"], truth["descriptor"]))
        cards = reshaped(cards.append_column("merchant_name", merchants), "merchant_name", cell.shape)
        cards = cards.append_column("merchant_id", cards["merchant_name"])
    tables = {path.name: cards}
    if cell.feature == "join":
        tables["register.parquet"] = pa.table({"descriptor": truth["merchant"].unique()})
    return {name: reshaped(table, "descriptor", cell.shape) for name, table in tables.items()}


def _converted(source: Path, target: Path) -> Path:
    if target.exists():
        return target
    table = pq.read_table(source)
    if target.suffix == ".csv":
        pyarrow.csv.write_csv(table, target)
    else:
        save_vectors(as_peers_clean(table["descriptor"].unique().to_pylist()), target)
    return target
