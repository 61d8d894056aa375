"""From what a user tells a run to the function that finds each descriptor's merchant."""

import logging
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import pyarrow as pa

from gpumatch.engine.partitions import Parts, Runner
from gpumatch.errors import InputError
from gpumatch.files import Inputs, open_inputs
from gpumatch.files.locations import is_url
from gpumatch.merchants.brand_table import MerchantList
from gpumatch.merchants.data_files import DataFiles
from gpumatch.merchants.parse import Parser
from gpumatch.merchants.pipeline import resolve
from gpumatch.merchants.rules import apply_rules
from gpumatch.merchants.settings import Settings
from gpumatch.merchants.user_tables import read_merchants, read_rules

AnyPath = str | os.PathLike[str]
Content = TypeVar("Content")
LINES_SHOWN = 20
logger = logging.getLogger("gpumatch")


@dataclass(frozen=True)
class Guidance:
    """Each field is the command-line option of the same name."""

    rules: Sequence[AnyPath] = ()
    merchant_list: AnyPath | None = None
    list_only: bool = False
    words: AnyPath | None = None
    catalog: AnyPath | None = None

    def __post_init__(self) -> None:
        if self.list_only and self.merchant_list is None:
            raise InputError("--list-only needs a --merchant-list")


class Resolution:
    """A `Resolver`. The user's files are read and checked when it is made, before any work is done."""

    def __init__(self, guidance: Guidance, dry_run: bool = False) -> None:
        self.catalog, self._dry_run = None if guidance.catalog is None else os.fspath(guidance.catalog), dry_run
        if dry_run and self.catalog is None:
            raise InputError("--dry-run leaves a catalog as it is, so it needs a --catalog")
        self.files: list[str] = []
        """Those that the run reads, which no output may replace."""
        self.changes: pa.Table | None = None
        """What the run changed in the catalog."""
        self.rules = [rule for path in guidance.rules for rule in self._read(path, read_rules)]
        listed = () if guidance.merchant_list is None else self._read(guidance.merchant_list, read_merchants)
        words = DataFiles.with_folder(None if guidance.words is None else os.fspath(guidance.words))
        if words.added:
            Parser.of(words, ())  # refuses a bad cleanup rule now
        self.settings = Settings(words, MerchantList(listed, guidance.list_only))
        if self.catalog is not None:
            from gpumatch.catalog.database import check_catalog

            check_catalog(self.catalog)
            self.files += [] if is_url(self.catalog) else [self.catalog]

    def __call__(self, runner: Runner, counts: Parts[pa.Table]) -> Parts[pa.Table]:
        if self.catalog is None:
            answers, unmatched = apply_rules(runner, resolve(runner, counts, self.settings), self.rules)
        else:
            from gpumatch.catalog.database import open_catalog
            from gpumatch.catalog.run import CatalogRun

            with open_catalog(self.catalog, "pretend" if self._dry_run else "create") as catalog:
                run = CatalogRun(catalog, self.settings, self.rules, self._dry_run)
                answers, unmatched = run.resolve(runner, counts), run.unmatched
            self.changes = run.changes
            logger.info(run.summary())
            if self.settings.own.rows and run.known_descriptors:
                logger.warning("The merchant list was used for new descriptors only; known ones keep their merchants")
            changes = map(_describe_change, run.changes[:LINES_SHOWN].to_pylist())
            _list(logging.INFO, changes, len(run.changes), "changes; --changes FILE lists them all")
        lines = (f"{rule.where}: {rule} matched nothing" for rule in unmatched[:LINES_SHOWN])
        _list(logging.WARNING, lines, len(unmatched), "rules that matched nothing")
        return answers

    def _read(self, path: AnyPath, read: Callable[[Inputs], Content]) -> Content:
        with open_inputs([path]) as inputs:
            self.files += [location.path for location in inputs.locations]
            return read(inputs)


def _describe_change(change: dict[str, Any]) -> str:
    detail = f" ({change['detail']})" if change["detail"] else ""
    return f"  {change['change']}: {change['merchant_name'] or ''}{detail}"


def _list(level: int, first_lines: Iterable[str], count: int, what: str) -> None:
    for line in first_lines:
        logger.log(level, line)
    if count > LINES_SHOWN:
        logger.log(level, f"... and {count - LINES_SHOWN:,} more {what}")
