from collections import Counter
from random import Random
from string import ascii_lowercase
from unittest.mock import Mock

import numpy as np
import pyarrow as pa
import pytest

from gpumatch.compute.partitions import Runner
from gpumatch.places.matching import candidates, clustering, link, neighbours
from gpumatch.places.matching.candidates import KEYS, propose
from gpumatch.places.matching.clustering import NodePairs, cluster
from gpumatch.places.matching.columns import ends_of
from gpumatch.places.matching.contradictions import SHOWS_CHAINS
from gpumatch_kernels.places.pairs import MOST_PER_RECORD
from tests.places.matching.records import at, clusters, linked, normalized, table

CAFE = {"name": "Blue Heron Cafe", "address": "12 Elm St", "postcode": "15213"}
DENTIST = {"name": "Harbour Dental", "address": "900 Oak Ave", "postcode": "15222"}


def count_pairs(*labels):
    return sum(size * (size - 1) // 2 for size in Counter(zip(*labels, strict=True)).values())


@pytest.mark.parametrize("listed", ["town", "chinese_town"])
def test_a_town(listed, request):
    records = request.getfixturevalue(listed)
    found, truth = clusters(records), records["place"].to_pylist()
    assert 2 * count_pairs(found, truth) / (count_pairs(found) + count_pairs(truth)) > 0.9


@pytest.mark.parametrize("distinct_sources", [False, True])
def test_partitions_and_order_change_nothing(town, distinct_sources, monkeypatch):
    whole = linked(town, distinct_sources=distinct_sources)
    assert len(whole[1]) > 0
    monkeypatch.setattr(candidates, "ROWS_AT_ONCE", 100)
    assert linked(town, 5, distinct_sources=distinct_sources) == whole


@pytest.mark.parametrize("rows", [0, 1])
def test_next_to_nothing(rows):
    assert clusters(table(CAFE)[:rows], width=3) == [0] * rows


def test_many_copies_become_one_place_in_few_rounds(monkeypatch):
    rounds = Mock(wraps=clustering._first_of_both)
    monkeypatch.setattr(clustering, "_first_of_both", rounds)
    assert set(clusters(table(*[CAFE] * 4000))) == {0}
    assert rounds.call_count < 60


def test_distinct_sources():
    records = table(*(CAFE | {"source": source} for source in "aabb"))
    assert clusters(records) == [0] * 4
    first, second, *others = clusters(records, distinct_sources=True)
    assert sorted(others) == [first, second] == [0, 1]


def test_a_vague_record_does_not_bridge_two_branches():
    chain = {"name": "Blue Heron Cafe", "phone": "800 555 0100", "postcode": "15213"}
    first, second, vague = clusters(table(chain | CAFE | at(0), chain | {"address": "900 Oak Ave"} | at(2000), chain))
    assert first != second
    assert vague in (first, second)


def test_a_record_without_an_address_does_not_bridge_two_doors_of_a_street():
    shop = {"name": "Blue Heron Cafe", "postcode": "15213"}
    doors = [shop | {"address": f"{house} Pine St"} | at(metres) for house, metres in ((410, 0), (432, 35))]
    found, review = linked(table(*doors, shop | at(15)))
    first, second, vague = found["cluster"].to_pylist()
    assert first != second
    assert vague in (first, second)
    assert len(review) == 1


@pytest.mark.parametrize(("sources", "branches", "places"), [("ab", 0, 1), ("aa", 0, 2), ("ab", 3, 2)])
def test_two_providers_may_give_two_numbers_to_a_business_without_branches(sources, branches, places):
    shop = {"name": "Walker Slater"}
    doors = [
        shop | {"address": f"{house} Victoria St", "source": source} | at(house)
        for house, source in zip((16, 44), sources, strict=True)
    ]
    elsewhere = [shop | at(5000 * number) for number in range(1, branches + 1)]
    others = [{"name": f"Shop {number}"} | at(0, 5000 * number) for number in range(1, SHOWS_CHAINS)]
    assert len(set(clusters(table(*doors, *elsewhere, *others))[:2])) == places


@pytest.mark.parametrize("contact", [{"phone": "302 555 0100"}, {}])
def test_companies_at_a_registered_office_stay_apart_and_their_copies_meet(contact):
    families = ["".join(Random(seed).choices(ascii_lowercase, k=7)) for seed in range(120)]
    endings = ["Capital LP", "Capital II LP", "Capital Ltd", "Capital Growth LP", "Creek Solar LLC"]
    office = {"address": "1209 Orange St Suite 4", "postcode": "19801", **at(0), **contact}
    rows = [office | {"name": f"{family} {ending}"} for family in families for ending in endings]
    assert clusters(table(*rows, rows[0] | {"name": rows[0]["name"].upper()})) == [*range(len(rows)), 0]


def test_a_line_of_neighbours_does_not_chain():
    def score(left, right):
        return np.where(abs(left - right) == 1, 0.9, 0.01)

    left = np.arange(9)
    groups, _ = cluster(10, NodePairs(left, left + 1, score(left, left + 1)), score, np.empty((2, 0), int), None)
    assert np.bincount(groups).max() == 2


def test_rulings_are_obeyed():
    records = table(CAFE, CAFE, CAFE, DENTIST)
    assert clusters(records) == [0, 0, 0, 3]
    assert clusters(records, accepted=[(3, 1), (3, 99)]) == [0, 0, 0, 0]
    found, review = linked(records, rejected=[(2, 0)])
    assert found["cluster"][0] != found["cluster"][2]
    assert len(review) == 0
    found = clusters(records, accepted=[(0, 3), (3, 1)], rejected=[(0, 1)])
    assert found[0] != found[1]


def test_doubtful_pairs_go_to_review_until_ruled_on(town):
    review = linked(town)[1]
    pairs = list(zip(review["left"].to_pylist(), review["right"].to_pylist(), strict=True))
    assert 0 < len(pairs) < len(town) / 5
    again = linked(town, accepted=pairs[::2], rejected=pairs[1::2])[1]
    assert not set(pairs) & set(zip(again["left"].to_pylist(), again["right"].to_pylist(), strict=True))


def test_a_crowd_costs_linear_work():
    shops = [
        {"name": f"Sunny Shop {number}", "address": "1 Mall Rd", "phone": "800 555 0100"} | at(0)
        for number in range(3000)
    ]
    assert len(propose(Runner(), normalized(table(*shops)), False)) < len(shops) * MOST_PER_RECORD * len(KEYS)


def test_neighbours_are_those_that_a_full_run_compares(town):
    records, changed = normalized(town), np.arange(0, len(town), 50)
    pairs = ends_of(propose(Runner(), records, False))
    expected = np.union1d(changed, pairs[:, np.isin(pairs, changed).any(axis=0)])
    assert len(changed) < len(expected) < len(town) / 4
    assert np.array_equal(neighbours(records, changed), expected)


def test_part_of_a_corpus_scores_as_the_whole_does(town):
    runner, records = Runner(), normalized(town)
    whole = link(runner, records).clusters
    is_chosen = pa.array(whole["cluster"].to_numpy() < 30)
    part = link(runner, records.filter(is_chosen), corpus=records)
    assert part.clusters == whole.filter(is_chosen)
