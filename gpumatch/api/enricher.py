"""The service's enrichment, without a server."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from gpumatch.jobs.resolving import AnyPath


class Enricher:
    """The service's answers, from a catalog's path or PostgreSQL URL.

    The keywords are the options of `gpumatch serve`. Threads can share one. Close it, or use it in a `with`.
    """

    def __init__(
        self,
        catalog: AnyPath,
        *,
        merchant_list: AnyPath | None = None,
        list_only: bool = False,
        words: AnyPath | None = None,
        scope_model: AnyPath | None = None,
    ) -> None:
        from gpumatch.catalog import open_catalog
        from gpumatch.jobs.resolving import Guidance, Resolution
        from gpumatch.service.enricher import Enrichment
        from gpumatch.service.scope.classifier import SHIPPED, ScopeModel

        settings = Resolution(Guidance(merchant_list=merchant_list, list_only=list_only, words=words)).settings
        model = ScopeModel.load(Path(scope_model or SHIPPED))
        self.enrichment = Enrichment(open_catalog(os.fspath(catalog)), settings, model)

    def enrich(self, descriptor: str, *, record: bool = True, **fields: Any) -> dict[str, Any]:
        """Return the answer of `POST /v1/enrich`. Without `record`, nothing is stored.

        The fields are `city`, `region`, `postcode`, `mcc`, `amount`, `currency`, `date`, `account` and `id`.
        """
        return self.enrich_all([{"descriptor": descriptor, **fields}], record=record)[0]

    def enrich_all(self, transactions: Iterable[Mapping[str, Any]], *, record: bool = True) -> list[dict[str, Any]]:
        """Return an answer for each mapping of fields. A list of any length is stored whole or not at all."""
        return self.enrichment.enrich(transactions, record)

    def profile(self, profile_id: str) -> dict[str, Any] | None:
        """Return the details of a merchant, facilitator or location, or None if no profile has this id."""
        from gpumatch.service.profiles import read_profile

        with self.enrichment.catalog.reading() as connection:
            return read_profile(connection, profile_id, self.enrichment.settings)

    def look_up(self, searxng: str | None = None) -> dict[str, int]:
        """Do what a server's scheduled job does, once. It counts what was found, not found, and left waiting."""
        from gpumatch.service.lookup import look_up, providers_for

        catalog = self.enrichment.catalog
        self.enrichment.adopt_runs()
        return dict(look_up(catalog, providers_for(catalog, self.enrichment.settings, searxng)))

    def close(self) -> None:
        self.enrichment.close()
        self.enrichment.catalog.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
