"""What accounts are worth, and a model of who moves up. The scores and deciles are in data/segments.sql."""

import os

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.errors import InputError
from gpumatch.exports.vocabulary import header_terms
from gpumatch.files import ReadOptions, open_inputs, parse_amounts
from gpumatch.files.dates import DateReader
from gpumatch.report.options import Options
from gpumatch.report.scan import ScannedRows

MOST_STEPS = 100_000
"""The model is fitted on no more than this many of accounts' steps, and tested on no more."""
FEWEST_STEPS = 20
NEWTON_STEPS = 15
ORDERED_AS_TEXT = r"^\d{4}([-/ ]?(\d\d|[QqHh]\d))?$"
"""Such as 2024, 2024-03 and 2024Q1."""


def add_segments(scanned: ScannedRows) -> None:
    """Rank the accounts by their spend, or by the values in the user's file, and test who moves up."""
    database = scanned.database
    if scanned.options.accounts is None:
        worth = database.query("""
            SELECT account_name, period, sum(spend)::DOUBLE AS value FROM activity JOIN accounts USING (account)
            WHERE period IS NOT NULL OR (SELECT count(period) = 0 FROM activity) GROUP BY ALL""")
    else:
        worth = _read_worth(scanned.options.accounts, scanned.columns["account"], scanned.options)
        if not pc.any(pc.is_in(database.query("SELECT account_name FROM accounts")[0], worth["account_name"])).as_py():
            raise InputError(f"none of the accounts in {scanned.options.accounts} has a transaction")
    database.run("segments", worth=worth)
    last = database.value("SELECT max(step) FROM steps")
    earlier, later = (
        database.query(f"FROM steps WHERE step {side} ? ORDER BY hash(account_name, step) LIMIT {MOST_STEPS}", last)
        for side in "<="
    )
    if all(len(steps) >= FEWEST_STEPS and 0 < _moved_up(steps).mean() < 1 for steps in (earlier, later)):
        database.publish("moving_up", _test_model(earlier, later))


def _read_worth(path: str | os.PathLike[str], account_header: str, options: Options) -> pa.Table:
    with open_inputs([path], ReadOptions(decimal=options.reading.decimal)) as inputs:
        account = inputs.find_column([account_header, *header_terms("account").listed])
        value = inputs.find_column(["value", "balance"])
        period = inputs.find_column(["period", "month", "quarter", "year", "date"])
        if account is None or value is None:
            raise InputError(f"{path} needs the columns account and value or balance; it has {inputs.schema.names}")
        batches = (batch for piece in inputs.pieces for batch in piece.batches())
        table = pa.concat_tables([inputs.schema.empty_table(), *batches])
        values = parse_amounts(table[value], inputs.decimal_mark(value), value)
        periods = _in_order(table[period], period, options) if period else pa.repeat(0, len(table))
    worth = pa.table({"account_name": table[account].cast(pa.string()), "period": periods, "value": values})
    worth = worth.drop_null().filter(pc.is_finite(pc.field("value")))
    counts = worth.group_by(["account_name", "period"]).aggregate([([], "count_all")])
    for repeated in counts.filter(pc.field("count_all") > 1)["account_name"][:1].to_pylist():
        raise InputError(f"{path} has several values for the account {repeated!r}; give one for each period")
    return worth


def _in_order(periods: pa.ChunkedArray, name: str, options: Options) -> pa.ChunkedArray:
    """Return the periods as values that sort by time."""
    texts = periods.cast(pa.string())
    if pa.types.is_integer(periods.type) or pc.all(pc.match_substring_regex(texts, r"^\d{1,3}$")).as_py():
        return periods.cast(pa.int64())
    if pc.all(pc.match_substring_regex(texts, ORDERED_AS_TEXT)).as_py():
        return periods
    return DateReader(name, options.date_format, [periods]).read(periods)


def _test_model(earlier: pa.Table, later: pa.Table) -> pa.Table:
    """Fit a logistic regression, and compare it with the forecast that every account stays where it is."""
    weights = fit_logistic(_features(earlier), _moved_up(earlier))
    chance, moved = _logistic(_features(later) @ weights), _moved_up(later)
    likeliest = np.argsort(-chance, kind="stable")[: len(chance) // 5]
    return pa.table(
        {
            "forecast": ["model", "stays where it is"],
            "tested_on": [later["next_period"][0].as_py()] * 2,
            "accounts": [len(later)] * 2,
            "accuracy": [np.mean((chance > 0.5) == moved), np.mean(~moved)],
            "auc": [area_under_roc(moved, chance), 0.5],
            "movers_in_top_fifth": [moved[likeliest].mean(), moved.mean()],
        }
    )


def fit_logistic(features: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """Return the weights, by Newton's method with a ridge penalty of 1. scikit-learn takes too long to import."""
    weights, ridge = np.zeros(features.shape[1]), np.eye(features.shape[1])
    for _ in range(NEWTON_STEPS):
        chance = _logistic(features @ weights)
        curvature = features.T * (chance * (1 - chance)) @ features + ridge
        weights += np.linalg.solve(curvature, features.T @ (outcome - chance) - weights)
    return weights


def area_under_roc(outcome: np.ndarray, score: np.ndarray) -> float:
    """Return the chance that a true case scores above a false one, with ties counting half."""
    false = np.sort(score[~outcome])
    below, not_above = np.searchsorted(false, score[outcome]), np.searchsorted(false, score[outcome], "right")
    return float(np.mean(below + not_above) / 2 / len(false))


def _logistic(values: np.ndarray) -> np.ndarray:
    chances: np.ndarray = 1 / (1 + np.exp(-values))
    return chances


def _features(steps: pa.Table) -> np.ndarray:
    decile, standing, rise = (to_numpy(steps[name]) for name in ("decile", "standing", "rise"))
    within_decile = 10 * standing - (decile - 1)
    return np.column_stack([np.eye(10)[decile - 1], within_decile, 5 * rise, 5 * np.abs(rise)])


def _moved_up(steps: pa.Table) -> np.ndarray:
    return to_numpy(pc.greater(steps["next_decile"], steps["decile"]))
