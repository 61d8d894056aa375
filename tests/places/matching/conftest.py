from dataclasses import replace
from itertools import product

import pytest

from scripts.invented_towns import FIELDS, chinese, latin, listings

SOUNDS = ["bar", "cle", "dun", "fal", "gri", "hol", "ket", "lom", "mar", "nes", "pol", "rid", "sut", "tor", "vin"]
TRADES = ["Cafe", "Restaurant", "Pizza", "Bar", "Hotel", "Salon", "Bank", "Market", "Florist", "Books", "Dental"]


@pytest.fixture(scope="session")
def town():
    """From a seed that the shipped model was not fitted on, and with words that no edit to a word list changes."""
    words = ["".join(sounds).title() for sounds in product(SOUNDS, SOUNDS, ["", "ton", "ia", "ers"])]
    return listings(replace(latin(), syllables=words, trades=TRADES), 500, seed=111, has=dict.fromkeys(FIELDS, True))


@pytest.fixture(scope="session")
def chinese_town():
    return listings(chinese(), 500, seed=103, has={field: field in ("address", "lat") for field in FIELDS})
