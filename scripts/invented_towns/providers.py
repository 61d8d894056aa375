"""Providers, who list a town's places with gaps and slips."""

from dataclasses import replace
from random import Random
from typing import Any

import pyarrow as pa

from gpumatch_kernels.places.pairs import METRES_PER_DEGREE
from scripts.invented_towns.styles import Style
from scripts.invented_towns.town import CATEGORIES, Place, Spot, Town

FIELDS = {
    "address": 0.85,
    "city": 0.5,
    "postcode": 0.4,
    "phone": 0.55,
    "website": 0.35,
    "lat": 0.4,
    "lon": 1,
    "category": 0.4,
}
"""The chance that a town's providers have each."""


class Provider:
    def __init__(self, town: Town, has: dict[str, bool]) -> None:
        self.town, self.random, self.style, self.chance = town, town.random, town.style, town.chance
        self.fill = {field: has[field] * self.random.choice([1, 1, 1, 0.9, 0.6]) for field in FIELDS}
        self.error = self.random.choice([8, 20, 40, 70])
        self.care = self.random.choice([0.5, 1, 1.5])

    def slips(self, probability: float) -> bool:
        return self.chance(probability * self.care)

    def record(self, place: Place) -> dict[str, Any]:
        spot = place.spot
        error = self.error * (8 if self.chance(0.04) else 1)
        values = {
            "address": self._address(spot) if spot.road else None,
            "city": spot.district if self.slips(0.1) else spot.city,
            "postcode": self.random.choice(self.town.districts)[1] if self.slips(0.04) else spot.postcode,
            "phone": str(int(place.phone) + self.random.randrange(1, 9999))
            if place.phone and self.slips(0.12)
            else place.phone,
            "website": "other" + place.website if place.website and self.slips(0.05) else place.website,
            "category": self._category(place),
            "lat": 10 + self.random.gauss(spot.north, error) / METRES_PER_DEGREE,
            "lon": 10 + self.random.gauss(spot.east, error) / METRES_PER_DEGREE,
        }
        kept = {field: self.chance(self.fill[field]) for field in FIELDS}
        kept["lon"] = kept["lat"]
        return {"name": self._name(place)} | {field: values[field] if kept[field] else None for field in FIELDS}

    def _category(self, place: Place) -> str:
        if self.slips(0.1):
            return self.town.word()
        return self.random.choice(CATEGORIES) if place.phone and self.slips(0.04) else place.category

    def _name(self, place: Place) -> str:
        space, spot, words = self.style.space, place.spot, [place.name, place.trade]
        if place.is_verbatim:
            return self._mistyped(space.join(words), 0.04)
        if place.name != spot.mall and place.name not in (spot.road, spot.district, spot.city):
            if self.slips(0.13) and place.trade not in self.style.malls:
                words[1] = self.random.choice(self.style.trades) if self.chance(0.25) else ""
            if " " in place.name and self.slips(0.08):
                first, rest = place.name.split(" ", 1)
                words[0] = self.random.choice([rest, f"{first[0]}. {rest}", first + rest, f"{rest} {first}"])
        is_mall = place.trade in self.style.malls
        if self.slips(0.12) and not is_mall:
            words.append(self.random.choice(self.style.extras))
        if self.slips(0.04 if space else 0.1) and not is_mall:
            words.insert(0, spot.city)
        if not space and self.slips(0.05) and not is_mall:
            words.insert(self.random.randrange(2), self.town.word() if self.chance(0.6) else "VEGA")
        name = self._mistyped(space.join(filter(None, words)), 0.1 if space else 0.04)
        if not self.chance((0.4 if space else 0.85) if place.is_branch or spot.mall else (0.04 if space else 0.3)):
            return name
        usual = spot.mall or spot.road + space + spot.kind
        where = self.random.choice([spot.district, spot.road, self.town.word()]) if self.slips(0.1) else usual
        return self.random.choice(self.style.branches).format(name=name, where=where, city=spot.city, house=spot.house)

    def _address(self, spot: Spot) -> str:
        space = self.style.space
        if self.slips(0.03 if space else 0.05):  # a corner, or a back door
            spot = replace(spot, road=self.town.word(), house=self.random.randrange(1, 400))
        house = abs(spot.house + self.random.choice([-4, -2, -1, 1, 2, 10])) if self.slips(0.04) else spot.house
        road = self._mistyped(spot.road, 0.05) + ("" if space and self.slips(0.15) else space + spot.kind)
        if spot.direction and not self.slips(0.15):
            road = self.random.choice([f"{spot.direction} {road}", f"{road} {spot.direction}"])
        address = self.random.choice(self.style.addresses)
        address = address.format(house=house, road=road, district=spot.district, city=spot.city)
        if spot.mall and self.chance(0.3 if space else 0.8):
            address += space + spot.mall
        if spot.unit and self.chance(0.6):
            address += f" Suite {spot.unit}" if space else f"{spot.unit // 100}楼"
        if self.slips(0.03 if space else 0.25):
            address += f", near {self.town.word()}" if space else f"(近{self.town.word()}路)"
        return address

    def _mistyped(self, text: str, probability: float) -> str:
        if len(text) < 4 or not self.slips(probability):
            return text
        at, other = self.random.randrange(len(text) - 1), self.random.choice(self.town.word())
        middle = self.random.choice(
            [text[at + 1], other + text[at + 1], text[at + 1] + text[at], text[at : at + 2] + other]
        )
        return text[:at] + middle + text[at + 2 :]


def listings(style: Style, size: int, seed: int, has: dict[str, bool] | None = None) -> pa.Table:
    """Return three providers' records of a town of about `size` places. `place` is the truth."""
    random = Random(seed)
    has = has or {field: random.random() < odds for field, odds in FIELDS.items()}
    town = Town(style, size, random, has["category"])
    rows = []
    for source in "abc":
        provider = Provider(town, has)
        rows += [
            {"id": f"{source}{number}", "source": source, "place": number, **provider.record(place)}
            for number, place in enumerate(town.places)
            if town.chance(0.65)
        ]
    return pa.Table.from_pylist(rows)
