"""From transactions to answers, by the quickest way that gives a batch run's entity.

A signature that is stored takes one query. A new one that differs from stored ones only in its place or store number
takes their answer, and any other is matched by a batch run's code. Rulings are laid over each answer last.
"""

from collections.abc import Generator, Iterable
from concurrent.futures import Future
from functools import partial
from typing import Any

from gpumatch.catalog import Catalog
from gpumatch.merchants.settings import Settings
from gpumatch.service.adopting import adopt_runs
from gpumatch.service.batcher import Batcher
from gpumatch.service.details import Detailer
from gpumatch.service.matching import Matcher
from gpumatch.service.overlay import with_rulings
from gpumatch.service.reader import CatalogReader
from gpumatch.service.recording import SignedRequest, record_requests
from gpumatch.service.scope.classifier import ScopeModel
from gpumatch.service.signatures import Answer, Known
from gpumatch.service.signing import Signed
from gpumatch.service.transaction import Transaction, read_transactions
from gpumatch.service.view import View, read_view


class Enrichment:
    """The service without its HTTP. Keep one per process; threads can share it."""

    def __init__(self, catalog: Catalog, settings: Settings, model: ScopeModel) -> None:
        self.catalog, self.settings, self._reader = catalog, settings, CatalogReader(catalog)
        self._matcher = Matcher(catalog, self._reader, settings, model)
        self._detailer = Detailer(settings)
        self._matching = {remember: Batcher(partial(self._match, remember)) for remember in (False, True)}
        self._recording = Batcher(partial(record_requests, catalog))
        self._updating: Batcher[View, View] = Batcher(lambda stale: [self._read_view(stale[-1])] * len(stale))
        self.adopt_runs()
        self._view = self._read_view(None)

    def adopt_runs(self) -> None:
        """Take in the batch runs that have finished since the last call."""
        adopt_runs(self.catalog, self._matcher, self.settings)

    def close(self) -> None:
        parts: list[Any] = [*self._matching.values(), self._recording, self._updating, self._reader]
        for part in parts:
            part.close()

    def enrich(self, given: Iterable[Any], record: bool = True) -> list[Answer]:
        """Return an answer for each mapping of fields. Without `record`, nothing is stored."""
        steps = self.steps(read_transactions(list(given)), record)
        try:
            while True:
                next(steps).result()
        except StopIteration as end:
            answers: list[Answer] = end.value
            return answers

    def steps(self, transactions: list[Transaction], record: bool) -> Generator[Future[Any], None, list[Answer]]:
        """Yield the futures that the answers wait for, and return the answers. The caller blocks or awaits."""
        payees = dict.fromkeys(one.payee for one in transactions)
        while True:
            view = self._view
            signed = {one.payee: one for one in view.signer.sign(payees)}
            version, known = self._reader.known({one.signature for one in signed.values()})
            if version == view.version:
                break
            yield (updated := self._updating.submit(view))
            self._view = updated.result()

        # The first payee of a new signature stands for the others.
        unknown = {one.signature: one for one in reversed(signed.values()) if one.signature not in known}
        new = self._matcher.from_siblings(unknown.values(), view.rulings) if unknown else {}
        if unmatched := [one for signature, one in unknown.items() if signature not in new]:
            yield (matched := self._matching[record].submit(unmatched))
            new |= {row.signature: row for row in matched.result()}

        signatures = [signed[one.payee].signature for one in transactions]
        if record and transactions:
            yield (recorded := self._recording.submit(SignedRequest(transactions, signatures, new)))
            signatures = recorded.result()
            if unread := set(signatures) - known.keys():  # another request may have stored one first
                _, new = self._reader.known(unread)
        known |= new
        rows = zip(signatures, transactions, strict=True)
        return [self._answer(known[signature], signed[one.payee], view) for signature, one in rows]

    def _answer(self, found: Known, signed: Signed, view: View) -> Answer:
        ruled = with_rulings(view.rulings, found, signed.tidied)
        return ruled.answer() | self._detailer.fields(found, ruled, signed.payee.mcc, view.rulings)

    def _match(self, remember: bool, requests: list[list[Signed]]) -> list[list[Known]]:
        """Match the new signatures of several requests at once, and return each request's rows."""
        rows = iter(self._matcher.match([one for asked in requests for one in asked], self._view.rulings, remember))
        return [[next(rows) for _ in asked] for asked in requests]

    def _read_view(self, earlier: View | None) -> View:
        with self.catalog.reading() as connection:
            return read_view(connection, self.settings, earlier)
