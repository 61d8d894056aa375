"""The two jobs that a GPU takes over, from Arrow in memory to Arrow in memory."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from benchmarks.generate import MCCS
from benchmarks.synthetic.descriptors import Merchants
from benchmarks.synthetic.skew import draw_skew
from gpumatch.api.names import THRESHOLD, TOP_K
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.merchants.pipeline import resolve
from gpumatch.merchants.rows.counting import as_counts, count_descriptors
from gpumatch.merchants.settings import Settings
from gpumatch.names.matches import match_names

Job = Callable[[pa.Table, Runner], pa.Table]
WARM_UP_ROWS = 3000
"""A job is first run on so many rows, since word lists and machine code are loaded once in a process."""


def generated_counts(distinct: int) -> pa.Table:
    """Return the counts of so many card descriptors, each with an MCC."""
    random = np.random.default_rng(0)
    skew = draw_skew(random, 28 * distinct, distinct)
    descriptors = Merchants(random, skew.variants).descriptors(skew.merchant)
    codes = MCCS[skew.merchant % len(MCCS)]
    counts = count_descriptors([as_counts(pa.chunked_array([descriptors]), codes=pa.chunked_array([codes]))])
    return counts.set_column(counts.column_names.index("rows"), "rows", pa.array(skew.rows, pa.int64()))


def standardize(counts: pa.Table, runner: Runner) -> pa.Table:
    """Return each counted descriptor's answer."""
    return runner.gather(resolve(runner, Parts([counts]), Settings()))


def match(names: pa.Table, runner: Runner) -> pa.Table:
    """Return the pairs of a self-join, with the defaults."""
    (matches,) = runner.fetch(match_names(runner, Parts([names[0]]), None, TOP_K, THRESHOLD))
    return pa.concat_tables(matches.batches())
