"""What a new signature is. Its entity comes from a batch run's code, and its scope says how it gets a location.

A business without shops has no location. A chain's is its only shop in the transaction's postcode. A single shop's
is the same or, where no postcode is given, its only shop in the town. A single shop's name must also match letter for
letter, since another shop may have a name that is much like it.
"""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import pyarrow as pa
import sqlalchemy as sa

from gpumatch.catalog import Catalog, bulk, stored, tables
from gpumatch.catalog.live import LiveMatcher
from gpumatch.catalog.service_tables import connections, profiles, signatures
from gpumatch.compute.text import STRING
from gpumatch.merchants.answers.casing import title_case
from gpumatch.merchants.answers.overviews import SURE
from gpumatch.merchants.reading.record import MERCHANT
from gpumatch.merchants.rows.counting import as_counts
from gpumatch.merchants.rules.log import Rulings
from gpumatch.merchants.rules.matching import name_ids
from gpumatch.merchants.settings import Settings
from gpumatch.merchants.words.lexicon import Lexicon
from gpumatch.service.details import StoredDetails, stored_details
from gpumatch.service.overlay import with_rulings
from gpumatch.service.profiles import (
    ENTITY,
    FACILITATOR,
    LOCATION,
    connected,
    plain_postcode,
    profile_id,
    read_profiles,
)
from gpumatch.service.reader import CatalogReader
from gpumatch.service.scope.classifier import ScopeModel, evidence_of
from gpumatch.service.signatures import COLUMNS, PENDING, SCRAPER, SETTLED, Known
from gpumatch.service.signing import LONGEST_KEY, Signed, letters, tokens


class Shop(NamedTuple):
    id: str
    name: str
    postcode: str | None
    city: str | None


SIBLINGS = 4
"""So many signatures with the same stem are asked whether they agree."""
_KEY = sa.bindparam("key", "", sa.Text)
_SIBLINGS = bulk.Query(lambda _: sa.select(*COLUMNS).where(signatures.c.stem == _KEY).limit(SIBLINGS))
_IN_RUNS = tables.finished(tables.descriptors, "descriptor").add_columns(tables.runs.c.kind)
_KINDS_OF_RUN = bulk.Query(lambda among: _IN_RUNS.where(among(tables.descriptors.c.digest)))
_WITH_WEBSITE = sa.select(*signatures.c["entity_id", "website"]).where(signatures.c.website.is_not(None)).distinct()
_WEBSITES = bulk.Query(lambda among: _WITH_WEBSITE.where(among(signatures.c.entity_id)))
_CONNECTED = sa.select(*profiles.c[Shop._fields]).join(connections, profiles.c.id == connections.c.profile_id)
_SHOPS = bulk.Query(lambda _: _CONNECTED.where(connections.c.parent_id == _KEY, profiles.c.kind == LOCATION))
_REASONS = {"brand": "It names a brand.", "catalog": "Its cleaned name is known."}
_facilitator_id = lru_cache(1024)(lambda name: profile_id(FACILITATOR, name))


class Matcher:
    """It makes the rows of new signatures. Threads can share one."""

    def __init__(self, catalog: Catalog, reader: CatalogReader, settings: Settings, model: ScopeModel) -> None:
        self._catalog, self._reader, self._settings, self._model = catalog, reader, settings, model
        self._live = LiveMatcher(catalog, settings)

    def from_siblings(self, new: Collection[Signed], rulings: Rulings) -> dict[str, Known]:
        """Return rows for the new signatures that differ from stored ones only in their place or store number."""
        shared = [one for one in new if one.is_shared]
        wanted = {one.bare for one in shared if one.bare != one.signature}
        bare = self._reader.known(wanted)[1] if wanted else {}
        found, guessed = [], []
        for one in shared:
            if (row := bare.get(one.bare)) and (row.status == SETTLED or row.batch_stage):
                found.append((one, row))
            elif row := self._sibling(one.stem):
                guessed.append((one, row))
        # A descriptor that a run has stored keeps that run's answer.
        in_runs = self._stored_by_runs([one.payee.descriptor for one, _ in guessed], tables.BATCH, tables.LIVE)
        found += [(one, row) for one, row in guessed if one.payee.descriptor not in in_runs]
        return {one.signature: self._located(row, one, rulings) for one, row in found}

    def match(self, new: list[Signed], rulings: Rulings, remember: bool) -> list[Known]:
        """Return a row for each new signature. With `remember` the catalog keeps its descriptor, so its id lasts."""
        descriptors, codes = [one.payee.descriptor for one in new], [one.payee.mcc for one in new]
        given_codes = pa.chunked_array([codes], STRING) if any(codes) else None
        answers = self._live.before_rulings(as_counts(pa.array(descriptors, STRING), codes=given_codes), remember)
        stages, types = answers["stage"].to_pylist(), answers["merchant_type"].to_pylist()
        recalled = [text for text, stage in zip(descriptors, stages, strict=True) if stage == stored.CATALOG]
        in_batch = self._stored_by_runs(recalled, tables.BATCH)
        rows = self.as_rows(answers, new, stored_details(answers, self._settings))
        return [
            self._located(row if row.descriptor in in_batch else _unconfirmed(row, merchant_type), one, rulings)
            for row, merchant_type, one in zip(rows, types, new, strict=True)
        ]

    def as_rows(self, answers: pa.Table, signed: Sequence[Signed], details: Sequence[StoredDetails]) -> list[Known]:
        """Return the rows that some signatures have if a batch run gave these answers to their descriptors."""
        used = ("words", "merchant_id", "merchant_name", "facilitator", "rival_id", "confidence", "first_stage")
        columns = {column: answers[column].to_pylist() for column in ("descriptor", *used)}
        columns["mcc"] = [one.payee.mcc for one in signed]
        columns["scope"] = self._model.predict(evidence_of(columns, self._settings))
        columns["name"] = title_case(answers["name"], Lexicon.of(self._settings.files)).to_pylist()
        columns["name_id"] = name_ids(answers["words"]).to_pylist()
        # A merchant has the website that any of its signatures spells out.
        lacking = {id_ for id_, own in zip(columns["merchant_id"], details, strict=True) if id_ and not own.website}
        websites = dict(self._reader.rows(_WEBSITES, list(lacking))) if lacking else {}
        columns["merchants_website"] = list(map(websites.get, columns["merchant_id"]))
        rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        return list(map(_as_known, rows, signed, details))

    def _sibling(self, stem: str) -> Known | None:
        """Return a row for a new signature from those that have its stem, if they agree on a merchant."""
        siblings = list(map(Known._make, self._reader.rows(_SIBLINGS, key=stem)))
        if len({row.matched_id for row in siblings}) != 1:
            return None
        if (first := siblings[0]).status == SCRAPER:
            return first
        evidence = f"It differs from {first.descriptor} in a number or place."
        return first._replace(status=PENDING, evidence=evidence, batch_stage=None)

    def _stored_by_runs(self, descriptors: list[str], *kinds: str) -> set[str]:
        """Return those of some descriptors that runs of some kinds have stored."""
        if not descriptors:
            return set()
        # The kind is no condition of the query, because SQLite would then read every row of those runs.
        rows = self._reader.rows(_KINDS_OF_RUN, stored.descriptor_digests(pa.array(descriptors, STRING)))
        return {descriptor for descriptor, _, kind in rows if kind in kinds}

    def _located(self, row: Known, signed: Signed, rulings: Rulings) -> Known:
        """Return a row under a signature, with its payee's place and the entity's only shop there, if it has one."""
        payee = signed.payee
        postcode, city = plain_postcode(payee.postcode), tokens(payee.city or "")
        # Only a merchant has a shop to look up. A transfer's name is a person's, and must not reach a web search.
        is_placed = row.scope != ENTITY and bool(postcode or (city and row.scope == LOCATION))
        entity_id = with_rulings(rulings, row._replace(signature=""), signed.tidied).entity_id if is_placed else None
        shops = self._shops(entity_id, rulings) if entity_id else []
        near = [shop for shop in shops if (shop.postcode == postcode if postcode else tokens(shop.city or "") == city)]
        shop = near[0] if len(near) == 1 else None
        return row._replace(
            signature=signed.signature,
            status=PENDING if shop and row.status == SETTLED else row.status,
            location_of=entity_id if shop else None,
            location_id=shop.id if shop else None,
            location_name=shop.name if shop else None,
            awaits_lookup=row.status == SCRAPER or bool(entity_id and not near),
            **payee._asdict(),
        )

    def _shops(self, entity_id: str, rulings: Rulings) -> list[Shop]:
        """Return an entity's shops. One quick query is enough unless a ruling bears on them."""
        found = list(map(Shop._make, self._reader.rows(_SHOPS, key=entity_id)))
        is_linked = any(parent == entity_id for _, parent in rulings.links) or len(rulings.sources(entity_id)) > 1
        if not is_linked and not any(shop.id in rulings.found_names for shop in found):
            return found
        with self._catalog.reading() as connection:
            children = read_profiles(connection, connected(connection, entity_id, "children"), self._settings)
        return [Shop._make(shop[field] for field in Shop._fields) for shop in children if shop["kind"] == LOCATION]


def _as_known(answer: dict[str, Any], signed: Signed, details: StoredDetails) -> Known:
    merchant_id, facilitator, is_sure = answer["merchant_id"], answer["facilitator"], answer["confidence"] >= SURE
    return Known(
        signature=signed.signature,
        stem=signed.stem,
        descriptor=answer["descriptor"],
        name=answer["name"] or answer["descriptor"],
        words=answer["words"][:LONGEST_KEY],
        name_id=answer["name_id"],
        status=SETTLED if is_sure else PENDING,
        confidence=answer["confidence"],
        matched_id=merchant_id,
        entity_id=merchant_id,
        entity_name=merchant_id and answer["merchant_name"],
        facilitator_id=facilitator and _facilitator_id(facilitator),
        facilitator_name=facilitator,
        rival_id=answer["rival_id"],
        scope=answer["scope"],
        evidence="" if is_sure else "A batch run was unsure.",
        batch_stage=answer["first_stage"],
        **details._replace(website=details.website or answer["merchants_website"])._asdict(),
    )


def _unconfirmed(row: Known, merchant_type: str) -> Known:
    """Return the row of a descriptor that no batch run has seen. It awaits review, or lookup if it matched nothing."""
    stage, row = row.batch_stage or "", row._replace(status=PENDING, batch_stage=None)
    if merchant_type != MERCHANT:
        return row._replace(evidence=f"It is not a merchant: {merchant_type}.")
    unmatched = row._replace(status=SCRAPER, confidence=0.0, entity_id=None, entity_name=None)
    if stage == "cleanup" or not row.entity_id:
        return unmatched._replace(evidence="No known name is like it.")
    if stage == "fuzzy" and row.scope == LOCATION and not is_same_shop(row.name, row.entity_name or ""):
        return unmatched._replace(rival_id=row.entity_id, evidence=f"For a single shop, {row.entity_name} is too far.")
    return row._replace(evidence=_REASONS.get(stage, "Its cleaned name is like a known one."))


def is_same_shop(name: str, other: str) -> bool:
    """Tell whether two names are one shop's. One may be cut short or go on, but no letter may differ."""
    shorter, longer = sorted((letters(text.replace("&", "AND")) for text in (name, other)), key=len)
    return shorter in longer
