"""What a new signature is. Its entity comes from a batch run's code, and its scope says how closely it must match."""

from functools import lru_cache
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from gpumatch.catalog import Catalog, bulk, stored, tables
from gpumatch.catalog.live import LiveMatcher
from gpumatch.compute.text import STRING, as_strings
from gpumatch.merchants.answers.casing import title_case
from gpumatch.merchants.answers.overviews import SURE
from gpumatch.merchants.reading.record import MERCHANT
from gpumatch.merchants.rules.log import Rulings
from gpumatch.merchants.rules.matching import name_ids
from gpumatch.merchants.settings import Settings
from gpumatch.merchants.words.lexicon import Lexicon
from gpumatch.service.details import STORED, with_known_websites, with_stored_details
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
from gpumatch.service.reader import CatalogReader, Location
from gpumatch.service.scope.classifier import ScopeModel, evidence_of
from gpumatch.service.signatures import PENDING, SCRAPER, SETTLED, Known
from gpumatch.service.signing import LONGEST_KEY, Signed, tokens
from gpumatch.service.transaction import Transaction

IS_BATCH = tables.runs.c.kind == tables.BATCH
_BY_BATCH_RUNS = bulk.Query(
    lambda among: tables.finished(tables.descriptors, "descriptor").where(among(tables.descriptors.c.digest), IS_BATCH)
)
_REASONS = {"brand": "It names a brand.", "catalog": "Its cleaned name is known."}
_facilitator_id = lru_cache(1024)(lambda name: profile_id(FACILITATOR, name))


class Matcher:
    def __init__(self, catalog: Catalog, reader: CatalogReader, settings: Settings, model: ScopeModel) -> None:
        self._catalog, self._reader, self._settings, self._model = catalog, reader, settings, model
        self._live = LiveMatcher(catalog, settings)

    def like_siblings(self, one: Transaction, signed: Signed, rulings: Rulings) -> Known | None:
        """Return what a new signature is from those that differ only in their place or store number, or None."""
        same = self._reader.known([signed.bare])[1].get(signed.bare) if signed.bare != signed.signature else None
        if same and same.status == SETTLED:
            return self._located(same, one, signed, rulings)
        siblings = self._reader.siblings(signed.stem)
        if len({row.matched_id for row in siblings}) != 1 or self._reader.has_descriptor(one.descriptor):
            return None
        if (first := siblings[0]).status != SCRAPER:
            evidence = f"It differs from {first.descriptor} in a number or place."
            first = first._replace(status=PENDING, evidence=evidence, batch_stage=None)
        return self._located(first, one, signed, rulings)

    def match(self, asked: list[tuple[Transaction, Signed]], rulings: Rulings, remember: bool) -> list[Known]:
        """Return what each new signature is. With `remember` the catalog keeps its descriptor, so that its id lasts."""
        descriptors, codes = [one.descriptor for one, _ in asked], pa.array([one.mcc for one, _ in asked], STRING)
        answers = self._live.before_rulings(descriptors, codes if codes.null_count < len(codes) else None, remember)
        with self._catalog.reading() as connection:
            answers = self.detailed(connection, answers, [signed for _, signed in asked])
            in_batch = _stored_by_batch_runs(connection, answers)
        return [
            self._located(_judged(known_from(answer, signed), answer, in_batch), one, signed, rulings)
            for answer, (one, signed) in zip(self.described(answers, codes), asked, strict=True)
        ]

    def detailed(self, connection: sa.Connection, answers: pa.Table, signed: list[Signed]) -> pa.Table:
        """Return answers with the details that their signatures store."""
        return with_known_websites(connection, with_stored_details(answers, signed, self._settings))

    def described(self, answers: pa.Table, codes: pa.Array) -> list[dict[str, Any]]:
        """Return answers as rows, with their `scope`, and the `clean` name."""
        scopes = self._model.predict(evidence_of(answers.append_column("mcc", codes), self._settings))
        names = title_case(as_strings(answers["name"]), Lexicon.of(self._settings.files))
        used = ["descriptor", "words", "merchant_id", "merchant_name", "merchant_type", "facilitator", "rival_id"]
        columns = {column: answers[column] for column in (*used, "confidence", "first_stage", *STORED)}
        columns |= {"name_id": name_ids(answers["words"]), "scope": scopes, "clean": names}
        values = (column.to_pylist() for column in columns.values())
        return [dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True)]

    def _located(self, row: Known, one: Transaction, signed: Signed, rulings: Rulings) -> Known:
        """Return a row with its location. A chain's must be in the same postcode, and a single shop's in the town."""
        postcode, city = plain_postcode(one.postcode), tokens(one.city or "")
        # Only a merchant has a shop to look up. A transfer's name is a person's, and must not reach a web search.
        is_placed = row.scope != ENTITY and bool(postcode or (city and row.scope == LOCATION))
        entity_id = with_rulings(rulings, row._replace(signature=""), signed.tidied).entity_id if is_placed else None
        known = self._locations(entity_id, rulings) if entity_id else []
        near = [at for at in known if (at.postcode == postcode if postcode else tokens(at.city or "") == city)]
        location = near[0] if len(near) == 1 else None
        return row._replace(
            signature=signed.signature,
            descriptor=one.descriptor,
            city=one.city,
            region=one.region,
            postcode=one.postcode,
            mcc=one.mcc,
            status=PENDING if location and row.status == SETTLED else row.status,
            location_of=entity_id if location else None,
            location_id=location.id if location else None,
            location_name=location.name if location else None,
            awaits_lookup=row.status == SCRAPER or bool(entity_id and not near),
        )

    def _locations(self, entity_id: str, rulings: Rulings) -> list[Location]:
        """Return an entity's shops. One quick query is enough unless a ruling bears on them."""
        found = self._reader.locations(entity_id)
        is_linked = any(parent == entity_id for _, parent in rulings.links) or len(rulings.sources(entity_id)) > 1
        if not is_linked and not any(shop.id in rulings.found_names for shop in found):
            return found
        with self._catalog.reading() as connection:
            children = read_profiles(connection, connected(connection, entity_id, "children"), self._settings)
        return [Location(*map(shop.__getitem__, Location._fields)) for shop in children if shop["kind"] == LOCATION]


def known_from(answer: dict[str, Any], signed: Signed) -> Known:
    """Return the row of a signature whose answer a batch run is sure of."""
    merchant_id, facilitator = answer["merchant_id"], answer["facilitator"]
    return Known(
        signed.signature,
        signed.stem,
        answer["descriptor"],
        answer["clean"] or answer["descriptor"],
        answer["words"][:LONGEST_KEY],
        answer["name_id"],
        SETTLED,
        answer["confidence"],
        matched_id=merchant_id,
        entity_id=merchant_id,
        entity_name=merchant_id and answer["merchant_name"],
        facilitator_id=facilitator and _facilitator_id(facilitator),
        facilitator_name=facilitator,
        rival_id=answer["rival_id"],
        scope=answer["scope"],
        batch_stage=answer["first_stage"],
        **{field: answer[field] for field in STORED},
    )


def _stored_by_batch_runs(connection: sa.Connection, answers: pa.Table) -> set[str]:
    if stored.CATALOG not in answers["stage"].to_pylist():
        return set()
    return {row[0] for row in _BY_BATCH_RUNS.rows(connection, stored.descriptor_digests(answers["descriptor"]))}


def _judged(row: Known, answer: dict[str, Any], in_batch: set[str]) -> Known:
    stage = answer["first_stage"]
    if row.descriptor in in_batch:
        return row if row.confidence >= SURE else row._replace(status=PENDING, evidence="A batch run was unsure.")
    row = row._replace(batch_stage=None)
    if answer["merchant_type"] != MERCHANT:
        return row._replace(status=PENDING, evidence=f"It is not a merchant: {answer['merchant_type']}.")
    unmatched = row._replace(status=SCRAPER, confidence=0.0, entity_id=None, entity_name=None)
    if stage == "cleanup" or not row.entity_id:
        return unmatched._replace(evidence="No known name is like it.")
    if stage == "fuzzy" and row.scope == LOCATION and not is_tight(row.name, answer["merchant_name"]):
        return unmatched._replace(rival_id=row.entity_id, evidence=f"For a single shop, {row.entity_name} is too far.")
    return row._replace(status=PENDING, evidence=_REASONS.get(stage, "Its cleaned name is like a known one."))


def is_tight(name: str, other: str) -> bool:
    """Tell whether two names are one shop's. One may be cut short or go on, but no letter may differ."""
    shorter, longer = sorted(("".join(tokens(text.replace("&", "AND"))) for text in (name, other)), key=len)
    return shorter in longer
