"""Run the CUDA kernels in numba's simulator against the CPU's. It needs a process of its own.

The simulator is plain Python, so it gets some of each launch's work items, in a shuffled order, and the CPU's code gets
the rest. Unlike either device, it notices an index past the end of an array.
"""

import ast
import sys
import threading
import warnings
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow as pa

import gpumatch
from gpumatch.cluster.parity import NAMES, sample_results
from gpumatch.compute.device import CPU
from gpumatch.compute.text import Text
from gpumatch.search import brute_force
from gpumatch.search.tfidf import Ngrams
from gpumatch_kernels.cpu import loader
from tests.gpu.stand_ins import StandInGpu

ITEMS_PER_LAUNCH, ITEMS_PER_KERNEL = 100, 300


def exercise(device):
    """Return results for which every kernel that runs on a GPU is launched."""
    ngrams = Ngrams.of(Text.of(pa.array(NAMES[:12]), device))
    vectors = ngrams.weigh(ngrams.vocabulary(), len(ngrams.kinds))
    every_row = device.xp.asarray(np.tile(np.arange(12), (12, 1)))
    with patch.object(brute_force, "nearest", return_value=(None, every_row)):
        slots, _ = brute_force.fill_slots(vectors, vectors, 2, np.float32(0.1))
    return sample_results(device, NAMES[:50]) | {"scoring candidates": slots.tolist()}


def kernels_launched_on_any_device():
    """Return the name of each kernel that the source launches on something other than `CPU`."""
    trees = (ast.parse(path.read_text()) for path in Path(gpumatch.__file__).parent.rglob("*.py"))
    calls = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call) and node.args)
    launches = (call for call in calls if getattr(call.func, "attr", None) in ("launch", "written_by"))
    names = {ast.unparse(call.args[0]) for call in launches if ast.unparse(call.func) != "CPU.launch"}
    return {name.rpartition(".")[2] for name in names} - {"kernel"}


class Widened:
    """An array whose integers are read as 64 bits and cut down when they are written, as in compiled code."""

    def __init__(self, array):
        self.array, self.dtype, self.is_narrow = array, array.dtype, array.dtype.kind in "iu" and array.itemsize < 8

    def __len__(self):
        return len(self.array)

    def __getitem__(self, at):
        if isinstance(at, slice):
            return Widened(self.array[at])
        value = self.array[at]
        return value if not self.is_narrow else int(value) if self.dtype.kind == "u" else np.int64(value)

    def __setitem__(self, at, value):
        self.array[at] = np.asarray(value).astype(self.dtype) if self.dtype.kind in "iu" else value


def _as_compiled_code_sees(value):
    if isinstance(value, tuple):
        return type(value)(*map(_as_compiled_code_sees, value))
    return Widened(value) if isinstance(value, np.ndarray) else np.int64(value) if type(value) is int else value


@dataclass(frozen=True)
class Simulated(StandInGpu):
    only: str | None = None
    """The one kernel to simulate, to find which is at fault."""
    items_done: Counter = field(default_factory=Counter, compare=False)
    lanes = 1

    def run(self, kernel, items, arguments, options):
        from gpumatch_kernels import cuda

        name = kernel.__name__
        room = ITEMS_PER_KERNEL - self.items_done[name] if self.only in (None, name) else 0
        simulated = items if "LANES" in kernel.__code__.co_names else max(min(items, room, ITEMS_PER_LAUNCH), 0)
        first = (items - simulated) // 2
        on_cpu = [(start, stop) for start, stop in ((0, first), (first + simulated, items)) if start < stop]
        if simulated:
            cuda.launch(kernel, first, first + simulated, *map(_as_compiled_code_sees, arguments))
            self.items_done[name] += simulated
        for span in on_cpu:
            loader.prepare(kernel, arguments)(*span)


def _run_block(manager, block, *arguments):
    """Run a block's threads one after another. No kernel waits for other threads, and real ones take far longer."""
    from numba.cuda.simulator.kernelapi import Dim3

    thread = threading.current_thread()
    thread.blockIdx = Dim3(*block)
    for number in np.random.default_rng(block).permutation(manager._block_dim[0]):
        thread.threadIdx = Dim3(int(number), 0, 0)
        manager._f(*arguments)


def _local_array(size, dtype):
    """Return memory that is not zeros, as a GPU's is not."""
    return Widened(np.full(size * np.dtype(dtype).itemsize, 0x55, np.uint8).view(dtype))


def main():
    from numba.cuda.simulator import kernel as simulator

    from gpumatch_kernels import cuda

    simulator.BlockManager.run = _run_block
    cuda.FEWEST_BLOCKS, cuda.PRIMITIVES["local_array"] = 1, _local_array
    warnings.filterwarnings("ignore", "overflow encountered")  # hashes mean to wrap round
    expected, device = exercise(CPU), Simulated()
    assert all(len(result) > 10 for result in expected.values())
    if exercise(device) != expected:
        faulty = [name for name in device.items_done if exercise(Simulated(only=name)) != expected]
        sys.exit(f"The simulator differs from the CPU in {faulty}")
    if missed := kernels_launched_on_any_device() - set(device.items_done):
        sys.exit(f"The parity sample never launches {sorted(missed)}")


if __name__ == "__main__":
    main()
