"""How lines are read into their parts, and what a file teaches about its own wording."""

import csv
import random
import re
import string
from dataclasses import fields
from pathlib import Path

import pyarrow as pa
import pytest

from gpumatch import InputError, standardize
from gpumatch.compute.device import CPU
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.text import STRING, Text
from gpumatch.merchants.corpus import wording as learning
from gpumatch.merchants.corpus.wording import learn_wording
from gpumatch.merchants.reading import tokens
from gpumatch.merchants.reading.explaining import explain_reading
from gpumatch.merchants.reading.reader import Reader
from gpumatch.merchants.reading.record import TYPES, Reading
from gpumatch.merchants.rows.counting import Descriptors, as_counts
from gpumatch.merchants.words.compared import match_arrow_words
from gpumatch.merchants.words.data_files import DataFiles
from gpumatch_kernels.merchants.reading.tokens import TAG, TAG_NAMES
from tests.gpu.stand_ins import StandInGpu

with Path(__file__).with_name("statements.csv").open(encoding="utf-8") as file:
    DESCRIPTORS = [row["descriptor"] for row in csv.DictReader(file)]
SHOPS = [
    "Zorblax", "Quillfeather Press", "Norvale Dental", "Pekarna Novak", "Kavarna Slavia", "Veltrano", "Oakes Garage",
    "Brightwheel Cycles", "Lumo Sushi", "Harrowgate Plumbing", "Tindall Books", "Fernway Toys",
]  # fmt: skip


def read_all(descriptors, files=None, learned=(), device=CPU):
    reading = Reader(files or DataFiles(), learned).read(Text.of(pa.array(descriptors, STRING), device))
    return [row | {"merchant_type": TYPES[row["merchant_type"]]} for row in reading.to_arrow().to_pylist()]


def read(descriptor, files=None, learned=()):
    return read_all([descriptor], files, learned)[0]


def with_words(folder, **lists):
    for name, text in lists.items():
        (folder / f"{name}.txt").write_text(text, "utf-8")
    return DataFiles.with_folder(folder)


@pytest.mark.parametrize(
    ("descriptor", "parts"),
    [
        (
            "CHECKCARD 0921 APPLE PAY: SQ *FERN BAKERY PORTLAND OR",
            {"facilitator": "Square", "text": "FERN BAKERY", "town": "PORTLAND", "region": "OR"},
        ),
        ("FERN BAKERY #0412", {"store": "0412", "facilitator": "", "has_number": True, "ends_field": False}),
        ("FERN BAKERY 503-555-0142 TX", {"store": "", "region": "TX"}),
        ("FERN BAKERY*A7K2Q9", {"store": "", "has_number": True}),
        ("Fern Bakery-7K2Db9Xqa", {"has_number": True}),
        ("Fern Bakery, L.L.C.", {"ends_field": False}),
        ("SIA Fern Bakery", {"ends_field": True}),
        ("WP-FERN BAKERY LTD", {"facilitator": "Worldpay"}),
        ("klarnafern bakery", {"facilitator": "Klarna"}),
        ("www.fern bakery.co.uk/shop", {"domain": "FERN BAKERY.CO.UK", "is_domain": True}),
        ("Fern Bakery (via PayPal) Sydney", {"facilitator": "PayPal"}),
        ("FERN BAKERY 80000017COLORADO SPRINGS     CO", {"town": "COLORADO SPRINGS"}),
    ],
)
def test_parts(descriptor, parts):
    found = read(descriptor)
    assert {field: found[field] for field in ["name", *parts]} == {"name": "FERN BAKERY", **parts}


@pytest.mark.parametrize(
    "descriptor",
    [
        "CARD PAYMENT TO FERN BAKERY,4.20 GBP, RATE 1.00/GBP ON 01-02-2024",
        "Debit Card Purchase 03/12 07:45p #4821 FERN BAKERY FRESNO CA",
        "POS PURCHASE TERMINAL 12345678 FERN BAKERY OMAHA NE",
        "Point of Sale Debit L340 TIME 02:15 PM DATE 03-12 FERN BAKERY OMAHA NE",
        "PURCHASE AUTHORIZED ON XX/XX FERN BAKERY XXX-XXXXXXX TX SXXXXXXXXXXXXXXX CARD XXXX",
        "VISA - 03/12 FERN BAKERY",
        "03/12 POS DEBIT FERN BAKERY",
        "4821 12MAR24 FERN BAKERY YORK GB",
        "FERN BAKERY\\6-8 HIGH STREET\\HARROGATE\\HG1 2QU GBR",
        "V4821 12/03 FERN BAKERY",
        "FERN BAKERY P/L Value Date: 12/03/2024",
        "FERN BAKERY//KOELN/DE 2024-03-12T18:22:11",
        "EC 65123456 120324182211 FERN BAKERY",
        "BEA NR:12AB34 12.03.24/18.22 Fern Bakery,PAS123",
        "CB FERN BAKERY 12/03",
        "CARTE 12/03/24 SARL FERN BAKERY CB*4821",
        "FACTURE CARTE DU 120324 FERN BAKERY CARTE 4974XXXXXXXX4821",
        "COMPRA TARJ. 5540XXXXXXXX4821 FERN BAKERY",
        "Kortköp 240312 FERN BAKERY",
        "Payment to Fern Bakery",
    ],
)
def test_banks_formats(descriptor):
    assert read(descriptor)["name"] == "FERN BAKERY"


@pytest.mark.parametrize(
    ("descriptor", "name"),
    [
        ("WWW.LOCAL.GOV.UK", "LOCAL.GOV.UK"),
        ("TARGET.COM", "TARGET"),
        ("OAKES GENERAL STORE 512", "OAKES GENERAL STORE"),
        ("ZORBLAX STORE 512", "ZORBLAX"),
        ("24 HOUR FLOWERS", "24 HOUR FLOWERS"),
        ("759838 ONTARIO INC", "759838 ONTARIO"),
        ("AL-NOUR HALAL MEAT", "AL-NOUR HALAL MEAT"),
        ("GUILT & CO.", "GUILT & CO"),
        ("UNITED 0162390417782", "UNITED AIRLINES"),
        ("LS ENTERPRISE LLC", "LS ENTERPRISE"),
        ("JOE CAFE 877", "JOE CAFE"),
        ("GRIMSBY S ANGLING", "GRIMSBY S ANGLING"),
        ("NORTH GRIMSBY S ANGLING", "NORTH GRIMSBY S ANGLING"),
        ("SQ *FERN BAKERY HARRO,Harrogate", "FERN BAKERY"),
        ("POS DEBIT BANK OF TAMPA TAMPA FL", "BANK OF TAMPA"),
        ("POS DEBIT FERN LANE BAKERY W TAMPA FL", "FERN LANE BAKERY"),
        ("FERN BAKERY2", "FERN BAKERY"),
        ("ZORBLAX4", "ZORBLAX4"),
        ("ZORBLAX AUTOPYMT ROVERLAND PARK       KS", "ZORBLAX"),
        ("Zorblax 3/12", "ZORBLAX"),
        ("POS DEBIT FERN BAKERY FERN BAKERY COLUMBUS OH", "FERN BAKERY"),
        ("ADDEBITO SDD FASTWEB SPA", "FASTWEB"),
        ("FERN DAY SPA", "FERN DAY SPA"),
        ("4417 B & Q 1177", "B & Q"),
        ("Compra no débito - PADARIA BOA HORA", "PADARIA BOA HORA"),
        ("!!!", "!!!"),
    ],
)
def test_a_name_is_cut_where_it_ends(descriptor, name):
    assert read(descriptor)["name"] == name


@pytest.mark.parametrize(
    ("kind", "descriptors"),
    [
        ("fee", ["Overdraft Fee", "Kontoführungsgebühr", "ATM WITHDRAWAL FEE", "Tarifa pacote de serviços"]),
        ("income", ["Salary", "Electronic Deposit", "Credit Interest", "OAKES LTD PAYROLL PPD ID: 9111000222"]),
        ("balance", ["Opening balance", "BALANCE BROUGHT FORWARD", "Saldo anterior"]),
        ("transfer", ["To Nora Quill", "Zelle payment to Jane Doe 4471102", "Virement émis vers Claire Morel"]),
        ("transfer", ["Transferência enviada pelo Pix - Nora Quill - •••.441.022-•• - BCO C6 S.A. (0336)"]),
        ("merchant", ["UPI-IKEA-IKEA@OKSBI-SBIN0000663-231978854389-UPI", "CARD PAYMENT TO BP,61.20 GBP"]),
        ("merchant", ["UPI-STUDIO VELTRA-STUDIOVELTRA@OKSBI-SBIN0000663-231978854389-UPI", "FERN BAKERY AND CAF"]),
        ("fee", ["COBRANÇA DE I.O.F.", "TARIFA BAIXA BOLETO"]),
        ("cash", ["Wypłata z bankomatu 12.03.2026", "ATM18MAR"]),
        ("repayment", ["PAYMENT RECEIVED - THANK YOU", "Pagamento de fatura"]),
        ("merchant", ["Überweisung Zorblax GmbH Rechnung 4471", "OAKES TRANSFER STATION", "BALANCE YOGA STUDIO"]),
    ],
)
def test_types(kind, descriptors):
    assert [row["merchant_type"] for row in read_all(descriptors)] == [kind] * len(descriptors)


def test_in_a_statement_telling_wording_is_no_part_of_a_name():
    lines = ["SALARY TRANSFER OAKES MARINE SERVICES", "REINT.CAJERO", "POS PURCHASE OAKES PAYROLL SERVICES TAMPA FL"]
    learned = learning.wording_of(Text.of(pa.array(lines)), DataFiles())
    assert [row["merchant_type"] for row in read_all(lines, learned=learned)] == ["income", "cash", "merchant"]


COMPANIES = [
    "MAV HOLDING CORPORATION", "CB FARMS INC", "HARTZ TO HEARTS FITNESS LLC", "D&D JOHNSON LUMBER INC",
    "S&P DOW JONES INDICES LLC", "1776 ENERGY PARTNERS LLC", "LAURA INGALLS WILDER MEMORIAL", "GIE CORPORATION",
    "MONTESSORI SCHOOL OF ABERDEEN", "BRANDON VALLEY VETERINARY CLIN", "TECHNE ONLINE SYSTEMS PRIVATE LIMITED",
]  # fmt: skip


def test_a_plain_name_is_kept_whole():
    assert [(row["merchant_type"], row["text"]) for row in read_all(COMPANIES)] == [("merchant", c) for c in COMPANIES]
    assert [row["name"].split()[0] for row in read_all(COMPANIES)] == [name.split()[0] for name in COMPANIES]


def test_a_list_of_names_keeps_them_whole_and_still_has_its_fees():
    names = [*COMPANIES, *map(str.upper, SHOPS), "IDEAL YARDWARE", "PENSION FUND DATA EXCHANGE LTD"]
    names += ["CANDRIAM GF - GLOBAL EQUITY OPPORTUNITIES", "ZOOLOGICAL SOCIETY SIOUX FALLS"]
    lines = [*names, "LATE FEE", "POS FERN BAKERY"]
    *whole, fee, purchase = read_all(lines, learned=learning.wording_of(Text.of(pa.array(lines)), DataFiles()))
    assert [(row["merchant_type"], row["text"]) for row in whole] == [("merchant", name) for name in names]
    assert (fee["merchant_type"], purchase["name"]) == ("fee", "FERN BAKERY")


def test_a_glued_facilitator_is_learned_where_the_publisher_drops_stars():
    lines = ["paypal zorblaxtoys", "paypal veltrano", "paypal quillfeathe", "biobridge global", "bridge global"]
    lines += ["ppzorblaxtoys", "ppveltranoart", "ppnorvalework", "ppe supplies", "biomedical press", "medical press"]
    learned = learning.wording_of(Text.of(pa.array(lines)), DataFiles())
    assert learning.wording_of(Text.of(pa.array(lines), StandInGpu()), DataFiles()) == learned
    found = read_all(["ppnorvalework", "ppe supplies", "biobridge global", "amznew era"], learned=learned)
    assert [(row["facilitator"], row["name"]) for row in found] == [
        ("PayPal", "NORVALEWORK"), ("", "PPE SUPPLIES"), ("", "BIOBRIDGE GLOBAL"), ("Amazon Pay", "NEW ERA"),
    ]  # fmt: skip
    starred = [line.replace("paypal ", "paypal *") for line in lines]
    assert "glued" not in [kind for *_, kind in learning.wording_of(Text.of(pa.array(starred)), DataFiles())]


@pytest.mark.parametrize("count", [0, 40, 600])
def test_names_and_stores_are_those_of_a_whole_reading(count):
    reader, lines = Reader.of(DataFiles()), Text.of(pa.array((2 * DESCRIPTORS)[:count], STRING))
    reading = reader.read(lines)
    assert [part.to_arrow() for part in reader.names_and_stores(lines)] == [
        reading.name.to_arrow(),
        reading.store.to_arrow(),
    ]


def test_people_are_told_from_businesses():
    names = ["HOFFERT, ALMA A", "SQ *JANE DOE", "JOHNSON AUTO PARTS", "ZORBLAX"]
    assert [row["is_person"] for row in read_all(names)] == [True, True, False, False]


def test_a_doubtful_line_is_less_likely_right_than_a_plain_one():
    plain, doubtful = read_all(["STARBUCKS #0412", "VRK OPL TUVAS/ESKIRU MALO ZIV, TRE KAMPO DUNAR PLIX"])
    assert doubtful["probability"] < 0.9 < plain["probability"]


def test_the_tags_are_explained():
    tags, parts = explain_reading(Reader.of(DataFiles()), "CHECKCARD 0412 SQ *MARLOW DINER TAMPA FL 2469216410310048")
    assert [(run["tag"], run["text"]) for run in tags] == [
        ("wording", "CHECKCARD"), ("reference", "0412"), ("facilitator", "SQ"), ("name", "MARLOW DINER"),
        ("place", "TAMPA FL"), ("reference", "2469216410310048"),
    ]  # fmt: skip
    assert (parts["type"], parts["name"], parts["town"]) == ("merchant", "MARLOW DINER", "TAMPA")


def test_words_are_compared_without_those_that_come_and_go():
    names = ["The Fern & Ash", "THEBOOKSHOP", "THEATRE", "Salt and Vine", "MARGO S KITCHEN", "ASSOCIATION OF S", "The"]
    assert match_arrow_words(pa.array(["CURRYS S/S", "OAK S/STN"])).to_pylist() == ["CURRYS S S", "OAK S STN"]
    compared = ["FERN ASH", "BOOKSHOP", "THEATRE", "SALT VINE", "MARGOS KITCHEN", "ASSOCIATION OF S", "THE"]
    assert match_arrow_words(pa.array(names)).to_pylist() == compared


def invented_statement(seed):
    """Return three lines for each shop, in a layout of invented words."""
    rng = random.Random(seed)

    def word():
        return "".join(rng.choice("BDFGKLMNPRSTVZ") + rng.choice("AEIOU") for _ in range(rng.randint(2, 4)))

    parts = [
        rng.choice([word(), word(), word().title(), "0000", "00/00", "00000000"]) for _ in range(rng.randint(0, 5))
    ]
    parts.insert(rng.randint(0, len(parts)), "{}")
    layout = rng.choice([" ", " ", "/", " - ", ": "]).join([word(), *parts])
    numbered = ("".join(rng.choice(string.digits) if c == "0" else c for c in layout) for _ in range(3 * len(SHOPS)))
    return [line.format(shop) for line, shop in zip(numbered, 3 * SHOPS, strict=True)]


@pytest.mark.parametrize("seed", range(25))
def test_lines_that_share_only_their_wording_never_share_a_merchant(seed):
    ids = standardize(invented_statement(seed))["merchant_id"].to_pylist()
    assert len(set(ids[: len(SHOPS)])) == len(SHOPS)
    assert ids == 3 * ids[: len(SHOPS)]


def test_rare_wording_is_learned_from_the_names_after_it():
    shops = ["NETFLIX", "SPOTIFY", "OAKES DENTAL", "ZORBLAX STORAGE", "VELTRANO"]
    lines = [f"VRAXO 04/1{at} {shop}" for at, shop in enumerate(shops)]
    assert ("VRAXO", "", "wording") in learning.wording_of(Text.of(pa.array(DESCRIPTORS + lines)), DataFiles())


@pytest.mark.parametrize("sample", [100_000, 200])
def test_what_is_learned_depends_on_no_order_or_partition(monkeypatch, sample):
    monkeypatch.setattr(learning, "SAMPLE", sample)
    lines = sorted({*DESCRIPTORS, *(line for seed in range(3) for line in invented_statement(seed))})
    shuffled = random.Random(0).sample(lines, len(lines))
    whole, dealt = (
        learn_wording(Runner(), Parts([Descriptors.from_counts(as_counts(pa.array(p))) for p in parts]), DataFiles())
        for parts in ([lines], [shuffled[at::5] for at in range(5)])
    )
    assert whole == dealt != ()


def test_near_copies_and_a_chains_branches_teach_no_wording():
    copies = ["VELTRANO FAIRBANK LUMBER", "VELTRANO FAIRBANK LUMBE", "VELTRANO FAIBANK LUMBER"]
    branches = [
        f"ZORBLAX COFFEE {street}" for street in ("KALUMO", "PRESTIVA", "DUNAR", "OSPIK", "TREVAL", "MIRKO", "BAVU")
    ]
    typos = ["LUVETUPA HARVEST CAFE", "LUVETUPA HARVEST CFE", "LUVETUPA HARVEST CXFE"]
    for lines in (copies, typos, branches):
        assert {name.split()[0] for name in standardize(lines)["merchant_name"].to_pylist()} == {
            lines[0].split()[0].title()
        }


def test_a_merchants_line_has_just_one_name():
    tagged = Reader.of(DataFiles()).tag(Text.of(pa.array([*DESCRIPTORS, *invented_statement(6)])))
    line, positions = tagged.tokens.positions()
    for row in range(len(tagged.types)):
        tags = "".join(TAG_NAMES[tag][0] for tag in tagged.tokens.buffers.cells[positions[line == row] + TAG])
        assert len(re.findall("n+", tags)) in ([0, 1] if tagged.types[row] else [1])


def test_a_released_catalogs_prefixes_still_count():
    learned = (("ZAKUP KARTOU", "", "space"), ("PRZELEWO", "PRZELEWO", "star"))
    first, second = read_all(["ZAKUP KARTOU ZORBLAX", "PRZELEWO*ZORBLAX"], learned=learned)
    assert (first["name"], second["name"], second["facilitator"]) == ("ZORBLAX", "ZORBLAX", "PRZELEWO")


def test_users_add_words_and_rules(tmp_path):
    files = with_words(
        tmp_path,
        facilitators="\ufeffFOOPAY\tFooPay\tspace\r\n",
        bank_wording="GREEN LANE\n",
        cleanup="facilitator any '^(FOOPAY)=(.)' '\\2'\n[name]\nreference space ' BATCH [A-Z]+$' ''\n",
        non_merchants="fee '^CLUB DUES'\n",
    )
    lines = ["FOOPAY FERN BAKERY BATCH QX", "GREEN LANE FERN BAKERY", "FOOPAY=FERN BAKERY", "CLUB DUES OAKES"]
    found = read_all(lines, files)
    assert [(row["name"], row["facilitator"]) for row in found[:3]] == [
        ("FERN BAKERY", by) for by in ("FooPay", "", "FooPay")
    ]
    assert (found[0]["has_number"], found[3]["merchant_type"]) == (True, "fee")
    assert read_all(lines, files, device=StandInGpu()) == found
    assert read_all(DESCRIPTORS, files) == read_all(DESCRIPTORS)


@pytest.mark.parametrize(
    ("name", "line", "message"),
    [
        *(
            ("cleanup", f"# mine\n{line}", r"cleanup\.txt, line 2: ")
            for line in [r"store digit '\d+' ''", "store digit '[0-9]+'", "shop digit 'A' ''", "store digit 'A ''"]
        ),
        ("non_merchants", r"fee '\bDUES'", r"non_merchants\.txt, line 1: \\b"),
        ("non_merchants", "dues 'DUES'", r"non_merchants\.txt, line 1: a line has a type"),
        ("english", "ZORB\tcommon", "a word's band is a number from 1 to 4, not 'common'"),
        ("bank_wording", "ZORB\tdues", "'dues' is not one of card, bill"),
    ],
)
def test_a_bad_line_is_refused(tmp_path, name, line, message):
    with pytest.raises(InputError, match=message):
        read("A", with_words(tmp_path, **{name: f"{line}\n"}))


def test_a_line_is_read_alone_as_among_many(monkeypatch):
    lines = [*DESCRIPTORS[::4], "Crêpe\u0301rie  André", "", "`A` b\tc"]
    among_many = read_all(lines)
    assert [read(line) for line in lines] == among_many
    monkeypatch.setitem(tokens.LINES_AT_ONCE, "cpu", 7)
    assert read_all(lines) == among_many


def test_a_device_learns_and_reads_the_same():
    lines = [*DESCRIPTORS, *invented_statement(0), "Cafe\u0301 Marée", ""]
    learned = [learning.wording_of(Text.of(pa.array(lines), device), DataFiles()) for device in (CPU, StandInGpu())]
    assert learned[0] == learned[1] != ()
    assert read_all(lines, learned=learned[0], device=StandInGpu()) == read_all(lines, learned=learned[0])


def test_any_text_is_read_into_valid_text():
    rng = random.Random(0)
    pieces = [
        *" *#.-_/,&'(?0é老ß\t\0\u0301",
        "XXX",
        "S",
        "LTD",
        "SQ",
        "PAYPAL",
        "COM",
        "1234",
        "TX",
        "RENO",
        "FEE",
        "WWW",
    ]
    lines = ["".join(rng.choices(pieces, k=rng.randint(0, 14))) for _ in range(4000)]
    lines += ["A " * 2000, "x" * 4000, "PAYPAL" * 600, "é1" * 2000]
    reading = Reader.of(DataFiles()).read(Text.of(pa.array(lines)))
    for field in fields(Reading):
        if isinstance(text := getattr(reading, field.name), Text):
            text.to_arrow().validate(full=True)
    assert [bool(size) for size in reading.words.sizes()] == [bool(line.strip(" \t\0")) for line in lines]
