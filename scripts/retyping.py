"""The ways in which people and systems retype a name, for making examples whose answers are known."""

import random
from collections.abc import Callable

LEGAL_FORMS = ("Ltd", "Limited", "Inc", "Incorporated", "LLC", "L.L.C.", "Co", "Company", "Corp", "GmbH", "S.A.", "BV")
KNOWN_FORMS = {form.upper().replace(".", "") for form in (*LEGAL_FORMS, "LP", "LLP", "SRL", "SL", "AB", "AG", "PC")}
ADDITIONS = ("Group", "Holdings", "Services", "International", "USA", "Enterprises", "Head Office", "Payments", "Store")
Change = Callable[[list[str], int, random.Random], None]


def retype(name: str, rng: random.Random) -> str:
    """Return a name after one to three changes."""
    words = name.split()
    for change in rng.choices(list(CHANGES), list(CHANGES.values()), k=rng.choice([1, 1, 1, 2, 2, 3])):
        change(words, rng.randrange(len(words)), rng)
    return " ".join(words)


def _misspell(words: list[str], at: int, rng: random.Random) -> None:
    word = words[at]
    if len(word) > 3 and word.isalpha():
        cut, letter = rng.randrange(len(word) - 1), rng.choice(word)
        first, second = word[cut], word[cut + 1]
        slip = rng.choice([second, second + first, letter + second, first + letter + second])
        words[at] = word[:cut] + slip + word[cut + 2 :]


def _abbreviate(words: list[str], at: int, rng: random.Random) -> None:
    word = words[at]
    if len(word) > 5 and word.isalpha() and (at or len(words) > 2):
        consonants = word[0] + "".join(letter for letter in word[1:] if letter not in "aeiouAEIOU")
        words[at] = rng.choice([word[: rng.choice([3, 4, 5])], consonants[:3] + word[-1], consonants])


def _use_initials(words: list[str], at: int, rng: random.Random) -> None:
    run = words[at : at + rng.choice([2, 3])]
    if len(words) > len(run) + 1 > 2 and all(word.isalpha() and len(word) > 3 for word in run):
        words[at : at + len(run)] = ["".join(word[0] for word in run).upper()]


def _has_form(words: list[str]) -> bool:
    return len(words) > 1 and words[-1].upper().replace(".", "") in KNOWN_FORMS


def _add_or_drop_form(words: list[str], _: int, rng: random.Random) -> None:
    if _has_form(words):
        words.pop()
    else:
        words.append(rng.choice(LEGAL_FORMS))


def _change_form(words: list[str], _: int, rng: random.Random) -> None:
    if _has_form(words):
        words[-1] = rng.choice(LEGAL_FORMS)


def _reorder(words: list[str], at: int, _: random.Random) -> None:
    stop = len(words) - _has_form(words)
    words[:stop] = words[at:stop] + words[: min(at, stop)]


def _drop_word(words: list[str], at: int, _: random.Random) -> None:
    if at > 1 and len(words) > 3 and words[at].isalpha():
        del words[at]


def _drop_last_word(words: list[str], _: int, __: random.Random) -> None:
    last = len(words) - 1 - _has_form(words)
    if last > 1 and words[last].isalpha():
        del words[last:]


def _add_word(words: list[str], _: int, rng: random.Random) -> None:
    words.insert(len(words) - _has_form(words), rng.choice(ADDITIONS))


def _glue(words: list[str], at: int, _: random.Random) -> None:
    words[at : at + 2] = ["".join(words[at : at + 2])]


def _add_or_drop_plural(words: list[str], at: int, _: random.Random) -> None:
    if len(words[at]) > 3 and words[at].isalpha():
        words[at] = words[at][:-1] if words[at][-1] in "sS" else words[at] + "s"


def _cut_off(words: list[str], _: int, rng: random.Random) -> None:
    words[:] = " ".join(words)[: rng.choice([22, 25, 30, 30, 35, 40])].split()


CHANGES: dict[Change, float] = {
    _misspell: 3,
    _abbreviate: 3,
    _use_initials: 1,
    _add_or_drop_form: 5,
    _change_form: 1,
    _reorder: 1.5,
    _drop_word: 1,
    _drop_last_word: 1.5,
    _add_word: 1,
    _glue: 1.5,
    _add_or_drop_plural: 1,
    _cut_off: 3,
}
"""Each change, and how often it is made."""
