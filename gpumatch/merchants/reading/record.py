"""What reading gives for each descriptor."""

from dataclasses import dataclass

from gpumatch.compute.records import Columns
from gpumatch.compute.text import Text
from gpumatch_kernels.primitives import Array

MERCHANT = "merchant"
TYPES = (MERCHANT, "fee", "cash", "transfer", "repayment", "redacted", "income", "balance")
"""A reading's `merchant_type` is a position here, so 0 stands for a merchant."""

LearnedWording = tuple[tuple[str, str, str], ...]
"""What a corpus showed of its own wording, as rows of text, facilitator and kind. JSON can store it."""


@dataclass(frozen=True, eq=False)
class Reading(Columns):
    """The parts of some descriptors. Text is in upper case with single spaces, and empty where a line has none."""

    merchant_type: Array
    """An int8 position in TYPES."""
    facilitator: Text
    """The outer facilitator's name, as it is shown: PayPal, Square."""
    text: Text
    """What the merchant sent, without the bank's or a facilitator's additions."""
    name: Text
    """The text without its store number, reference, phone, web ending and legal suffix."""
    words: Text
    """The name as it is compared. It is empty only for a blank descriptor."""
    town: Text
    region: Text
    domain: Text
    """The web address that the name was taken from, without WWW or a path: LOCAL.GOV.UK."""
    store: Text
    """The store number, without its label."""
    is_person: Array
    """The name looks like a person's."""
    has_facilitator: Array
    has_number: Array
    """A store number, reference or phone number was taken off the name."""
    is_domain: Array
    ends_field: Array
    """The name runs to the end of the text, where a field may have cut it."""
    from_statement: Array
    """The line has a bank's additions, so its length does not tell whether the name was cut."""
    probability: Array
    """The chance, as a float32, that the type is right and that the name starts and ends where it should."""
