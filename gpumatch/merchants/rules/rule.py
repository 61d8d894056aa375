"""One line of a rules file."""

from dataclasses import dataclass

from gpumatch.compute.folding import compact
from gpumatch.compute.regex.patterns import check_pattern
from gpumatch.errors import InputError
from gpumatch.merchants.enrichment.categories import CATEGORIES

PATTERNS = ("prefix", "word", "regex")
ASSIGNMENTS = ("exact", "name", *PATTERNS)
"""The actions that give descriptors to a merchant. Where several fit a descriptor, the earlier one here wins."""
ACTIONS = (*ASSIGNMENTS, "merge", "apart", "rename", "category")


@dataclass(frozen=True)
class Rule:
    """A rule that is well formed. Making any other raises an `InputError` that names its line."""

    action: str
    text: str
    """What an assignment looks for, or the merchant to merge, keep apart, rename or put in a category."""
    merchant: str
    """The merchant to assign to, merge into or keep apart from, or the new name or category."""
    where: str = "rule"
    """Its file and line, for messages."""

    def __post_init__(self) -> None:
        if self.action not in ACTIONS:
            raise self.error(f"the action must be one of {', '.join(ACTIONS)}, not {self.action!r}")
        if not self.text.strip() or not self.merchant.strip():
            raise self.error(f"{self.action} needs both a text and a merchant")
        for text in (self.merchant, self.text) if self.action in ("word", "name") else (self.merchant,):
            if not any(map(compact, text)):
                raise self.error(f"{text!r} needs a letter or a digit")
        if self.action == "category" and self.value not in CATEGORIES:
            raise self.error(f"{self.merchant!r} is not one of the categories {', '.join(CATEGORIES)}")
        if self.action == "regex":
            try:
                check_pattern(self.text)
            except InputError as error:
                raise self.error(str(error)) from None

    @property
    def mentioned(self) -> tuple[str, ...]:
        """Return the texts that stand for merchants."""
        if self.action in ASSIGNMENTS:
            return (self.merchant,)
        return (self.text,) if self.action == "category" else (self.text, self.merchant)

    @property
    def value(self) -> str:
        """Return the new name or category."""
        return self.merchant.strip().lower() if self.action == "category" else self.merchant

    def __str__(self) -> str:
        return f"{self.action} {self.text!r} {self.merchant!r}"

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.where}: {problem}")

    def contradicts(self, other: "Rule") -> InputError:
        return self.error(f"{self} contradicts {other} ({other.where})")
