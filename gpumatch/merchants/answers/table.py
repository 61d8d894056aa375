"""The answers as an Arrow table on the host, which is how rules, the catalog and the writers take them."""

import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrow import null_if_empty
from gpumatch.compute.device import CPU
from gpumatch.compute.text import STRING
from gpumatch.merchants.answers.merchants import STAGES, UNKNOWN, UNLISTED, Answers
from gpumatch.merchants.reading.record import TYPES

_STAGES, _TYPES = pa.array(STAGES, STRING), pa.array(TYPES, STRING)


def answer_table(answers: Answers) -> pa.Table:
    """Return a row for each descriptor with its counts, its parts and its merchant, and nulls for what it lacks."""
    keyed, decided = answers.keyed, answers.decided.to(CPU)
    parts, on_host = keyed.parts, answers.device.to_host
    texts = {"name": parts.name, "words": parts.words, "town": parts.town, "region": parts.region}
    optional = {
        "domain": parts.domain,
        "key": keyed.key,
        "product": keyed.product,
        "facilitator": answers.facilitator,
        "merchant_id": decided.merchant_id,
        "merchant_name": decided.merchant_name,
        "rival_id": decided.rival_id,
        "rival_name": decided.rival_name,
    }
    columns = {name: text.to_arrow() for name, text in texts.items()}
    columns |= {name: null_if_empty(text) for name, text in optional.items()}
    if (is_unlisted := decided.stage == UNLISTED).any():
        columns["merchant_name"] = pc.if_else(is_unlisted, UNKNOWN, columns["merchant_name"])
    columns |= {
        "merchant_type": _TYPES.take(on_host(parts.merchant_type)),
        "alias": on_host(keyed.alias),
        "match": on_host(keyed.match),
        "stage": _STAGES.take(decided.stage),
        "confidence": decided.confidence,
        "join_probability": decided.join_probability,
        "rival_probability": decided.rival_probability,
    }
    counts = keyed.descriptors.to_counts()
    return pa.table([*counts.columns, *columns.values()], [*counts.column_names, *columns])
