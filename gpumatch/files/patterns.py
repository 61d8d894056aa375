"""Finding the few cells that match a pattern, without trying it on the many whose first byte rules them out."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Cells: TypeAlias = pa.ChunkedArray | pa.Array


@dataclass(frozen=True)
class Rare:
    pattern: str
    initials: str
    """The ASCII letters and digits that a match can start with. Every other start is tried."""

    def among(self, cells: Cells) -> NDArray[np.bool_]:
        is_tried = np.array([not bytes([byte]).isalnum() or chr(byte) in self.initials for byte in range(256)])
        found = is_tried[_first_bytes(cells)]
        found[found] = matches(cells.filter(found), self.pattern)
        return found


def matches(cells: Cells, pattern: str) -> NDArray[np.bool_]:
    return flags(pc.match_substring_regex(cells, pattern))


def flags(booleans: Cells) -> NDArray[np.bool_]:
    return np.array(booleans.fill_null(False).to_numpy(zero_copy_only=False), np.bool_)


def _first_bytes(cells: Cells) -> NDArray[np.uint8]:
    """Return each cell's first byte, which may be anything for an empty cell."""
    firsts = [np.empty(0, np.uint8)]
    wide = cells.cast(pa.large_string())
    for chunk in filter(len, wide.chunks if isinstance(wide, pa.ChunkedArray) else [wide]):
        _, offsets, data = chunk.buffers()
        starts = np.frombuffer(offsets, np.int64)[chunk.offset : chunk.offset + len(chunk)]
        firsts.append(np.frombuffer(data or b" ", np.uint8).take(starts, mode="clip"))
    return np.concatenate(firsts)
