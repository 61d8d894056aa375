import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from gpumatch.compute.trees import Trees


def test_saved_trees_predict_as_scikit_learn_does(tmp_path):
    rng = np.random.default_rng(0)
    table = rng.integers(20, size=(1001, 4)).astype(np.float32)
    labels = table[:, 0] * table[:, 1] + rng.normal(0, 30, len(table)) > 90
    model = HistGradientBoostingClassifier(max_iter=20, max_depth=4).fit(table, labels)
    Trees.from_sklearn(model, list("abcd")).save(tmp_path / "model.json")
    predicted = Trees.load(tmp_path / "model.json").predict(dict(zip("abcd", table.T, strict=True)))
    np.testing.assert_allclose(predicted, model.predict_proba(table)[:, 1], atol=1e-5)
