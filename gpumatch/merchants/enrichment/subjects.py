"""What a descriptor's details are found from."""

from dataclasses import dataclass

import pyarrow as pa

from gpumatch.compute.arrow import equal
from gpumatch.compute.device import Device
from gpumatch.compute.records import Columns
from gpumatch.compute.text import STRING, Text
from gpumatch.merchants.answers.merchants import Answers
from gpumatch.merchants.reading.record import MERCHANT
from gpumatch.merchants.rows.counting import Descriptors
from gpumatch_kernels.primitives import Array

_TEXTS = ("merchant_id", "merchant_name", "product", "facilitator", "town", "region", "domain")


@dataclass(frozen=True, eq=False)
class Subjects(Columns):
    """Descriptors with their final merchants, and with the parts of them that say where those are."""

    descriptors: Descriptors
    is_merchant: Array
    merchant_id: Text
    merchant_name: Text
    product: Text
    facilitator: Text
    town: Text
    region: Text
    domain: Text

    @staticmethod
    def of_answers(answers: Answers) -> "Subjects":
        """Return the subjects of some answers, on their device."""
        keyed, parts, decided = answers.keyed, answers.keyed.parts, answers.decided
        merchant = decided.merchant_id, decided.merchant_name, keyed.product, answers.facilitator
        places = parts.town, parts.region, parts.domain
        return Subjects(keyed.descriptors, parts.merchant_type == 0, *merchant, *places, device=answers.device)

    @staticmethod
    def of_table(answers: pa.Table, device: Device) -> "Subjects":
        """Return the subjects of a table of answers, on a device."""
        is_merchant = device.xp.asarray(equal(answers["merchant_type"], pa.scalar(MERCHANT, STRING)))
        texts = {column: Text.of(answers[column], device) for column in _TEXTS}
        return Subjects(Descriptors.from_counts(answers, device), is_merchant, **texts, device=device)
