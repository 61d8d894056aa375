"""How one descriptor was read."""

from itertools import groupby

import pyarrow as pa

from gpumatch.compute.text import STRING, Text
from gpumatch.merchants.reading.reader import Reader
from gpumatch.merchants.reading.record import TYPES
from gpumatch.merchants.reading.spelling import as_lines
from gpumatch_kernels.merchants.reading.tokens import START, STOP, TAG, TAG_NAMES

_SHOWN = ("facilitator", "name", "words", "store", "domain", "town", "region")


def explain_reading(reader: Reader, descriptor: str) -> tuple[list[dict[str, str]], dict[str, str | float]]:
    """Return each run of the descriptor's words that share a tag, and the parts that were made of them."""
    text = Text.of(pa.array([descriptor], STRING))
    tokens = reader.tag(reader.with_statement_rules(as_lines(text))[0]).tokens
    cells, runs = tokens.buffers.cells, []
    for tag, run in groupby(tokens.positions()[1].tolist(), lambda token: TAG_NAMES[cells[token + TAG]]):
        positions = list(run)
        span = tokens.lines.data[cells[positions[0] + START] : cells[positions[-1] + STOP]]
        runs.append({"tag": tag, "text": " ".join(span.tobytes().decode().split())})
    (parts,) = reader.read(text).to_arrow().to_pylist()
    found = {name: parts[name] for name in _SHOWN if parts[name]}
    return runs, {"type": TYPES[parts["merchant_type"]], **found, "probability": round(parts["probability"], 3)}
