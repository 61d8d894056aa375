import pytest

from tests.places.helpers import Workplace
from tests.postgres import catalog_location, postgres_server  # noqa: F401


@pytest.fixture
def work(tmp_path):
    return Workplace(tmp_path, str(tmp_path / "catalog.db"))


@pytest.fixture
def work_on_each_database(tmp_path, catalog_location):  # noqa: F811
    return Workplace(tmp_path, catalog_location)
