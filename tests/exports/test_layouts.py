"""Every layout must give the right spend, with shops that are known and with shops that are not."""

from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from gpumatch.exports.export import Choices
from gpumatch.exports.flows import Flows, sign_of_purchases
from gpumatch.exports.unifying import open_export
from gpumatch.files import open_inputs

LAYOUTS = dict(
    part.split("\n", 1) for part in Path(__file__).with_name("layouts.txt").read_text("utf-8").split("\n== ")[1:]
)
KNOWN = {"{A}": "LIDL", "{B}": "IKEA", "{C}": "VODAFONE", "{E}": "HELLWERK"}
UNKNOWN = {"{A}": "Marlow Pantry", "{B}": "Quenby Lamps", "{C}": "Oakhurst", "{E}": "Hellwerk Labs"}


def spending(path, names):
    """Return the spend by placeholder, the currencies and the first day. Answers come from the placeholders."""
    with open_inputs([path]) as inputs:
        export = open_export(inputs, Choices(), needs_money=True)
        ((rows, descriptors),) = inputs.pieces[0].batches_with_names(export.descriptors.main)
    found = [
        next((at for at, name in enumerate(names.values()) if name in (text or "")), -1)
        for text in descriptors.to_pylist()
    ]
    is_named, money = np.array(found) >= 0, export.money
    amounts = money.read(rows, pa.chunked_array([is_named]))
    kept = is_named & ~money.are_void(rows)
    merchants, amounts = np.array(found)[kept], amounts[kept]
    is_known = (merchants < 3) & (names is KNOWN)
    flows = Flows(merchants, pa.chunked_array([["merchant"] * len(amounts)]), is_known, np.ones(len(amounts)), amounts)
    sign = money.sign or sign_of_purchases(flows.votes() + money.votes, "the layout")
    spend = Counter()
    for merchant, amount, is_money_in in zip(merchants, amounts, flows.are_money_in(sign, flows.votes()), strict=True):
        if not is_money_in:
            spend[list(names)[merchant]] += sign * amount
    dates = rows[export.date].filter(kept)
    days = export.date_reader(export.date, [dates]).read(dates).drop_null().to_pylist()
    return spend, set(money.currencies.read(rows, money.amounts).filter(kept).to_pylist()), str(min(days))


# Unknown shops are the harder case. Without known ones, a card whose balance rises reads as a trader's bank account.
CASES = [(title, KNOWN) for at, title in enumerate(LAYOUTS) if at % 4 == 0 or "whose_balance" in title]
CASES += [(title, UNKNOWN) for title in LAYOUTS if "whose_balance" not in title]


@pytest.mark.parametrize(
    ("title", "names"), CASES, ids=[f"{title.split()[0]}-{names['{A}']}" for title, names in CASES]
)
def test_layout(tmp_path, title, names):
    name, currency, first_day = title.split()
    text = LAYOUTS[title]
    expected = {"{A}": 12.5, "{B}": 25 if name.endswith("+") else 40} | ({"{C}": 1200} if "{C}" in text else {})
    for placeholder, shop in names.items():
        text = text.replace(placeholder, shop)
    (path := tmp_path / ("export.jsonl" if ".jsonl" in name else "export.csv")).write_text(text + "\n", "utf-8")
    spend, currencies, day = spending(path, names)
    assert spend == {shop: amount * (100 if name.endswith("yen") else 1) for shop, amount in expected.items()}
    assert currencies - {"$"} <= {None} if currency == "-" else currencies == {currency}
    assert day == first_day
