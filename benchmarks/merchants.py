"""Merchant accuracy on labelled card corpora, and the whole command's time against regex cleanup and string_grouper.

python -m benchmarks.merchants CARDS_FOLDER SCORER.py [accuracy|calibration|candidates|speed]...
"""

import runpy
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import GPUMATCH, PEERS, THREADS, Row, argument_parser, publish, run
from gpumatch.compute.device import CPU
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.jobs.columns import standardize_column
from gpumatch.merchants.grouping.candidates import propose
from gpumatch.merchants.grouping.names import Names
from gpumatch.merchants.keys import keyed_table
from gpumatch.merchants.pipeline import prepare, resolve
from gpumatch.merchants.rows.counting import Descriptors, as_counts, count_descriptors
from gpumatch.merchants.settings import Settings
from scripts.labelled_cards import CORPORA, load
from scripts.train_merchants import fit

REAL = ("toronto", "birmingham")
BANDS = (0.5, 0.75, 0.85, 0.95, 0.985)


class Cards:
    def __init__(self, folder: Path, scorer: Path, peers: str, scratch: Path) -> None:
        self.folder, self.peers, self.scratch = folder, peers, scratch
        self.scorer = runpy.run_path(str(scorer))

    def labels(self, corpus: str) -> dict[str, Any]:
        labels: dict[str, Any] = self.scorer["read_labels"](self.folder / f"{corpus}.labels.csv")
        return labels

    def standardized(self, corpus: str, settings: Settings) -> pa.Table:
        rows = pq.read_table(self.folder / f"{corpus}.parquet")
        mcc = rows["mcc"] if "mcc" in rows.column_names else None
        return standardize_column(rows["descriptor"], mcc, partial(resolve, settings=settings), Runner())

    def accuracy(self) -> Iterator[Row]:
        for corpus in REAL:
            fit([load(self.folder, other) for other in CORPORA if other != corpus]).save(self.scratch / "model.json")
            for model, settings in (
                ("shipped", Settings()),
                ("other corpus", Settings(model=self.scratch / "model.json")),
            ):
                scores = self.scorer["score"](self.standardized(corpus, settings), self.labels(corpus))
                yield {"corpus": corpus, "model": model} | {name: f"{score:.3f}" for name, score in scores.items()}

    def calibration(self) -> Iterator[Row]:
        outcomes: list[tuple[float, int, bool, bool]] = []
        for corpus in REAL:
            answers = self.standardized(corpus, Settings()).group_by(["descriptor", "merchant_id", "confidence"])
            columns = answers.aggregate([([], "count_all")]).to_pydict()
            id_of, confidence_of, rows_of = (
                dict(zip(columns["descriptor"], columns[name], strict=True))
                for name in ("merchant_id", "confidence", "count_all")
            )
            groups = defaultdict(set)
            for descriptor, merchant_id in id_of.items():
                groups[merchant_id].add(descriptor)
            for merchant in self.labels(corpus).values():
                members = sorted(merchant["member"])
                pieces = [groups[found] - merchant["unsure"] for found in dict.fromkeys(map(id_of.get, members))]
                right, rows_right = (_main_piece(merchant["member"], pieces, weights) for weights in ({}, rows_of))
                outcomes += [(confidence_of[one], rows_of[one], one in right, one in rows_right) for one in members]
        confidence, rows, is_right, are_rows_right = np.array(outcomes).T
        band = np.digitize(confidence, BANDS)
        for number in np.unique(band):
            inside = band == number
            yield {
                "mean confidence": confidence[inside].mean(),
                "descriptors": int(inside.sum()),
                "descriptors right": is_right[inside].mean(),
                "rows": int(rows[inside].sum()),
                "rows right": np.average(are_rows_right[inside], weights=rows[inside]),
            }

    def candidates(self) -> Iterator[Row]:
        """The recall per merchant of a faultless judge, who can link only what is proposed."""
        for corpus in REAL:
            runner, rows = Runner(), pq.read_table(self.folder / f"{corpus}.parquet")
            prepared = prepare(
                runner, Parts([Descriptors.from_counts(count_descriptors([as_counts(rows["descriptor"])]))]), Settings()
            )
            names, keyed = Names(runner.gather(prepared.names)), keyed_table(runner.gather(prepared.keyed))
            node_of_key = {
                key: f"brand {brand}" if brand >= 0 else key
                for key, brand in zip(names["key"], names["brand"], strict=True)
            }
            node_of = dict(
                zip(keyed["descriptor"].to_pylist(), map(node_of_key.get, keyed["key"].to_pylist()), strict=True)
            )
            neighbours = defaultdict(set)
            for pair in zip(*(map(node_of_key.get, names["key"][side]) for side in propose(names, CPU)), strict=True):
                for node in pair:
                    neighbours[node].update(pair)
            recalls = [
                _reachable([node_of[member] for member in merchant["member"]], neighbours)
                for merchant in self.labels(corpus).values()
            ]
            yield {"corpus": corpus, "names": len(names), "recall within reach": float(np.mean(recalls))}

    def speed(self) -> Iterator[Row]:
        for corpus in REAL:
            source, target = self.folder / f"{corpus}.parquet", self.scratch / "out.parquet"
            commands = {
                "gpumatch": (*GPUMATCH, "standardize", source, "-o", target),
                "regex and string_grouper": (self.peers, PEERS / "group_descriptors.py", source, target, THREADS),
            }
            for tool, command in commands.items():
                seconds = float(np.median([run(*command).seconds for _ in range(5)]))
                f1 = self.scorer["score"](pq.read_table(target), self.labels(corpus))["f1"]
                yield {"corpus": corpus, "tool": tool, "seconds": seconds, "f1": f1}


def _main_piece(members: set[str], pieces: list[set[str]], weights: dict[str, int]) -> set[str]:
    """The group that holds most of a merchant, if it is mostly the merchant's. A descriptor weighs 1 unless given."""

    def weight(descriptors: set[str]) -> int:
        return sum(weights.get(descriptor, 1) for descriptor in descriptors)

    main = max(pieces, key=lambda piece: weight(piece & members))
    return main if 2 * weight(main & members) >= weight(main) else set()


def _reachable(nodes: list[Any], neighbours: dict[Any, set[Any]]) -> float:
    unseen, recall = Counter(nodes), 0.0
    while unseen:
        frontier, size = {next(iter(unseen))}, 0
        while frontier:
            size += sum(unseen.pop(node) for node in frontier)
            frontier = {other for node in frontier for other in neighbours[node] if other in unseen}
        recall += (size / len(nodes)) ** 2
    return recall


if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("cards", type=Path)
    parser.add_argument("scorer", type=Path)
    parser.add_argument("parts", nargs="*", default=["accuracy", "calibration", "candidates", "speed"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        cards = Cards(options.cards, options.scorer, options.peers, Path(scratch))
        for part in options.parts:
            publish(
                list(getattr(cards, part)()), options.json and options.json.with_stem(f"{options.json.stem}-{part}")
            )
