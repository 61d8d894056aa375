"""How well statement lines are read: their types, their names, and how far the confidence can be trusted.

    python -m benchmarks.statements [DATA_FOLDER CASES_FOLDER [lines|fresh|cases|wrapped|companies|months]...]

Without the folders, it scores the model-written lines in data/fresh_lines.csv.

A file of labelled lines has the columns layout, descriptor, type and merchant, with `|` between accepted answers. Each
layout is standardized on its own, as one bank's export would be.
"""

import csv
import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.harness import Row, argument_parser, publish
from gpumatch import standardize
from gpumatch.compute.text import Text
from gpumatch.merchants.corpus.wording import wording_of
from gpumatch.merchants.reading.reader import Reader
from gpumatch.merchants.words.data_files import DataFiles

SURE = 0.9
FRESH_LINES = Path(__file__).with_name("data") / "fresh_lines.csv"
WRAPPED = 400
COMPANY_LISTS, COMPANIES = ("vendors.labelled.parquet", "gleif.parquet"), 10_000
UNSEEN_LAYOUTS = (
    "RECUR DEBIT CRD PMT00/00 {:<23} 800-5550142   ON 434256XXXXXX0000 000000000000000",
    "CARD SPEND 00 MAR {} TORONTO ON AUTH 000000",
    "{} | Card ending 0000 | 00.00 CAD",
    "DBCRD 0000 PUR {:<25}MISSISSAUGA  ON",
    "Settled purchase: {}, Ottawa, Canada",
    "0000000000 TRX RETAIL {} REF#00000000",
    "Blerje me karte 00.00.0000 {} Tirane",
    "Pirkinys 0000 {}",
    "Kortafærsla - {} - 00.00.0000",
    "MALIPO KWA KADI {} KUMB 0000000000",
    "Pagbili sa {} Petsa 00/00/0000",
    "/TYP/KAUF/NM/{}/ORT/HAMILTON/ID/000000000",
    "Gadaxda baratit 0000 {} 00.00 GEL",
    "Prynu a cherdyn {} ar 00-00-00",
    "TXN=POS;MID=00000000;MERCH={};CITY=LONDON",
    "{} - Xiri bil-kard - Rcevuta 000000",
)
"""Model-written, and in no list or layout that the reader was fitted on. A 0 is any digit."""
Line = Mapping[str, str]


def read_lines(path: Path) -> list[Line]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def by_layout(lines: Iterable[Line]) -> list[list[Line]]:
    layouts = defaultdict(list)
    for line in lines:
        layouts[line["layout"]].append(line)
    return list(layouts.values())


def half_of(line: Line) -> int:
    """Return 1 or 2, by a hash of the layout's name."""
    return 1 + hashlib.sha256(line["layout"].encode()).digest()[0] % 2


def read_companies(path: Path) -> list[str]:
    """Return the distinct names in a list of companies."""
    return [name for name in pq.read_table(path, columns=["name"])["name"].unique().to_pylist() if name]


def is_kept_out(company: str) -> bool:
    """Tell whether a company's name is in the half that the reader is not fitted on."""
    return hashlib.sha256(company[:6].upper().encode()).digest()[0] % 2 == 1


def is_right(line: Line, answer: Mapping[str, Any]) -> bool:
    """Tell whether an answer has an accepted type and, for a merchant, an accepted name."""
    if answer["merchant_type"] not in line["type"].split("|"):
        return False
    accepted = map(_letters, line["merchant"].split("|"))
    return answer["merchant_type"] != "merchant" or _letters(answer["merchant_name"] or "") in accepted


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold().removeprefix("the ")))


def score_lines(lines: Sequence[Line]) -> Row:
    """Return the shares of lines that are right, that are sure, and that are right among the sure."""
    marks = [
        (is_right(line, answer), (answer["confidence"] or 0) >= SURE, line["type"].startswith("merchant"))
        for layout in by_layout(lines)
        for line, answer in zip(layout, standardize([one["descriptor"] for one in layout]).to_pylist(), strict=True)
    ]
    right, sure, is_purchase = np.array(marks).T
    shares = {"right": right, "purchases": right[is_purchase], "others": right[~is_purchase], "sure": sure}
    return {"lines": len(marks)} | {
        name: float(of.mean()) for name, of in (shares | {"right when sure": right[sure]}).items()
    }


def _ids(descriptors: Sequence[str]) -> list[str]:
    ids: list[str] = standardize(descriptors)["merchant_id"].to_pylist()
    return ids


def lines(data: Path, _: Path) -> Iterator[Row]:
    labelled = read_lines(data / "statements" / "lines.csv")
    yield {"file": "lines.csv", **score_lines(labelled)}
    for half in (1, 2):
        yield {"file": f"lines.csv, half {half}", **score_lines([line for line in labelled if half_of(line) == half])}


def fresh(*_: Path) -> Iterator[Row]:
    """Yield the scores on model-written lines in other banks' layouts. Nothing is fitted or tuned on them."""
    yield {"file": FRESH_LINES.name, **score_lines(read_lines(FRESH_LINES))}


def cases(_: Path, folder: Path) -> Iterator[Row]:
    """Yield the labelled cases' scores, and how many rows of each other case are grouped wrongly."""
    yield {"file": "statement-lines.csv", **score_lines(read_lines(folder / "statement-lines.csv"))}
    for path in [*sorted(folder.glob("months/*.csv")), folder / "namesakes.csv", folder / "descriptors.csv"]:
        rows = read_lines(path)
        found = np.array(_ids([row["descriptor"] for row in rows]), str)
        expected = np.array([row.get("expected") or row["expected_merchant"] for row in rows])
        faults = ((found[:, None] == found) != (expected[:, None] == expected)).any(axis=1)
        yield {"file": path.name, "lines": len(rows), "faults": int(faults.sum())}


def wrapped(data: Path, _: Path) -> Iterator[Row]:
    """Yield how often a Toronto descriptor that was left out of fitting keeps its merchant in an unseen layout."""
    random = Random(0)
    held_out = sorted({row["descriptor"] for row in read_lines(data / "cards" / "toronto.labels.csv")})
    shapes = {re.sub("[0-9]+", "0", descriptor): descriptor for descriptor in held_out}
    bare = random.sample(list(shapes.values()), WRAPPED)
    expected, shares = np.array(_ids(bare)), []
    for layout in UNSEEN_LAYOUTS:
        filled = [re.sub("0", lambda _: str(random.randrange(10)), layout).format(name) for name in bare]
        shares.append(float(np.mean(np.array(_ids(filled)) == expected)))
        yield {"file": f"`{layout[:40].replace('|', '/')}`", "lines": len(bare), "right": shares[-1]}
    yield {"file": "all unseen layouts", "lines": len(bare) * len(shares), "right": float(np.mean(shares))}


def companies(data: Path, _: Path) -> Iterator[Row]:
    """Yield how many plain names of companies are read as a merchant that starts as they do, in a list and alone."""
    for file in COMPANY_LISTS:
        names = list(filter(is_kept_out, read_companies(data / "names" / file)))
        names = Random(0).sample(names, min(len(names), COMPANIES))
        text = Text.of(pa.array(names))
        for how, learned in (("in a list", wording_of(text, DataFiles())), ("alone", ())):
            parts = Reader.of(DataFiles(), learned).read(text).to_arrow().to_pylist()
            right = [
                part["merchant_type"] == 0 and _letters(name).startswith(_letters(part["text"]))
                for name, part in zip(names, parts, strict=True)
            ]
            yield {"file": f"{file}, {how}", "lines": len(names), "right": float(np.mean(right))}


def months(data: Path, _: Path) -> Iterator[Row]:
    """Yield the share of a Birmingham month's descriptors that are grouped otherwise than in the whole corpus."""
    rows = pq.read_table(data / "cards" / "birmingham.parquet").drop_null()
    everything = rows["descriptor"].unique().to_pylist()
    in_corpus, month_of = dict(zip(everything, _ids(everything), strict=True)), pc.strftime(rows["date"], "%Y-%m")
    for month in ("2018-03", "2019-10", "2022-06"):
        descriptors = rows["descriptor"].filter(pc.equal(month_of, month)).unique().to_pylist()
        alone, among = np.array(_ids(descriptors), str), np.array([in_corpus[text] for text in descriptors], str)
        differs = ((alone[:, None] == alone) != (among[:, None] == among)).any(axis=1)
        yield {"file": f"Birmingham, {month}", "lines": len(descriptors), "grouped otherwise": float(differs.mean())}


PARTS = {part.__name__: part for part in (lines, fresh, cases, wrapped, companies, months)}


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("cases", type=Path, nargs="?")
    parser.add_argument("parts", nargs="*", default=list(PARTS), metavar="PART")
    options = parser.parse_args()
    if options.data and not options.cases:
        parser.error("give both folders, or neither")
    parts = options.parts if options.data else ["fresh"]
    publish([row for part in parts for row in PARTS[part](options.data, options.cases)], options.json)


if __name__ == "__main__":
    main()
