import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchmarks.generate import generate
from gpumatch.compute.regex.strings import ArrowStrings
from gpumatch.compute.text import STRING
from gpumatch.merchants.reading.cleanup import SECTIONS, Cleaning
from gpumatch.merchants.reading.features import Features
from gpumatch.merchants.reading.parse import Parser
from gpumatch.merchants.rules.matching import tidied
from gpumatch.merchants.words.data_files import DataFiles
from gpumatch.service.signing import Signer, tidy_text

PARSER = Parser.of(DataFiles())
sign = Signer(PARSER).sign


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


def test_one_string_is_cleaned_as_a_column_is(tmp_path):
    generate(3000, 3000, tmp_path / "rows.parquet")
    texts = [*pq.read_table(tmp_path / "rows.parquet")["descriptor"].to_pylist(), "ｗｗｗ.Straße–x.com\u200b"]
    strings = ArrowStrings(tidied(pa.array(texts, STRING)))
    cleaning = Cleaning(strings, Features.of(strings, PARSER.lists["suffix"]), [])
    cleaning.apply(rule for section in SECTIONS for rule in PARSER.rules[section])
    signer = Signer(PARSER)
    assert [signer.clean(tidy_text(text))[0] for text in texts] == cleaning.strings.column.to_pylist()
