"""How one descriptor came by its merchant, from the same steps as a run."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.columns import to_arrow
from gpumatch.compute.device import CPU
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.trees import Trees
from gpumatch.errors import InputError
from gpumatch.files import Inputs
from gpumatch.jobs.resolving import Resolution
from gpumatch.jobs.rows import InputColumns, RowPasses
from gpumatch.merchants.answers.table import answer_table
from gpumatch.merchants.brands.matching import Match
from gpumatch.merchants.corpus.traits import CorpusTraits
from gpumatch.merchants.enrichment.details import add_details
from gpumatch.merchants.grouping.candidates import propose
from gpumatch.merchants.grouping.facts import describe
from gpumatch.merchants.grouping.groups import JOIN
from gpumatch.merchants.grouping.names import COPY, Names
from gpumatch.merchants.grouping.scoring import evidence_on, reasons_in, score_pairs
from gpumatch.merchants.grouping.word_use import WordUse
from gpumatch.merchants.keys import Keyed
from gpumatch.merchants.pipeline import Prepared, decide, prepare
from gpumatch.merchants.reading.explaining import explain_reading
from gpumatch.merchants.reading.reader import Reader
from gpumatch.merchants.reading.record import MERCHANT
from gpumatch.merchants.rows.annotating import ANSWER_COLUMNS
from gpumatch.merchants.rows.counting import as_counts, count_descriptors, distinct_descriptors
from gpumatch.merchants.rules.applying import Rule, apply_rules
from gpumatch.merchants.settings import Settings

CANDIDATES_SHOWN = 10
Explanation = dict[str, Any]
"""A section for each stage, ready for JSON."""


def explain_descriptor(
    runner: Runner, resolution: Resolution, descriptor: str, mcc: str | None = None, among: Inputs | None = None
) -> Explanation:
    """Return how a descriptor gets its merchant. `among` holds the run's other rows, whose names it could join."""
    if not descriptor.strip():
        raise InputError("the descriptor is empty")
    asked = to_arrow([descriptor])
    counts = [as_counts(asked, codes=None if mcc is None else to_arrow([mcc]))]
    if among is not None:
        if resolution.catalog is not None:
            raise InputError("a descriptor is explained either --among other rows or against a --catalog, not both")
        counts.append(RowPasses(InputColumns.find(among)).count(among.pieces))
    corpus, answers = _decide(runner, resolution, Parts([count_descriptors(counts)]), descriptor)
    answers = add_details(runner, answers, resolution.settings)
    keyed, answer = (_row_of(runner, tables, descriptor) for tables in (runner.map(_keys_of, corpus.keyed), answers))
    settings = resolution.settings
    tags, parts = explain_reading(Reader.of(settings.files, corpus.traits.prefixes), descriptor)
    candidates = _candidates(runner, corpus, settings, keyed["key"]) if keyed["key"] else []
    brand = _brand(keyed, settings, corpus.traits)
    return {
        "descriptor": descriptor,
        "tags": tags,
        "cleanup": parts,
        "brand": brand,
        "candidates": candidates,
        "rules": _rules_behind(answer, resolution.rules),
        "answer": {column: answer[column] for column in ANSWER_COLUMNS if answer[column] is not None},
        "why": _why(answer, brand, candidates),
    }


def _decide(
    runner: Runner, resolution: Resolution, counts: Parts[pa.Table], descriptor: str
) -> tuple[Prepared, Parts[pa.Table]]:
    """Return the names that the answers were chosen among, and the answers."""
    settings, rules = resolution.settings, resolution.rules
    if resolution.catalog is None:
        corpus = prepare(runner, distinct_descriptors(runner, counts), settings)
        return corpus, apply_rules(runner, runner.map(answer_table, decide(runner, corpus, settings)), rules)[0]

    from gpumatch.catalog.database import open_catalog
    from gpumatch.catalog.live import LiveMatcher
    from gpumatch.catalog.run import CatalogRun

    with open_catalog(resolution.catalog, "refuse") as catalog:
        answers = CatalogRun(catalog, settings, rules, dry_run=True).resolve(runner, counts)
        return LiveMatcher(catalog, settings).corpus([descriptor]), answers


def _keys_of(keyed: Keyed) -> pa.Table:
    here = keyed.to(CPU)
    texts = {"descriptor": here.descriptors.descriptor.to_arrow(), "key": here.key.to_arrow()}
    return pa.table(texts | {"alias": here.alias, "match": here.match})


def _row_of(runner: Runner, tables: Parts[pa.Table], descriptor: str) -> dict[str, Any]:
    rows = runner.gather(runner.map(pa.Table.filter, tables, pc.field("descriptor") == descriptor))
    return dict(rows.to_pylist()[0])


def _rules_behind(answer: dict[str, Any], rules: Sequence[Rule]) -> list[str]:
    """Return the deciding rule, which may be a ruling in the catalog, and any that gave the merchant its name."""
    renames = [rule.where for rule in rules if rule.action == "rename" and rule.merchant == answer["merchant_name"]]
    given = {rule.where: rule for rule in rules}
    return [
        f"{where}: {given[where]}" if where in given else where for where in [answer.get("rule"), *renames] if where
    ]


def _brand(keyed: dict[str, Any], settings: Settings, traits: CorpusTraits) -> dict[str, str]:
    """Return the brand that a descriptor names or possibly names, if any."""
    if keyed["match"] > Match.POSSIBLE:
        return {}
    brands = settings.brands(traits.countries)
    (alias,) = brands.on(CPU).aliases.take(np.array([keyed["alias"]])).to_arrow().to_pylist()
    name = brands.table["name"][alias["brand"]].as_py()
    return {"name": name, "spelling": alias["words"], "match": Match(keyed["match"]).name.lower()}


def _candidates(runner: Runner, corpus: Prepared, settings: Settings, key: str) -> list[dict[str, Any]]:
    """Return the names that a key was compared with, the likeliest first."""
    found = runner.fetch(runner.map(_compared_with, corpus.names, key, settings, corpus.traits, corpus.use))
    candidates = [candidate for part in found for candidate in part]
    return sorted(candidates, key=lambda candidate: (-candidate["probability"], candidate["name"]))[:CANDIDATES_SHOWN]


def _compared_with(
    names: Names, key: str, settings: Settings, traits: CorpusTraits, use: WordUse
) -> list[dict[str, Any]]:
    keys, on_host = names.key.to_arrow(), names.device.to_host
    is_own = names.device.xp.asarray(to_numpy(pc.equal(keys, key)) & (on_host(names.copy) != COPY))
    if not is_own.any():
        return []
    described = describe(names, settings, traits, use)
    joiners, anchors = propose(described)
    involved = is_own[joiners] | is_own[anchors]
    joiners, anchors = joiners[involved], anchors[involved]
    others = names.name.take(np.where(is_own[joiners], anchors, joiners)).to_arrow().to_pylist()
    probabilities = score_pairs(described, Trees.load(settings.model), joiners, anchors)
    figures = probabilities, is_own[joiners], *evidence_on(described, joiners, anchors)[1:]
    return [
        {"name": name, "probability": round(probability, 3), "is_anchor": is_anchor, **reasons_in(*reasons)}
        for name, probability, is_anchor, *reasons in zip(others, *(on_host(f).tolist() for f in figures), strict=True)
    ]


def _why(answer: dict[str, Any], brand: dict[str, str], candidates: list[dict[str, Any]]) -> str:
    """Return a sentence that says what decided an answer."""
    if answer["stage"] == "rule":
        return f"A rule decided ({answer['rule']}), and rules always win."
    if answer["merchant_type"] != MERCHANT:
        return f"It is no purchase: its wording is that of the type {answer['merchant_type']!r}."
    if answer["stage"] == "catalog":
        return "The catalog already holds this descriptor or its cleaned name, and only a ruling changes its merchant."
    if answer["stage"] == "unknown":
        return "It matches no merchant of the list."
    if answer["stage"] == "brand" and brand:
        return f"It has a spelling of the known merchant {brand['name']}."
    best = next((candidate for candidate in candidates if candidate["is_anchor"]), None)
    likeliest = f"{best['name']} is the likeliest name to join, at {best['probability']}. " if best else ""
    if answer["stage"] == "fuzzy":
        return f"{likeliest}It joined {answer['merchant_name']} at {answer['confidence']}; a merge needs {JOIN}."
    if best is None:
        return "It found no name to join, so its cleaned name stands as a merchant."
    reason = f"A merge needs {JOIN}" if best["probability"] < JOIN else "But it is not close to that name's merchant"
    return f"{likeliest}{reason}, so its cleaned name stands as a merchant."
