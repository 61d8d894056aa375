import random

import pyarrow as pa
import pytest

from gpumatch.compute.text import Text
from gpumatch.names.normalizer import Normalizer, company_normalizer, form_names, legal_forms, respellings
from tests.gpu.stand_ins import StandInGpu


def normalized(names, normalizer=None, device=None):
    text = Text.of(pa.array(names))
    found = (normalizer or company_normalizer())(text.to(device) if device else text).to_arrow().to_pydict()
    return [(words, form_names().get(form)) for words, form in zip(found["words"], found["form"], strict=True)]


@pytest.mark.parametrize(
    ("names", "words", "form"),
    [
        (["Tallis Incorporated", "TALLIS, INC.", "The Tallis Co., Inc."], "TALLIS", "INC"),
        (["Hellwerk AG", "Hellwerk Aktiengesellschaft", "Hellwerk A.G.", "Hellwerk A G"], "HELLWERK", "AG"),
        (["Nord GmbH & Co. KG", "Nord Ges.m.b.H. und Co Kommanditgesellschaft"], "NORD", "KG"),
        (["ООО «Ландыш»", "Landysh LLC", "Limited Liability Company Landysh"], "LANDYSH", "LLC"),
        (["OAO Norvik", "Open Joint-Stock Company Norvik", "Норвик, ОАО"], "NORVIK", "OJSC"),
        (["Wisła Sp. z o.o.", "WISLA SPÓŁKA Z OGRANICZONĄ ODPOWIEDZIALNOŚCIĄ"], "WISLA", "SPZOO"),
        (["Lux S.à r.l.", "SARL Lux", "Lux Sàrl en liquidation"], "LUX", "SARL"),
        (["株式会社東芝", "東芝株式会社"], "東 芝", "KK"),
        (["K-L-M Company", "K.L.M. Co.", "K. L. M. Co", "KLM Company, The"], "KLM", "CO"),
        (["A.B.C. S.A.", "ABC Société Anonyme"], "ABC", "SA"),
        (["Acme U.S.A.", "Acme USA"], "ACME US", None),
        (["H&M", "H and M", "H. & M."], "HM", None),
        (["Müller Bäckerei", "Mueller Baeckerei", "MULLER BACKEREI"], "MULLER BACKEREI", None),
        (["Ærø Bryghus", "Aeroe Bryghus"], "ARO BRYGHUS", None),
        (["1st Natl Bank", "First National Bank"], "1 NATIONAL BANK", None),
        (["Oak Fund II, L.P.", "Oak Fund No. 02 LP", "Oak Fund Two Limited Partnership"], "OAK FUND 2", "LP"),
        (["Oak Fund V Feeder", "Oak Fund5 Feeder"], "OAK FUND 5 FEEDER", None),
        (["John V Smith"], "JOHN V SMITH", None),
        (["Acme AG (Zurich)", "Acme (Zurich) AG"], "ACME ZURICH", "AG"),
        (["Acme Pte Ltd Tokyo Branch"], "ACME TOKYO BRANCH", "LTD"),
        (["Limited Brands"], "LIMITED BRANDS", None),
        (["LLC"], "LLC", None),
        (["The"], "THE", None),
        (["", "..."], "", None),
    ],
)
def test_spellings_of_a_name_become_one(names, words, form):
    assert set(normalized(names)) == {(words, form)}


def test_words_in_brackets_are_marked():
    assert company_normalizer()(Text.of(pa.array(["The Acme (New York) Trust"]))).asides.tolist() == [0b0110]


def test_a_caller_chooses_the_lists_and_steps():
    normalizer = Normalizer([*respellings("BBQ\tbar b q, barbecue"), *legal_forms(doubtful=False)], steps=0)
    assert normalized(["Blue Bar-B-Q 07A Spa Ltd"], normalizer) == [("BLUE BBQ 07A SPA", "LTD")]


def test_no_name_overruns_its_room_on_any_device():
    rng, parts = random.Random(0), ["vfd", "a", "1", ".", "(", ")", " ", " ", "the", "ltd", "ü", "東", "st", "ooo", "&"]
    names = ["".join(rng.choices(parts, k=rng.randrange(30))) for _ in range(300)] + ["vfd " * 1000, "a1" * 2000, "x"]
    together = normalized(names)
    assert together == [normalized([name])[0] for name in names] == normalized(names, device=StandInGpu())
    assert all(words == " ".join(words.split()) for words, _ in together)
