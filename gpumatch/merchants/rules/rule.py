"""One decision that a person has made."""

from dataclasses import dataclass

from gpumatch.compute.folding import compact
from gpumatch.compute.regex.patterns import check_pattern
from gpumatch.errors import InputError

ASSIGNMENTS = ("exact", "name", "prefix", "word", "regex")
"""The actions that give descriptors to a merchant. Where several fit a descriptor, the earlier one here wins."""
ACTIONS = (*ASSIGNMENTS, "merge", "apart", "rename")


@dataclass(frozen=True)
class Rule:
    action: str
    text: str
    """What an assignment looks for, or the merchant to merge, keep apart or rename."""
    merchant: str
    """The merchant to assign to, merge into or keep apart from, or the new name."""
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
        if self.action == "regex":
            try:
                check_pattern(self.text)
            except InputError as error:
                raise self.error(str(error)) from None

    def __str__(self) -> str:
        return f"{self.action} {self.text!r} {self.merchant!r}"

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.where}: {problem}")

    def contradicts(self, other: "Rule") -> InputError:
        return self.error(f"{self} contradicts {other} ({other.where})")
