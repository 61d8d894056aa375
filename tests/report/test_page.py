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
    assert page.locator("svg").count() == 7
    assert page.locator("table.heat").count() == 3
    assert f"{sum(generated[0]['amount'].to_pylist()):,.2f}" in page.locator("tr.total").inner_text()
    assert page.problems == []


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
