"""The small tables that users write: rules, marked review files and merchant lists."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.columns import as_names
from gpumatch.compute.folding import compact
from gpumatch.errors import InputError
from gpumatch.files import Inputs, unguard_formulas
from gpumatch.merchants.brands import table as brand_table
from gpumatch.merchants.rules.rule import Rule

RULE_COLUMNS = ("action", "text", "merchant")
REVIEW_COLUMNS = ("decision", "outcome", "id", "other_id")
MERGED, NOT_MERGED = "merged", "not merged"
_ACTION_OF_MARK = {
    ("same", MERGED): "name",
    ("same", NOT_MERGED): "merge",
    ("different", MERGED): "apart",
    ("different", NOT_MERGED): "apart",
}


def read_rules(inputs: Inputs) -> list[Rule]:
    """Return the rules of a rules file, or of the marked rows of a review file."""
    if inputs.find_column(["decision"]) and not inputs.find_column(["action"]):
        rows = _rows(inputs, _columns(inputs, REVIEW_COLUMNS))
        return [_marked_rule(where, *cells) for where, cells in rows if cells[0]]
    rows = _rows(inputs, _columns(inputs, RULE_COLUMNS))
    return [
        Rule(action.lower(), text, merchant, where)
        for where, (action, text, merchant) in rows
        if not action.startswith("#")
    ]


def has_decisions(inputs: Inputs) -> bool:
    """Tell whether someone has marked a row of a review file."""
    return any(_rows(inputs, [inputs.find_column(["decision"])]))


def read_merchants(inputs: Inputs) -> tuple[tuple[str, ...], ...]:
    """Return a merchant list's rows, with their cells in the order of `brand_table.COLUMNS`."""
    name, *others = (inputs.find_column([column]) for column in brand_table.COLUMNS)
    with suppress(InputError):  # its message would ask for --column, which is about the transactions
        name = name or inputs.name_column()
    rows, owners = [], dict[str, str]()
    for where, cells in _rows(inputs, [name or inputs.name_column("name"), *others]):
        if not _key(cells[0]):
            raise InputError(f"{where}: a merchant needs a name with a letter or a digit")
        merchant, *spelled = cells[: brand_table.COLUMNS.index("products")]
        for spelling in (merchant, *"|".join(spelled).split("|")):
            if (key := _key(spelling)) and _key(owners.setdefault(key, merchant)) != _key(merchant):
                raise InputError(f"{where}: {spelling.strip()!r} already stands for {owners[key]!r}")
        rows.append(cells)
    if not rows:
        raise InputError(f"{inputs.files[0]} lists no merchants")
    return tuple(rows)


def _key(spelling: str) -> str:
    return "".join(map(compact, spelling))


def _marked_rule(where: str, decision: str, outcome: str, id_: str, other_id: str) -> Rule:
    if outcome not in (MERGED, NOT_MERGED):
        raise InputError(f"{where}: the outcome must stay {MERGED!r} or {NOT_MERGED!r}, not {outcome!r}")
    if (action := _ACTION_OF_MARK.get((decision.lower(), outcome))) is None:
        raise InputError(f"{where}: the decision must be same, different or empty, not {decision!r}")
    return Rule(action, id_, other_id, where)


def _columns(inputs: Inputs, wanted: Sequence[str]) -> list[str]:
    """Return the file's own names for some columns. `name_column` refuses one that is missing."""
    return [inputs.find_column([column]) or inputs.name_column(column) for column in wanted]


def _rows(inputs: Inputs, columns: Sequence[str | None]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield where each row is, and its cells as trimmed text. Empty rows and copies of the header are left out."""
    header = tuple((column or "").strip() for column in columns)
    for piece in inputs.pieces:
        places = piece.places()
        for batch in piece.batches():
            texts = [_texts(batch[column]) if column else [""] * len(batch) for column in columns]
            for cells, place in zip(zip(*texts, strict=True), places, strict=False):
                if any(cells) and cells != header:
                    yield f"{piece.location.name}, {place}", cells


def _texts(column: pa.ChunkedArray) -> list[str]:
    texts: list[str] = unguard_formulas(pc.utf8_trim_whitespace(as_names(column).fill_null(""))).to_pylist()
    return texts
