"""The encoding of a text file."""

import codecs
import logging
import re

from gpumatch.files.locations import Location

logger = logging.getLogger(__name__)

BLOCK_BYTES = 1 << 20
UTF8 = "utf-8-sig"  # with or without a byte-order mark

_CANDIDATES = ["utf-8", UTF8, "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_CANDIDATES += ["cp1252", "cp1250", "cp1251", "cp932", "cp949", "gb18030", "big5hkscs"]
_WESTERN = "cp1252"
_LEAST_CONFIDENCE = 0.05  # a few accents fit every code page, and the Western one is the most common


def is_plain(block: bytes) -> bool:
    """Whether the bytes mean the same in every encoding that they could be in."""
    return block.isascii() and not _is_wide(block)


def normal_name(encoding: str) -> str:
    name = codecs.lookup(encoding).name
    return UTF8 if name == "utf-8" else name


def detect(location: Location) -> str:
    """Goes by the first block that is not plain, wherever that is: an export's first accent can come late."""
    with location.stream() as stream:
        block = next((block for block in iter(lambda: stream.read(BLOCK_BYTES), b"") if not is_plain(block)), None)
        if block is None:
            return UTF8
        block += stream.read(1024)  # the rest of a character that the block cuts
    import chardet

    # Dates and amounts would drown the few cells that tell encodings apart.
    cells = (cell for cell in re.split(rb"[,;\t\r\n]", block) if not cell.isascii())
    guess = chardet.detect(block if _is_wide(block) else b" ".join(cells), include_encodings=_CANDIDATES)
    is_sure = guess["confidence"] >= _LEAST_CONFIDENCE
    encoding = normal_name(guess["encoding"] if guess["encoding"] and is_sure else _WESTERN)
    if not encoding.startswith("utf"):
        logger.warning("%s is not UTF-8; read it as %s (--encoding sets another)", location.name, encoding)
    return encoding


def _is_wide(block: bytes) -> bool:
    """UTF-16 and UTF-32 have zero bytes even in the header."""
    return block[:64].count(0) > 2 or block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
