"""Heat maps, which the page lays out as tables of shaded cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

BLUE, ORANGE = "#6fa3d8", "#eba56c"


@dataclass(frozen=True)
class HeatMap:
    across: Sequence[object]
    rows: list[tuple[str, list[tuple[str, str]]]]
    """Each row's name, and the text and colour of its cells."""


def merchant_index(table: pa.Table) -> HeatMap:
    merchants, deciles, index = grid(table, "merchant_id", "decile", "index")
    names = dict(zip(table["merchant_id"].to_pylist(), table["merchant_name"].to_pylist(), strict=True))
    shades = np.log2(np.maximum(index, 1) / 100) / 1.5
    return _heat_map(index, shades, ".0f", [names[key] for key in merchants], deciles)


def decile_moves(table: pa.Table) -> HeatMap:
    before, after, share = grid(table, "decile", "next_decile", "share")
    return _heat_map(share, 1.4 * share, ".0%", [f"From {decile}" for decile in before], after)


def peer_overlap(table: pa.Table) -> HeatMap:
    merchants, _, overlap = grid(table, "merchant_name", "peer", "overlap", sort_columns=False)
    numbers = [f"({number + 1})" for number in range(len(merchants))]
    names = [f"{number} {name}" for number, name in zip(numbers, merchants, strict=True)]
    return _heat_map(overlap, overlap, ".0%", names, numbers)


def grid(
    table: pa.Table, down: str, across: str, value: str, sort_columns: bool = True
) -> tuple[list[Any], list[Any], np.ndarray]:
    """Return the keys of the rows and of the columns, and the values, with NaN where there is none."""
    rows, headers = pc.unique(table[down]), pc.unique(table[across])
    headers = headers.sort() if sort_columns else headers
    values = np.full((len(rows), len(headers)), np.nan)
    cells = pc.index_in(table[down], rows).to_numpy(), pc.index_in(table[across], headers).to_numpy()
    values[cells] = table[value].to_numpy()
    return rows.to_pylist(), headers.to_pylist(), values


def _heat_map(
    values: np.ndarray, shades: np.ndarray, spelling: str, names: Sequence[str], across: Sequence[object]
) -> HeatMap:
    """Return the values as cells, whose shades run from -1 for full orange to 1 for full blue."""

    def cell(value: float, shade: float) -> tuple[str, str]:
        if not np.isfinite(value):
            return "", "none"
        opacity = round(16 + 239 * min(abs(shade), 1))
        return format(value, spelling), f"{BLUE if shade >= 0 else ORANGE}{opacity:02x}"

    rows = zip(names, values, shades, strict=True)
    return HeatMap(across, [(name, list(map(cell, row, colours))) for name, row, colours in rows])
