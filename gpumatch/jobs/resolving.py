"""From what a user tells a run to the function that finds each descriptor's merchant."""

import logging
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING, Any, TypeVar

import pyarrow as pa

from gpumatch.compute.compiling import compiling_ahead
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.errors import InputError, OutputError
from gpumatch.files import Inputs, open_inputs
from gpumatch.files.locations import is_url
from gpumatch.merchants.brands.table import MerchantList
from gpumatch.merchants.enrichment.details import add_details
from gpumatch.merchants.pipeline import KERNELS, find_merchants, resolve
from gpumatch.merchants.reading.reader import Reader
from gpumatch.merchants.rules.applying import Rule, apply_rules
from gpumatch.merchants.rules.user_tables import read_merchants, read_rules
from gpumatch.merchants.settings import Settings
from gpumatch.merchants.words.data_files import DataFiles

if TYPE_CHECKING:
    from gpumatch.catalog.run import CatalogRun

AnyPath = str | os.PathLike[str]
Resolver = Callable[[Runner, Parts[pa.Table]], Parts[pa.Table]]
"""From counts of descriptors to an answer for each."""
MoneyReader = Callable[[Runner], pa.Table | None]
Result = TypeVar("Result")
LINES_SHOWN = 20
logger = logging.getLogger("gpumatch")


@dataclass(frozen=True)
class Guidance:
    """Each field is the command-line option of the same name. Rules and the list are paths or frames."""

    rules: Sequence[Any] = ()
    merchant_list: Any = None
    list_only: bool = False
    words: AnyPath | None = None
    catalog: AnyPath | None = None

    def __post_init__(self) -> None:
        if self.list_only and self.merchant_list is None:
            raise InputError("--list-only needs a --merchant-list")


class Resolution:
    """The user's files are read and checked when it is made, before any work is done."""

    def __init__(self, guidance: Guidance, dry_run: bool = False) -> None:
        self.catalog, self._dry_run = None if guidance.catalog is None else os.fspath(guidance.catalog), dry_run
        if dry_run and self.catalog is None:
            raise InputError("--dry-run leaves a catalog as it is, so it needs a --catalog")
        self.files: list[str] = []
        """Those that the run reads, which no output may replace."""
        self.changes: pa.Table | None = None
        """What the run changes in the catalog."""
        self.rules = [rule for path in guidance.rules for rule in self._read(path, read_rules)]
        listed = () if guidance.merchant_list is None else self._read(guidance.merchant_list, read_merchants)
        words = DataFiles.with_folder(None if guidance.words is None else os.fspath(guidance.words))
        if words.added:
            Reader.of(words, ())  # refuses a bad cleanup rule now
        self.settings = Settings(words, MerchantList(listed, guidance.list_only))
        if self.catalog is not None:
            from gpumatch.catalog.database import check_catalog

            check_catalog(self.catalog)
            self.files += [] if is_url(self.catalog) else [self.catalog]

    def run(
        self, job: Callable[[Resolver], Result], can_repeat: bool = True, read_money: MoneyReader = lambda _: None
    ) -> Result:
        """Do a job that resolves once, and writes the answers out. Only then does the catalog change.

        If others have meanwhile given some of its descriptors another merchant, the job is done again.
        """
        if self.catalog is None:
            return job(self._resolve_alone)
        with ExitStack() as stack:
            begun = cache(
                partial(self._begin, stack, self.catalog, read_money)
            )  # so that a bad output creates no catalog

            def resolve(runner: Runner, counts: Parts[pa.Table]) -> Parts[pa.Table]:
                with compiling_ahead(KERNELS):
                    answers = begun().resolve(runner, counts)
                self.changes = begun().changes
                return add_details(runner, answers, self.settings)

            result = job(resolve)
            while not begun().switch():
                if not can_repeat:
                    raise OutputError("the catalog changed while the result went to standard output; run this again")
                logger.info("Others have changed the catalog meanwhile; writing the result again")
                result = job(resolve)
            self._report(begun())
            return result

    def _resolve_alone(self, runner: Runner, counts: Parts[pa.Table]) -> Parts[pa.Table]:
        if not self.rules:
            return resolve(runner, counts, self.settings)
        answers, unmatched = apply_rules(runner, find_merchants(runner, counts, self.settings), self.rules)
        _warn_of(unmatched)
        return add_details(runner, answers, self.settings)

    def _begin(self, stack: ExitStack, location: str, read_money: MoneyReader) -> "CatalogRun":
        from gpumatch.catalog.database import open_catalog
        from gpumatch.catalog.run import CatalogRun

        catalog = stack.enter_context(open_catalog(location, "pretend" if self._dry_run else "create"))
        return stack.enter_context(CatalogRun(catalog, self.settings, self.rules, self._dry_run, read_money=read_money))

    def _report(self, run: "CatalogRun") -> None:
        logger.info(run.summary())
        if self.settings.own.rows and run.known_descriptors:
            logger.warning("The merchant list was used for new descriptors only; known ones keep their merchants")
        changes = map(_describe_change, run.changes[:LINES_SHOWN].to_pylist())
        _list(logging.INFO, changes, len(run.changes), "changes; --changes FILE lists them all")
        _warn_of(run.unmatched)

    def _read(self, path: Any, read: Callable[[Inputs], Result]) -> Result:
        if not isinstance(path, str | os.PathLike):
            from gpumatch.jobs.frames import as_inputs

            with as_inputs(path) as inputs:
                return read(inputs)
        with open_inputs([path]) as inputs:
            self.files += [location.path for location in inputs.locations]
            return read(inputs)


def _warn_of(unmatched: Sequence[Rule]) -> None:
    lines = (f"{rule.where}: {rule} matched nothing" for rule in unmatched[:LINES_SHOWN])
    _list(logging.WARNING, lines, len(unmatched), "rules that matched nothing")


def _describe_change(change: dict[str, Any]) -> str:
    detail = f" ({change['detail']})" if change["detail"] else ""
    return f"  {change['change']}: {change['merchant_name'] or ''}{detail}"


def _list(level: int, first_lines: Iterable[str], count: int, what: str) -> None:
    for line in first_lines:
        logger.log(level, line)
    if count > LINES_SHOWN:
        logger.log(level, f"... and {count - LINES_SHOWN:,} more {what}")
