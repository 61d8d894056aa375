import re
from collections import Counter

import numpy as np
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from benchmarks import generate as generator
from benchmarks.generate import generate, main
from benchmarks.synthetic.skew import draw_skew

ROWS, DISTINCT = 226_000, 8_000


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    path = tmp_path_factory.mktemp("generated") / "cards.parquet"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(generator, "ROWS_PER_GROUP", 50_000)
        return path, generate(ROWS, DISTINCT, path)


@pytest.fixture(scope="module")
def truth(files):
    return pq.read_table(files[1]).to_pandas()


def gini(values):
    values = np.asarray(values, float)
    return np.abs(values[:, None] - values).mean() / (2 * values.mean())


def test_the_truth_counts_every_row_once(files, truth):
    cards = pq.read_table(files[0])
    assert cards.column_names == ["descriptor", "amount", "mcc", "account", "date"]
    assert (len(cards), len(truth)) == (ROWS, DISTINCT)
    assert truth.descriptor.is_unique
    assert Counter(cards["descriptor"].to_pylist()) == dict(zip(truth.descriptor, truth.rows, strict=True))


def test_merchants_have_the_skew_of_a_bank(truth):
    merchants = truth.groupby("merchant").rows.agg(["sum", "size"])
    assert len(merchants) == DISTINCT * 11 // 40
    assert gini(merchants["sum"]) == pytest.approx(0.94, abs=0.005)
    assert (merchants["size"] <= 2).mean() > 0.7


def test_the_largest_merchants_of_a_large_file_have_thousands_of_descriptors():
    assert draw_skew(np.random.default_rng(0), 11_300_000, 400_000).variants.max() > 2_000


def test_rows_are_shuffled_within_and_across_groups(files, truth):
    file = pq.ParquetFile(files[0])
    assert file.num_row_groups == 5
    commonest = truth.loc[truth.rows.idxmax()]
    for group in range(file.num_row_groups):
        is_commonest = file.read_row_group(group)["descriptor"].to_numpy() == commonest.descriptor
        for half in np.array_split(is_commonest, 2):
            assert half.mean() == pytest.approx(commonest.rows / ROWS, rel=0.2)


def test_descriptors_spell_their_merchant_but_for_the_odd_typo(truth):
    def letters(text):
        return re.sub("[^A-Z]", "", text.upper())

    pairs = zip(truth.descriptor, truth.merchant, strict=True)
    spelt = np.mean([letters(merchant)[:14] in letters(descriptor) for descriptor, merchant in pairs])
    assert 0.98 < spelt < 1


def test_names_vary(truth):
    trigrams = {name[start : start + 3] for name in truth.merchant.unique() for start in range(len(name) - 2)}
    assert len(trigrams) > 4_000


@pytest.mark.parametrize("pattern", [r"^SQ \*", r"^PAYPAL \*", "^CHECKCARD ", r" #\d{4}", r"\.COM", " LLC", " TX$"])
def test_descriptors_take_the_usual_forms(truth, pattern):
    assert truth.descriptor.str.contains(pattern).any()


def test_a_merchant_keeps_its_mcc(files, truth):
    cards = pq.read_table(files[0]).to_pandas().merge(truth)
    assert cards.groupby("merchant").mcc.nunique().max() == 1


def test_the_seed_decides_the_file(tmp_path):
    def written(seed):
        generate(500, 100, tmp_path / "cards.parquet", seed)
        return (tmp_path / "cards.parquet").read_bytes()

    assert written(1) == written(1) != written(2)


@pytest.mark.parametrize(("rows", "distinct"), [(1, 1), (9, 1), (300, 300)])
def test_the_command_writes_extreme_sizes(tmp_path, rows, distinct):
    result = CliRunner().invoke(main, [str(rows), str(distinct), "-o", str(tmp_path / "cards.parquet")])
    assert result.exit_code == 0, result.output
    descriptors = pq.read_table(tmp_path / "cards.parquet")["descriptor"]
    assert (len(descriptors), len(descriptors.unique())) == (rows, distinct)
    assert len(pq.read_table(tmp_path / "cards.truth.parquet")) == distinct


def test_more_descriptors_than_rows_are_refused(tmp_path):
    result = CliRunner().invoke(main, ["5", "6", "-o", str(tmp_path / "cards.parquet")])
    assert (result.exit_code, result.output) == (1, "Error: 5 rows cannot hold 6 distinct descriptors\n")
    assert not list(tmp_path.iterdir())
