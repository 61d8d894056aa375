import shutil
import sqlite3
from contextlib import closing

import pyarrow as pa
import pytest
import sqlalchemy as sa
from alembic.script import ScriptDirectory

from gpumatch.catalog import bulk, open_catalog, schema, tables
from gpumatch.errors import GpumatchError, InputError, OutputError


def execute(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


def test_an_older_catalog_is_migrated_once(catalog, catalog_location, tmp_path, monkeypatch):
    scripts = shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations")
    step = f"from alembic import op\nrevision, down_revision = 'next', {schema.VERSION!r}\n"
    (scripts / "versions" / "next.py").write_text(step + "def upgrade(): op.execute('CREATE TABLE added (a TEXT)')")
    monkeypatch.setattr(schema, "MIGRATIONS", scripts)
    monkeypatch.setattr(schema, "VERSION", "next")
    for _ in range(2):
        with open_catalog(catalog_location) as newer, newer.reading() as connection:
            assert "added" in sa.inspect(connection).get_table_names()
            assert schema.version_of(connection) == "next"


def test_the_version_is_that_of_the_last_migration():
    assert ScriptDirectory(schema.MIGRATIONS).get_heads() == [schema.VERSION]


def test_tables_make_the_round_trip(catalog):
    texts = ["a'\"\\\t\n%s?", "東京", "left out"]
    rows = pa.table({"run_id": [1, 2, 3], "merchant_id": texts, "merchant_name": texts, "digest": [2**63 - 1, 0, 5]})
    with catalog.writing() as connection:
        bulk.insert(connection, tables.merchants, rows)
    with catalog.reading() as connection:
        for column in ("digest", "merchant_id"):
            is_wanted = bulk.among(connection, tables.merchants.c[column], rows[column][:2])
            query = sa.select(*tables.merchants.c[tuple(rows.column_names)]).where(is_wanted).order_by("run_id")
            assert bulk.read(connection, query).to_pylist() == rows[:2].to_pylist()


def test_nulls_and_booleans_are_stored_as_such_however_the_rows_are_batched(catalog, monkeypatch):
    monkeypatch.setattr(bulk, "ROWS_AT_ONCE", 2 * bulk.ROWS_PER_INSERT + 3)
    texts = dict.fromkeys(("start", "key", "name", "words", "merchant_id"), "A")
    flags = ("has_number", "has_facilitator", "is_domain", "is_cut", "is_brand")
    rows = [
        {"run_id": at, "block": 2**62 + at, "descriptors": 1, "confidence": at / 7, "mcc_high": None}
        | {"mcc_low": at if at % 3 else None, **texts, **dict.fromkeys(flags, at % 2 == 0)}
        for at in range(170)
    ]
    with catalog.writing() as connection:
        bulk.insert(connection, tables.names, pa.Table.from_pylist(rows))
        assert bulk.read(connection, tables.names.select().order_by("run_id")).to_pylist() == rows


def test_a_failed_transaction_writes_nothing(catalog):
    with pytest.raises(KeyError), catalog.writing() as connection:
        connection.execute(tables.runs.insert().values(kind="batch", descriptors=0))
        raise KeyError
    with catalog.reading() as connection:
        assert connection.scalar(sa.select(sa.func.count()).select_from(tables.runs)) == 0


def test_a_writer_gives_up_on_one_that_never_ends(catalog, catalog_location, monkeypatch):
    monkeypatch.setattr("gpumatch.catalog.database.WAIT_SECONDS", 0.05)
    with open_catalog(catalog_location) as other, catalog.writing(), pytest.raises(OutputError, match="lock"):
        other.writing().__enter__()


def test_a_damaged_page_gets_one_line(tmp_path):
    texts = [f"{number:0100}" for number in range(2000)]
    with open_catalog(path := tmp_path / "catalog.db") as catalog, catalog.writing() as connection:
        rows = {"run_id": [1] * 2000, "merchant_id": ["m"] * 2000, "merchant_name": texts, "digest": [0] * 2000}
        bulk.insert(connection, tables.merchants, pa.table(rows))
    data = bytearray(path.read_bytes())
    page = data.index(texts[1000].encode()) // 4096 * 4096  # it is read only after the first rows
    data[page : page + 4096] = b"\xff" * 4096
    path.write_bytes(data)
    with pytest.raises(InputError, match="malformed"), open_catalog(path) as catalog, catalog.reading() as connection:
        bulk.read(connection, sa.select(tables.merchants.c.merchant_name))


def from_a_newer_version(path):
    open_catalog(path).close()
    execute(path, "UPDATE gpumatch_version SET version_num = 'from the future'")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: path.write_text("descriptor,amount\nSHELL,3\n" * 50), "not a database"),
        (lambda path: execute(path, "CREATE TABLE recipes (name)"), "not a gpumatch catalog"),
        (from_a_newer_version, "newer version"),
    ],
)
def test_another_file_is_refused_and_left_untouched(tmp_path, make, message):
    path = tmp_path / "file"
    make(path)
    before = path.read_bytes()
    with pytest.raises(InputError, match=message):
        open_catalog(path)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_a_missing_catalog_is_only_created_on_request(tmp_path):
    with pytest.raises(InputError, match="no catalog at"):
        open_catalog(tmp_path / "catalog.db", "refuse")
    open_catalog(tmp_path / "catalog.db", "pretend").close()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "location",
    ["{}", "{}/no/folder.db", "mysql://me:secret@/x", "postgresql://me:secret@/x?host={}&password=secret"],
)
def test_a_bad_location_gets_one_line_without_the_password(tmp_path, location):
    with pytest.raises(GpumatchError) as raised:
        open_catalog(location.format(tmp_path))
    assert "secret" not in str(raised.value)
    assert "\n" not in str(raised.value)
