"""From transactions to answers, by the quickest way that gives a batch run's entity."""

from collections.abc import Generator, Iterable
from concurrent.futures import Future
from functools import partial
from typing import Any

from gpumatch.catalog import Catalog
from gpumatch.errors import InputError
from gpumatch.merchants.settings import Settings
from gpumatch.service.adopting import adopt_runs
from gpumatch.service.batcher import Batcher
from gpumatch.service.details import Detailer
from gpumatch.service.matching import Matcher
from gpumatch.service.overlay import with_rulings
from gpumatch.service.reader import CatalogReader
from gpumatch.service.recording import SignedRequest, record
from gpumatch.service.scope.classifier import ScopeModel
from gpumatch.service.signatures import Answer, Known
from gpumatch.service.signing import Signed
from gpumatch.service.transaction import MOST_TRANSACTIONS, Transaction
from gpumatch.service.view import View, read_view

Asked = list[tuple[Transaction, Signed]]
Steps = Generator[Future[Any], None, list[Answer]]
"""Whoever runs these waits for each future, by blocking or by `await`."""


class Enrichment:
    """The service without its HTTP. Keep one per process; threads can share it."""

    def __init__(self, catalog: Catalog, settings: Settings, model: ScopeModel) -> None:
        self.catalog, self.settings, self.reader = catalog, settings, CatalogReader(catalog)
        self._matcher = Matcher(catalog, self.reader, self.settings, model)
        self._detailer = Detailer(settings)
        self._matching = {remember: Batcher(partial(self._match, remember)) for remember in (False, True)}
        self._recording = Batcher(partial(record, catalog))
        self._updating: Batcher[View, View] = Batcher(lambda stale: [self._read_view(stale[-1])] * len(stale))
        self.adopt_runs()
        self._view = self._read_view(None)

    def adopt_runs(self) -> None:
        adopt_runs(self.catalog, self._matcher, self.settings)

    def close(self) -> None:
        batchers: list[Batcher[Any, Any]] = [*self._matching.values(), self._recording, self._updating]
        for batcher in batchers:
            batcher.close()
        self.reader.close()

    def enrich(self, given: Iterable[Any], record: bool = True) -> list[Answer]:
        steps = self.steps(given, record)
        try:
            while True:
                next(steps).result()
        except StopIteration as end:
            answers: list[Answer] = end.value
            return answers

    def steps(self, given: Iterable[Any], record: bool) -> Steps:
        """Yield what the answers wait for, and return them. Without `record`, nothing is stored."""
        transactions = _checked(list(given))
        while (found := self._find(transactions, view := self._view)) is None:
            yield (updated := self._updating.submit(view))
            self._view = updated.result()
        asked, known = found
        new: dict[str, Known] = {}
        unmatched: dict[str, tuple[Transaction, Signed]] = {}
        for one, signed in asked:
            if signed.signature in known or signed.signature in new or signed.signature in unmatched:
                continue
            if signed.is_shared and (alike := self._matcher.like_siblings(one, signed, view.rulings)):
                new[signed.signature] = alike
            else:
                unmatched[signed.signature] = one, signed
        if unmatched:
            yield (matched := self._matching[record].submit(list(unmatched.values())))
            new.update(zip(unmatched, matched.result(), strict=True))
        signatures = [signed.signature for _, signed in asked]
        if record and transactions:
            yield (recorded := self._recording.submit(SignedRequest(transactions, signatures, new)))
            signatures = recorded.result()
            if unread := set(signatures) - known.keys():  # another request may have stored one first
                new = self.reader.known(unread)[1]
        known |= new
        rows = zip(signatures, asked, strict=True)
        return [self._answer(known[key], one, signed, view) for key, (one, signed) in rows]

    def _answer(self, found: Known, one: Transaction, signed: Signed, view: View) -> Answer:
        ruled = with_rulings(view.rulings, found, signed.tidied)
        return ruled.answer() | self._detailer.fields(found, ruled, one.mcc, view.rulings)

    def _find(self, transactions: list[Transaction], view: View) -> tuple[Asked, dict[str, Known]] | None:
        """Return the transactions' signatures and what is stored of them, or None if the view is out of date."""
        view.signer.read_ahead(one.descriptor for one in transactions)
        sign = view.signer.sign
        asked = [
            (one, view.narrowed(one.descriptor, sign(one.descriptor, one.city, one.region, one.postcode, one.mcc)))
            for one in transactions
        ]
        marks, known = self.reader.known({signed.signature for _, signed in asked})
        return (asked, known) if marks == view.marks else None

    def _match(self, remember: bool, requests: list[Asked]) -> list[list[Known]]:
        rows = iter(self._matcher.match([one for asked in requests for one in asked], self._view.rulings, remember))
        return [[next(rows) for _ in asked] for asked in requests]

    def _read_view(self, earlier: View | None) -> View:
        with self.catalog.reading() as connection:
            return read_view(connection, self.settings, earlier)


def _checked(given: list[Any]) -> list[Transaction]:
    if len(given) > MOST_TRANSACTIONS:
        raise InputError(f"a batch may have {MOST_TRANSACTIONS:,} transactions")
    transactions = []
    for place, fields in enumerate(given, 1):
        try:
            transactions.append(Transaction.of(fields))
        except InputError as error:
            raise InputError(f"transaction {place}: {error}" if len(given) > 1 else str(error)) from None
    return transactions
