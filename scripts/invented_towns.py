"""Invented towns, listed by careless providers. They teach the place matcher what the labelled sets lack:
phones and websites, missing fields, chains, malls with their shops, and Chinese.
"""

import math
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import pyarrow as pa

from gpumatch.merchants.words.data_files import DataFiles
from gpumatch_kernels.places.pairs import METRES_PER_DEGREE

FIELDS = {"address": 0.85, "city": 0.5, "postcode": 0.4, "phone": 0.55, "website": 0.35, "lat": 0.4, "lon": 1}
"""The chance that a town's providers have each."""


@dataclass(frozen=True)
class Style:
    """How a language writes places."""

    space: str
    syllables: list[str]
    """Distinctive names are made of these."""
    lengths: tuple[int, ...]
    trades: list[str]
    extras: list[str]
    """A provider may add one of these to a name without meaning another place."""
    malls: list[str]
    parts: list[str]
    """A place inside another may be named by adding one of these."""
    roads: list[str]
    branches: tuple[str, ...]
    addresses: tuple[str, ...]


def _listed(name: str) -> list[str]:
    return [word.title() for (word,) in DataFiles().rows(name)]


def latin() -> Style:
    return Style(
        " ",
        _listed("people.txt")[::3] + _listed("english.txt")[::12],
        (1, 1, 2, 2, 2, 3),
        _listed("trades.txt")[::6] + ["Cafe", "Restaurant", "Pizza", "Bar", "Hotel", "Salon", "Bank", "Market"] * 12,
        ["Inc", "Ltd", "Restaurant", "Shop", "Services", "& Sons", "Group", "& Grill", "Store"],
        ["Mall", "Plaza", "Shopping Centre", "Hotel", "Hospital", "Station", "Tower"],
        ["Car Park", "Food Court", "Pharmacy", "Gift Shop", "Cinema", "Taxi Stand", "Dental Clinic", "Florist"],
        ["Street", "Road", "Avenue", "Boulevard", "Lane", "Drive"],
        (
            "{name} {where}",
            "{name} {where}",
            "{name} at {where}",
            "{name} - {where}",
            "{name} ({where})",
            "{name} @ {where}",
            "{name} #{house}",
        ),
        ("{house} {road}",) * 4 + ("{road} {house}", "{house} {road}, {district}", "{house} {road}, {city}", "{road}"),
    )


def chinese() -> Style:
    characters = (
        "金银福禄寿喜财旺兴隆盛达发顺和平安康乐华美丽佳嘉宏鸿泰恒永长春夏秋冬东南西北中山水江河湖海天云风雨阳光明"
        "星月龙凤虎鹏马牛羊鱼花草木林森竹梅兰菊松柏桂香甜鲜味品尚雅优名家园苑庭轩阁居王李张刘陈杨黄赵吴周徐孙朱胡"
        "郭何高罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘蒋蔡余杜叶程苏魏吕丁任沈姚卢姜崔钟谭陆汪范石廖贾韦付方白邹孟熊"
        "秦邱尹薛段雷侯陶黎贺顾毛郝龚邵万钱严小大老新红绿蓝紫爱心德仁义信诚源瑞祥锦绣博文宝贝川湘粤京"
    )
    trades = (
        "火锅 烧烤 面馆 酒店 宾馆 超市 便利店 药房 银行 咖啡 奶茶 餐厅 饭店 小吃 美容 美发 网吧 蛋糕 "
        "水果 花店 书店 诊所 小学 中学 幼儿园 小区 公园 快捷酒店 麻辣烫 牛肉面 家常菜 烤鱼 炸鸡 健身 汽车维修 眼镜 "
        "服饰 茶楼 饺子馆 海鲜 "
    )
    return Style(
        "",
        list(characters),
        (2, 2, 2, 3, 3, 4),
        trades.split(),
        ["店", "馆", "有限公司", "连锁", "专卖店", "餐厅", "·特色菜", "中心"],
        ["广场", "购物中心", "大厦", "医院", "大学", "商城", "大酒店"],
        ["停车场", "-东门", "-地下停车场", "美食街", "电影院", "图书馆", "2号楼", "-中餐厅", "公交站", "二期"],
        ["路", "路", "街", "大道", "东路", "南路", "巷"],
        ("{name}({where}店)",) * 4 + ("{name}（{city}{where}店）", "{name}{where}店", "{name}({where}{house}号)"),
        ("{road}{house}号", "{district}区{road}{house}号", "{city}市{district}区{road}{house}号", "{district}区{road}"),
    )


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


@dataclass(frozen=True)
class Place:
    name: str
    trade: str
    spot: Spot
    phone: str
    website: str
    is_branch: bool = False


class Town:
    def __init__(self, style: Style, size: int, random: Random) -> None:
        self.style, self.random = style, random
        self.city, self.width = self.word(), random.choice([4000, 8000, 15000])
        self.districts = [(self.word(), str(random.randrange(10000, 99999))) for _ in range(16)]
        self.roads = [self._road() for _ in range(size // 12)]
        self.places: list[Place] = []
        chains = [self._independent(self._spot()) for _ in range(size // 60)]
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
        )

    def _independent(self, spot: Spot) -> Place:
        name = self.random.choice([spot.road, spot.district, self.city]) if self.chance(0.12) else self._name()
        trade = self.random.choice(self.style.trades)
        return Place(name, trade, spot, self._phone(), f"site{self.random.getrandbits(40)}.com")

    def _tenant(self, spot: Spot, chains: list[Place]) -> Place:
        if self.chance(0.75):
            return self._independent(spot)
        chain = chains[int(len(chains) * self.random.random() ** 2)]
        has_hotline = int(chain.phone) % 3 == 0
        return replace(chain, spot=spot, phone=chain.phone if has_hotline else self._phone(), is_branch=True)

    def _open(self, chains: list[Place]) -> None:
        spot = self._spot()
        if self.places and self.chance(0.15):
            self.places.append(self._namesake(self.random.choice(self.places), spot))
        elif self.chance(0.015):
            self._open_numbered(spot)
        elif self.chance(0.94):
            self.places.append(self._tenant(spot, chains))
        else:
            self._open_mall(spot, chains)

    def _namesake(self, place: Place, spot: Spot) -> Place:
        """A second branch, a stranger in another town, or a neighbour whose name starts the same."""
        if self.chance(0.4):
            return replace(place, spot=spot, phone=place.phone if self.chance(0.3) else self._phone(), is_branch=True)
        if self.chance(0.6):
            away = replace(spot, city=self.word(), postcode=self._phone()[:5], north=spot.north + 90_000)
            return replace(self._independent(away), name=place.name, trade=place.trade)
        door = (
            replace(place.spot, unit=place.spot.unit + 9)
            if place.spot.unit
            else replace(place.spot, house=place.spot.house + 30, east=place.spot.east + 150)
        )
        return replace(self._independent(door), name=place.name)

    def _open_numbered(self, spot: Spot) -> None:
        """Such as the schools of a district."""
        first = self._independent(spot)
        for number in self.random.sample(range(1, 10), 3):
            along = replace(spot, house=spot.house + 8 * number, east=spot.east + 40 * number)
            self.places.append(replace(first, name=f"{first.name} {number}", spot=along, phone=self._phone()))

    def _open_mall(self, spot: Spot, chains: list[Place]) -> None:
        mall = replace(self._independent(spot), trade=self.random.choice(self.style.malls))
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
            "address": self._address(spot),
            "city": spot.district if self.slips(0.1) else spot.city,
            "postcode": self.random.choice(self.town.districts)[1] if self.slips(0.04) else spot.postcode,
            "phone": str(int(place.phone) + self.random.randrange(1, 9999)) if self.slips(0.12) else place.phone,
            "website": "other" + place.website if self.slips(0.05) else place.website,
            "lat": 10 + self.random.gauss(spot.north, error) / METRES_PER_DEGREE,
            "lon": 10 + self.random.gauss(spot.east, error) / METRES_PER_DEGREE,
        }
        kept = {field: self.chance(self.fill[field]) for field in FIELDS}
        kept["lon"] = kept["lat"]
        return {"name": self._name(place)} | {field: values[field] if kept[field] else None for field in FIELDS}

    def _name(self, place: Place) -> str:
        space, spot, words = self.style.space, place.spot, [place.name, place.trade]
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
        if self.slips(0.015 if space else 0.05):  # a corner, or a back door
            spot = replace(spot, road=self.town.word(), house=self.random.randrange(1, 400))
        house = abs(spot.house + self.random.choice([-4, -2, -1, 1, 2, 10])) if self.slips(0.04) else spot.house
        road = self._mistyped(spot.road, 0.05) + ("" if space and self.slips(0.15) else space + spot.kind)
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
    """Three providers' records of a town of about `size` places. `place` is the truth."""
    town = Town(style, size, Random(seed))
    has = has or {field: town.chance(odds) for field, odds in FIELDS.items()}
    rows = []
    for source in "abc":
        provider = Provider(town, has)
        rows += [
            {"id": f"{source}{number}", "source": source, "place": number, **provider.record(place)}
            for number, place in enumerate(town.places)
            if town.chance(0.65)
        ]
    return pa.Table.from_pylist(rows)
