import pytest

from scripts.invented_towns import FIELDS, chinese, latin, listings


@pytest.fixture(scope="session")
def town():
    """From a seed that the shipped model was not fitted on."""
    return listings(latin(), 500, seed=111, has=dict.fromkeys(FIELDS, True))


@pytest.fixture(scope="session")
def chinese_town():
    return listings(chinese(), 500, seed=103, has={field: field in ("address", "lat") for field in FIELDS})
