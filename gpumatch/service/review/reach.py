"""Which descriptors a ruling would decide. The page shows this first, and the ruling then covers just these."""

import pyarrow as pa
import sqlalchemy as sa

from gpumatch.catalog.merchants import descriptors_named
from gpumatch.catalog.rulings import all_rulings
from gpumatch.catalog.service_tables import signatures
from gpumatch.compute.text import STRING
from gpumatch.errors import InputError
from gpumatch.merchants.rules.log import Entry
from gpumatch.merchants.settings import Settings
from gpumatch.service.overlay import read_charges, with_rulings
from gpumatch.service.signatures import REVIEWED, Known, read_known
from gpumatch.service.signing import tidy_text
from gpumatch.service.transaction import Payee
from gpumatch.service.view import current_signer


def reach_of_signature(
    connection: sa.Connection, signature: str, settings: Settings
) -> tuple[Known, list[str], list[str]]:
    """Return a signature's row, its descriptors that no ruling decides yet, and those that one does."""
    is_it = signatures.c.signature == signature
    if not (rows := read_known(connection, is_it)):
        raise InputError(f"there is no signature {signature!r}")
    row, rulings = rows[0], all_rulings(connection)
    # Batch runs may have stored other orders of it, and must go on agreeing with the service about those.
    named = descriptors_named(connection, pa.array([row.name_id], STRING))["descriptor"].to_pylist()
    signed = current_signer(connection, settings).sign(list(map(Payee, named)))
    texts = {one.payee.descriptor for one in signed if one.signature == signature}
    texts |= {some.descriptor for some in read_charges(connection, is_it)}
    ruled = {text for text in texts if with_rulings(rulings, row, tidy_text(text)).status == REVIEWED}
    return row, sorted(texts - ruled, key=lambda text: (text != row.descriptor, text)), sorted(ruled)


def reach_of_name(connection: sa.Connection, name_id: str) -> set[str]:
    """Return the descriptors that have a cleaned name, whether or not they have a ruling of their own."""
    texts = set(descriptors_named(connection, pa.array([name_id], STRING))["descriptor"].to_pylist())
    return texts | {some.descriptor for some in read_charges(connection, signatures.c.name_id == name_id)}


def without_rulings(connection: sa.Connection, descriptors: set[str]) -> set[str]:
    """Leave out the descriptors with a ruling of their own, which stay where they are when their name is ruled on."""
    latest = all_rulings(connection).latest
    return {text for text in descriptors if Entry("exact", text).subject not in latest}
