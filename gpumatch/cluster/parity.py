"""A GPU's results are trusted only after a sample of them has equalled the CPU's."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from gpumatch.compute.agreement import WAY_OUT, require_agreement
from gpumatch.compute.device import CPU, Device, Gpu
from gpumatch.compute.folding import fold
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.regex import strings_on
from gpumatch.compute.text import Text
from gpumatch.errors import DeviceError
from gpumatch.names.matches import join_names
from gpumatch.search.cosine import cosine_top_k

_STEMS = ["Café Marée", "CAFE MAREE", "cafe mare", "老王面馆", "老王面", "BP", "bp bp bp", "a😀b", "", "maree cafe"]
SAMPLE = [f"{stem}{rest}{number or ''}" for number, rest, stem in product(range(12), ("", " #", "*LONDON "), _STEMS)]
"""Many ties, several scripts, and names shorter than an n-gram."""


def compare_with_cpu(gpu: Gpu, names: list[str] = SAMPLE) -> None:
    """Run every kernel, and each library that is installed, on a sample."""
    expected = sample_results(CPU, names)
    for search in ("pruned", "cuml") if gpu.has("cuml") and gpu.search != "pruned" else ("pruned",):
        try:
            found = sample_results(replace(gpu, search=search), names)
        except DeviceError:
            raise
        except Exception as error:
            raise DeviceError(f"The GPU failed on a sample ({type(error).__name__}: {error}). {WAY_OUT}") from error
        for what, result in found.items():
            require_agreement(result == expected[what], what.replace("search", f"{search} search"))


def sample_results(device: Device, names: list[str]) -> dict[str, Any]:
    column, runner = pa.array(names), Runner(device)
    text = Text.of(column, device)
    strings = strings_on(text)
    has_space = strings.contains("[^ ] [^ ]")
    swapped = strings.put(has_space, strings.filter(has_space).replace("^([^ ]+) (.*)$", r"\2 \1"))
    results = {
        "finding characters": device.to_host(text.first_bytes(np.arange(256, dtype=np.uint8) % 3)).tolist(),
        "folding": text.translate(fold).to_arrow().to_pylist(),
        "string operations": swapped.replace("[aA]", "").text().to_arrow().to_pylist(),
    }
    for what, right, threshold in (("a self-join's search", None, 0), ("a join's search", Parts([column[::2]]), 0.5)):
        (matches,) = runner.fetch(join_names(runner, Parts([column]), right, 2, threshold))
        results[what] = pa.concat_tables(matches.batches()).to_pylist()

    random = np.random.default_rng(0)
    dense = random.normal(size=(30, 60)) * (random.random((30, 60)) < 0.1)
    matrix = sparse.csr_array(dense / np.linalg.norm(dense, axis=1, keepdims=True).clip(1e-9))
    return results | {"a search of vectors": cosine_top_k(matrix, matrix, 3, 0.2, device).toarray().tolist()}
