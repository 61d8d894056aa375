"""From keyed descriptors to their merchants, on each device and in any partitions."""

import random

import numpy as np
import pyarrow as pa

from gpumatch.compute.device import CPU
from gpumatch.compute.partitions import Parts, Runner, split
from gpumatch.compute.sorting import string_order
from gpumatch.compute.text import Text
from gpumatch.merchants.answers.deciding import find_answers
from gpumatch.merchants.answers.table import answer_table
from gpumatch.merchants.grouping import blocks
from gpumatch.merchants.grouping.candidates import propose
from gpumatch.merchants.grouping.facts import describe
from gpumatch.merchants.grouping.names import names_in, new_names, one_per_key, prefix_hashes
from gpumatch.merchants.grouping.word_use import learn_word_use
from gpumatch.merchants.pipeline import prepare
from gpumatch.merchants.rows.counting import Descriptors, as_counts, count_descriptors
from gpumatch.merchants.settings import Settings
from tests.gpu.stand_ins import StandInGpu
from tests.merchants.test_standardize import DESCRIPTORS

FILLER = [
    "BILLING",
    "CHECKOUT",
    "COUNTER",
    "DEBIT",
    "EPOS",
    "INTERNET",
    "KIOSK",
    "MONTHLY",
    "ONLINE",
    "ORDERS",
    "PORTAL",
    "RETAIL",
    "WEBSITE",
]


def text(*strings):
    return Text.of(pa.array(strings, pa.string()))


def prepared(descriptors):
    counts = count_descriptors([as_counts(pa.chunked_array([descriptors]))])
    return prepare(Runner(), Parts([Descriptors.from_counts(counts)]), Settings())


def answers(corpus, sampled, partitions=1, device=CPU):
    """Return the answers of a prepared corpus, and its names, when the later stages run in so many partitions."""
    runner, keyed = Runner(device, partitions=partitions), Runner().gather(corpus.keyed)
    keyed = Parts([part.to(device) for part in split(keyed, lambda rows: np.arange(len(rows)), partitions)])
    names = blocks.into_blocks(runner, runner.map(names_in, keyed, Settings(), corpus.traits), 10**6, sampled)
    found = find_answers(runner, keyed, names, Settings(), corpus.traits, learn_word_use(runner, names))
    return runner.gather(runner.map(answer_table, found)).sort_by("descriptor"), runner.fetch(names)


def invented(count, prefix):
    draw = random.Random(0)
    return [f"{prefix}{''.join(draw.choices('BCDFGKLMNPRST', k=8))}" for _ in range(count)]


def test_strings_are_sorted_as_python_sorts_their_bytes():
    draw = random.Random(0)
    strings = [
        draw.choice(["", "SHARED START OF "]) + "".join(draw.choices("Aé\0", k=draw.randrange(9))) for _ in range(3000)
    ]
    groups = [draw.choice([-5, 0, 2**62]) for _ in strings]
    order, is_new = string_order(text(*strings), np.array(groups))
    rows = [(group, string.encode()) for group, string in zip(groups, strings, strict=True)]
    assert order.tolist() == sorted(range(len(rows)), key=rows.__getitem__)
    assert [rows[row] for row in order[is_new]] == sorted(set(rows))


def test_blocks_have_the_hashes_that_released_catalogs_hold():
    assert prefix_hashes(text("FERNBAKERY", "BP", "ПЯТЕРОЧКА")).tolist() == [
        2699519344118700075,
        8609209878389486096,
        4394805372305003552,
    ]


def test_a_key_sums_up_its_spellings():
    figures = {
        "descriptors": [3, 1, 3],
        "has_number": [False, True, False],
        "has_facilitator": [True, True, True],
        "is_domain": [True, False, True],
        "is_cut": [False, False, False],
        "mcc_low": np.int32([5, -1, -1]),
        "mcc_high": np.int32([7, -1, -1]),
        "brand": [-1, -1, -1],
    }
    keys, spelled = text("FERNS", "FERNS", "ASH"), text("FERNS", "FERN'S", "ASH")
    names = new_names(keys, spelled, keys, known_id=text("m1", "", ""), **{k: np.array(v) for k, v in figures.items()})
    _, marked, plain = names.to_arrow().to_pylist()
    ash, ferns = one_per_key(names).to_arrow().sort_by("key").to_pylist()
    assert ash == plain
    assert ferns == marked | {"descriptors": 4, "mcc_low": 5, "mcc_high": 7, "known_id": "m1"}


def test_a_shared_prefix_keeps_the_work_linear():
    corpus = prepared(invented(3000, "GLOBALMERCHANT"))
    joiners, _ = propose(describe(Runner().gather(corpus.names), Settings(), corpus.traits, corpus.use))
    assert 3000 <= len(joiners) < 12 * 3000


def test_a_shared_prefix_spreads_over_partitions_and_a_chain_stays_whole(monkeypatch):
    monkeypatch.setattr(blocks, "SAMPLES_PER_BLOCK", 8)
    branches = [f"VELTRANO {first} {second}" for first in FILLER for second in FILLER]
    corpus = prepared([*invented(1000, "VELVET"), *branches, *(f"VELTRANO #{n}" for n in range(10, 30)), "VE"])
    whole, (spread, parts) = answers(corpus, 8)[0], answers(corpus, 8, 5)
    assert whole.equals(spread)
    assert max(map(len, parts)) < 700
    chain = [row for row in whole.to_pylist() if row["descriptor"].startswith("VELTRANO")]
    assert {(row["merchant_id"], row["merchant_name"]) for row in chain} == {(chain[0]["merchant_id"], "Veltrano")}


def test_a_gpu_in_several_partitions_gives_the_same_answers(monkeypatch):
    monkeypatch.setattr(blocks, "SAMPLES_PER_BLOCK", 6)
    corpus = prepared(DESCRIPTORS)
    assert answers(corpus, 1)[0].equals(answers(corpus, 1, 3, StandInGpu())[0])
