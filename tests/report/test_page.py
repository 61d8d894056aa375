import subprocess
import sys
from datetime import date
from pathlib import Path

import pyarrow.csv
import pytest
from click.testing import CliRunner

from gpumatch import InputError, OutputError, insights
from gpumatch.cli import gpumatch
from tests.browser import browser, page  # noqa: F401
from tests.report.rows import standardized

DOCS = Path(__file__).parents[2] / "docs/report.md"


def test_the_page_stands_alone(generated, page, tmp_path):  # noqa: F811
    pyarrow.csv.write_csv(generated[0], tmp_path / "cards.csv")
    output = tmp_path / "report.html"
    result = CliRunner().invoke(gpumatch, ["report", str(tmp_path / "cards.csv"), "-o", str(output)])
    assert result.exit_code == 0, result.exception
    page.goto(output.as_uri())
    assert output.stat().st_size < 1e6
    assert page.locator("section.left-out").count() == 0
    assert page.locator("svg").count() == 8
    assert page.locator("table.heat").count() == 3
    assert f"{sum(generated[0]['amount'].to_pylist()):,.2f}" in page.locator("tr.total").inner_text()
    assert page.locator("section").first.get_attribute("id") == "merchants"
    assert page.problems == []


CLIPPED = """() => [...document.querySelectorAll("td, th, svg, summary span, dd")]
    .filter(cell => cell.checkVisibility() && cell.getBoundingClientRect().width > 0)
    .filter(cell => cell.getBoundingClientRect().right
            > cell.closest("section, header").getBoundingClientRect().right + 1
        || cell.getBoundingClientRect().right > innerWidth
        || (cell.tagName == "TD" && cell.scrollWidth > cell.clientWidth + 1))
    .map(cell => cell.closest("section, header").id + ": " + cell.textContent.slice(0, 40))"""
# A4 and Letter are 186 and 192 mm wide within the page's margins.
SIZES = [("screen", 390), ("screen", 870), ("screen", 1280), ("print", 703), ("print", 725)]


@pytest.fixture(scope="module")
def wide_page(tmp_path_factory):
    """Long names, large amounts, two currencies, and 120 merchants whose spend falls with their number."""
    rows = [
        (f"Shop{number:03}{'X' * 40} {month}", 9e7 - number * 7e5, "GBP", 5411, f"{number % 12}-{'9' * 20}", day, kind)
        for number in range(120)
        for month, kind in zip((1, 2, 3), ("debit", "credit", "debit"), strict=True)
        for day in [date(2023 + number % 2, month, 5)]
    ]
    table = standardized(
        "descriptor amount currency mcc account date kind", *rows, ("PAYMENT", -5.0, "EUR", *rows[0][3:])
    )
    categories = [("telecom_utilities", "entertainment", "home", None)[row % 4] for row in range(len(table))]
    path = tmp_path_factory.mktemp("page") / "report.html"
    insights.report(table.append_column("merchant_category", [categories]), path)
    return path.as_uri()


def test_nothing_is_clipped_on_a_phone_or_on_paper(wide_page, page):  # noqa: F811
    page.goto(wide_page)
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    for media, width in SIZES:
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 900})
        assert (media, width, page.evaluate(CLIPPED)) == (media, width, [])
        assert page.locator(".merchant .money").first.is_visible()


def test_the_ranking_keeps_one_scale_opens_and_says_where_it_is_cut(wide_page, page):  # noqa: F811
    page.goto(wide_page)
    widths = page.locator(".merchant .bar span").evaluate_all("bars => bars.map(bar => parseFloat(bar.style.width))")
    assert widths == pytest.approx([100 * (9e7 - number * 7e5) / 9e7 for number in range(100)], abs=0.1)
    assert "cut after 100 of 120" in page.locator("#merchants").inner_text()
    page.locator(".merchant summary").first.click()
    inside = page.locator(".merchant .inside").first.inner_text()
    assert all(text in inside for text in (f"Shop000{'X' * 40} 2", "90,000,000.00", "2023", f"0-{'9' * 20}"))
    page.emulate_media(media="print")
    assert "The first 15 of 120" in page.locator("#merchants").inner_text()
    assert "The next" not in page.locator("main").inner_text()


def test_a_small_page_has_no_deciles_empty_tables_or_fractions_of_a_transaction(page, tmp_path):  # noqa: F811
    rows = [("Aldi", -12.0, date(2024, 1, 5)), ("Lidl", -3.0, date(2024, 2, 5))]
    insights.report(standardized("descriptor amount date", *rows), tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    assert "ecile" not in page.locator("main").inner_text()
    assert page.locator("tbody:not(:has(tr))").count() == 0
    labels = page.locator("#coverage svg").last.locator("text").all_text_contents()
    assert labels == ["Jan", "2024", "Feb", "2024", "0", "1"]


def test_names_stay_text(page, tmp_path):  # noqa: F811
    names = ["<img/src=x>", "</svg><b>Bold</b>", "{{7*7}}", r"$\frac$", "_A&B", "東京ストア"]
    rows = [(f"PP*{name}", 5.0, 5411, name, date(2024, month, 1)) for name in names for month in (1, 2, 3)]
    insights.report(standardized("descriptor amount mcc account date", *rows), tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    for name in names:
        assert name in page.locator("#concentration").inner_text()
        assert name in page.locator("#segments .heat th").all_text_contents()
    assert page.locator("img, script").count() == 0
    assert page.problems == []


@pytest.mark.parametrize(
    "row", [("Aldi", 0.0, 5411, "a", date(2024, 1, 1), "debit"), (None, None, None, None, date(2024, 1, 1), None)]
)
def test_one_row_makes_a_page(row, tmp_path):
    insights.report(standardized("descriptor amount mcc account date kind", row), tmp_path / "report.html")
    assert "is left out: it needs both debit and credit" in (tmp_path / "report.html").read_text()


def test_a_failed_run_leaves_the_earlier_page(tmp_path):
    (output := tmp_path / "report.html").write_text("earlier")
    table = standardized("descriptor amount", ("Aldi", "ten"))
    with pytest.raises(InputError):
        insights.report(table, output)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
    for unusable in (tmp_path / "cards.csv", tmp_path / "missing/report.html"):
        with pytest.raises(OutputError):
            insights.report(table, unusable)


def test_insights_are_lazy():
    check = "import sys, gpumatch; gpumatch.insights.tables; sys.exit(bool({'duckdb', 'pyarrow'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


def test_the_manual_names_every_table(generated):
    assert [table for table in insights.tables(generated[0]) if f"`{table}`" not in DOCS.read_text("utf-8")] == []
