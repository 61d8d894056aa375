import pyarrow as pa
import pytest

from gpumatch.files import ReadOptions, open_inputs


@pytest.fixture
def save(tmp_path):
    def save(content, name="cards.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return save


@pytest.fixture
def read():
    def read(*paths, **options):
        with open_inputs(paths, ReadOptions(**options)) as inputs:
            batches = [batch for piece in inputs.pieces for batch in piece.batches()]
            return pa.concat_tables([inputs.schema.empty_table(), *batches])

    return read


@pytest.fixture
def read_names():
    def read_names(*paths, **options):
        with open_inputs(paths, ReadOptions(**options)) as inputs:
            column = inputs.name_column()
            batches = [names for piece in inputs.pieces for _, names in piece.batches_with_names(column, [column])]
            return [name for names in batches for name in names.to_pylist()]

    return read_names
