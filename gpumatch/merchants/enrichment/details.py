"""Each descriptor's category, website, town and region. They are found last, so that they follow people's rulings."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrow import null_if_empty, take_or_null, with_columns
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.records import Columns
from gpumatch.compute.text import STRING, Text
from gpumatch.merchants.answers.casing import capitalized
from gpumatch.merchants.answers.merchants import Answers
from gpumatch.merchants.answers.table import answer_table
from gpumatch.merchants.enrichment.categories import CATEGORIES
from gpumatch.merchants.enrichment.listed import Listed, first_given
from gpumatch.merchants.enrichment.name_model import NameModel
from gpumatch.merchants.enrichment.subjects import Subjects
from gpumatch.merchants.enrichment.websites import Domains, spelled_domains
from gpumatch.merchants.settings import Settings
from gpumatch.merchants.words.lexicon import Lexicon
from gpumatch_kernels.primitives import Array

DETAIL_COLUMNS = ("merchant_category", "merchant_website", "merchant_town", "merchant_region")
LONGEST_CODE = len("NSW")
"""A region that is no longer than this is an abbreviation, and stays in capitals."""
_CATEGORY_NAMES = pa.array(CATEGORIES, STRING)


@dataclass(frozen=True, eq=False)
class MerchantDetails(Columns):
    """The details of some descriptors. What is no merchant has none."""

    category: Array
    """An int8 position in CATEGORIES, or -1."""
    is_listed: Array
    """Whether the category is that of a listed merchant or product, which no MCC changes."""
    website: Text
    town: Text
    region: Text

    def as_strings(self) -> list[pa.Array]:
        """Return the category, website, town and region on the host, with nulls where there is none."""
        category = take_or_null(_CATEGORY_NAMES, self.device.to_host(self.category))
        return [category, *map(null_if_empty, (self.website, self.town, self.region))]


def add_details(runner: Runner, answers: Parts[pa.Table], settings: Settings) -> Parts[pa.Table]:
    """Return tables of answers with the DETAIL_COLUMNS. They must hold each descriptor's town, region and domain."""
    with runner.stage("details"):
        subjects = runner.map(Subjects.of_table, answers, runner.device)
        return runner.map(with_details, answers, find_details(runner, subjects, settings), settings)


def detailed_tables(runner: Runner, answers: Parts[Answers], settings: Settings) -> Parts[pa.Table]:
    """Return what `add_details` does, from answers that are still on their device."""
    with runner.stage("details"):
        details = find_details(runner, runner.map(Subjects.of_answers, answers), settings)
        return runner.map(with_details, runner.map(answer_table, answers), details, settings)


def find_details(runner: Runner, subjects: Parts[Subjects], settings: Settings) -> Parts[MerchantDetails]:
    """Return the details of each partition's descriptors."""
    return runner.map(_details_of, subjects, spelled_domains(runner, subjects), settings)


def with_details(answers: pa.Table, details: MerchantDetails, settings: Settings) -> pa.Table:
    """Return the answers with their details. Where a person has ruled a category or website, that wins."""
    category, website, town, region = details.as_strings()
    if "ruled_category" in answers.column_names:
        meant = Listed.of(settings, details.device).ruled_categories
        which = pc.index_in(pc.utf8_lower(answers["ruled_category"]), pa.array(meant, STRING))
        category = null_if_empty(pc.coalesce(pa.array(meant.values(), STRING).take(which), category))
    if "ruled_website" in answers.column_names:
        website = null_if_empty(pc.coalesce(answers["ruled_website"].cast(STRING), website))
    return with_columns(answers, **dict(zip(DETAIL_COLUMNS, (category, website, town, region), strict=True)))


def _details_of(subjects: Subjects, domains: Domains, settings: Settings) -> MerchantDetails:
    device, ids = subjects.device, subjects.merchant_id
    listed, lexicon = Listed.of(settings, device), Lexicon.of(settings.files)
    websites = listed.websites.take(listed.website_owners.find(ids))
    if len(domains):
        websites = websites.where(websites.sizes() > 0, domains.websites_of(ids))
    shown = np.where(subjects.is_merchant, device.xp.arange(len(subjects)), -1)
    town, region = subjects.town.take(shown), subjects.region.take(shown)
    if (is_spelled_out := region.sizes() > LONGEST_CODE).any():
        region = capitalized(region, lexicon).where(is_spelled_out, region)
    by_list = first_given(
        listed.users_merchants.find(ids), listed.products.find(subjects.product), listed.brands.find(ids)
    )
    category = _categories(subjects, by_list, listed, settings)
    town = capitalized(town, lexicon) if len(town.data) else town
    return MerchantDetails(category, by_list >= 0, websites, town, region, device=device)


def _categories(subjects: Subjects, by_list: Array, listed: Listed, settings: Settings) -> Array:
    """Return each descriptor's category from the first of its sources that gives one."""
    ids, descriptors = subjects.merchant_id, subjects.descriptors
    by_code, suggested = listed.by_codes(descriptors.mcc_low, descriptors.mcc_high)
    categories = first_given(by_list, by_code, listed.facilitators.find(subjects.facilitator))
    open_rows = np.flatnonzero((categories < 0) & subjects.is_merchant)
    if len(open_rows):
        # Under --list-only, a descriptor without an id has only the placeholder for a name.
        names = subjects.merchant_name.take(np.where(ids.sizes()[open_rows] > 0, open_rows, -1))
        guessed = NameModel.of(settings.files, subjects.device).guess(names, descriptors.descriptor.take(open_rows))
        hinted = listed.hinting_facilitators.find(subjects.facilitator)
        categories[open_rows] = first_given(guessed, suggested[open_rows], hinted[open_rows])
    return np.where(subjects.is_merchant, categories, np.int8(-1))
