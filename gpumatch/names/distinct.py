"""From rows to their distinct names. A name is known by the number of the first row that holds it."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import group_minimums, group_sums, to_numpy
from gpumatch.compute.columns import as_names, check_names
from gpumatch.compute.device import Device
from gpumatch.compute.folding import fold
from gpumatch.compute.partitions import Parts, Runner, by_text
from gpumatch.compute.records import Columns
from gpumatch.compute.string_index import distinct_strings, hash_strings
from gpumatch.compute.text import Text
from gpumatch.names.normalizer import NormalNames, company_normalizer, repaired, spell
from gpumatch.names.numbered import Numbered
from gpumatch_kernels.primitives import Array


@dataclass(frozen=True, eq=False)
class DistinctNames(Columns):
    """Names as they are searched for and compared."""

    row: Array
    normal: NormalNames
    block: Array
    """A hash of the value that two names must share to be compared."""
    size: Array
    """In bytes, before it was normalized."""
    spelling: Array
    """A hash of the name as it was written, but for case, accents and punctuation."""
    input_row: Array
    """What `row` was before repeated rows were set aside."""


@dataclass(frozen=True, eq=False)
class NameKeys(Columns):
    """What makes two rows copies of one name: the same key and the same kind."""

    key: Text
    kind: Array
    row: Array
    original: Array
    """The first row with the name in any partition."""
    copies: Array
    """How many rows have it."""


@dataclass(frozen=True, eq=False)
class NameRows(Columns):
    written: Text
    name: Array
    """A position among the partition's distinct names."""


@dataclass(frozen=True)
class NamePartition:
    """Consecutive rows, and their distinct names in the order of their first rows. One of those may be blank."""

    rows: NameRows
    names: DistinctNames
    keys: NameKeys

    @property
    def is_original(self) -> Array:
        """Marks the names that are not blank and that no earlier partition has."""
        marks: Array = (self.keys.original == self.keys.row) & (self.keys.key.sizes() > 0)
        return marks

    def originals(self) -> DistinctNames:
        """Return the names that `is_original` marks."""
        return _marked(self.names, self.is_original)

    def queries(self) -> DistinctNames:
        """Return the names that are not blank."""
        return _marked(self.names, self.keys.key.sizes() > 0)


Reading = Callable[[pa.Table, int, Device], NamePartition]
"""Makes a partition of a table that has a column `name` and perhaps one called `block`, given its first row.

A table of `Spellings` also has `input_row` and `copies`.
"""


def read_normalized(table: pa.Table, first_row: int, device: Device, only_folds: bool = False) -> NamePartition:
    """Return a partition of normalized names, or only of folded ones. Only rows with one spelling are copies."""
    xp, written = device.xp, _checked(table["name"], device)
    blocks = xp.zeros(len(table), np.int64)
    input_rows, copies = xp.arange(len(table)) + first_row, xp.ones(len(table), np.int64)
    if "block" in table.column_names:
        blocks = hash_strings(_checked(table["block"], device).translate(_in_capitals))
    if "copies" in table.column_names:
        input_rows, copies = (xp.asarray(to_numpy(table[column])) for column in ("input_row", "copies"))

    spelling_rows, spellings = distinct_with(written, blocks)
    keys = _only(written, spelling_rows)
    keys = _respelt(keys, fold) if only_folds else _respelt(repaired(keys), spell)
    firsts, numbers = distinct_with(keys, blocks[spelling_rows])
    keys, firsts, numbers = _only(keys, firsts), spelling_rows[firsts], numbers[spellings]

    rows, blocks = firsts + first_row, blocks[firsts]
    normal = _as_they_are(keys) if only_folds else company_normalizer().rewrite(keys)
    hashes = hash_strings(keys if only_folds else _respelt(keys, fold))
    return NamePartition(
        NameRows(written, numbers, device=device),
        DistinctNames(rows, normal, blocks, keys.sizes(), hashes, input_rows[firsts], device=device),
        NameKeys(keys, blocks, rows, rows, group_sums(numbers, copies, len(keys)), device=device),
    )


def read_merged(table: pa.Table, first_row: int, device: Device) -> NamePartition:
    """Return a partition in which all rows with the same normalized words and legal form are copies."""
    part = read_normalized(table, first_row, device)
    words, kinds = part.names.normal.words, part.names.block ^ part.names.normal.form
    if not words.sizes().all():
        words = words.where(words.sizes() > 0, part.keys.key)
    firsts, numbers = distinct_with(words, kinds)
    names, rows = part.names.take(firsts), replace(part.rows, name=numbers[part.rows.name])
    copies = group_sums(numbers, part.keys.copies, len(firsts))
    keys = NameKeys(words.take(firsts), kinds[firsts], names.row, names.row, copies, device=device)
    return NamePartition(rows, names, keys)


def find_originals(runner: Runner, parts: Numbered[NamePartition]) -> Numbered[NamePartition]:
    """Return the partitions with each name's original and its copies counted over all of them."""
    width = len(parts.parts)
    if width == 1:
        return parts
    together = runner.shuffle(runner.map(getattr, parts.parts, "keys"), by_text("key"), width)
    found = runner.shuffle(runner.map(_with_originals, together), parts.home_of("row"), width)
    return parts.holding(runner.map(_updated, parts.parts, found))


def count_originals(runner: Runner, parts: Parts[NamePartition]) -> int:
    """Return how many distinct names there are, without the blank one."""
    return sum(runner.fetch(runner.map(lambda part: int(np.count_nonzero(part.is_original)), parts)))


def read_names(runner: Runner, tables: Numbered[pa.Table], read: Reading) -> Numbered[NamePartition]:
    """Return a partition of names for each table, with their originals found."""
    return find_originals(runner, tables.holding(runner.map(read, tables.parts, tables.first_rows, runner.device)))


def pick_names(part: NamePartition, rows: Array, first_row: int) -> DistinctNames:
    """Return the names of some of a partition's rows."""
    return part.names.take(part.rows.name[rows - first_row])


def distinct_with(keys: Text, kinds: Array) -> tuple[Array, Array]:
    """Return the first row of each distinct pair of a key and a kind, in order, and which of those each row equals."""
    if len(keys) < 2:
        return keys.device.xp.arange(len(keys)), keys.device.xp.arange(len(keys))
    firsts, numbers = distinct_strings(keys)
    if (kinds[firsts][numbers] == kinds).all():
        return firsts, numbers
    device, rows = keys.device, keys.device.xp.arange(len(keys))
    pairs, groups = device.factorize(numbers << 31 | device.factorize(kinds)[1])
    first_copies = group_minimums(groups, rows, len(pairs), len(rows))[groups]
    is_first = first_copies == rows
    return np.flatnonzero(is_first), (is_first.cumsum() - 1)[first_copies]


def _marked(names: DistinctNames, marks: Array) -> DistinctNames:
    return names if marks.all() else names.take(np.flatnonzero(marks))


def _as_they_are(keys: Text) -> NormalNames:
    forms, asides = (keys.device.xp.zeros(len(keys), dtype) for dtype in (np.int16, np.int64))
    return NormalNames(keys, forms, asides, device=keys.device)


def _only(text: Text, firsts: Array) -> Text:
    """Return the strings at some rising positions, which are often all."""
    return text if len(firsts) == len(text) else text.take(firsts)


def _checked(column: pa.ChunkedArray, device: Device) -> Text:
    names = as_names(column)
    check_names(names)
    return Text.of(names, device)


def _respelt(text: Text, respell: Callable[[str], str]) -> Text:
    """Return the strings respelt. One that is all punctuation stays as written, so that only blank ones are empty."""
    respelt = text.translate(respell)
    is_kept = (respelt.sizes() > 0) | (text.sizes() == 0)
    return respelt if is_kept.all() else respelt.where(is_kept, text.translate(_plain_spaces))


def _in_capitals(character: str) -> str:
    """Return a character in capitals, with any accent apart from it, as some systems save it."""
    return unicodedata.normalize("NFKD", _plain_spaces(character)).upper()


def _plain_spaces(character: str) -> str:
    return " " if character.isspace() else character


def _with_originals(keys: NameKeys) -> NameKeys:
    """Return keys from several partitions, which came in order, with their originals and without their text."""
    firsts, numbers = distinct_with(keys.key, keys.kind)
    copies, empty = group_sums(numbers, keys.copies, len(firsts)), Text.with_sizes(numbers * 0, keys.device)
    return replace(keys, key=empty, original=keys.row[firsts][numbers], copies=copies[numbers])


def _updated(part: NamePartition, found: NameKeys) -> NamePartition:
    order = found.row.argsort()
    return replace(part, keys=replace(part.keys, original=found.original[order], copies=found.copies[order]))
