"""Whole made-up files: card feeds, lists of companies, one bank's statements, and mixtures of many banks."""

from collections.abc import Iterator
from random import Random

from scripts.statements.layouts import Layout, random_layout, random_other_layout, with_invented_words, written_layouts
from scripts.statements.lines import Line, Statement
from scripts.statements.sources import COUNTRIES, RealNames, Sources

SIZES = (1, 1, 1, 2, 2, 3, 3, 4, 5, 6, 8, 10, 14, 20, 30)
KINDS_OF_FILE = {"cards": 10, "companies": 4, "bank": 38, "mixed": 24, "renamed": 6, "random": 16}


def made_up_files(names: RealNames, lines: int, seed: int = 0) -> Iterator[list[Line]]:
    """Yield files until they have so many lines in all."""
    random = Random(seed)
    sources = [Sources(country, names, seed) for country in COUNTRIES.values()]
    while lines > 0:
        (source,) = random.choices(sources, [country.share for country in COUNTRIES.values()])
        file = [line for line in _file(source, random) if line.text.strip()]
        lines -= len(file)
        yield file


def _file(sources: Sources, random: Random) -> list[Line]:
    statement, size, country = Statement(sources, random), random.choice(SIZES), sources.country
    (kind,) = random.choices(list(KINDS_OF_FILE), list(KINDS_OF_FILE.values()))
    if kind in ("cards", "companies"):
        statement.masks_digits = False
        return [statement.line(Layout("m", "{N}" if kind == "cards" else "{G}")) for _ in range(2 * size)]
    own = written_layouts()[country.code]
    general = written_layouts()["ANY"] + written_layouts()["ENGLISH"] * (2 * (country.language == "en"))
    purchases = [layout for layout in own if layout.kind in "ma"]
    purchases += random.sample([layout for layout in general if layout.kind == "m"], 1 + len(purchases) // 6)
    others = [layout for layout in general if layout.kind != "m"]
    others += [random_other_layout(random) for _ in range(len(others) // 2)]
    own_others = [layout for layout in own if layout.kind != "m"] or others
    if kind in ("random", "renamed") and random.random() < 0.7:  # unknown wording is learned from its repeats
        size += 4
    if kind == "random":
        purchases = [random_layout(country.language, random) for _ in range(random.choice([1, 1, 2, 4]))]
    elif kind != "mixed":
        purchases = random.choices(purchases, k=random.choice([1, 1, 2, 3]))
    if kind == "renamed":
        purchases = [with_invented_words(layout, random) for layout in purchases if layout.kind == "m"] or purchases
    other_share = random.choice([0, 0.3, 0.5, 0.7]) if kind in ("bank", "mixed") else random.choice([0, 0, 0.3])
    return [
        statement.line(
            random.choice(random.choice([others, others, own_others]) if random.random() < other_share else purchases)
        )
        for _ in range(size)
    ]
