import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from gpumatch.compute.trees import Trees
from gpumatch_kernels.trees import probability_of
from tests.gpu.stand_ins import StandInGpu


def test_saved_trees_predict_as_scikit_learn_does(tmp_path):
    rng = np.random.default_rng(0)
    table = rng.integers(20, size=(1001, 4)).astype(np.float32)
    labels = table[:, 0] * table[:, 1] + rng.normal(0, 30, len(table)) > 90
    model = HistGradientBoostingClassifier(max_iter=20, max_depth=4).fit(table, labels)
    Trees.from_sklearn(model, list("abcd")).save(tmp_path / "model.json")
    predicted = Trees.load(tmp_path / "model.json").predict(dict(zip("abcd", table.T, strict=True)))
    np.testing.assert_allclose(predicted, model.predict_proba(table)[:, 1], atol=1e-5)


def test_a_row_scores_the_same_in_a_block_as_alone_and_on_any_device():
    rng = np.random.default_rng(0)
    splits, leaves = rng.normal(0, 3, (2, 30, 8)).astype(np.float32)
    trees = Trees(list("abc"), 0.3, rng.integers(3, size=(30, 8)), splits, leaves)
    rows, device = rng.normal(0, 3, (200, 3)).astype(np.float32), StandInGpu()
    assert trees.score(device.xp.asarray(rows.ravel()), device).tolist() == [trees.score(row)[0] for row in rows]


def test_the_logistic_function_is_right_to_twelve_digits():
    log_odds = np.linspace(-40, 40, 321)
    np.testing.assert_allclose(list(map(probability_of, log_odds)), 1 / (1 + np.exp(-log_odds)), rtol=1e-12)
