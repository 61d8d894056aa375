"""How characters are respelled so that the same name, typed differently, compares equal."""

import unicodedata

APOSTROPHES = "'`´‘’ʼ"
# Latin letters that Unicode does not decompose.
PLAIN_LETTERS = str.maketrans(
    {"Æ": "AE", "Œ": "OE", "Ø": "O", "Đ": "D", "Ð": "D", "Ł": "L", "Þ": "TH", "Ħ": "H", "Ŧ": "T", "ẞ": "SS"}
)
ACCENTS = range(0x300, 0x370)


def fold(character: str) -> str:
    """Return a character in upper case without accents, or a space for punctuation. Vowel marks, as in Hindi, stay."""
    category = unicodedata.category(character)
    if category == "Lo" and unicodedata.is_normalized("NFKD", character):
        return character  # the brand table has thousands of caseless letters, and every command starts by folding it
    if character in APOSTROPHES or category == "Cf":
        return ""
    if category[0] not in "LMN":
        return " "
    parts = unicodedata.normalize("NFKD", character).upper().translate(PLAIN_LETTERS)
    return "".join(
        part if unicodedata.category(part)[0] in "LMN" else " " for part in parts if ord(part) not in ACCENTS
    )


def compact(character: str) -> str:
    """Return what `fold` does, but with no spaces."""
    return fold(character).replace(" ", "")
