"""The website that a merchant's descriptors spell out."""

import string
from dataclasses import dataclass

import numpy as np

from gpumatch.compute.arrays import best_in_group
from gpumatch.compute.partitions import Parts, Runner, by_text
from gpumatch.compute.records import Columns
from gpumatch.compute.string_index import StringIndex, distinct_strings, hash_strings
from gpumatch.compute.text import Text
from gpumatch.merchants.corpus.widths import NARROWEST_FIELD
from gpumatch.merchants.enrichment.subjects import Subjects
from gpumatch.merchants.words.compared import index_of
from gpumatch_kernels.primitives import Array

CUT_ENDINGS = (".CO", ".OR", ".NE", ".GO", ".AC", ".ED")
"""These are more often the start of .COM, .CO.UK, .ORG and the like than endings of their own."""
DOT, LOWER_CASE = ord("."), 0x20
_IS_FORBIDDEN = np.ones(256, np.uint8)
_IS_FORBIDDEN[list(f"{string.ascii_uppercase}{string.digits}.-".encode())] = 0


@dataclass(frozen=True, eq=False)
class Domains(Columns):
    """Merchants, each with a domain."""

    merchant_id: Text
    domain: Text

    def websites_of(self, merchant_ids: Text) -> Text:
        """Return each merchant's domain as an address, or the empty string."""
        device = merchant_ids.device
        here = self.to(device)
        lower_case = Text(here.domain.offsets, here.domain.data | np.uint8(LOWER_CASE), device)  # digits keep theirs
        pieces = Text.concatenate([index_of(("https://",), device).text(), lower_case])
        rows = device.xp.zeros(2 * len(here), np.int64)
        rows[1::2] = device.xp.arange(1, len(here) + 1)
        in_turn = pieces.take(rows)
        addresses = Text(in_turn.offsets[::2].copy(), in_turn.data, device)
        return addresses.take(StringIndex(here.merchant_id).find(merchant_ids))


def spelled_domains(runner: Runner, subjects: Parts[Subjects]) -> Parts[Domains]:
    """Return, for each partition, the domains that any partition spells out for its merchants."""
    domains = runner.map(_whole_domains, subjects)
    if len(domains) == 1:
        return domains
    best = runner.map(_longest, runner.shuffle(domains, by_text("merchant_id"), len(domains)))
    return runner.look_up(runner.map(_distinct_merchants, subjects), best, "merchant_id")


def _whole_domains(subjects: Subjects) -> Domains:
    """Return the best domain that each of a partition's merchants spells out whole."""
    rows = np.flatnonzero((subjects.domain.sizes() > len(".CO")) & (subjects.merchant_id.sizes() > 0))
    found = Domains(subjects.merchant_id, subjects.domain, device=subjects.device).take(rows)
    if not len(found):
        return found
    may_be_cut = subjects.descriptors.descriptor.sizes()[rows] >= NARROWEST_FIELD
    return _longest(found.take(np.flatnonzero(_is_whole(found.domain, may_be_cut))))


def _is_whole(domains: Text, may_be_cut: Array) -> Array:
    """Mark the domains that could be typed into a browser, and that no field seems to have cut."""
    data, stops = domains.data, domains.offsets[1:]
    is_plain = domains.first_bytes(_IS_FORBIDDEN)[:, 1] < 0
    has_ending = (data[stops - 1] != DOT) & (data[stops - 2] != DOT)
    ends_oddly = index_of(CUT_ENDINGS, domains.device).find_spans(data, stops - len(".CO"), stops) >= 0
    is_whole: Array = is_plain & has_ending & ~(ends_oddly & may_be_cut)
    return is_whole


def _longest(domains: Domains) -> Domains:
    """Keep each merchant's longest domain, since that has lost least."""
    _, merchants = distinct_strings(domains.merchant_id)
    return domains.take(best_in_group(merchants, -domains.domain.sizes(), hash_strings(domains.domain)))


def _distinct_merchants(subjects: Subjects) -> Domains:
    firsts, _ = distinct_strings(subjects.merchant_id)
    return Domains(subjects.merchant_id, subjects.domain, device=subjects.device).take(firsts)
