"""Answers with a known grouping, so that tests of what comes after stage 3 do not depend on its model."""

import numpy as np
import pyarrow as pa

from gpumatch.compute.partitions import Parts, Runner, by_text
from gpumatch.compute.text import STRING
from gpumatch.merchants.rules.matching import name_ids


def id_of(name):
    return name_ids(pa.array([name.upper()]))[0].as_py()


def answer(descriptor, name=None, merchant=None, rival=None, **others):
    """`name` is the cleaned name, `merchant` the name at its merchant's centre, and `rival` another centre."""
    name = name or descriptor
    merchant = merchant or name
    return {
        "descriptor": descriptor,
        "rows": 1,
        "name": name,
        "words": name,
        "merchant_type": "merchant",
        "product": None,
        "merchant_id": id_of(merchant),
        "merchant_name": merchant.title(),
        "confidence": 0.99 if name == merchant else 0.7,
        "stage": "cleanup" if name == merchant else "fuzzy",
        "rival_id": rival and id_of(rival),
        "rival_name": rival and rival.title(),
        "rival_probability": 0.4 if rival else 0.0,
    } | others


def in_partitions(answers, width):
    numbers = {"rows": pa.int64(), "confidence": pa.float64(), "rival_probability": pa.float64()}
    table = pa.Table.from_pylist(answers, pa.schema([(name, numbers.get(name, STRING)) for name in answer("")]))
    table = table.take(np.random.default_rng(width).permutation(len(table)))
    runner = Runner(partitions=width)
    return runner, runner.shuffle(Parts([table]), by_text("descriptor"), width)


ANSWERS = [
    answer("LUNA BAKERY #1", "LUNA BAKERY", rows=5),
    answer("LUNA BAKERY #2", "LUNA BAKERY", rows=7),
    answer("SQ *LUNA BAR", "LUNA BAR", "LUNA BAKERY", rows=2),
    answer("LUNA BAR 7", "LUNA BAR", "LUNA BAKERY"),
    answer("LUNAR BAKES", rival="LUNA BAKERY", confidence=0.6, rows=4),
    answer("QUILL INK", product="Refills"),
    answer("INKWELL"),
    answer("ZORBO TOOLS", rows=9),
    answer("PAYPAL *ZORBOTO", "ZORBOTO", merchant_name="Zorbo Tools"),
    answer("Café  Noir", "CAFE NOIR"),
    answer("ATM FEE", merchant_type="fee", merchant_id=None, merchant_name=None),
]
