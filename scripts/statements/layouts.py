"""Layouts of statement lines: those of `data/layouts.txt`, and made-up ones.

In the file, `= US` starts a country's layouts. ANY suits every country, and ENGLISH those that speak it. A layout's
first letter says what its lines are:

    m merchant    f fee    c cash    t transfer    i income    r repayment    b balance    d redacted
    x a payment out, to a business or a person     y a payment in     a a direct debit or credit of any type

In a layout, 0 is any digit, ^ any letter or digit, and <a|b> one of a and b. {N:20} cuts a field at 20 characters, and
{N:20p} also pads it. `lines.py` lists the fields. Everything else is wording.
"""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from random import Random
from typing import NamedTuple

from scripts.statements.sources import invented_word, wording

STAMPS = (
    "00/00", "00/00/00", "00.00.0000", "00-00-0000", "0000-00-00", "00.00", "000000", "0000", "00{mon}", "00{mon}00",
    "00 {mon}", "00:00", "00/00 00:00", "00.00.00 00:00", "{9:8}", "{9:12}", "{9:16}", "{A:8}", "{A:14}", "*0000",
    "XXXX0000", "000000XXXXXX0000", "0000 **** **** 0000", "#000000", "{$}", "{$} {cur}", "{cur} {$}",
)  # fmt: skip
_SEPARATORS = (" ", " ", " ", " ", " ", " ", " - ", ", ", "/", " / ", "  ", "     ", ";", "; ", "-", " | ", ": ")


class Layout(NamedTuple):
    kind: str
    text: str


@cache
def written_layouts() -> dict[str, list[Layout]]:
    """Return the layouts of each section of the file."""
    sections: dict[str, list[Layout]] = defaultdict(list)
    section = ""
    for line in (Path(__file__).parents[1] / "data" / "layouts.txt").read_text("utf-8").splitlines():
        if line.startswith("="):
            section = line[2:]
        elif not line.startswith("#"):
            sections[section].append(Layout(line[0], line[2:]))
    return sections


def with_invented_words(layout: Layout, random: Random) -> Layout:
    """Return a purchase's layout as a bank in an unknown language might have it."""
    words: dict[str, str] = defaultdict(lambda: invented_word(random))

    def replaced(found: re.Match[str]) -> str:
        if found[0].startswith("{") or "XX" in found[0].upper() or found[0] == "PAYPAL":
            return found[0]
        return words[found[0]].upper() if found[0].isupper() else words[found[0]]

    return Layout(layout.kind, re.sub(r"\{[^}]*\}|[^\W\d_]{3,}", replaced, layout.text))


def random_other_layout(random: Random) -> Layout:
    """Return a made-up layout for what is no purchase: telling wording, among words and numbers that tell nothing."""
    letter, kind = random.choice(
        [("f", "fee"), ("f", "fee"), ("c", "cash"), ("t", "own"), ("i", "income"), ("r", "repayment")]
    )
    fillers = ["{stamp}", "{stamp}", "{word}", "{label} {stamp}", "{M}", "{O}", "{P}", "{T}", "{Q}", "{I}"]
    lesser = {"f": ["{card}", "{cash}", "{own}", "{transfer}"], "c": ["{card}"], "t": ["{transfer}", "{received}"]}
    fillers += lesser.get(letter, ["{transfer}", "{bill}", "{received}", "{B}", "{B}"])
    parts = random.choices(fillers, k=random.randint(1, 4))
    parts.insert(random.choice([0, 0, 0, 1, len(parts)]), f"{{{kind}}}")
    return Layout(letter, random.choice(_SEPARATORS).join(parts))


def random_layout(language: str, random: Random) -> Layout:
    """Return a made-up layout for purchases, in listed words, ordinary ones, invented ones or a mixture."""
    invented_share, separator = random.choice([0, 0, 0.3, 1, 1]), random.choice(_SEPARATORS)

    def words(*kinds: str) -> str:
        phrases = wording().get((language, random.choice(kinds)))
        if phrases and random.random() >= invented_share:
            return random.choice(phrases).lstrip("-").title()
        return " ".join(invented_word(random) for _ in range(random.choice([1, 1, 2, 3]) if "card" in kinds else 1))

    def detail() -> str:
        stamp = random.choice(STAMPS)
        return stamp if random.random() < 0.55 else f"{words('label', 'word')}{random.choice([' ', ': ', '. '])}{stamp}"

    is_bill = random.random() < 0.25
    before = [words("bill", "bill", "card") if is_bill else words("card", "card", "word")] * (random.random() < 0.8)
    before += [words("word")] * (random.random() < 0.15)
    for _ in range(random.choice([0, 0, 0, 1, 1, 2, 3])):
        before.insert(random.choice([0, len(before), len(before), len(before)]), detail())
    name = "{B}" if is_bill else random.choice(["{N}", "{N}", "{N}", "{N:16}", "{N:22p}", "{N:25p}"])
    if before and random.random() < 0.2:
        name = f"{words('payee')}{random.choice([' ', ': ', ':', separator])}{name}"
    places = ["{T}", "{T}", "{T} {C}", "{W:13} {R}", "{T:13p} {K}", "{Z} {T}", "{S} {T}", "{C}"]
    after = [random.choice(places)] * (not is_bill and random.random() < 0.55)
    after += [f"{words('memo')}{random.choice([' ', ': ', separator])}{{M}}"] * (random.random() < 0.1 + 0.3 * is_bill)
    after += [detail() for _ in range(random.choice([0, 0, 1, 1, 2, 3]))]
    after += [words("card", "word")] * (random.random() < (0.1 if before else 0.6))
    parts = [*before, name, *after]
    gaps = [separator if random.random() < 0.7 else " " for _ in parts]
    return Layout("m", "".join(gap + part for gap, part in zip(["", *gaps], parts, strict=False)))
