"""Derive the long tail of the brand table from OpenStreetMap's name-suggestion-index (NSI, BSD-3-Clause).

    npm pack name-suggestion-index && tar xzf name-suggestion-index-*.tgz
    python scripts/build_brands.py package

Writes brands_nsi.csv and its licence, and fills empty website, wikidata and logo cells in the curated brands.csv.
Exits with 1, writing nothing, if two curated rows claim one spelling.
"""

import argparse
import csv
import json
import re
import shutil
import sys
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

DATA = Path(__file__).resolve().parents[1] / "gpumatch" / "merchants" / "data"
ALIAS_COLUMNS = ("aliases", "leading", "anywhere", "products")
LINK_COLUMNS = ("website", "wikidata", "logo")
COLUMNS = ("name", *ALIAS_COLUMNS, "category", *LINK_COLUMNS, "countries")

# The values of OpenStreetMap tags that are kept, by our category. Every other shop is "retail".
KINDS = {
    "auto parts": "car_parts",
    "auto services": "car car_repair car_wash motorcycle motorcycle_repair truck truck_repair tyres vehicle_inspection",
    "beauty": "beauty cosmetics hairdresser hairdresser_supply massage perfumery",
    "books & news": "books newsagent",
    "building supplies": "electrical plant_hire tool_hire trade",
    "cafe": "bakery cafe coffee ice_cream pastry tea",
    "car rental": "car_rental car_sharing",
    "charity": "charity",
    "clothing": "bag clothes fashion_accessories jewelry leather shoes watches",
    "convenience": "convenience kiosk",
    "department store": "catalogue department_store",
    "discount store": "second_hand variety_store",
    "education": "childcare driving_school language_school music_school prep_school",
    "electronics": "appliance camera computer electronics hifi mobile_phone_accessories video_games",
    "entertainment": "amusement_arcade bowling_alley cinema indoor_play karaoke_box theme_park trampoline_park",
    "fast food": "fast_food",
    "fitness": "fitness_centre sports_centre",
    "fuel": "charging_station fuel",
    "gambling": "bookmaker casino lottery",
    "gifts & hobbies": "chocolate confectionery craft fabric florist games gift music musical_instrument party toys",
    "grocery": "butcher cheese dairy deli frozen_food greengrocer health_food seafood supermarket",
    "health": "clinic dentist hearing_aids optician",
    "home goods": "bed carpet furniture household_linen houseware interior_decoration kitchen lighting",
    "home improvement": "bathroom_furnishing country_store doityourself flooring garden_centre hardware paint tiles",
    "hotel": "hostel hotel motel",
    "insurance": "insurance",
    "liquor": "alcohol beverages wine",
    "medical supplies": "medical_supply",
    "office supplies": "printer_ink stationery",
    "parking & tolls": "parking",
    "pets": "pet veterinary",
    "pharmacy": "chemist nutrition_supplements pharmacy",
    "printing": "copyshop photo signmaker",
    "restaurant": "bar pub restaurant",
    "services": "coworking dry_cleaning funeral_directors laundry money_transfer storage_rental tax_advisor",
    "shipping": "post_office",
    "sporting goods": "bicycle fishing outdoor sports",
    "telecom": "mobile_phone telecommunication",
    "tickets": "ticket",
    "travel": "travel_agency",
    "wholesale": "wholesale",
}
CATEGORY_OF_KIND = {kind: category for category, kinds in KINDS.items() for kind in kinds.split()}
# A brand may be filed under any category of its sector, so a difference within one is no sign of a namesake.
SECTORS = (
    {"cafe", "fast food", "restaurant"},
    {"convenience", "fuel"},
    {"clothing", "department store", "sporting goods"},
    {"building supplies", "industrial supplies"},
)
SHOPS_THAT_SELL_NOTHING = {"mall", "outpost"}
NAME_TAG = re.compile(r"(brand|name)(:[a-z]{2}(-Han[st])?)?")
NON_ISO_COUNTRIES = {"bu": "mm", "el": "gr", "fx": "fr", "ic": "es", "ja": "jm", "kv": "xk", "pi": "ph", "ra": "ar"}
SHORTEST_ALIAS = 4  # a shorter second name is more often someone else's initials

Row = dict[str, str]


def words(text: str) -> list[str]:
    """The words that matching sees: no case, accents, punctuation, AND, leading THE or web ending."""
    plain = "".join(char for char in unicodedata.normalize("NFKD", text.upper()) if not unicodedata.combining(char))
    plain = re.sub(r"^THE |\.COM\b|\.CO\.UK\b|['’]", "", plain)
    return [word for word in re.findall(r"[^\W_]+", plain) if word != "AND"]


def spelling(text: str) -> str:
    return "".join(words(text))


def cells(row: Row, *columns: str) -> list[str]:
    """The entries of a row's list columns, without product names."""
    return [entry.partition("=")[0] for column in columns for entry in row[column].split("|") if entry]


def spellings(row: Row, *columns: str) -> set[str]:
    return {spelling(entry) for entry in cells(row, *columns)}


@cache
def word_list(name: str) -> set[str]:
    lines = (DATA / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return {line.partition("\t")[0] for line in lines if not line.startswith("#")}


def is_everyday(name: str) -> bool:
    """Whether any business could go by this name: one ordinary word (Garage), or only words of trade (Coffee House)."""
    generic = all(word in word_list("trades") or word in word_list("filler") for word in words(name))
    return generic or " ".join(words(name)) in word_list("english")


@dataclass
class Brand:
    """One brand, gathered from NSI's entries for each of its countries and kinds of outlet."""

    wikidata: str
    names: Counter[str] = field(default_factory=Counter)
    aliases: set[str] = field(default_factory=set)
    categories: Counter[str] = field(default_factory=Counter)
    countries: set[str] = field(default_factory=set)
    worldwide: bool = False
    website: str = ""
    logo: str = ""

    @property
    def name(self) -> str:
        return min(self.names, key=lambda name: (not name.isascii(), -self.names[name], name))

    def trades_where(self, row: Row) -> bool:
        return self.worldwide or not row["countries"] or not self.countries.isdisjoint(cells(row, "countries"))

    def as_row(self, taken: set[str]) -> Row:
        """The brand's row, less any alias whose spelling is `taken`."""
        aliases = {spelling(alias): alias for alias in sorted({*self.names, *self.aliases}, reverse=True)}
        aliases.pop(spelling(self.name))
        return {
            "name": self.name.replace("ё", "е"),  # Russian is printed without the dots
            "aliases": "|".join(sorted(alias for key, alias in aliases.items() if key not in taken)),
            "category": self.categories.most_common(1)[0][0],
            "countries": "" if self.worldwide else "|".join(sorted(self.countries)),
            **{column: getattr(self, column) for column in LINK_COLUMNS},
        }


def load(package: Path, path: str) -> Any:
    file = package / "dist" / path
    return json.loads(file.read_text(encoding="utf-8"))[file.stem]


def consumer_entries(package: Path) -> Iterator[tuple[str, dict[str, Any], re.Pattern[str]]]:
    """Each NSI entry that takes card payments, with its category and a pattern for names that are generic there."""
    generic = [*load(package, "json/genericWords.json"), f"^({'|'.join(CATEGORY_OF_KIND).replace('_', ' ')})s?$"]
    for path, group in sorted(load(package, "json/nsi.json").items()):
        tree, key, kind = path.split("/")
        category = CATEGORY_OF_KIND.get(kind, "retail" if key == "shop" else None)
        if tree == "brands" and category and kind not in SHOPS_THAT_SELL_NOTHING:
            patterns = generic + group["properties"].get("exclude", {}).get("generic", [])
            is_generic = re.compile("|".join(patterns), re.IGNORECASE)
            yield from ((category, entry, is_generic) for entry in group["items"])


def main_website(name: str, websites: list[str]) -> str:
    """The site under the brand's own name, .com first. Wikidata lists national sites in no useful order."""

    def rank(website: str) -> tuple[bool, bool]:
        host = (urlsplit(website).hostname or "").removeprefix("www.")
        return spelling(host.partition(".")[0]) != spelling(name), not host.endswith(".com")

    return min(websites, key=rank, default="")


def logo_in(facts: dict[str, Any]) -> str:
    """Return the address of the logo among NSI's facts about a brand, or the empty string."""
    logos = facts.get("logos", {})
    return quote(logos.get("wikidata") or logos.get("facebook", ""), safe=":/?&=%(),")


def read_nsi(package: Path) -> list[Brand]:
    brands: dict[tuple[str, str], Brand] = {}
    for category, entry, is_generic in consumer_entries(package):
        tags = entry["tags"]
        places = [place for place in entry["locationSet"]["include"] if isinstance(place, str)]
        countries = {place[:2] for place in places if re.match(r"[a-z]{2}(-|$)", place)}
        worldwide = any(place.isdigit() for place in places)  # UN codes, for the world or a continent
        name = tags.get("brand", "")
        if not spelling(name) or ";" in name or is_generic.search(name) or not (countries or worldwide):
            continue
        # An id alone is not enough to pool by: sister brands often carry their owner's.
        wikidata = tags.get("brand:wikidata", "")
        brand = brands.setdefault((spelling(tags.get("brand:en", name)), wikidata), Brand(wikidata))
        brand.names[name] += 1
        brand.categories[category] += 1
        brand.countries |= {NON_ISO_COUNTRIES.get(country, country) for country in countries}
        brand.worldwide |= worldwide
        brand.aliases |= {
            alias
            for tag, alias in tags.items()
            if NAME_TAG.fullmatch(tag)
            and len(spelling(alias)) >= (SHORTEST_ALIAS if alias.isascii() else 2)
            and not (is_generic.search(alias) or is_everyday(alias) or re.search("[|;]", alias))
        }
    facts = load(package, "wikidata/wikidata.json")
    for brand in brands.values():
        known = facts.get(brand.wikidata, {})
        brand.website = main_website(brand.name, known.get("officialWebsites", []))
        brand.logo = logo_in(known)
    return [brands[key] for key in sorted(brands)]


def clashes(curated: list[Row]) -> list[str]:
    claimants = defaultdict(list)
    for row in curated:
        for key in spellings(row, "name", *ALIAS_COLUMNS):
            claimants[key].append(row["name"])
    return [f"{key} is claimed by {' and '.join(names)}" for key, names in sorted(claimants.items()) if len(names) > 1]


def counterparts(row: Row, by_spelling: dict[str, list[Brand]]) -> list[Brand]:
    """NSI's brands that are this curated one: the same spelling and country, and no sign of being a namesake."""
    distinctive = spellings(row, "leading", "anywhere")
    sector = next((sector for sector in SECTORS if row["category"] in sector), {row["category"]})
    return [
        brand
        for key in sorted(spellings(row, "name", "aliases") | distinctive)
        for brand in by_spelling.get(key, [])
        if brand.trades_where(row) and (key in distinctive or not sector.isdisjoint(brand.categories))
    ]


def fill_links(row: Row, candidates: list[Brand]) -> None:
    """Fill the row's empty links from its best counterpart, unless another fits as well."""

    def fit(brand: Brand) -> tuple[bool, bool, int, bool]:
        same_name = spelling(brand.name) == spelling(row["name"])
        shared_countries = len(brand.countries.intersection(cells(row, "countries")))
        return row["category"] in brand.categories, same_name, shared_countries, same_name and brand.worldwide

    ranked = sorted((brand for brand in candidates if brand.wikidata), key=fit, reverse=True)
    if len({brand.wikidata for brand in ranked if fit(brand) == fit(ranked[0])}) == 1:
        row.update({column: row[column] or getattr(ranked[0], column) for column in LINK_COLUMNS})


def is_format_of(name: str, leading: set[str], anywhere: set[str]) -> bool:
    """Whether a curated alias takes this name already. Tesco Express, as a row, would win by length and split Tesco."""
    parts = words(name)
    return any(
        "".join(parts[start:end]) in (anywhere if start else leading)
        for start in range(len(parts))
        for end in range(start + 1, len(parts) + 1)
    )


def link_and_subtract(curated: list[Row], brands: list[Brand]) -> list[Row]:
    """Fill the curated rows' links, and return rows for the brands that they do not cover."""
    by_spelling = defaultdict(list)
    for brand in brands:
        by_spelling[spelling(brand.name)].append(brand)
    covered: set[int] = set()
    for row in curated:
        candidates = counterparts(row, by_spelling)
        covered.update(map(id, candidates))
        fill_links(row, candidates)

    def claimed(*columns: str) -> set[str]:
        return {key for row in curated for key in spellings(row, *columns)}

    ids = {row["wikidata"] for row in curated} - {""}
    taken, anywhere = claimed("name", *ALIAS_COLUMNS), claimed("anywhere")
    leading = claimed("leading", "products") | anywhere
    rows = []
    for brand in brands:
        is_curated = id(brand) in covered or brand.wikidata in ids or is_format_of(brand.name, leading, anywhere)
        if not is_curated and not is_everyday(brand.name):
            brand.aliases = {alias for alias in brand.aliases if not is_format_of(alias, leading, anywhere)}
            rows.append(brand.as_row(taken))
    return rows


def write(path: Path, rows: Iterable[Row]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("package", type=Path, help="the unpacked npm package")
    package = parser.parse_args().package
    if not (package / "dist" / "wikidata" / "wikidata.json").is_file():
        parser.error(f"{package} is not an unpacked name-suggestion-index, version 7 or later")

    with (DATA / "brands.csv").open(encoding="utf-8", newline="") as file:
        curated = list(csv.DictReader(file))
    if problems := clashes(curated):
        sys.exit("\n".join(problems))
    derived = link_and_subtract(curated, read_nsi(package))
    write(DATA / "brands.csv", curated)
    write(DATA / "brands_nsi.csv", derived)
    shutil.copyfile(package / "LICENSE.md", DATA / "brands_nsi.LICENSE")
    linked = sum(bool(row["wikidata"]) for row in curated)
    print(f"{len(curated)} curated brands, {linked} with a Wikidata id; {len(derived)} more from NSI")


if __name__ == "__main__":
    main()
