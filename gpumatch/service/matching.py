"""What a new signature is. Its entity comes from a batch run's code, and its scope says how closely it must match."""

from functools import lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch.catalog import Catalog, bulk, staging, stored, tables
from gpumatch.catalog.live import LiveMatcher
from gpumatch.catalog.rulings import rulings_about
from gpumatch.compute.text import STRING, as_strings
from gpumatch.merchants.answers.casing import title_case
from gpumatch.merchants.answers.overviews import SURE
from gpumatch.merchants.reading.parse import MERCHANT
from gpumatch.merchants.settings import Settings
from gpumatch.merchants.words.lexicon import Lexicon
from gpumatch.service.following import with_rulings
from gpumatch.service.profiles import ENTITY, FACILITATOR, LOCATION, plain_postcode, profile_id
from gpumatch.service.reader import CatalogReader
from gpumatch.service.scope.classifier import ScopeModel, evidence_of
from gpumatch.service.signatures import PENDING, REVIEWED, SCRAPER, SETTLED, Known
from gpumatch.service.signing import LONGEST_KEY, Signed, tokens
from gpumatch.service.transaction import Transaction

IS_BATCH = tables.runs.c.kind == staging.BATCH
_REASONS = {"brand": "It names a brand.", "catalog": "Its cleaned name is known."}
_facilitator_id = lru_cache(1024)(lambda name: profile_id(FACILITATOR, name))


class Matcher:
    def __init__(self, catalog: Catalog, reader: CatalogReader, settings: Settings, model: ScopeModel) -> None:
        self._catalog, self._reader, self._settings, self._model = catalog, reader, settings, model
        self._live = LiveMatcher(catalog, settings)

    def like_siblings(self, one: Transaction, signed: Signed, any_store: bool) -> Known | None:
        """From signatures that differ only in their place, or their store number. It needs no columns."""
        same = self._reader.known([signed.bare])[1].get(signed.bare) if signed.bare != signed.signature else None
        if same and not same.is_ruled and same.status == SETTLED:
            return self._located(same, one, signed)
        siblings = self._reader.siblings(signed.stem) if any_store else []
        if len({row.matched_id for row in siblings}) != 1 or any(r.is_ruled or r.status == REVIEWED for r in siblings):
            return None
        if (first := siblings[0]).status != SCRAPER:
            first = first._replace(status=PENDING, evidence=f"It differs from {first.descriptor} in a number or place.")
        return self._located(first, one, signed)

    def match(self, asked: list[tuple[Transaction, Signed]], remember: bool) -> list[Known]:
        """With `remember`, the catalog keeps the new descriptors, so that their merchants' ids last."""
        descriptors, codes = [one.descriptor for one, _ in asked], pa.array([one.mcc for one, _ in asked], STRING)
        answers = self._live.before_rulings(descriptors, codes, remember)
        described = self.described(answers, codes)
        with self._catalog.reading() as connection:
            in_batch = _confidence_in_batch(connection, answers)
            rows = [
                _judged(known_from(answer, signed), answer, in_batch.get(answer["descriptor"]))
                for answer, (_, signed) in zip(described, asked, strict=True)
            ]
            rows = with_rulings(connection, rows)
        return [self._located(row, *one) for row, one in zip(rows, asked, strict=True)]

    def described(self, answers: pa.Table, codes: pa.Array) -> list[dict[str, Any]]:
        """Answers with their `scope`, and the `clean` name."""
        scopes = self._model.predict(evidence_of(answers.append_column("mcc", codes), self._settings))
        names = title_case(as_strings(answers["name"]), Lexicon.of(self._settings.files))
        used = ["descriptor", "words", "merchant_id", "merchant_name", "merchant_type", "facilitator", "rival_id"]
        answers = answers.select([*used, "confidence", "first_stage"])
        rows: list[dict[str, Any]] = answers.append_column("scope", scopes).append_column("clean", names).to_pylist()
        return rows

    def _located(self, row: Known, one: Transaction, signed: Signed) -> Known:
        """An entity has no location. A chain's must be in the same postcode, and a single shop's in the same town."""
        postcode, city = plain_postcode(one.postcode), tokens(one.city or "")
        # Only a merchant has a shop to look up. A transfer's name is a person's, and must not reach a web search.
        has_shop = bool(row.entity_id and row.scope != ENTITY and (postcode or (city and row.scope == LOCATION)))
        known = self._reader.locations(row.entity_id) if has_shop and row.entity_id else []
        near = [at for at in known if (at.postcode == postcode if postcode else tokens(at.city or "") == city)]
        location = near[0] if len(near) == 1 else None
        return row._replace(
            signature=signed.signature,
            descriptor=one.descriptor,
            city=one.city,
            region=one.region,
            postcode=one.postcode,
            mcc=one.mcc,
            status=PENDING if location else row.status,
            location_id=location.id if location else None,
            location_name=location.name if location else None,
            awaits_lookup=row.status == SCRAPER or (has_shop and not near and row.status != REVIEWED),
            version=1,
        )


def known_from(answer: dict[str, Any], signed: Signed) -> Known:
    """As a batch run's confident answer has it."""
    merchant_id, facilitator = answer["merchant_id"], answer["facilitator"]
    return Known(
        signed.signature,
        signed.stem,
        answer["descriptor"],
        answer["clean"] or answer["descriptor"],
        answer["words"][:LONGEST_KEY],
        SETTLED,
        answer["confidence"],
        matched_id=merchant_id,
        entity_id=merchant_id,
        entity_name=merchant_id and answer["merchant_name"],
        facilitator_id=facilitator and _facilitator_id(facilitator),
        facilitator_name=facilitator,
        rival_id=answer["rival_id"],
        scope=answer["scope"],
    )


def _confidence_in_batch(connection: sa.Connection, answers: pa.Table) -> dict[str, float]:
    """Of the descriptors that a batch run stored. A ruling may have ended its doubt."""
    answers = answers.filter(pc.equal(answers["stage"], stored.CATALOG))
    if not len(answers):
        return {}
    is_asked = bulk.among(connection, tables.descriptors.c.digest, stored.descriptor_digests(answers["descriptor"]))
    from_runs = set(connection.scalars(tables.finished(tables.descriptors, "descriptor").where(is_asked, IS_BATCH)))
    ruled = rulings_about(connection, answers).overlay()(answers).select(["descriptor", "confidence"]).to_pylist()
    return {row["descriptor"]: row["confidence"] for row in ruled if row["descriptor"] in from_runs}


def _judged(row: Known, answer: dict[str, Any], in_batch: float | None) -> Known:
    stage = answer["first_stage"]
    if in_batch is not None:
        row = row._replace(confidence=in_batch)
        return row if in_batch >= SURE else row._replace(status=PENDING, evidence="A batch run was unsure.")
    if answer["merchant_type"] != MERCHANT:
        return row._replace(status=PENDING, evidence=f"It is not a merchant: {answer['merchant_type']}.")
    unmatched = row._replace(status=SCRAPER, confidence=0.0, entity_id=None, entity_name=None)
    if stage == "cleanup" or not row.entity_id:
        return unmatched._replace(evidence="No known name is like it.")
    if stage == "fuzzy" and row.scope == LOCATION and not is_tight(row.name, answer["merchant_name"]):
        return unmatched._replace(rival_id=row.entity_id, evidence=f"For a single shop, {row.entity_name} is too far.")
    return row._replace(status=PENDING, evidence=_REASONS.get(stage, "Its cleaned name is like a known one."))


def is_tight(name: str, other: str) -> bool:
    """One may be cut short or go on, but no letter may differ."""
    shorter, longer = sorted(("".join(tokens(text.replace("&", "AND"))) for text in (name, other)), key=len)
    return shorter in longer
