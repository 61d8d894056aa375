"""What a process keeps of the catalog between requests: how it signs a transaction, and the rulings."""

from dataclasses import dataclass

import sqlalchemy as sa

from gpumatch.catalog.rulings import all_rulings, last_ruling
from gpumatch.catalog.service_tables import exceptions, progress
from gpumatch.catalog.weights import load_weights
from gpumatch.merchants.reading.reader import Reader
from gpumatch.merchants.rules.log import Rulings
from gpumatch.merchants.settings import Settings
from gpumatch.service.reader import Marks
from gpumatch.service.signing import Signed, Signer


@dataclass(frozen=True)
class View:
    """It holds until the catalog's marks move."""

    marks: Marks
    signer: Signer
    exceptions: frozenset[str]
    rulings: Rulings

    def narrowed(self, descriptor: str, signed: Signed) -> Signed:
        """Give a descriptor a signature of its own if a batch run has told it from the others of its signature."""
        return signed.only_for(descriptor) if descriptor in self.exceptions else signed


def read_view(connection: sa.Connection, settings: Settings, earlier: View | None) -> View:
    marks = Marks(last_ruling(connection), connection.execute(progress.select()).scalar_one())
    if earlier and earlier.marks.revision == marks.revision:
        signer, excepted = earlier.signer, earlier.exceptions
    else:
        signer, excepted = current_signer(connection, settings), frozenset(connection.scalars(exceptions.select()))
    rulings = all_rulings(connection)
    rulings.overlay.assignments.find_one("", "")  # builds its tables here, not in a request
    return View(marks, signer, excepted, rulings)


def current_signer(connection: sa.Connection, settings: Settings) -> Signer:
    """Return a signer that knows the facilitators which batch runs have learned."""
    return Signer(Reader.of(settings.files, load_weights(connection).traits.prefixes))
