"""What a process keeps of the catalog between requests: how it signs a transaction."""

from dataclasses import dataclass

import sqlalchemy as sa

from gpumatch.catalog import tables
from gpumatch.catalog.rulings import PATTERNS
from gpumatch.catalog.service_tables import exceptions
from gpumatch.catalog.weights import load_weights
from gpumatch.merchants.reading.parse import Parser
from gpumatch.merchants.settings import Settings
from gpumatch.service.reader import Marks
from gpumatch.service.signatures import REVIEWED, Known
from gpumatch.service.signing import Signed, Signer, tidy_text


@dataclass(frozen=True)
class View:
    """It holds until the catalog's marks move."""

    marks: Marks
    signer: Signer
    exceptions: frozenset[str]
    ruled: frozenset[str]
    """The tidied descriptors that have a ruling of their own."""
    numbers_matter: bool
    """Whether a ruling's pattern could tell one store number from another."""

    def narrowed(self, descriptor: str, signed: Signed, known: Known | None) -> Signed:
        """Not shared, if a person or a batch run has told this descriptor from the others of its signature."""
        if signed.tidied in self.ruled:
            is_decided = known and (known.is_ruled or known.status == REVIEWED)
            return signed if is_decided else signed.only_for(signed.tidied)
        return signed.only_for(descriptor) if descriptor in self.exceptions else signed


def read_view(connection: sa.Connection, marks: Marks, settings: Settings, earlier: View | None) -> View:
    if earlier and earlier.marks.revision == marks.revision:
        signer, excepted = earlier.signer, earlier.exceptions
    else:
        signer, excepted = current_signer(connection, settings), frozenset(connection.scalars(exceptions.select()))
    ruling = tables.rulings.c
    query = sa.select(ruling.action, ruling.text).where(ruling.action.in_(["exact", *PATTERNS]))
    rulings = connection.execute(query.where(ruling.undone_at.is_(None))).all()
    ruled = frozenset(tidy_text(text) for action, text in rulings if action == "exact")
    patterns = [(action, text) for action, text in rulings if action != "exact"]
    numbers_matter = any(action == "regex" or any(map(str.isdigit, text)) for action, text in patterns)
    return View(marks, signer, excepted, ruled, numbers_matter)


def current_signer(connection: sa.Connection, settings: Settings) -> Signer:
    """With the facilitators that batch runs have learned."""
    return Signer(Parser.of(settings.files, load_weights(connection).traits.prefixes))
