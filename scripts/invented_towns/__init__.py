"""Invented towns, listed by careless providers. They teach the place matcher what the labelled sets lack:
phones, websites and categories, missing fields, chains, malls with their shops, registered offices, and Chinese.
"""

from scripts.invented_towns.providers import FIELDS, listings
from scripts.invented_towns.styles import chinese, latin

__all__ = ["FIELDS", "chinese", "latin", "listings"]
