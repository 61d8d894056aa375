"""What is built from the shipped lists is kept between runs, and is never stale."""

import pytest

from gpumatch.merchants.words import saved
from gpumatch.merchants.words.data_files import DataFiles
from gpumatch_kernels.cpu import loader


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Return a function that loads a list as a new process would, and gives its text and whether it was built."""
    (tmp_path / "lists").mkdir()
    (tmp_path / "lists" / "words.txt").write_text("FERN")
    monkeypatch.setattr(saved, "SOURCES", [tmp_path / "lists"])
    # The first folder cannot be written to.
    monkeypatch.setattr(loader, "cache_folders", lambda: [tmp_path / "lists" / "words.txt", tmp_path / "cache"])

    def load(added=()):
        builds = []

        def build(files):
            builds.append(files)
            return (tmp_path / "lists" / "words.txt").read_text()

        saved._version.cache_clear()
        return saved.saved_between_runs(build)(DataFiles(added)), bool(builds)

    yield load
    saved._version.cache_clear()


def test_it_is_built_again_only_when_a_source_changes(run, tmp_path):
    assert [run(), run()] == [("FERN", True), ("FERN", False)]
    (tmp_path / "lists" / "words.txt").write_text("ASH")
    assert [run(), run()] == [("ASH", True), ("ASH", False)]
    assert len(list((tmp_path / "cache").iterdir())) == 1


def test_a_cut_file_is_built_again(run, tmp_path):
    run()
    (path,) = (tmp_path / "cache").iterdir()
    path.write_bytes(path.read_bytes()[:-3])
    assert [run(), run()] == [("FERN", True), ("FERN", False)]


def test_a_users_words_are_never_written(run, tmp_path):
    assert run((("towns.txt", "OAKDALE"),)) == ("FERN", True)
    assert not (tmp_path / "cache").exists()
