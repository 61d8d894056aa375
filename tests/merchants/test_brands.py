"""Finding brands: each kind of match, the namesakes that it must leave alone, and the same on every device."""

import csv
import random

import pyarrow as pa
import pytest

from gpumatch.compute.columns import to_arrow
from gpumatch.compute.device import CPU
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.text import Text
from gpumatch.merchants.brands.matching import Match
from gpumatch.merchants.brands.variants import variants_of
from gpumatch.merchants.corpus.traits import CorpusTraits, learn_traits
from gpumatch.merchants.keys import add_keys
from gpumatch.merchants.reading.reader import Reader
from gpumatch.merchants.rows.counting import Descriptors, as_counts
from gpumatch.merchants.settings import Settings
from gpumatch.merchants.words.data_files import SHIPPED
from gpumatch_kernels.merchants.brands import AliasTraits
from scripts.build_brands import clashes
from tests.gpu.stand_ins import StandInGpu

NAMED = {
    "ATL MED CTR STARBUCKS": ("Starbucks", Match.CERTAIN),
    "UBER *EATS": ("Uber", Match.CERTAIN),
    "GOOGLE *ADS7152572": ("Google", Match.CERTAIN),
    "BIEDRONKA 3312": ("Biedronka", Match.CERTAIN),
    "SHELL FUEL 0417": ("Shell", Match.BRANCH),
    "SHELL AQUEDUCT": ("Shell", Match.BRANCH),
    "OXFORD KFC": ("KFC", Match.WITHIN),
    "ALI'S NO FRILLS #3636": ("No Frills", Match.WITHIN),
    "STARBUKS": ("Starbucks", Match.SPELLING),
    "SURVEYMONKEYCORE": ("SurveyMonkey", Match.SPELLING),
    "HARVARD BUSINESS REVIE": ("Harvard Business Review", Match.SPELLING),
}
NAMESAKES = [
    *("SQ *ORANGE", "LS ENTERPRISE LLC"),
    *("HALVORSEN BODY SHOP LLC", "PRAIRIEGRA COOPERATIVE", "MINI MART INC", "KING MIDAS INC", "HR ONE STOP INC"),
    *("KOHLS, MARTIN PAUL", "COSTA VERDE LATINO MARKET", "TARGET SPECIALTY PROD", "MCDONALDS PLUMBING", "SHELL DENTAL"),
    *(
        "FAWCETT TRACTOR SUPPLY",
        "M A C HOTELS",
        "M S D C",
        "HM PRISON",
        "SMART IT",
        "PETPLANET",
        "SAFEWAY DRIVING SCHOOL",
    ),
]


def read(descriptors, device=CPU):
    counted = Descriptors.from_counts(as_counts(to_arrow(descriptors)))
    return counted.to(device), Reader.of(Settings().files).read(counted.descriptor).to(device)


def found(descriptors, countries=()):
    keyed = add_keys(*read(descriptors), Settings(), CorpusTraits(countries))
    names = Settings().brands(countries).on(CPU).brands.name.take(keyed.brand).to_arrow().to_pylist()
    return dict(zip(descriptors, zip(names, map(Match, keyed.match), strict=True), strict=True))


def test_each_kind_of_match():
    assert found(list(NAMED)) == NAMED


def test_a_branch_of_an_ordinary_word_is_less_sure():
    keyed = add_keys(
        *read(["TARGET", "SHELL FUEL", "GULF FUEL", "PAYPAL *TARGET", "FERN BAKERY"]), Settings(), CorpusTraits()
    )
    assert keyed.sureness.tolist() == [0.99, 0.97, 0.8, 0.8, 1]


def test_namesakes_name_no_brand():
    assert {descriptor: name for descriptor, (name, _) in found(NAMESAKES).items() if name} == {}


@pytest.mark.parametrize(
    ("descriptor", "brand", "home"),
    [("COSTA FIVEWAYS", "Costa Coffee", "gb"), ("CINESTARZ", "CineStar", "de"), ("ZWOLLE BLOKKER", "Blokker", "nl")],
)
def test_a_loose_match_counts_only_at_home(descriptor, brand, home):
    assert [found([descriptor], (country,))[descriptor][0] for country in (home, "ca")] == [brand, ""]


def test_a_gpu_learns_and_finds_the_same():
    rng, names = random.Random(0), Settings().brands().table["name"][:400].to_pylist()
    descriptors = [
        *NAMED,
        *NAMESAKES,
        *names,
        *(f"{rng.choice(names)} {rng.choice(NAMESAKES)}"[:22] for _ in range(900)),
    ]
    descriptors += [*(f"ZABKOMAT {number}" for number in range(101, 106)), "LOTNISKO ZABKOMAT"]

    def run(device):
        counted, parts = read(descriptors, device)
        traits = learn_traits(Runner(device), Parts([counted]), Parts([parts]), (), Settings())
        return traits, add_keys(counted, parts, Settings(), traits).to_arrow()

    traits, keyed = run(CPU)
    assert "us" in traits.countries and 22 in traits.widths and "ZABKOMAT" in traits.chains
    assert run(StandInGpu()) == (traits, keyed)


def test_variants_are_those_that_slicing_gives():
    known, key = Settings().brands().on(CPU), "STARBUCKS"
    row = known.index.find(pa.array([key]))
    variants = variants_of(known.aliases.key.take(row), AliasTraits(*(trait[row] for trait in known.buffers.traits)))
    spellings = Text(*variants.spellings[:2]).to_arrow()[: len(variants.misspelt) - 1].to_pylist()
    typos = {key[:at] + key[at + 1 : at + 2] + kept + key[at + 2 :] for at in range(2, 9) for kept in ("", key[at])}
    assert {text for text, alias in zip(spellings, variants.misspelt, strict=False) if alias == 0} == typos
    assert {text for text, alias in zip(spellings, variants.cut_short, strict=False) if alias == 0} == {
        key[:7],
        key[:8],
    }


def test_no_two_curated_brands_claim_a_spelling():
    with (SHIPPED / "brands.csv").open(encoding="utf-8") as file:
        assert clashes(list(csv.DictReader(file))) == []
