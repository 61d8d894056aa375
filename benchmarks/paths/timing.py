"""One cell's cost, beside its best peer's."""

import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.contest import Contest, Cost, measure
from benchmarks.harness import GPUMATCH, THREADS, Row
from benchmarks.paths.cells import Cell
from benchmarks.paths.inputs import sources_of
from benchmarks.search import K
from benchmarks.stopwatch import STOPPED
from benchmarks.whole_jobs import GROUPER

PEERS = {
    "cosine_top_k": ("sp_matmul_rs", "sparse_dot_topn"),
    "match": ("string_grouper", "rapidfuzz"),
    "join": ("string_grouper", "rapidfuzz"),
    "dedupe": ("string_grouper", "rapidfuzz"),
    "standardize": (GROUPER,),
    "places": ("Splink",),
}
MOST_ROWS_FOR_ALL_PEERS = 20_000
"""Past this only the first runs, which the suite shows to be the quickest there."""
PEER_THRESHOLD = 0.8
"""The least similarity that a peer of `join` or `dedupe` looks for. It only lists pairs, and makes no groups."""
LEAD_ENOUGH, LEAST_PEER_LIMIT = 3, 2
"""A peer is stopped at so many times our seconds, though not before so many seconds."""


@dataclass
class Timing:
    contest: Contest
    limit: float
    most_peer_rows: int
    """Past this no peer runs."""
    _finished: dict[tuple[str, Cell], Cost] = field(default_factory=dict)
    _stopped_at: dict[tuple[str, Cell], float] = field(default_factory=dict)

    def row(self, cell: Cell) -> Row:
        sources = sources_of(cell, self.contest.folder)
        with tempfile.TemporaryDirectory(dir=self.contest.folder) as folder:
            try:
                ours = self._ours(cell, sources, Path(folder))
            except RuntimeError as error:  # a finding like any other
                ours = _failure(error)
            return {**cell._asdict(), **ours.row(), **self._best_peer(cell, sources, Path(folder), ours)}

    def _ours(self, cell: Cell, sources: list[Path], folder: Path) -> Cost:
        if cell.feature == "cosine_top_k":
            return self.contest.enter("gpumatch", *_peer_script("gpumatch", cell, sources, folder), limit=self.limit)
        if not cell.is_warm:
            return measure(*GPUMATCH, *_command(cell, sources, folder), limit=self.limit, warm=False)
        program: list[object] = ["benchmarks.paths.call", cell.feature, cell.interface, cell.threshold]
        if cell.feature == "enrich":
            program = ["benchmarks.paths.enrich", cell.interface]
        return measure(sys.executable, "-m", *program, folder, *sources, limit=self.limit, warm=True)

    def _best_peer(self, cell: Cell, sources: list[Path], folder: Path, ours: Cost) -> Row:
        peers = PEERS.get(cell.feature, ())[: None if cell.rows <= MOST_ROWS_FOR_ALL_PEERS else 1]
        peers = tuple(filter(self.contest.has, peers))
        if not peers or cell.rows > self.most_peer_rows:
            return {}
        limit = min(max(LEAD_ENOUGH * (ours.seconds or self.limit), LEAST_PEER_LIMIT), self.limit)
        costs = {peer: self._peer(peer, cell, sources, folder, limit) for peer in peers}
        peer, cost = min(costs.items(), key=lambda item: (item[1].seconds or limit, item[1].note != STOPPED))
        seconds = limit if cost.note == STOPPED else cost.seconds
        return {
            "peer": peer,
            "peer seconds": seconds,
            "lead": seconds and ours.seconds and seconds / ours.seconds,
            "CPU lead": cost.cpu_seconds and ours.cpu_seconds and cost.cpu_seconds / ours.cpu_seconds,
            "peer note": "stopped, so these are lower bounds" if cost.note == STOPPED else cost.note,
        }

    def _peer(self, peer: str, cell: Cell, sources: list[Path], folder: Path, limit: float) -> Cost:
        """Return a peer's cost. Peers always read Parquet, so one run serves every format and kind of frame."""
        key = peer, cell._replace(interface="arrow" if cell.is_warm else "cli", format=None)
        if key in self._finished:
            return self._finished[key]
        if limit <= self._stopped_at.get(key, 0):
            return Cost(note=STOPPED)
        try:
            cost = self.contest.enter(peer, *_peer_script(peer, cell, sources, folder), limit=limit, warm=cell.is_warm)
        except RuntimeError as error:
            return _failure(error)
        if cost.note == STOPPED:
            self._stopped_at[key] = limit
        elif not cost.note:
            self._finished[key] = cost
        return cost


def _failure(error: RuntimeError) -> Cost:
    return Cost(note=f"failed: {str(error).strip().splitlines()[-1]}")


def _peer_script(tool: str, cell: Cell, sources: list[Path], folder: Path) -> list[Any]:
    """Return the name of a script in benchmarks/peers, and its arguments."""
    tables, target = [source.with_suffix(".parquet") for source in sources], folder / "peer.parquet"
    warm = ["warm"] if cell.is_warm else []
    scripts: dict[str, list[Any]] = {
        "cosine_top_k": ["search", tool, *sources, K, cell.threshold, THREADS],
        "match": ["match_strings", tool, K, cell.threshold, THREADS, target, *tables],
        "join": ["match_strings", tool, 1, PEER_THRESHOLD, THREADS, target, *tables],
        "dedupe": ["match_strings", tool, K, PEER_THRESHOLD, THREADS, target, *tables],
        "standardize": [*warm, "group_descriptors", *tables, target, THREADS],
        "places": [*warm, "splink_places", THREADS, target, *tables],
    }
    return scripts[cell.feature]


def _command(cell: Cell, sources: list[Path], folder: Path) -> list[object]:
    output = folder / f"out.{cell.format}"
    if cell.feature == "report":
        return ["report", *sources, "-o", folder / "report.html"]
    command: dict[str, list[object]] = {
        "match": ["match", "-o", output, "--threshold", cell.threshold, "--column", "descriptor"],
        "join": ["join", "-o", output, "--column", "descriptor"],
        "dedupe": ["dedupe", "-o", output, "--column", "descriptor"],
        "index": ["index", "-o", folder / "cards.index", "--column", "descriptor"],
        "standardize": ["standardize", "-o", output],
        "catalog": ["standardize", "-o", output, "--catalog", folder / "catalog.db"],
        "places": ["places", "-o", folder / "places", "--distinct-sources"],
    }
    workers = ["--workers", THREADS] if cell.interface == "dask-cli" else []
    device = [] if cell.feature == "places" else ["--device", "cpu"]
    return [*command[cell.feature], *sources, *device, *workers]
