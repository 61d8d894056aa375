import pytest

from gpumatch.catalog import open_catalog
from tests.postgres import catalog_location, postgres_server  # noqa: F401


@pytest.fixture
def catalog(catalog_location):  # noqa: F811
    with open_catalog(catalog_location) as opened:
        yield opened
