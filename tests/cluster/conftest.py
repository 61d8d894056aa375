import pytest

from gpumatch.compute.partitions import Runner
from tests.cluster.jobs import standardize, write_cards


@pytest.fixture(scope="session")
def cards(tmp_path_factory):
    return write_cards(tmp_path_factory.mktemp("cards"))


@pytest.fixture(scope="session")
def expected(cards):
    """The summary and rows of one process."""
    summary, rows = standardize(Runner(), cards, cards.parent / "expected.parquet")
    assert summary.rows == len(rows) == 3000
    assert 100 < summary.merchants < summary.descriptors
    return summary, rows
