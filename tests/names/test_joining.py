import random
from unittest.mock import patch

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from gpumatch import InputError, dedupe, join, match
from gpumatch.compute.device import CPU
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.jobs.names import RegisterRows, grouped_columns, joined_columns
from gpumatch.names import distinct
from gpumatch.names.comparison import Comparison
from gpumatch.names.distinct import read_normalized
from gpumatch.names.joining import Decider, register_of
from gpumatch.names.neighbours import Postings
from gpumatch.names.numbered import Numbered
from gpumatch_kernels.names.neighbours import CLOSEST, LEAD_SHIFT, TAIL_BITS, Window
from scripts.name_tasks import local_names, retyped_task
from tests.gpu.stand_ins import StandInGpu
from tests.naive import random_names

REGISTER = {
    "name": ["Hellwerk AG", "Hellwerk AG", "Oak Fund III LP", "Tallis Inc.", None, "Tallis Inc."],
    "country": ["DE", "CH", "US", "US", "US", "US"],
    "probability": [1, 2, 3, 4, 5, 6],
}
VENDORS = {
    "name": ["Tallis Incorporated", None, "Oak Fund II LP", "Hellwerk Aktiengesellschaft", " "],
    "country": ["us", "US", "US", "ch ", None],
}


@pytest.fixture(scope="module")
def task():
    rng = random.Random(3)
    return retyped_task(local_names(4000, rng), 4000, 1500, rng).without_answers(0)


def test_every_left_row_comes_once_with_its_match_or_nulls():
    joined = join(pa.table(VENDORS), pa.table(REGISTER)).to_pydict()
    assert list(joined) == [
        "name",
        "country",
        "name_right",
        "country_right",
        "probability_right",
        "right_row",
        "probability",
    ]
    assert (joined["name"], joined["right_row"]) == (VENDORS["name"], [3, None, None, 0, None])
    assert joined["probability_right"] == [4, None, None, 1, None]
    assert [chance and chance > 0.9 for chance in joined["probability"]] == [True, None, None, True, None]


def test_only_rows_in_one_block_are_compared():
    assert join(pa.table(VENDORS), pa.table(REGISTER), block="country")["right_row"].to_pylist() == [
        3,
        None,
        None,
        1,
        None,
    ]
    assert dedupe(pa.table(REGISTER), block="country")["group_id"].to_pylist() == [0, 1, 2, 3, None, 3]


@pytest.mark.parametrize(
    "make", [pl.DataFrame, lambda rows: pd.DataFrame(rows).iloc[::-1].astype({"name": "category"})]
)
def test_a_frame_comes_back_as_the_same_kind(make):
    left = make(VENDORS)
    for result in (join(left, make(REGISTER), on="name"), dedupe(left)):
        assert type(result) is type(left)
        assert list(getattr(result, "index", [])) == list(getattr(left, "index", []))


def test_a_pandas_column_keeps_its_index():
    names = pd.Series(["Tallis Inc", "Oak", "TALLIS"], index=[7, 3, 5])
    assert dedupe(names).to_pandas()["group_name"].to_dict() == {7: "Tallis Inc", 3: "Oak", 5: "Tallis Inc"}


@pytest.mark.parametrize("names", [[], [None], ["", " "]])
def test_nothing_to_match(names):
    assert join(names, ["Oak"])["right_row"].to_pylist() == dedupe(names)["group_id"].to_pylist() == [None] * len(names)
    assert join(["Oak"], names)["name_right"].to_pylist() == [None]


def test_rivals_share_the_probability_but_spellings_of_one_name_do_not():
    def chance(*register):
        return join(["Orlo Mills"], list(register), threshold=0)["probability"][0].as_py()

    assert chance("Orlo Mills Ltd", "Orlo Mills GmbH") < 0.6 < 0.9 < chance("Orlo Mills Ltd", "Orlo Mills Limited")


def test_an_equal_name_is_found_among_many_forms_of_it():
    forms = ["Ltd", "Limited", "Inc", "AG", "SA", "BV", "NV", "GmbH", "LLC", "LP", "Oy", "AB", "SL", "PLC", "Corp"]
    register = [f"{the}Orlo Mills {form}" for form in forms for the in ("", "The ", "& ", "and ", "the the ")]
    found = join(register, register)["name_right"].to_pylist()
    assert [name.strip("& ") for name in found] == [name.strip("& ") for name in register]


def test_probabilities_are_near_the_share_that_is_right(task):
    found = join(task.queries, task.reference, threshold=0).to_pandas().fillna({"probability": 0, "right_row": -2})
    is_right = found["right_row"] == task.answers
    for band in (found["probability"] < 0.2, found["probability"].between(0.2, 0.9), found["probability"] > 0.9):
        assert is_right[band].mean() == pytest.approx(found["probability"][band].mean(), abs=0.12)
    assert is_right[found["probability"] >= 0.5].sum() > 0.85 * (task.answers >= 0).sum()


def test_a_row_s_match_depends_on_no_other_left_row(task):
    assert join(task.queries[100:140], task.reference).equals(join(task.queries, task.reference)[100:140])


@pytest.mark.parametrize("runner", [Runner(partitions=5), Runner(StandInGpu(), partitions=2)], ids=["five", "gpu"])
def test_partitions_and_devices_agree(task, runner):
    def results(runner, pieces):
        left, right = (
            Parts([pa.table({"name": part}) for part in np.array_split(np.array(names), pieces)])
            for names in (queries, register)
        )
        decider = Decider.of(None, 0.2)
        joined = joined_columns(runner, left, [], RegisterRows(right, right), decider)
        return runner.gather(joined), runner.gather(grouped_columns(runner, right, decider))

    queries, register = (
        task.queries[:400] + random_names(99, 1),
        task.reference[:900] + task.queries + random_names(99, 2),
    )
    assert results(runner, 3) == results(Runner(), 1)


@pytest.mark.parametrize("pieces", [1, 3])
def test_repeated_rows_are_normalized_once_and_keep_their_numbers(pieces, monkeypatch):
    sizes, runner, decider = [], Runner(partitions=2), Decider.of(None, 0.5)
    monkeypatch.setattr(distinct, "repaired", lambda names: sizes.append(len(names)) or names)
    names = [*["Quillon Stationer", None] * 2, *["Oak Inc", "Quillon Stationers"] * 100]
    rows = Parts([pa.table({"name": pa.array(part, pa.string())}) for part in np.array_split(names, pieces)])
    grouped = runner.gather(grouped_columns(runner, rows, decider))
    assert grouped["group_id"].to_pylist() == [5, None] * 2 + [4, 5] * 100
    assert sum(sizes) <= 2 + 2 * pieces
    joined = runner.gather(joined_columns(runner, rows, [], RegisterRows(rows, rows), decider))
    assert joined["right_row"].to_pylist() == [0, None] * 2 + [4, 5] * 100


def test_the_rough_likeness_spares_most_candidates_and_changes_few_answers(task, monkeypatch):
    def joined():
        with patch.object(Comparison, "judge", autospec=True, side_effect=Comparison.judge) as judge:
            rows = join(task.queries, task.reference)["right_row"].fill_null(-1).to_numpy()
        return rows, sum(len(call.args[0]) for call in judge.call_args_list)

    screened, fewer = joined()
    monkeypatch.setattr(Comparison, "promising", lambda pairs: np.arange(len(pairs)))
    unscreened, every = joined()
    assert fewer < 0.7 * every
    assert np.mean(screened == unscreened) > 0.99


def test_neighbours_equal_a_plain_scan_of_the_windows(task):
    runner, table = Runner(), pa.table({"name": task.reference[:600]})
    register = register_of(runner, Numbered.of(runner, Parts([table])))
    probes = Postings.of(read_normalized(pa.table({"name": task.queries[:200]}), 0, CPU).names, register.words)
    (postings,) = register.postings.handles
    found = postings.beside(probes, Window(3, 1000, CLOSEST // 4, 0))

    def signed(some):
        return [
            (key, row, (low % 2**64) << 64 | high % 2**64)
            for key, row, low, high in zip(*(part.tolist() for part in some.buffers[:4]), strict=True)
        ]

    posted, expected = signed(postings), set()
    for key, query, bits in signed(probes):
        middle = sum(other < key for other, _, _ in posted)
        for other, row, theirs in posted[max(middle - 3, 0) : middle + 4]:
            is_close = 8 * (bits & theirs).bit_count() + 12 >= bits.bit_count() + theirs.bit_count()
            if other >> TAIL_BITS == key >> TAIL_BITS or (is_close and other >> LEAD_SHIFT == key >> LEAD_SHIFT):
                expected.add((query, row))
    assert set(zip(found.query.tolist(), found.row.tolist(), strict=True)) == expected != set()


def groups_of(names):
    grouped = dedupe(names).to_pandas()
    return sorted(sorted(set(members)) for _, members in grouped.groupby("group_id")["name"])


def test_a_group_is_named_after_its_commonest_name():
    grouped = dedupe(["Quillon Stationer", "Oak Inc", "Quillon Stationers", "QUILLON STATIONERS", None]).to_pydict()
    assert grouped["group_id"] == [2, 1, 2, 2, None]
    assert grouped["group_name"] == ["Quillon Stationers", "Oak Inc", "Quillon Stationers", "Quillon Stationers", None]
    assert 0.5 < grouped["probability"][0] < grouped["probability"][2] == 1


@pytest.mark.parametrize(
    "names",
    [
        ["John Holloway", "Mary Holloway", "Mark Holloway", "Joan Holloway", "Holloway Peter", "Anne M Holloway"],
        ["John A Holloway", "John B Holloway", "John Holloway Jr", "John Holloway Sr"],
        [f"Harbour Global Growth Opportunities Fund {number} LP" for number in ("", "II", "III", "IV", "2019", "B")],
        ["上海恒昌贸易有限公司", "上海恒盛贸易有限公司", "北京恒昌贸易有限公司"],
        ["Orlo Plumbing", "Orlo Bakery", "Orlo Dental"],
    ],
)
def test_names_that_only_share_words_stay_apart(names):
    assert len(groups_of(names)) == len(names)


@pytest.mark.parametrize(
    ("name", "other", "is_match"),
    [
        ("Harbour Fund 1 Series 2", "Harbour Fund 2 Series 1", False),
        ("Harbour Trust 2019-1 Class 3", "Harbour Trust 2019-3 Class 1", False),
        ("Harbour 2.05% Notes", "Harbour 2.5% Notes", False),
        ("Harbour Fund II 2019", "2019 Harbour Fund II", True),
        ("Harbour Fund No. 02", "Harbour Fund 2", True),
    ],
)
def test_a_number_s_place_and_decimals_count(name, other, is_match):
    assert (join([name], [other])["right_row"].null_count == 0) == is_match
    assert (len(groups_of([name, other])) == 1) == is_match
    assert len(match([name], [other])) == is_match


def test_a_block_agrees_however_its_accents_are_saved():
    left, right = (pa.table({"name": ["Hellwerk"], "town": [town]}) for town in ("K\u00f6ln", "KO\u0308LN"))
    assert join(left, right, on="name", block="town")["right_row"].to_pylist() == [0]


def test_groups_do_not_chain():
    chain = ["Brightfordshire" + " Laboratories"]
    for at in range(3, 14):
        chain.append(chain[-1][:at] + "x" + chain[-1][at + 1 :])
    assert 1 < max(map(len, groups_of(chain))) <= 4
    hub = groups_of(["Jonathan Holloway Farms", "Jonquil Holloway Farms", *["Jon Holloway Farms"] * 3])
    assert not any({"Jonathan Holloway Farms", "Jonquil Holloway Farms"} <= set(group) for group in hub)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"threshold": 2}, "from 0 to 1"),
        ({"block": "city"}, "no column 'city'"),
        ({"right_on": "title"}, "no column 'title'"),
        ({"model": __file__}, "not a model of names"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        join(pa.table(VENDORS), pa.table(REGISTER), **arguments)


def test_long_ids_keep_their_digits_in_pandas_beside_a_row_without_a_match():
    left = pd.DataFrame({"name": ["Zenith Foods", "Hellwerk AG"]}, index=[5, 3])
    joined = join(left, pd.DataFrame({"name": ["Hellwerk AG"], "id": [2**60 + 1]}))
    assert joined["id"].dropna().to_dict() == {3: 2**60 + 1}


@pytest.mark.parametrize(("vendors", "chosen"), [(["101", "102"], "name"), (["O2", "Tesco"], "vendor")])
def test_a_frame_s_vendor_column_holds_the_names_unless_it_is_all_codes(vendors, chosen):
    frame = pd.DataFrame({"vendor": vendors, "name": ["Hellwerk AG", "Zenith Foods"]})
    assert dedupe(frame)["group_name"].tolist() == frame[chosen].tolist()


def test_a_register_s_column_of_mixed_types_is_named():
    with pytest.raises(InputError, match="Column 'postcode' must hold values of one"):
        join(["Acme"], pd.DataFrame({"name": ["Acme", "Zenith"], "postcode": [10115, "N1 9GU"]}))
