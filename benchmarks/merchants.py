"""Merchant accuracy on labelled card corpora, and the whole command's time against regex cleanup and string_grouper.

python -m benchmarks.merchants CARDS_FOLDER [accuracy|stability|calibration|candidates|speed]...

The folder holds `CORPUS.parquet` with a `descriptor` column, and `CORPUS.labels.csv` with every descriptor of a sample
of merchants in the columns `merchant`, `name`, `descriptor` and `role`. A role is `member` or `unsure`.
"""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from statistics import fmean, harmonic_mean
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.harness import GPUMATCH, PEERS, THREADS, Row, argument_parser, publish, run
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.jobs.columns import standardize_column
from gpumatch.merchants.grouping.candidates import propose
from gpumatch.merchants.grouping.facts import describe
from gpumatch.merchants.pipeline import prepare, resolve
from gpumatch.merchants.rows.counting import Descriptors, as_counts, count_descriptors
from gpumatch.merchants.settings import Settings
from scripts.labelled_cards import CORPORA, load, read_rows
from scripts.train_merchants import draw, fit

REAL = ("toronto", "birmingham")
BANDS = (0.5, 0.75, 0.85, 0.95, 0.985)
MONTHS = 12
"""How many of Birmingham's months, evenly spread, are standardized alone."""


@dataclass
class Labelled:
    """One merchant of the sample. Its unsure descriptors count neither for nor against a result."""

    name: str
    members: set[str] = field(default_factory=set)
    unsure: set[str] = field(default_factory=set)


class Outcome:
    """What a tool made of each distinct descriptor. One that got several answers counts under its commonest."""

    def __init__(self, output: pa.Table) -> None:
        columns = [name for name in ("merchant_id", "merchant_name", "confidence") if name in output.column_names]
        counted = output.group_by(["descriptor", *columns]).aggregate([([], "count_all")]).sort_by("count_all")
        self.answers: dict[str, dict[str, Any]] = {}
        self.rows: Counter[str] = Counter()
        for answer in counted.to_pylist():
            self.answers[answer["descriptor"]] = answer
            self.rows[answer["descriptor"]] += answer["count_all"]
        self.groups: dict[Any, set[str]] = defaultdict(set)
        for descriptor in self.answers:
            self.groups[self.group_of(descriptor)].add(descriptor)

    def group_of(self, descriptor: str) -> Any:
        """Return what a descriptor is grouped under. One without a merchant is a group of its own."""
        return self.answers[descriptor]["merchant_id"] or (descriptor,)

    def pieces(self, merchant: Labelled) -> list[set[str]]:
        """Return the groups that hold a merchant's descriptors."""
        found = dict.fromkeys(map(self.group_of, sorted(merchant.members)))
        return [self.groups[group] - merchant.unsure for group in found]

    def weight(self, descriptors: set[str]) -> int:
        """Return how many rows some descriptors have."""
        return sum(self.rows[descriptor] for descriptor in descriptors)


def score(outcome: Outcome, merchants: list[Labelled]) -> dict[str, float]:
    """Return B-cubed precision, recall and F1, averaged over merchants and then, as `row_`, over rows.

    `whole` is the share of merchants that are grouped exactly right. `named` is the share whose busiest descriptor
    has the labelled name, case and punctuation aside, among those whose name some descriptor spells out.
    """
    found: dict[str, list[float]] = defaultdict(list)
    for merchant in merchants:
        members, pieces = merchant.members, outcome.pieces(merchant)
        for prefix, weigh in (("", len), ("row_", outcome.weight)):
            right = [weigh(piece & members) / weigh(members) for piece in pieces]
            purity = [weigh(piece & members) / weigh(piece) for piece in pieces]
            found[f"{prefix}precision"].append(float(np.dot(right, purity)))
            found[f"{prefix}recall"].append(float(np.dot(right, right)))
        found["whole"].append(pieces == [members])
        if any(_letters(merchant.name) in _letters(descriptor) for descriptor in members):
            busiest = max(sorted(members), key=outcome.rows.__getitem__)
            found["named"].append(_letters(outcome.answers[busiest]["merchant_name"] or "") == _letters(merchant.name))
    rows = [outcome.weight(merchant.members) for merchant in merchants]
    scores = {name: fmean(values, rows if name.startswith("row_") else None) for name, values in found.items()}
    for prefix in ("", "row_"):
        scores[f"{prefix}f1"] = harmonic_mean([scores[f"{prefix}precision"], scores[f"{prefix}recall"]])
    return scores


def regrouped(alone: Outcome, whole: Outcome) -> set[str]:
    """Return the descriptors of a part of a corpus whose fellows within that part differ between two runs."""
    in_whole = Counter(map(whole.group_of, alone.answers))
    in_both = Counter((alone.group_of(descriptor), whole.group_of(descriptor)) for descriptor in alone.answers)

    def is_regrouped(descriptor: str) -> bool:
        own, other = alone.group_of(descriptor), whole.group_of(descriptor)
        return not len(alone.groups[own]) == in_whole[other] == in_both[own, other]

    return set(filter(is_regrouped, alone.answers))


def moved(alone: Outcome, whole: Outcome) -> int:
    """Count only the descriptors that left or joined a group, and not the fellows that they left or joined."""
    in_both = Counter((alone.group_of(descriptor), whole.group_of(descriptor)) for descriptor in alone.answers)
    count, own_taken, other_taken = 0, set(), set()
    for (own, other), size in in_both.most_common():
        count += size * (own in own_taken or other in other_taken)
        own_taken.add(own)
        other_taken.add(other)
    return count


def standardized(rows: pa.Table, settings: Settings) -> Outcome:
    """Return what gpumatch makes of some rows."""
    mcc = rows["mcc"] if "mcc" in rows.column_names else None
    return Outcome(standardize_column(rows["descriptor"], mcc, partial(resolve, settings=settings), Runner()))


@dataclass
class Cards:
    """The parts of the benchmark. Each yields the rows of a table."""

    folder: Path
    peers: str
    scratch: Path

    def rows(self, corpus: str) -> pa.Table:
        """Return a corpus's transactions."""
        return pq.read_table(self.folder / f"{corpus}.parquet")

    def labels(self, corpus: str) -> list[Labelled]:
        """Return a corpus's sample of merchants."""
        merchants: dict[str, Labelled] = {}
        for row in read_rows(self.folder / f"{corpus}.labels.csv"):
            merchant = merchants.setdefault(row["merchant"], Labelled(row["name"]))
            (merchant.members if row["role"] == "member" else merchant.unsure).add(row["descriptor"])
        return list(merchants.values())

    def accuracy(self) -> Iterator[Row]:
        """Score the shipped model, and one that is fitted without the corpus."""
        examples = cache(lambda corpus: draw(load(self.folder, corpus)))
        for corpus in REAL:
            unseen = self.scratch / f"{corpus}.json"
            fit([drawn for other in CORPORA if other != corpus for drawn in examples(other)]).save(unseen)
            for model, settings in (("shipped", Settings()), ("other corpus", Settings(model=unseen))):
                scores = score(standardized(self.rows(corpus), settings), self.labels(corpus))
                yield {"corpus": corpus, "model": model} | {name: f"{value:.3f}" for name, value in scores.items()}

    def stability(self) -> Iterator[Row]:
        """Compare months of Birmingham, each standardized alone, with the whole corpus."""
        rows = self.rows("birmingham")
        whole, month_of = standardized(rows, Settings()), pc.utf8_slice_codeunits(rows["date"].cast(pa.string()), 0, 7)
        months = sorted(pc.unique(month_of).drop_null().to_pylist())
        for month in months[len(months) // MONTHS // 2 :: len(months) // MONTHS][:MONTHS]:
            alone = standardized(rows.filter(pc.equal(month_of, month)), Settings())
            count, changed = len(alone.answers), len(regrouped(alone, whole))
            new_ids = sum(alone.group_of(descriptor) != whole.group_of(descriptor) for descriptor in alone.answers)
            shares = {"other group": changed / count, "moved": moved(alone, whole) / count, "other id": new_ids / count}
            yield {"month": month, "descriptors": count} | shares

    def calibration(self) -> Iterator[Row]:
        """Count, for each band of confidence, how often a descriptor is in its merchant's main group."""
        outcomes: list[tuple[float, int, bool, bool]] = []
        for corpus in REAL:
            outcome = standardized(self.rows(corpus), Settings())
            for merchant in self.labels(corpus):
                pieces = outcome.pieces(merchant)
                right, rows_right = (_main_piece(merchant.members, pieces, weigh) for weigh in (len, outcome.weight))
                outcomes += [
                    (outcome.answers[one]["confidence"], outcome.rows[one], one in right, one in rows_right)
                    for one in merchant.members
                ]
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
        """Find the recall per merchant of a faultless judge, who can link only what is proposed."""
        for corpus in REAL:
            runner, counts = Runner(), count_descriptors([as_counts(self.rows(corpus)["descriptor"])])
            prepared = prepare(runner, Parts([Descriptors.from_counts(counts)]), Settings())
            names, keyed = runner.gather(prepared.names), runner.gather(prepared.keyed)
            keys = names.key.to_arrow().to_pylist()
            nodes = [int(brand) if brand >= 0 else key for key, brand in zip(keys, names.brand, strict=True)]
            own_nodes = map(dict(zip(keys, nodes, strict=True)).get, keyed.key.to_arrow().to_pylist())
            node_of = dict(zip(keyed.descriptors.descriptor.to_arrow().to_pylist(), own_nodes, strict=True))
            neighbours = defaultdict(set)
            for left, right in zip(*propose(describe(names, Settings(), prepared.traits, prepared.use)), strict=True):
                neighbours[nodes[left]].add(nodes[right])
                neighbours[nodes[right]].add(nodes[left])
            members = ([node_of[member] for member in merchant.members] for merchant in self.labels(corpus))
            recall = fmean(_reachable(own, neighbours) for own in members)
            yield {"corpus": corpus, "names": len(names), "recall within reach": recall}

    def speed(self) -> Iterator[Row]:
        """Time the whole command against its peer."""
        for corpus in REAL:
            source, target = self.folder / f"{corpus}.parquet", self.scratch / "out.parquet"
            commands = {
                "gpumatch": (*GPUMATCH, "standardize", source, "-o", target),
                "regex and string_grouper": (self.peers, PEERS / "group_descriptors.py", source, target, THREADS),
            }
            for tool, command in commands.items():
                seconds = float(np.median([run(*command).seconds for _ in range(5)]))
                f1 = score(Outcome(pq.read_table(target)), self.labels(corpus))["f1"]
                yield {"corpus": corpus, "tool": tool, "seconds": seconds, "f1": f1}


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _main_piece(members: set[str], pieces: list[set[str]], weigh: Any) -> set[str]:
    """Return the group that holds most of a merchant, if it is mostly the merchant's."""
    main = max(pieces, key=lambda piece: weigh(piece & members))
    return main if 2 * weigh(main & members) >= weigh(main) else set()


def _reachable(nodes: list[Any], neighbours: dict[Any, set[Any]]) -> float:
    """Return the B-cubed recall of a merchant whose descriptors are at some nodes, if all its links were taken."""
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
    parser.add_argument("parts", nargs="*", default=["accuracy", "stability", "calibration", "candidates", "speed"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        cards = Cards(options.cards, options.peers, Path(scratch))
        for part in options.parts:
            publish(
                list(getattr(cards, part)()), options.json and options.json.with_stem(f"{options.json.stem}-{part}")
            )
