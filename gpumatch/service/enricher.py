"""From transactions to answers, by the quickest way that gives a batch run's entity."""

from collections.abc import Generator, Iterable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any

from gpumatch.catalog import Catalog, tables
from gpumatch.catalog.rulings import PATTERNS, read_rulings
from gpumatch.errors import InputError
from gpumatch.merchants.settings import Settings
from gpumatch.service.adopting import adopt_runs, current_signer
from gpumatch.service.batcher import Batcher
from gpumatch.service.following import follow_rulings
from gpumatch.service.matching import Matcher
from gpumatch.service.reader import Marks, Reader
from gpumatch.service.recording import Draft, record
from gpumatch.service.scope import ScopeModel
from gpumatch.service.signatures import REVIEWED, Answer, Known
from gpumatch.service.signing import Signed, Signer, tidy_text
from gpumatch.service.transaction import MOST_TRANSACTIONS, Transaction

Asked = list[tuple[Transaction, Signed]]
Steps = Generator[Future[Any], None, list[Answer]]
"""Whoever runs these waits for each future, by blocking or by `await`."""


@dataclass(frozen=True)
class _View:
    """What this process keeps of the catalog, until its marks move."""

    marks: Marks
    signer: Signer
    singled_out: frozenset[str]
    """The descriptors that have a ruling of their own."""
    numbers_matter: bool
    """Whether a ruling's pattern could tell one store number from another."""


class Enrichment:
    """Keep one per process. Threads can share it."""

    def __init__(self, catalog: Catalog, settings: Settings | None = None, model: ScopeModel | None = None) -> None:
        self.catalog, self.settings, self.reader = catalog, settings or Settings(), Reader(catalog)
        self._matcher = Matcher(catalog, self.reader, self.settings, model or ScopeModel.load())
        self._matching = {remember: Batcher(partial(self._match, remember)) for remember in (False, True)}
        self._recording = Batcher(partial(record, catalog))
        self._updating: Batcher[None, _View] = Batcher(lambda waiting: [self._read_view()] * len(waiting))
        self.adopt_runs()
        self._view = self._read_view()

    def adopt_runs(self) -> None:
        adopt_runs(self.catalog, self._matcher, self.settings)

    def catch_up(self) -> Marks:
        """With rulings that were made outside the service, by a batch run or on the command line."""
        while (marks := self.reader.known("")[0]).decision != marks.followed:
            with self.catalog.writing() as connection:
                follow_rulings(connection)
        return marks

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
        """Without `record`, nothing is stored."""
        transactions = _checked(list(given))
        while (found := self._find(transactions, view := self._view)) is None:
            yield (updated := self._updating.submit(None))
            self._view = updated.result()
        draft = Draft(transactions, view.marks.decision)
        unmatched: dict[str, tuple[Transaction, Signed]] = {}
        for one, (signed, known) in zip(transactions, found, strict=True):
            if known or signed.signature in draft.new or signed.signature in unmatched:
                continue
            is_plain = signed.tidied not in view.singled_out
            if is_plain and (known := self._matcher.like_siblings(one, signed, not view.numbers_matter)):
                draft.new[signed.signature] = known
            else:
                unmatched[signed.signature] = one, signed
        if unmatched:
            yield (matched := self._matching[record].submit(list(unmatched.values())))
            draft.new.update(zip(unmatched, matched.result(), strict=True))
        draft.known = [known or draft.new[signed.signature] for signed, known in found]
        if not (record and transactions):
            return [known.answer() for known in draft.known]
        yield (recorded := self._recording.submit(draft))
        # Another request may have stored a new signature first, so the stored one is read back.
        stored = zip(recorded.result(), draft.known, strict=True)
        return [(self.reader.known(signature)[1] or known).answer() for signature, known in stored]

    def _find(self, transactions: list[Transaction], view: _View) -> list[tuple[Signed, Known | None]] | None:
        """None if the view is out of date."""
        found = []
        for one in transactions:
            signed = view.signer.sign(one.descriptor, one.city, one.region, one.postcode, one.mcc)
            marks, known = self.reader.known(signed.signature)
            if marks != view.marks:
                return None
            if signed.tidied in view.singled_out and not (known and (known.is_ruled or known.status == REVIEWED)):
                # A ruling on one order says nothing of the merchant's other orders.
                signed = signed.singled_out()
                known = self.reader.known(signed.signature)[1]
            found.append((signed, known))
        return found

    def _match(self, remember: bool, requests: list[Asked]) -> list[list[Known]]:
        rows = iter(self._matcher.match([one for asked in requests for one in asked], remember))
        return [[next(rows) for _ in asked] for asked in requests]

    def _read_view(self) -> _View:
        marks = self.catch_up()
        with self.catalog.reading() as connection:
            signer = current_signer(connection, self.settings)
            rulings = read_rulings(connection, tables.rulings.c.action.in_(["exact", *PATTERNS])).values()
        singled_out = frozenset(tidy_text(ruling.text) for ruling in rulings if ruling.action == "exact")
        patterns = [ruling for ruling in rulings if ruling.action != "exact"]
        numbers_matter = any(ruling.action == "regex" or any(map(str.isdigit, ruling.text)) for ruling in patterns)
        return _View(marks, signer, singled_out, numbers_matter)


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
