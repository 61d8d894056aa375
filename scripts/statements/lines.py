"""Filling layouts in, so that what each character is for is known."""

import re
import string
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from gpumatch.compute.folding import fold
from gpumatch.merchants.reading.spelling import tidy_beyond_ascii
from scripts.statements.layouts import STAMPS, Layout
from scripts.statements.sources import (
    LEGAL_FORMS,
    MEMOS,
    Sources,
    common_words,
    invented_word,
    is_weak,
    listed,
    wording,
)

WORDING, REFERENCE, PERSON, OTHER, FACILITATOR, NAME, TOWN, REGION = "wrpofntg"
TYPE_OF_LETTER = {
    "m": "merchant", "f": "fee", "c": "cash", "t": "transfer", "i": "income", "r": "repayment", "b": "balance",
    "d": "redacted",
}  # fmt: skip
Piece = tuple[str, str]
"""Some text, and what it is for."""
_CHOICE, _FIELD = re.compile(r"<([^<>]*\|[^<>]*)>"), re.compile(r"\{([^}:]+)(?::([0-9]+)(p?))?\}")
_PREFIX = re.compile(
    r"((?:PAYPAL|SQU?|SP|IZ|SUMUP|ZETTLE|EB|TST)[ *_]+|(?!UPS|ATT|WAL|SWA|DHL)[A-Z0-9]{2,3} ?\*+ ?)+(?=[A-Z]{3})", re.I
)
_BILLERS_WORDS = re.compile(r"(?<=...) (BILL |WEB |ONLINE )?(PAYMENTS?|PYMTS?|PMTS?|AUTOPAY|BILLPAY)$", re.IGNORECASE)
_CASES: list[Callable[[str], str]] = [str.upper, str.title, str, str.lower]
_CODE = string.ascii_uppercase + 3 * string.digits


@dataclass(frozen=True)
class Line:
    text: str
    purposes: str
    """A letter for each byte of the text, which says what it is for."""
    type: str


class Statement:
    """One account's habits: where it shops, and how its bank writes."""

    def __init__(self, sources: Sources, random: Random) -> None:
        self.sources, self.random = sources, random
        self.home, self.stays_home = random.choice(sources.towns), random.choice([0, 0.3, 0.6, 0.95])
        self.shops: list[str] = []
        self.returns = random.choice([0, 0.15, 0.5])
        self.name_case = random.choices(_CASES[:3], [6, 1, 2])[0]
        self.line_case = random.choices(_CASES, [6, 2, 12, 1])[0]
        self.keeps_gaps, self.keeps_accents = random.random() < 0.65, random.random() < 0.5
        self.masks_digits = sources.country.code == "US" and random.random() < 0.2
        self.width = random.choice([32, 40, 50, 64, 80]) if random.random() < 0.08 else 400

    def line(self, layout: Layout) -> Line:
        """Return a line in a layout."""
        random, self.letter, self.name = self.random, layout.kind, ""
        self.town = self.home if random.random() < self.stays_home else random.choice(self.sources.towns)
        self.is_person = layout.kind in "xyt" and random.random() < 0.55
        if layout.kind == "a":
            self.letter = random.choices("mirt", [6, 2, 2, 0.8])[0]
        elif layout.kind == "x":
            self.letter = "t" if self.is_person else "m"
        elif layout.kind == "y":
            self.letter = "t"
        self.may_be_pay = layout.kind == "y" and not self.is_person and random.random() < 0.6
        pieces = [(self._styled(text), purpose) for text, purpose in self._filled(layout.text)]
        characters = [(character, purpose) for text, purpose in pieces for character in text]
        if not self.keeps_gaps:
            pairs = zip([(" ", ""), *characters], characters, strict=False)
            characters = [this for last, this in pairs if not last[0] == this[0] == " "]
        if self.letter == "m" and NAME in (purpose for _, purpose in characters[: self.width - 8]):
            characters = characters[: self.width]
        text = "".join(character for character, _ in characters)
        purposes = "".join(purpose * len(character.encode()) for character, purpose in characters)
        return Line(text, purposes, TYPE_OF_LETTER[self.letter])

    def _styled(self, text: str) -> str:
        text = self.line_case(text)
        if not text.isascii():
            plain = tidy_beyond_ascii if self.keeps_accents else fold
            text = "".join(c if c.isascii() else "".join(map(tidy_beyond_ascii, plain(c))) for c in text)
        return re.sub("[0-9]", "X", text) if self.masks_digits else text

    def _filled(self, layout: str) -> list[Piece]:
        random = self.random
        pieces: list[Piece] = []
        layout = _CHOICE.sub(lambda choice: random.choice(choice[1].split("|")), layout)
        parts = _FIELD.split(layout)
        for at in range(0, len(parts), 4):
            literal = re.sub(r"[0^]", lambda mark: random.choice(string.digits if mark[0] == "0" else _CODE), parts[at])
            is_paypal = self.letter == "m" and re.match("(.*?)(PAYPAL)(?!SI)(.*)", literal, re.IGNORECASE)
            pieces += zip(is_paypal.groups(), "wfw", strict=True) if is_paypal else [(literal, WORDING)]
            if at + 1 < len(parts):
                pieces += self._field(parts[at + 1], int(parts[at + 2] or 0), bool(parts[at + 3]))
        return pieces

    def _field(self, field: str, width: int, is_padded: bool) -> list[Piece]:
        if field == "stamp":
            return [(text, REFERENCE) for text, _ in self._filled(self.random.choice(STAMPS))]
        text, purpose = self._value(field, width)
        if purpose in (NAME, TOWN, PERSON) or field in "USO":
            text = self.name_case(text)
        text = text[: width or (self.random.choice([22, 25, 25, 40]) if field == "N" else None)].rstrip()
        padding = [(" " * (width - len(text)) * is_padded, WORDING)]
        if purpose != NAME:
            return [(text, purpose), *padding]
        self.name = text
        start = prefix.end() if (prefix := _PREFIX.match(text)) else 0
        stop = max(words.start(), start + 1) if (words := _BILLERS_WORDS.search(text)) else len(text)
        return [(text[:start], FACILITATOR), (text[start:stop], NAME), (text[stop:], WORDING), *padding]

    def _value(self, field: str, width: int) -> Piece:
        random, sources = self.random, self.sources
        match field:
            case "N":  # what a shop's terminal sends
                if not self.shops or random.random() >= self.returns:
                    self.shops.append(self._shop())
                    return self.shops[-1], NAME
                return self._again(random.choice(self.shops)), NAME
            case "B" if self.letter == "r" and sources.country.language == "en" and random.random() < 0.5:
                return self._value("L", width)
            case "B":  # a biller or an employer
                return sources.company(random), NAME
            case "G":  # a company's name as a register has it
                return random.choice(sources.company_names), NAME
            case "I":  # a word of the bank's that no list has
                return invented_word(random), WORDING
            case "Q":  # a few ordinary words, as a bank's explanation or a payer's message has
                return " ".join(self._ordinary_word() for _ in range(random.randint(1, 3))), OTHER
            case "L":  # a lender
                self.is_person = True  # so that a biller's words are enough to make it a repayment
                return self._phrase("lender"), NAME
            case "X":  # the other party of a transfer
                return (sources.person(random), PERSON) if self.is_person else (self._plain_business(), NAME)
            case "P":
                return sources.person(random), PERSON
            case "U":  # the name again
                return self.name or sources.company(random), OTHER
            case "O":  # a bank, or a shop that was not paid
                return random.choice([self._phrase("lender"), invented_word(random), sources.shop(random)]), OTHER
            case "F":
                return random.choice(["PayPal", "Paddle.Net", "Square", "Stripe", "SumUp", "Klarna"]), WORDING
            case "W" if random.random() < 0.35:  # a phone number or web address where the town would be
                phone = random.choice(["000-000-0000", "000-0000000", "{9:10}", "0000 000 0000", "+00{9:9}"])
                site = re.sub(r"\W", "", self.name)[:9] + random.choice([".COM", ".COM/BILL", ".CO"])
                return (
                    (site, OTHER) if random.random() < 0.3 else ("".join(t for t, _ in self._filled(phone)), REFERENCE)
                )
            case "T" | "W":
                return self.town[0], TOWN
            case "R" | "C" | "K":
                return {"R": self.town[1], "C": sources.country.code, "K": sources.country.long_code}[field], REGION
            case "S":
                return random.choice(sources.streets), OTHER
            case "M":  # a free text
                return self._memo(), OTHER
            case "D":  # what a biller or an employer calls the entry
                return self._entry_description(width), WORDING
            case "E":  # a few ordinary words of a bank's
                words = " ".join(self._phrase(random.choice(["fee", "own", "word", "card"])) for _ in range(3)).split()
                plain = random.choice(random.choice(sources.card_names).split())
                return " ".join(
                    random.sample([*words, plain] if is_weak(plain) else words, random.randint(1, 3))
                ), WORDING
            case "V":  # a payment address
                return f"{invented_word(random).lower()}@{random.choice(['ybl', 'paytm', 'okaxis', 'upi'])}", REFERENCE
            case "mon" | "cur":
                phrases = wording()["en", "month" if field == "mon" else "currency"]
                return random.choice(phrases[:12]), REFERENCE
            case "9" | "A":
                return "".join(random.choices(string.digits if field == "9" else _CODE, k=width)), REFERENCE
            case "Z" | "$" | "IBAN" | "BIC":
                bank = "".join(random.choices(string.ascii_uppercase, k=4)) + sources.country.code
                shapes = {"Z": "0000<0|>", "$": "<0|00|000><.|,>00", "BIC": f"{bank}^^<XXX|>"}
                shape = shapes.get(field, f"{sources.country.code}00<{bank[:4]}|0000>{{9:12}}")
                return "".join(text for text, _ in self._filled(shape)), REFERENCE
        # A kind of wording. With an exclamation mark, it may be a word that is as often part of a name.
        return self._phrase(field.rstrip("!"), field.endswith("!") or field in ("word", "label", "payee")), WORDING

    def _shop(self) -> str:
        name, random = self.sources.shop(self.random), self.random
        if random.random() < 0.06 and "*" not in name:
            return (
                random.choice([*listed("facilitators"), *["SQ", "TST", "PAYPAL"] * 20])
                + random.choice(["*", " *", "* "])
                + name
            )
        return name

    def _again(self, shop: str) -> str:
        """Return another charge of a shop, another spelling of it, or a namesake."""
        random, words = self.random, shop.split()
        if random.random() < 0.5 or "*" in shop:
            return re.sub("[0-9]", lambda _: random.choice(string.digits), shop)
        other = self.sources.shop(random).replace("*", "").split() or words
        return " ".join(random.choice([[*words[:2], other[-1]], [words[0], *other[-2:]], [other[0], *words[-2:]]]))

    def _plain_business(self) -> str:
        """Return a name that could not be a person's."""
        random, sources = self.random, self.sources
        form = random.choice(LEGAL_FORMS.get(sources.country.language, ["LTD"]))
        named = f"{invented_word(random)} {form * (random.random() < 0.6)}".strip()
        return random.choice([random.choice(sources.brands), sources.business(random), named, sources.company(random)])

    def _phrase(self, kind: str, may_be_weak: bool = True) -> str:
        random = self.random
        language = self.sources.country.language if random.random() < 0.93 else "en"
        phrases = wording().get((language, kind)) or wording()["en", kind]
        # Short phrases are the commoner ones.
        usable = [phrase for phrase in random.choices(phrases, k=4) if may_be_weak or not is_weak(phrase)] or phrases[
            :1
        ]
        phrase = min(usable[:2], key=len) if random.random() < 0.4 else usable[0]
        phrase = invented_word(random) + phrase[1:] if phrase.startswith("-") else phrase
        return random.choice([str.upper, str.title, str.capitalize])(phrase)

    def _ordinary_word(self) -> str:
        is_english = self.sources.country.language == "en"
        return self.random.choice(common_words()) if is_english else invented_word(self.random)

    def _memo(self) -> str:
        random = self.random
        words = [random.choice(MEMOS), invented_word(random), self._phrase("month"), str(random.randrange(10**7))]
        words = random.sample([*words, random.choice(MEMOS)], random.randint(1, 3))
        if self.may_be_pay:  # only its free text can show that a payment in is income
            self.letter, words[0] = "i", self._phrase("income")
        return " ".join(words)

    def _entry_description(self, width: int) -> str:
        random = self.random
        kind = {"i": "income", "t": "own", "r": "repayment"}.get(self.letter, "purpose")
        kind = "purpose" if self.letter == "r" and self.is_person and random.random() < 0.7 else kind
        if self.letter == "m" and random.random() < 0.3:
            return random.choice([self.name, invented_word(random), random.choice(MEMOS), "PURCHASE", "SALE"]).upper()
        while len(phrase := self._phrase(kind)) > (width or 99):
            pass
        return phrase.upper()
