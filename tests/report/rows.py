"""Small standardized tables, written by hand."""

import pyarrow as pa

NON_MERCHANTS = {"ATM": "cash", "PAYMENT": "repayment"}


def standardized(header, *rows):
    """A row's merchant is the first word of its descriptor. `?` has none, and `PP*` names PayPal."""
    names = header.split()
    table = {name: [row[at] for row in rows] for at, name in enumerate(names)}
    answers = [_answer(descriptor) for descriptor in table["descriptor"]]
    schema = dict.fromkeys(["merchant_id", "merchant_name", "facilitator", "stage", "merchant_type"], pa.string())
    schema["confidence"] = pa.float64()
    return pa.table(table | {name: pa.array([row.get(name) for row in answers], kind) for name, kind in schema.items()})


def _answer(descriptor):
    if descriptor is None:
        return {}
    word = descriptor.removeprefix("PP*").split()[0]
    answer = {"merchant_name": word, "merchant_type": NON_MERCHANTS.get(word, "merchant"), "confidence": 0.99}
    if word == "?" or word in NON_MERCHANTS:
        return answer | {"stage": "unknown" if word == "?" else "cleanup"}
    if descriptor.startswith("PP*"):
        answer |= {"facilitator": "PayPal", "confidence": 0.6}
    return answer | {"merchant_id": f"m-{word}", "stage": "brand"}


def cells(table, names):
    return list(zip(*(table[name].to_pylist() for name in names.split()), strict=True))
