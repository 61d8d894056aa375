import csv
from pathlib import Path

import pyarrow as pa
import pytest

from gpumatch import InputError
from gpumatch.compute.device import CPU
from gpumatch.compute.regex.patterns import check_pattern
from gpumatch.merchants.reading.parse import Parser
from gpumatch.merchants.words.data_files import DataFiles


def parse(descriptor, files=None):
    return Parser(files or DataFiles(), ()).parse(pa.array([descriptor]), CPU, in_detail=True).to_pylist()[0]


@pytest.mark.parametrize(
    ("descriptor", "parts"),
    [
        (
            "CHECKCARD 0921 APPLE PAY: SQ *FERN BAKERY PORTLAND OR",
            {
                "bank": "CHECKCARD 0921",
                "wallet": "APPLE PAY",
                "facilitator": "Square",
                "town": "PORTLAND",
                "region": "OR",
            },
        ),
        ("FERN BAKERY #0412", {"store": "0412", "facilitator": None}),
        ("FERN BAKERY 503-555-0142 TX", {"phone": "503-555-0142", "region": "TX"}),
        ("FERN BAKERY*A7K2Q9", {"reference": "A7K2Q9"}),
        ("Fern Bakery, L.L.C.", {"suffix": "L.L.C."}),
        ("www.fern bakery.co.uk/shop", {"domain": ".CO.UK/SHOP"}),
        ("CARD PAYMENT TO FERN BAKERY,4.20 GBP, RATE 1.00/GBP ON 01-02-2024", {"bank": "CARD PAYMENT TO"}),
    ],
)
def test_parts(descriptor, parts):
    found = parse(descriptor)
    assert {field: found[field] for field in ["name", *parts]} == {"name": "FERN BAKERY", **parts}


@pytest.mark.parametrize(
    "descriptor",
    [
        "Debit Card Purchase 03/12 07:45p #4821 FERN BAKERY FRESNO CA",
        "POS PURCHASE TERMINAL 12345678 FERN BAKERY OMAHA NE",
        "Point of Sale Debit L340 TIME 02:15 PM DATE 03-12 FERN BAKERY OMAHA NE",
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
    ],
)
def test_banks_formats(descriptor):
    assert parse(descriptor)["name"] == "FERN BAKERY"


def test_features():
    found = parse("AB&C 12 LTD")
    assert [found[f"at_{name}"] for name in ("length", "space", "digit", "special", "suffix")] == [11, 4, 5, 2, 8]


def test_users_add_words_and_rules(tmp_path):
    (tmp_path / "facilitators.txt").write_text("\ufeffFOOPAY\tFooPay\tspace\r\n", "utf-8")
    (tmp_path / "cleanup.txt").write_text("[name]\nreference space ' BATCH [A-Z]+$' ''\n")
    found = parse("FOOPAY FERN BAKERY BATCH QX", DataFiles.with_folder(tmp_path))
    assert (found["name"], found["facilitator"]) == ("FERN BAKERY", "FooPay")


@pytest.mark.parametrize(
    "line", [r"store digit '\d+' ''", "store digit '[0-9]+'", "shop digit 'A' ''", "store digit 'A ''"]
)
def test_a_bad_rule_is_refused_with_its_file_and_line(tmp_path, line):
    (tmp_path / "cleanup.txt").write_text(f"# mine\n{line}\n")
    with pytest.raises(InputError, match=r"cleanup\.txt, line 2: "):
        parse("A", DataFiles.with_folder(tmp_path))


@pytest.mark.parametrize("size", [1, 20])
def test_a_few_descriptors_are_parsed_as_they_are_among_many(size):
    with Path(__file__).with_name("statements.csv").open(encoding="utf-8") as file:
        descriptors = [row["descriptor"] for row in csv.DictReader(file)]

    def parsed(some):
        return Parser.of(DataFiles()).parse(pa.array(some), CPU, in_detail=True)

    in_batches = [parsed(descriptors[at : at + size]) for at in range(0, len(descriptors), size)]
    assert pa.concat_tables(in_batches) == parsed(descriptors)


def test_the_shipped_patterns_mean_the_same_on_every_device():
    parser = Parser.of(DataFiles())
    rules = [(rule.pattern, rule.replacement) for section in parser.rules.values() for rule in section]
    assert rules and parser.types
    for rule in [*rules, *((pattern,) for _, pattern in parser.types)]:
        check_pattern(*rule)


@pytest.mark.parametrize(
    ("name", "line", "message"),
    [
        ("non_merchants.txt", r"fee '\bDUES'", r"non_merchants\.txt, line 1: \\b"),
        ("non_merchants.txt", "dues 'DUES'", r"non_merchants\.txt, line 1: a line has a type"),
        ("english.txt", "ZORB\tcommon", "a word's band is a number from 1 to 4, not 'common'"),
    ],
)
def test_a_bad_line_of_another_file_is_refused(tmp_path, name, line, message):
    (tmp_path / name).write_text(f"{line}\n")
    with pytest.raises(InputError, match=message):
        parse("A", DataFiles.with_folder(tmp_path))
