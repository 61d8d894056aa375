import pytest

from tests.postgres import catalog_location, postgres_server  # noqa: F401
from tests.service.serving import serving


@pytest.fixture
def client(catalog_location):  # noqa: F811
    """A server on an empty catalog, once on each database."""
    with serving(catalog_location) as client:
        yield client
