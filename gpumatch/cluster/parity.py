"""A GPU's results are trusted only after a sample of them has equalled the CPU's."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from gpumatch.compute.agreement import WAY_OUT, require_agreement
from gpumatch.compute.device import CPU, Device, Gpu
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.regex import strings_on
from gpumatch.compute.text import Text
from gpumatch.errors import DeviceError
from gpumatch.merchants.grouping.blocks import into_blocks
from gpumatch.merchants.pipeline import prepare, resolve
from gpumatch.merchants.rows.counting import as_counts, count_descriptors, distinct_descriptors
from gpumatch.merchants.settings import Settings
from gpumatch.names.groups import group_names
from gpumatch.names.joining import Decider, join_names, register_of
from gpumatch.names.matches import match_names
from gpumatch.names.numbered import Numbered
from gpumatch.search import brute_force
from gpumatch.search.cosine import cosine_top_k

_STEMS = [
    "Café Marée",
    "CAFE MAREE",
    "cafe mare",
    "老王面馆",
    "老王面",
    "BP",
    "bp bp bp",
    "a😀b",
    "",
    "Maree & Co. Ltd",
]
NAMES = [f"{stem}{rest}{number or ''}" for number, rest, stem in product(range(12), ("", " #", "*LONDON "), _STEMS)]
"""Many ties, several scripts, and names shorter than an n-gram."""
_SELLERS = ["MARLOW DINER", "Marlow Dinner", "MARLOW DIN", "STARBUKS", "AMZN Mktp US", "O'NEILL HDWE INC", "Café Marée"]
_LAYOUTS = [
    "{}",
    "SQ *{} TAMPA FL",
    "PAYPAL *{} 402-935-7733",
    "{} #0412  NEW YORK     NY",
    "CHECKCARD 0412 TST* {} 24692164103100482211907",
    "ZELLE PAYMENT TO {}",
    "WWW.{}.COM*1A2B3",
]
DESCRIPTORS = [layout.format(seller) for layout, seller in product(_LAYOUTS, _SELLERS)]
DESCRIPTORS += ["MONTHLY SERVICE FEE", "ATM WITHDRAWAL", "UBER *EATS", "7-ELEVEN 1234", "老王面馆", "***", "ab " * 100]
DESCRIPTORS += [f"MAR{first}{second}O BAKERY" for first, second in product("AEIOU", "BCDKLMNT")]
CUML_FEATURES = 40_000
"""With more than about 12,000, cuML goes through a hash table."""


def compare_with_cpu(gpu: Gpu) -> None:
    """Run every kernel, and each library that the run will use, on a sample. Raise a DeviceError if they differ."""
    _compare(gpu, sample_results)
    if gpu.search == "cuml":
        _compare(gpu, _large_search)


def _compare(gpu: Gpu, results_on: Callable[[Device], dict[str, Any]]) -> None:
    expected = results_on(CPU)
    try:
        found = results_on(gpu)
    except DeviceError:
        raise
    except Exception as error:
        raise DeviceError(f"The GPU failed on a sample ({type(error).__name__}: {error}). {WAY_OUT}") from error
    for what, result in found.items():
        require_agreement(result == expected[what], what)


def sample_results(device: Device, names: list[str] = NAMES) -> dict[str, Any]:
    """Return what each job makes of its sample on a device."""
    column, runner = pa.array(names), Runner(device)
    strings = strings_on(Text.of(column, device))
    has_space = strings.contains("[^ ] [^ ]")
    swapped = strings.put(has_space, strings.filter(has_space).replace("^([^ ]+) (.*)$", r"\2 \1"))
    results = {"string operations": swapped.replace("[aA]", "").text().to_arrow().to_pylist()}
    for what, right, threshold in (("a self-join", None, 0), ("a join", Parts([column[::2]]), 0.5)):
        (matches,) = runner.fetch(match_names(runner, Parts([column]), right, 2, threshold))
        results[what] = pa.concat_tables(matches.batches()).to_pylist()
    results |= _decided(runner, column)

    vectors = _unit_rows(30, 60)
    results["a search of vectors"] = _as_lists(cosine_top_k(vectors, vectors, 3, 0.2, device))
    return results | _merchants(Runner(device, partitions=2))


def _decided(runner: Runner, names: pa.Array) -> dict[str, Any]:
    """Return what `join` and `dedupe` decide."""
    left, right = (Numbered.of(runner, Parts[pa.Table]([pa.table({"name": some})])) for some in (names, names[::3]))
    decider = Decider.of(None, 0.1)
    best = runner.gather(join_names(runner, left, register_of(runner, right), decider))
    groups = runner.gather(group_names(runner, left, decider))
    return {"best matches": best.to_arrow().to_pylist(), "groups": groups.to_arrow().to_pylist()}


def _merchants(runner: Runner) -> dict[str, Any]:
    codes = pa.chunked_array([np.resize(["5812", "", "5411"], len(DESCRIPTORS))])
    counts: Parts[pa.Table] = Parts([count_descriptors([as_counts(pa.chunked_array([DESCRIPTORS]), codes=codes)])])
    answers = runner.gather(resolve(runner, counts, Settings()))
    # Only a large block is cut, unless every name counts as many.
    names = prepare(runner, distinct_descriptors(runner, counts), Settings()).names
    blocks = runner.gather(into_blocks(runner, names, len(DESCRIPTORS), sampled=1)).to_arrow()
    return {"merchants": _as_lines(answers), "blocks of names": _as_lines(blocks)}


def _as_lines(table: pa.Table) -> list[str]:
    """Return the rows as sorted text, in which NaN equals NaN."""
    return sorted(map(str, table.to_pylist()))


def _large_search(device: Device) -> dict[str, Any]:
    """Search enough rows to give cuML several batches of the queries and of the index."""
    vectors = _unit_rows(brute_force.ROWS_PER_BATCH * 5 // 2, CUML_FEATURES)
    return {"cuML's search": _as_lists(cosine_top_k(vectors, vectors, 3, 0.2, device))}


def _unit_rows(rows: int, columns: int, entries_per_row: int = 6) -> Any:
    random, entries = np.random.default_rng(0), rows * entries_per_row
    positions = np.arange(entries) // entries_per_row, (columns * random.random(entries) ** 2).astype(np.int64)
    matrix = sparse.csr_array((random.normal(size=entries), positions), shape=(rows, columns))
    return sparse.diags_array((matrix * matrix).sum(axis=1) ** -0.5) @ matrix


def _as_lists(matrix: Any) -> list[Any]:
    return list(zip(*(part.tolist() for part in sparse.find(matrix)), strict=True))
