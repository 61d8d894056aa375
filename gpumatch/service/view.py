"""What a process keeps of the catalog between requests: how it signs a transaction, and the rulings."""

from typing import NamedTuple

import sqlalchemy as sa

from gpumatch.catalog.rulings import all_rulings, last_ruling
from gpumatch.catalog.service_tables import exceptions, progress
from gpumatch.catalog.weights import load_weights
from gpumatch.merchants.reading.reader import Reader
from gpumatch.merchants.rules.log import Rulings
from gpumatch.merchants.settings import Settings
from gpumatch.service.reader import Version
from gpumatch.service.signing import Signer


class View(NamedTuple):
    """It is up to date for as long as the catalog has this version."""

    version: Version
    signer: Signer
    rulings: Rulings


def read_view(connection: sa.Connection, settings: Settings, earlier: View | None) -> View:
    """Return the present view. It keeps an earlier one's signer unless a batch run has been taken in since."""
    version = Version(last_ruling(connection), connection.execute(progress.select()).scalar_one())
    is_same_run = earlier and earlier.version.revision == version.revision
    signer = earlier.signer if earlier and is_same_run else current_signer(connection, settings)
    rulings = all_rulings(connection)
    rulings.overlay.assignments.find_one("", "")  # builds its tables here, not in a request
    return View(version, signer, rulings)


def current_signer(connection: sa.Connection, settings: Settings) -> Signer:
    """Return a signer that knows what batch runs have learned."""
    reader = Reader.of(settings.files, load_weights(connection).traits.prefixes)
    return Signer(reader, frozenset(connection.scalars(exceptions.select())))
