import decimal
import re

import pyarrow as pa
import pytest

from gpumatch.errors import InputError
from gpumatch.files import ReadOptions, open_inputs, parse_amounts

CLEAR = {
    "12": 12,
    "-4.5": -4.5,
    "1.234,56": 1234.56,
    "$1,200.00": 1200,
    "(45.10)": -45.1,
    "($45.10)": -45.1,
    "-$3": -3,
    "98,76-": -98.76,
    "−1\u202f234,5 €": -1234.5,
    "CHF 1’234.50": 1234.5,
    "R$ 1.234.567": 1234567,
    "1,23,456.78": 123456.78,
    "0.125": 0.125,
    "1234,567": 1234.567,
    "1 234,567": 1234.567,
    ".5": 0.5,
    "1.2E+03": 1200,
    "１２": 12,
    "5.00 CR": -5,
    " +7 kr. ": 7,
    "N/A": None,
    " $ - ": None,
    "#DIV/0!": None,
    "amount": None,
    "": None,
    None: None,
}


@pytest.mark.parametrize("mark", [None, ".", ","])
def test_clear_amounts_read_the_same_in_any_company(mark):
    alone = [parse_amounts(pa.array([text], pa.string()), mark)[0].as_py() for text in CLEAR]
    together = parse_amounts(pa.chunked_array([list(CLEAR)[:5], list(CLEAR)[5:]]), mark).to_pylist()
    assert alone == together == list(CLEAR.values())


@pytest.mark.parametrize("text", ["1.234", "$1,200", "-12.500"])
def test_ambiguous_amount_is_refused_even_among_clear_ones(text):
    with pytest.raises(InputError, match=re.escape(f"{text!r} in column 'Betrag' is ambiguous") + ".*--decimal"):
        parse_amounts(pa.array(["1.50", text]), name="Betrag")


@pytest.mark.parametrize(("mark", "amounts"), [(".", [1.234, 1234]), (",", [1234, 1.234])])
def test_decimal_mark_settles_it(mark, amounts):
    assert parse_amounts(pa.array(["1.234", "1,234"]), mark).to_pylist() == amounts


@pytest.mark.parametrize("text", ["1.2k", "10.10.2017", "1,2,3", "(5", "--5", "-5 CR", "5-6", "12 34", "5%", "inf"])
def test_other_text_is_refused(text):
    with pytest.raises(InputError, match=re.escape(repr(text))):
        parse_amounts(pa.array([text]), ".")


@pytest.mark.parametrize(
    "column", [pa.array([5]), pa.array([decimal.Decimal("5.00")]), pa.array(["5"]).dictionary_encode()]
)
def test_typed_columns(column):
    assert parse_amounts(column) == pa.array([5.0])


@pytest.mark.parametrize(
    ("amounts", "option", "mark"),
    [("1.234|4,50", None, ","), ("1,234|4.50", None, "."), ("4,50|4.50", None, None), ("1.234", ",", ",")],
)
def test_first_rows_give_the_mark(save, amounts, option, mark):
    path = save("name;amount\n" + "".join(f"A;{amount}\n" for amount in amounts.split("|")))
    with open_inputs([path], ReadOptions(decimal=option)) as inputs:
        assert inputs.decimal_mark("amount") == mark
