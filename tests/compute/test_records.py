from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pytest

from gpumatch.cluster.work_dir import WorkDir
from gpumatch.compute.arrays import best_in_group, starts_run
from gpumatch.compute.device import CPU
from gpumatch.compute.partitions import Parts, Runner, by_text
from gpumatch.compute.records import Columns
from gpumatch.compute.string_index import distinct_strings
from gpumatch.compute.text import Text
from gpumatch.compute.words import Words
from gpumatch.merchants.rows.counting import as_counts, count_descriptors, distinct_descriptors
from gpumatch_kernels.primitives import Array, atomic_add, count_bits
from tests.gpu.stand_ins import StandInGpu
from tests.naive import random_names

NAMES = [" ".join((name or "").split()) for name in random_names(300, seed=3)]
TABLE = pa.table({"name": NAMES, "counts.row": range(300), "counts.is_odd": [False, True] * 150})
on_each_device = pytest.mark.parametrize("device", [CPU, StandInGpu()])


class Counts(NamedTuple):
    row: Array
    is_odd: Array


@dataclass(frozen=True, eq=False)
class Named(Columns):
    name: Text
    counts: Counts


def add_bits_of_odd_rows(first, last, counts, total):
    for at in range(first, last):
        if counts.is_odd[at]:
            atomic_add(total, 0, count_bits(counts.row[at]))


@on_each_device
def test_a_kernel_takes_a_named_tuple(device):
    total = device.xp.zeros(1, np.int32)
    device.launch(add_bits_of_odd_rows, 300, Named.from_arrow(TABLE, device).counts, total, grain=7)
    assert total.tolist() == [sum(row.bit_count() for row in range(1, 300, 2))]


@on_each_device
def test_a_shuffle_and_a_look_up_keep_each_row_whole(device):
    runner = Runner(device)
    parts = Parts([Named.from_arrow(part, device) for part in (TABLE[:100], TABLE[:0], TABLE[100:])])
    shuffled = runner.shuffle(parts, by_text("name"), 4)
    assert runner.gather(shuffled).to_arrow().sort_by("counts.row").to_pylist() == TABLE.to_pylist()
    found = runner.gather(runner.look_up(parts, shuffled, "name")).to_arrow()
    assert sorted(found["counts.row"].to_pylist()) == sorted(map(NAMES.index, NAMES))


def test_a_work_folder_gives_columns_back_as_their_class(tmp_path):
    runner = Runner(keeper=WorkDir(tmp_path))
    (named,) = runner.fetch(runner.keep("names", lambda: Parts([Named.from_arrow(TABLE)])))
    assert named.name.to_arrow().to_pylist() == NAMES


@on_each_device
def test_words_and_distinct_strings_equal_python(device):
    text = Text.of(pa.array(NAMES), device)
    assert Words.of(text).text.to_arrow().to_pylist() == [word for name in NAMES for word in name.split(" ")]
    rows, numbers = distinct_strings(text)
    assert text.take(rows).to_arrow().to_pylist() == list(dict.fromkeys(NAMES))
    assert text.take(rows).take(numbers).to_arrow().to_pylist() == NAMES


@on_each_device
@pytest.mark.parametrize("seed", range(6))
def test_the_best_in_each_group_is_the_first_after_sorting(device, seed):
    rng = np.random.default_rng(seed)
    groups = rng.choice([range(30), [-5, 0, 2**60]][seed % 2], [0, 1, 200][min(seed, 2)])
    kinds = ([True, False], np.int8([-1, 3]), [-(2**62) - 1, -(2**62), 7], np.float32([0.5, -np.inf, np.inf]))
    costs = [rng.choice(kinds[kind], len(groups)) for kind in rng.permutation(4)]
    order = np.lexsort([*costs[::-1], groups])
    best = best_in_group(*map(device.xp.asarray, [groups, *costs]))
    assert best.tolist() == order[starts_run(groups[order])].tolist()


@dataclass(frozen=True, eq=False)
class Hashed(Columns):
    name: Array
    counts: Counts


@on_each_device
@pytest.mark.parametrize(("kind", "keys"), [(Named, NAMES), (Hashed, [(row % 7 - 3) << 55 for row in range(300)])])
def test_totals_equal_arrows(device, kind, keys):
    table, runner = TABLE.set_column(0, "name", pa.array(keys)), Runner(device)
    parts = Parts([kind.from_arrow(part, device) for part in (table[:100], table[:0], table[100:])])
    totals = runner.gather(runner.total(parts, "name", 3)).to_arrow()
    expected = table.group_by("name").aggregate([("counts.row", "sum"), ("counts.is_odd", "sum")])
    assert totals.sort_by("name").to_pydict() == expected.rename_columns(table.column_names).sort_by("name").to_pydict()


@on_each_device
def test_descriptors_counted_in_parts_equal_those_counted_at_once(device):
    codes = pa.chunked_array([np.random.default_rng(0).choice(["5411", "0", "12", ""], 300)])
    rows, runner = as_counts(TABLE["name"], pa.array(np.arange(300) - 99.5), codes), Runner(device, partitions=3)
    parts = Parts([count_descriptors([part]) for part in (rows[:150], rows[150:])])
    merged = runner.gather(distinct_descriptors(runner, parts)).to_counts()
    assert merged.sort_by("descriptor") == count_descriptors([rows]).sort_by("descriptor")
