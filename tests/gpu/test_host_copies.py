"""No stage brings data about each name back to the host, but for the step that hands over the result."""

import pyarrow as pa
import pytest

from benchmarks.in_memory import generated_counts, match, standardize
from gpumatch.compute.partitions import Runner
from gpumatch.compute.text import Text
from gpumatch.merchants import pipeline
from tests.gpu.stand_ins import USAGE

NAMES = 6000
HANDING_OVER = (
    "gpumatch.merchants.answers.table:",
    "gpumatch.merchants.rows.counting:Descriptors.to_counts",
    "gpumatch.merchants.enrichment.details:MerchantDetails.as_strings",
    "gpumatch.names.matches:Matches.",
)


@pytest.fixture(scope="module")
def counts():
    return generated_counts(NAMES)


def copying_stages(job, rows, device, partitions):
    """Return the functions whose copies grow by a byte or more for every two names."""
    copied = []
    for size in (NAMES // 2, NAMES // 2, NAMES):  # the first run has checks that a process makes once
        USAGE.clear()
        job(rows[:size], Runner(device, partitions=partitions))
        copied.append(USAGE.bytes_to_host)
    growth = copied[2] - copied[1]
    return [where for where, size in growth.items() if size >= NAMES // 4 and not where.startswith(HANDING_OVER)]


@pytest.mark.parametrize("partitions", [1, 2])
def test_descriptors_stay_on_the_device(stand_in, counts, partitions):
    assert copying_stages(standardize, counts, stand_in, partitions) == []


def test_names_stay_on_the_device(stand_in, counts):
    assert copying_stages(match, pa.table([counts["descriptor"]], ["name"]), stand_in, 1) == []


def test_a_stage_that_copies_is_named(stand_in, counts, monkeypatch):
    def through_the_host(descriptors, *rest, add_keys=pipeline.add_keys):
        Text.of(descriptors.descriptor.to_arrow(), descriptors.device)
        return add_keys(descriptors, *rest)

    monkeypatch.setattr(pipeline, "add_keys", through_the_host)
    assert any("pipeline:prepare" in where for where in copying_stages(standardize, counts, stand_in, 1))
