import pytest

from benchmarks.report import generate_accounts


@pytest.fixture(scope="session")
def generated():
    """Standardized transactions, and the subscriptions planted in them."""
    return generate_accounts(150, seed=2)
