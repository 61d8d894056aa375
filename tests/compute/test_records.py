from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pytest

from gpumatch.cluster.work_dir import WorkDir
from gpumatch.compute.device import CPU
from gpumatch.compute.partitions import Parts, Runner, by_text
from gpumatch.compute.records import Columns
from gpumatch.compute.string_index import distinct_strings
from gpumatch.compute.text import Text
from gpumatch.compute.words import Words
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
