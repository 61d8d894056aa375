"""Fitting the scope classifier, on the shipped examples and on reviews. It needs scikit-learn."""

import numpy as np
import pyarrow as pa
from pyarrow import csv
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import GroupKFold
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from gpumatch.catalog import Catalog
from gpumatch.compute.text import STRING
from gpumatch.compute.trees import Trees
from gpumatch.errors import InputError
from gpumatch.merchants.settings import Settings
from gpumatch.service.overlay import read_charges
from gpumatch.service.scope.classifier import SCOPES, SHIPPED, ScopeModel, evidence_of
from gpumatch.service.signatures import REVIEWED
from gpumatch_kernels.primitives import Array

EXAMPLES = SHIPPED / "scope_examples.csv"
FOLDS = 5


def as_examples(labelled: pa.Table, settings: Settings) -> pa.Table:
    """Return the evidence of rows with a `scope`, and a number for each `merchant`. No text of theirs is kept."""
    merchants = labelled["merchant_id"].combine_chunks().dictionary_encode().indices.fill_null(-1)
    numbers = {"merchant": merchants} | evidence_of(labelled.to_pydict(), settings)
    columns = {name: pa.array(values).cast(pa.int64()) for name, values in numbers.items()}
    return pa.table({"scope": labelled["scope"].cast(pa.string())} | columns)


def retrain(catalog: Catalog, settings: Settings) -> tuple[ScopeModel, Array]:
    """Return a model fitted on the shipped examples and the reviewed ones, and `right_on_unseen` for the latter."""
    with catalog.reading() as connection:
        rows = {some.known.signature: some.known for some in read_charges(connection) if some.known.status == REVIEWED}
    usable = [row for row in rows.values() if row.scope in SCOPES and row.entity_id]
    fields = {"merchant_id": "entity_id", "facilitator": "facilitator_name"}
    columns = ("scope", "descriptor", "words", "mcc", *fields)
    reviewed = pa.table({c: pa.array([getattr(row, fields.get(c, c)) for row in usable], STRING) for c in columns})
    if not len(reviewed):
        raise InputError(f"the catalog {catalog.name} has no reviewed transactions to learn from")
    shipped, own = csv.read_csv(EXAMPLES), as_examples(reviewed, settings)
    both = pa.concat_tables([shipped, own.set_column(1, "merchant", [own["merchant"].to_numpy() + len(shipped)])])
    return fit(both), right_on_unseen(both)[len(shipped) :]


def fit(examples: pa.Table) -> ScopeModel:
    """Return a model that is fitted on rows of `as_examples`."""
    evidence, scopes = _evidence(examples), examples["scope"].to_numpy()
    table = np.column_stack(list(evidence.values()))
    model = HistGradientBoostingClassifier(
        max_iter=60, learning_rate=0.08, max_depth=3, l2_regularization=5, early_stopping=False, random_state=0
    )
    with threadpool_limits(1, "openmp"):  # beside a busy server, its threads would spend their time waiting
        trees = [Trees.from_sklearn(model.fit(table, scopes == scope), list(evidence)) for scope in SCOPES]
    return ScopeModel(trees)


def right_on_unseen(examples: pa.Table) -> Array:
    """Tell whether each example is judged rightly by a model that was fitted without its merchant."""
    predicted = np.empty(len(examples), object)
    for known, unseen in GroupKFold(FOLDS).split(predicted, groups=examples["merchant"].to_numpy()):
        predicted[unseen] = fit(examples.take(known)).predict(_evidence(examples.take(unseen)))
    is_right: Array = predicted == examples["scope"].to_numpy()
    return is_right


def _evidence(examples: pa.Table) -> dict[str, Array]:
    return {name: examples[name].to_numpy() for name in examples.column_names if name not in ("scope", "merchant")}
