"""The true places of an invented town."""

import math
from dataclasses import dataclass, replace
from random import Random

from scripts.invented_towns.styles import Style

CATEGORIES = ("restaurant",) * 4 + ("shop", "shop", "office", "clinic", "salon", "school", "museum", "car repair")
HOSTS = ("building", "hotel", "hospital", "museum", "office", "community centre", "university")
COMPANY_WORDS = ("Holdings", "Capital", "Partners", "Industries", "Trading", "Growth Fund", "Finance", "Shipping")
LEGAL_FORMS = ("LLC", "Inc", "LP", "Ltd", "")
OPPOSITE = {"N": "S", "S": "N", "E": "W", "W": "E", "NW": "NE", "NE": "NW"}


@dataclass(frozen=True)
class Spot:
    road: str
    kind: str
    house: int
    city: str
    district: str
    postcode: str
    north: float
    east: float
    mall: str = ""
    unit: int = 0
    direction: str = ""


@dataclass(frozen=True)
class Place:
    name: str
    trade: str
    spot: Spot
    phone: str
    website: str
    category: str
    is_branch: bool = False
    is_verbatim: bool = False
    """Whether providers copy its name from a sign or a register, and so change none of its words."""


class Town:
    def __init__(self, style: Style, size: int, random: Random, has_categories: bool) -> None:
        self.style, self.random, self.has_categories = style, random, has_categories
        self.has_directions = bool(style.space) and self.chance(0.5)
        self.city, self.width = self.word(), random.choice([4000, 8000, 15000])
        self.districts = [(self.word(), str(random.randrange(10000, 99999))) for _ in range(16)]
        self.roads = [self._road() for _ in range(size // 12)]
        self.places: list[Place] = []
        chains = [self._independent(self._spot()) for _ in range(size // 60)]
        if style.space and self.chance(0.3):
            self._open_registered_office(random.randrange(size // 25, size // 4))
        while len(self.places) < size:
            self._open(chains)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def word(self) -> str:
        return "".join(self.random.choices(self.style.syllables, k=1 if self.style.space else 2))

    def _name(self) -> str:
        return self.style.space.join(
            self.random.choices(self.style.syllables, k=self.random.choice(self.style.lengths))
        )

    def _phone(self) -> str:
        return str(self.random.randrange(2_002_000_000, 9_999_999_999))

    def _road(self) -> tuple[str, str, float, float, float]:
        north, east = (self.random.uniform(0, self.width) for _ in "ne")
        return self.word(), self.random.choice(self.style.roads), north, east, self.random.uniform(0, math.tau)

    def _spot(self) -> Spot:
        road, kind, north, east, bearing = self.random.choice(self.roads)
        house = self.random.randrange(1, 400)
        district = self.districts[int(4 * north / self.width) * 4 + int(4 * east / self.width)]
        return Spot(
            road,
            kind,
            house,
            self.city,
            *district,
            north + 5 * house * math.cos(bearing),
            east + 5 * house * math.sin(bearing),
            direction=list(OPPOSITE)[int(bearing) % 6] if self.has_directions else "",
        )

    def _independent(self, spot: Spot) -> Place:
        name = self.random.choice([spot.road, spot.district, self.city]) if self.chance(0.12) else self._name()
        trade = self.random.choice(self.style.trades)
        website, category = f"site{self.random.getrandbits(40)}.com", self.random.choice(CATEGORIES)
        return Place(name, trade, spot, self._phone(), website, category)

    def _tenant(self, spot: Spot, chains: list[Place]) -> Place:
        if self.chance(0.75):
            return self._independent(spot)
        chain = chains[int(len(chains) * self.random.random() ** 2)]
        hotline = {0: chain.phone, 1: "800" + chain.phone[3:], 2: "877" + chain.phone[3:]}.get(int(chain.phone) % 9)
        return replace(chain, spot=spot, phone=hotline or self._phone(), is_branch=True)

    def _open(self, chains: list[Place]) -> None:
        spot = self._spot()
        if self.places and self.chance(0.15):
            self.places.append(self._namesake(self.random.choice(self.places), spot))
        elif self.places and self.chance(0.06):
            self.places.append(self._neighbour(self.random.choice(self.places)))
        elif self.has_categories and self.chance(0.08):
            self._open_host(spot)
        elif self.chance(0.015):
            self._open_numbered(spot)
        elif self.chance(0.94):
            self.places.append(self._tenant(spot, chains))
        else:
            self._open_mall(spot, chains)

    def _namesake(self, place: Place, spot: Spot) -> Place:
        """Return a second branch, a stranger in another town, or a neighbour whose name starts the same."""
        if self.chance(0.25):
            return replace(place, spot=self._like_address(place.spot), phone=self._phone(), is_branch=True)
        if self.chance(0.4):
            return replace(place, spot=spot, phone=place.phone if self.chance(0.06) else self._phone(), is_branch=True)
        if self.chance(0.6):
            away = replace(spot, city=self.word(), postcode=self._phone()[:5], north=spot.north + 90_000)
            return replace(self._independent(away), name=place.name, trade=place.trade)
        door = (
            replace(place.spot, unit=place.spot.unit + 9)
            if place.spot.unit
            else replace(place.spot, house=place.spot.house + 30, east=place.spot.east + 150)
        )
        return replace(self._independent(door), name=place.name)

    def _like_address(self, spot: Spot) -> Spot:
        """Return the same number at the street's other end, or a door a little further along."""
        if spot.direction and self.chance(0.7):
            return replace(spot, direction=OPPOSITE[spot.direction], east=spot.east + 10 * spot.house, mall="", unit=0)
        doors = self.random.randrange(14, 80)
        return replace(
            spot, house=spot.house + doors, east=spot.east + doors * self.random.uniform(1, 5), mall="", unit=0
        )

    def _neighbour(self, place: Place) -> Place:
        """Return another business at the same address, which shares its trade or is named after the same town."""
        other = self._independent(replace(place.spot, unit=place.spot.unit and place.spot.unit + 3))
        if place.name in (place.spot.city, place.spot.district, place.spot.road):
            return replace(other, name=place.name)
        return replace(other, name=self._name(), trade=place.trade, category=place.category)

    def _open_host(self, spot: Spot) -> None:
        """Open a venue, with a tenant, a stop or a car park that takes its name. Only their categories tell."""
        host = replace(self._independent(spot), name=self._name(), category=self.random.choice(HOSTS), is_verbatim=True)
        title = host.name + self.style.space + host.trade
        self.places.append(host)
        for category in self.random.sample(["restaurant", "shop", "pharmacy", "salon", "bus stop", "parking"], 2):
            other = replace(self._independent(spot), category=category, is_verbatim=True)
            if category in ("bus stop", "parking"):
                beside = replace(spot, north=spot.north + self.random.gauss(0, 40), road="")
                self.places.append(replace(other, name=host.name, trade=host.trade, spot=beside, phone="", website=""))
            elif self.chance(0.65):
                self.places.append(replace(other, name=self.random.choice([title, title, host.name])))
            else:
                self.places.append(replace(other, name=self.word(), trade=title))

    def _open_registered_office(self, companies: int) -> None:
        """Open companies that give their agent's address and phone. Some are of one family, and named alike."""
        agent, names = self._independent(self._spot()), dict[tuple[str, str], None]()
        while len(names) < companies:
            family, trade = self._name(), self.random.choice([*COMPANY_WORDS, *self.style.trades[:8]])
            names[family, trade] = None
            for number in range(2, self.random.choice([0, 0, 4, 5])):
                sisters = [(family, f"{trade} {number}"), (family, self.random.choice(COMPANY_WORDS))]
                names[self.random.choice([*sisters, (f"{family} {self.word()}", trade)])] = None
        for name, trade in names:
            trade = f"{trade} {self.random.choice(LEGAL_FORMS)}"
            self.places.append(replace(agent, name=name, trade=trade, website="", is_verbatim=True))

    def _open_numbered(self, spot: Spot) -> None:
        """Open places that differ by a number, such as the schools of a district."""
        first = self._independent(spot)
        for number in self.random.sample(range(1, 10), 3):
            along = replace(spot, house=spot.house + 8 * number, east=spot.east + 40 * number)
            self.places.append(replace(first, name=f"{first.name} {number}", spot=along, phone=self._phone()))

    def _open_mall(self, spot: Spot, chains: list[Place]) -> None:
        mall = replace(self._independent(spot), trade=self.random.choice(self.style.malls), category="mall")
        title = mall.name + self.style.space + mall.trade
        inside = {title: mall}
        for _ in range(self.random.randrange(1, 9)):
            north, east = (self.random.gauss(at, 25) for at in (spot.north, spot.east))
            within = replace(spot, north=north, east=east, mall=title, unit=self.random.randrange(100, 500))
            shop = self._tenant(within, chains)
            if self.chance(0.15):
                shop = replace(shop, name=title, trade=self.random.choice(self.style.parts), is_branch=False)
            if self.chance(0.15):
                shop = replace(shop, phone=mall.phone, website=mall.website)
            inside[shop.name + shop.trade] = shop
        self.places += inside.values()
