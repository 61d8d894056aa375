"""Merchants are shown as a person would write them, and with a confidence that says how far the name is confirmed."""

import pyarrow as pa
import pytest

from gpumatch import standardize
from gpumatch.merchants.answers.casing import title_case
from gpumatch.merchants.words.data_files import DataFiles
from gpumatch.merchants.words.lexicon import Lexicon


@pytest.mark.parametrize(
    ("descriptors", "name"),
    [
        (["WWW.HARROWBAKINGCOMPANY.COM"], "Harrow Baking Company"),
        (["PAYPAL *ZORBLAXPLUMBING"], "Zorblax Plumbing"),
        (["www.kjrbooks.co.uk"], "KJR Books"),
        (["www.fern-prints.com"], "Fern Prints"),
        (["QUILLWORKS LTD"], "Quillworks"),
        (["MARLOW BOOK STORE"], "Marlow Book Store"),
        (["THE BUTTON SHOP"], "The Button Shop"),
        (["THE PLASTIC TUB COMPANY LTD"], "The Plastic Tub Company"),
        (["ZORBLAX COMPANY"], "Zorblax"),
        (["ZORBLAX STORE"], "Zorblax"),
        (["ZORBLAX GARAGE T/O"], "Zorblax Garage"),
        (["ZORBLAX BAR ASSOCIATIO"], "Zorblax Bar Association"),
        (["ZORBLAX FLORAL DISTRIB"], "Zorblax Floral Distrib"),
        (["ZORBLA MARINE MACHINER"], "Zorbla Marine Machinery"),
        (["ZORBLAX BISTRO WOLVERH"], "Zorblax Bistro"),
        (["ZORBLAX MECHANICAL SER"], "Zorblax Mechanical"),
        (["ZORBLA PIZZERIA AND PA"], "Zorbla Pizzeria"),
        (["UNIVERSITY OF BIRMINGH"], "University of Birmingham"),
        (["PORT OF FORT LAUDERDALE 0412"], "Port of Fort Lauderdale"),
        (["JEFF S MOBILE WELDING"], "Jeff's Mobile Welding"),
        (["ZORBLAX EQUIPTMENT", "ZORBLAX EQUIPTMENT #12", "ZORBLAX EQUIPMENT"], "Zorblax Equipment"),
        (["VELTRANO FARMERS MARK", "VELTRANO FARMERS MARKET"], "Veltrano Farmers Market"),
    ],
)
def test_display_names(descriptors, name):
    assert set(standardize(descriptors)["merchant_name"].to_pylist()) == {name}


def test_casing():
    written = ["B&Q of the 3M", "1st O'Shea's", "McAllister Co-Op", "GDHA (UK)", "İzmir Ⱥȿ", "Local.gov.uk", "老王", ""]
    upper = pa.array([name.upper() for name in written])
    assert title_case(upper, Lexicon.of(DataFiles())).to_pylist() == written


def test_a_name_is_surer_the_more_confirms_it():
    cut, once, twice = "VELTRANO MARBLE QUARRYM", "QUILLFEATHER PRESS", "ZORBLAX DENTAL"
    confidence = standardize([cut, once, twice, f"{twice} #12"])["confidence"].to_pylist()
    assert confidence[0] < confidence[1] < confidence[2]
    assert confidence[1] < 0.98


@pytest.mark.parametrize(
    "names",
    [
        ("HOFFERT, ALMA A", "HOFFERT, BONNIE"),
        ("KOHL'S #0412", "KOHLS, MARTIN PAUL"),
        ("SIA BALTAIS KRASTS", "SIA ZALAIS KRASTS"),
        ("TESSMANN CAROL", "TESSMANN EDWARD J"),
        ("RONS AG SERVICE LLC", "RONS DUMPSTER SERVICE LLC", "RONS PLUMBING SERVICE LLC"),
        ("www.marlow-rep.co.uk", "MARLOW REPTILES"),
    ],
)
def test_names_that_only_start_alike_stay_apart(names):
    assert len(set(standardize(list(names))["merchant_id"].to_pylist())) == len(names)


@pytest.mark.parametrize(
    "names",
    [
        ("COSTCO #0412", "PAYPAL *COSTCOCANADA"),
        ("SHELL 0412", "SHELL KENDAL"),
        ("FOOD BASICS 653", "FOOD BASIC #9"),
        ("HARBOUR ENGINE", "HARBOUR EUGINE"),
        ("www.quillandlantern.com", "QUILL AND LANTERN"),
    ],
)
def test_plain_variants_are_one_merchant_even_in_a_file_of_two(names):
    assert len(set(standardize(list(names))["merchant_id"].to_pylist())) == 1
