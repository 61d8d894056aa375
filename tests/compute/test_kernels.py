"""The CPU target, and the small kernels that larger ones rest on."""

import os
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpumatch.compute.device import CPU
from gpumatch.compute.folding import compact, fold
from gpumatch.compute.text import Text
from gpumatch.compute.threads import share_work
from gpumatch_kernels.cpu import loader, machine
from gpumatch_kernels.search import lanes
from gpumatch_kernels.search.entries import sort_span
from gpumatch_kernels.search.lanes import greater, in_every_lane, load, plus, reaching, store, times

quick = settings(max_examples=100, deadline=None, derandomize=True)


def sort_spans(first, last, offsets, values):
    for span in range(first, last):
        sort_span(values, offsets[span], offsets[span + 1])


def use_every_lane_operation(first, last, values, results, masks):
    left, right = load(values, 1), load(values, 70)
    store(results, 0, plus(times(left, right), greater(left, in_every_lane(values[0]))))
    masks[0] = reaching(left, right)


def test_spans_of_every_length_are_sorted():
    offsets = np.cumsum(np.arange(300))
    values = np.random.default_rng(0).choice([0, 1, 7, 2**40, 2**63 - 1, *range(100)], offsets[-1])
    expected = np.concatenate([np.sort(span) for span in np.split(values, offsets)])
    CPU.launch(sort_spans, len(offsets) - 1, offsets, values)
    assert np.array_equal(values, expected)


def test_lanes_are_compiled_to_their_meaning(monkeypatch):
    monkeypatch.setattr(lanes, "LANES", machine.LANES)
    values = np.random.default_rng(0).choice([0, 1, 300, 40_000, 65_535], 140).astype(np.uint16)
    compiled, plain = ((values, np.zeros(machine.LANES, np.uint16), np.zeros(1, np.uint64)) for _ in range(2))
    CPU.launch(use_every_lane_operation, 1, *compiled)
    use_every_lane_operation(0, 1, *plain)
    assert all(map(np.array_equal, compiled, plain))


@pytest.mark.parametrize("distinct", [0, 1, 1000, 600_000])
def test_factorize(distinct):
    values = np.random.default_rng(0).permutation(np.tile(np.arange(distinct) << 40, 2)) - 1
    found, positions = CPU.factorize(values)
    assert len(found) == distinct
    assert np.array_equal(found[positions], values)


@pytest.mark.parametrize("respell", [fold, compact, lambda character: f" {character}  {character}"])
@quick
@given(st.lists(st.text("aB 1-'éß㈱中𠀀", max_size=8), max_size=5))
def test_translate(respell, names):
    expected = [" ".join("".join(map(respell, name)).split()) for name in names]
    assert Text.of(pa.array(names, pa.string())).translate(respell).to_arrow().to_pylist() == expected


@pytest.mark.parametrize("values", [np.zeros(8, np.int64)[::2], np.zeros((2, 2), np.int64)])
def test_only_flat_and_contiguous_arrays_reach_a_kernel(values):
    with pytest.raises(TypeError, match="Kernels take"):
        CPU.launch(sort_spans, 1, np.array([0, 2]), values)


def test_an_error_stops_shared_work():
    with pytest.raises(ZeroDivisionError):
        share_work(lambda item: 1 / (item - 50), range(10**6))


def test_cached_kernels_run_without_numba_and_after_a_fork():
    program = """
import os, sys, gpumatch
match = lambda: len(gpumatch.match([f"shop {number}" for number in range(3000)], device="cpu"))
pairs = match()
if not os.fork():
    os._exit(match() != pairs)
print(os.wait()[1], "numba" in sys.modules)
"""
    command, threads = [sys.executable, "-c", program], os.environ | {"OMP_NUM_THREADS": "2"}
    said = [subprocess.run(command, env=threads, capture_output=True, text=True).stdout for _ in range(2)]
    assert said[1].split() == ["0", "False"]


def test_a_users_own_numba_function_still_works_after_a_kernel_is_compiled():
    import numba

    from gpumatch_kernels.cpu.compiler import object_code

    object_code(sort_spans, ((np.dtype(np.int64), 1),) * 2)
    assert numba.njit(lambda values: sum([min(value, 3) for value in range(len(values))]))(np.zeros(6)) == 12


def test_damaged_machine_code_is_compiled_again(tmp_path, monkeypatch):
    monkeypatch.setattr(loader, "cache_folders", lambda: [tmp_path])
    kinds = ((np.dtype(np.int64), 1),) * 2
    loader.cached_object_code(sort_spans, kinds)
    (saved,) = tmp_path.iterdir()
    saved.write_bytes(saved.read_bytes()[:100])
    assert len(loader.cached_object_code(sort_spans, kinds)) > 100
    assert saved.stat().st_size > 100
