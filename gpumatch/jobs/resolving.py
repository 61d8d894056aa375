"""From what a user tells a run to the function that finds each descriptor's merchant."""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import pyarrow as pa

from gpumatch.engine.partitions import Parts, Runner
from gpumatch.errors import InputError
from gpumatch.files import Inputs, open_inputs
from gpumatch.jobs.user_tables import read_merchants, read_rules
from gpumatch.merchants.brands import MerchantList
from gpumatch.merchants.data_files import DataFiles
from gpumatch.merchants.pipeline import resolve
from gpumatch.merchants.rules import Rule, apply_rules
from gpumatch.merchants.settings import Settings

AnyPath = str | os.PathLike[str]
Content = TypeVar("Content")
UNMATCHED_SHOWN = 20
logger = logging.getLogger("gpumatch")


@dataclass(frozen=True)
class Guidance:
    """Each field is the command-line option of the same name."""

    rules: Sequence[AnyPath] = ()
    merchant_list: AnyPath | None = None
    list_only: bool = False
    words: AnyPath | None = None
    catalog: AnyPath | None = None
    dry_run: bool = False

    def __post_init__(self) -> None:
        if self.list_only and self.merchant_list is None:
            raise InputError("--list-only needs a --merchant-list")
        if self.dry_run and self.catalog is None:
            raise InputError("--dry-run leaves a catalog as it is, so it needs a --catalog")


class Resolution:
    """A `Resolver`. The user's files are read and checked when it is made, before any work is done."""

    def __init__(self, guidance: Guidance) -> None:
        self.guidance = guidance
        self.files = [] if guidance.catalog is None else [os.fspath(guidance.catalog)]
        """Those that the run reads, which no output may replace."""
        self.rules = [rule for path in guidance.rules for rule in self._read(path, read_rules)]
        listed = () if guidance.merchant_list is None else self._read(guidance.merchant_list, read_merchants)
        words = DataFiles.with_folder(None if guidance.words is None else os.fspath(guidance.words))
        self.settings = Settings(words, MerchantList(listed, guidance.list_only))

    def __call__(self, runner: Runner, counts: Parts[pa.Table]) -> Parts[pa.Table]:
        answers, unmatched = apply_rules(runner, resolve(runner, counts, self.settings), self.rules)
        _report(unmatched)
        return answers

    def _read(self, path: AnyPath, read: Callable[[Inputs], Content]) -> Content:
        with open_inputs([path]) as inputs:
            self.files += [location.path for location in inputs.locations]
            return read(inputs)


def _report(unmatched: Sequence[Rule]) -> None:
    for rule in unmatched[:UNMATCHED_SHOWN]:
        logger.warning("%s: %s matched nothing", rule.where, rule)
    if len(unmatched) > UNMATCHED_SHOWN:
        logger.warning("%s more rules matched nothing", f"{len(unmatched) - UNMATCHED_SHOWN:,}")
