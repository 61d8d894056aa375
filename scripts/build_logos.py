"""Give logos to the curated brands that have no shops, and so no entry of their own in the Name Suggestion Index.

    npm pack name-suggestion-index simple-icons    # then unpack each into a folder of its own
    python -m scripts.build_logos NSI_PACKAGE SIMPLE_ICONS_PACKAGE

A logo comes from the index's copy of Wikidata where the name and the website both agree, and else from Simple Icons
(CC0), at the address that its README gives. No address is made up, and none is fetched.
"""

import argparse
import csv
import json
from pathlib import Path
from urllib.parse import urlsplit

from scripts.build_brands import DATA, Row, load, logo_in, spelling, write

ICON = "https://cdn.jsdelivr.net/npm/simple-icons@{version}/icons/{slug}.svg"
ONLINE = {
    "advertising",
    "education",
    "entertainment",
    "food delivery",
    "marketplace",
    "software",
    "streaming",
    "travel",
}
NAMESAKES = {"Hotwire", "KOA"}
"""Simple Icons has software libraries by these names."""


def site_of(address: str) -> str:
    """Return the part of an address that names its owner: `amazon` for https://www.amazon.co.uk/."""
    *labels, _ = ["", "", *(urlsplit(address).hostname or "").split(".")]
    return labels[-2] if labels[-1] in ("co", "com", "gov", "org") else labels[-1]


def fill_from_wikidata(rows: list[Row], package: Path) -> None:
    known = {
        (spelling(facts.get("label", "")), site_of(website)): (wikidata, logo_in(facts))
        for wikidata, facts in sorted(load(package, "wikidata/wikidata.json").items(), key=lambda item: -len(item[0]))
        for website in facts.get("officialWebsites", [])
    }
    for row in rows:
        if row["website"] and (found := known.get((spelling(row["name"]), site_of(row["website"])))):
            row["wikidata"], row["logo"] = row["wikidata"] or found[0], row["logo"] or found[1]


def fill_from_icons(rows: list[Row], package: Path) -> None:
    version = json.loads((package / "package.json").read_text(encoding="utf-8"))["version"]
    listed = json.loads((package / "data" / "simple-icons.json").read_text(encoding="utf-8"))
    icons = {spelling(icon["title"].replace("+", " plus")): icon for icon in listed}
    for row in rows:
        if row["logo"] or not (icon := icons.get(spelling(row["name"]))):
            continue
        is_same_site = site_of(row["website"]) in {site_of(icon["source"]), site_of(icon.get("guidelines", ""))} - {""}
        if is_same_site or (row["category"] in ONLINE and row["name"] not in NAMESAKES):
            row["logo"] = ICON.format(version=version, slug=icon["slug"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("index", type=Path)
    parser.add_argument("icons", type=Path)
    packages = parser.parse_args()
    with (DATA / "brands.csv").open(encoding="utf-8", newline="") as file:
        curated = list(csv.DictReader(file))
    fill_from_wikidata(curated, packages.index)
    fill_from_icons(curated, packages.icons)
    write(DATA / "brands.csv", curated)
    print(f"{sum(bool(row['logo']) for row in curated)} of {len(curated)} curated brands have a logo")
