import pytest

from gpumatch.merchants.reading.reader import Reader
from gpumatch.merchants.words.data_files import DataFiles
from gpumatch.service.signing import Signer
from gpumatch.service.transaction import Payee


def sign(*fields):
    (signed,) = Signer(Reader.of(DataFiles())).sign([Payee(*fields)])
    return signed


def test_the_fields_are_joined_without_repeats():
    signed = sign("SQ *Luna Bakery Portland #12", "Portland", "OR", "97204", None)
    assert signed[:3] == ("sqlunabakeryportland12or97204", "sqlunabakeryportland12", "sqlunabakeryportland")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("AMZN Mktp US*2R4XY1AB4", "amzn mktp us 9Z8QQ7CD2"),
        ("AMAZON 204-1234567-1234567", "AMAZON 026-7654321-7654321"),
        ("CHECKCARD 0412 SAFEWAY #1471", "CHECKCARD 0519 SAFEWAY #1471"),
        ("ZORBATIC INV 10021", "ZORBATIC INV 10022"),
        ("Café Léon", "CAFE  LEON"),
    ],
)
def test_references_and_dates_are_left_out(one, other):
    assert sign(one).signature == sign(other).signature


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("SAFEWAY #1471", "SAFEWAY #1472"),
        ("TESCO3920", "TESCO3921"),
        ("PAYPAL *JOE123ABC", "PAYPAL *BOB456DEF"),
        ("UBER *EATS", "UBER *TRIP"),
        ("1579282 ONTARIO INC", "1579283 ONTARIO INC"),
        ("寿司", "拉麺"),
        ("***", "---"),
    ],
)
def test_what_tells_shops_apart_stays(one, other):
    assert sign(one).signature != sign(other).signature


def test_reading_many_at_once_changes_no_signature():
    descriptors = ["SAFEWAY #1471", "CHECKCARD 0412 SQ *FERN BAKERY TAMPA FL", "ｗｗｗ.Straße–x.com\u200b", "***"]
    assert Signer(Reader.of(DataFiles())).sign(list(map(Payee, descriptors))) == list(map(sign, descriptors))
