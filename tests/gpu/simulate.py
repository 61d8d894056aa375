"""Run the CUDA kernels in numba's simulator against the CPU's. It needs a process of its own."""

import numpy as np
import pyarrow as pa
from scipy import sparse
from sklearn.preprocessing import normalize

from gpumatch.engine.cosine import cosine_top_k
from gpumatch.engine.device import CPU, Gpu
from gpumatch.engine.folding import fold
from gpumatch.engine.join import join_names
from gpumatch.engine.partitions import Parts, Runner
from gpumatch.engine.text import Text


class Simulated(Gpu):
    xp = np
    ITEMS_PER_LAUNCH = 200

    def to_host(self, array):
        return array

    def tile_bytes(self):
        return 1 << 20


def exercise(device):
    """Launches every kernel that runs on a GPU."""
    names = [
        "Café Marée",
        "CAFE MAREE 2",
        "cafe mare",
        "老王面馆",
        "老王面",
        "BP",
        "bp bp bp",
        "a😀b",
        "",
        "maree cafe",
    ]
    text = Text.of(pa.array(names), device)
    results = [text.first_bytes(np.arange(256, dtype=np.uint8) % 3).tolist(), text.translate(fold).to_arrow()]
    runner = Runner(device)
    for right, threshold in ((None, 0), (Parts([pa.array(names[::2])]), 0.5)):
        (matches,) = runner.fetch(join_names(runner, Parts([pa.array(names)]), right, 2, threshold))
        results.append(pa.concat_tables(matches.batches()).to_pydict())
    rng = np.random.default_rng(0)
    matrix = sparse.csr_array(normalize(rng.normal(size=(30, 60)) * (rng.random((30, 60)) < 0.1)))
    results.append(cosine_top_k(matrix, matrix, 3, 0.2, device).toarray().tolist())
    return results


if __name__ == "__main__":
    expected = exercise(CPU)
    assert len(expected[2]["score"]) > 10
    assert exercise(Simulated()) == expected
