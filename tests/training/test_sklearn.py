"""The estimators, and our metrics against scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import ranvier
from ranvier import RanvierClassifier, RanvierRegressor
from tables import metric, mixed_table


@parametrize_with_checks([RanvierRegressor("fast"), RanvierClassifier("fast")])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_frame_keeps_its_text_columns_and_blanks():
    frame = pd.DataFrame(mixed_table(600))
    inputs = frame.drop(columns=["y", "label"])
    assert cross_val_score(RanvierRegressor("fast"), inputs, frame["y"], cv=3).min() > 0.9


def test_labels_that_look_blank_or_alike_stay_apart():
    x = np.random.default_rng(0).uniform(0, 3, (300, 1))
    labels = np.array(["NA", "a", "A"])[x[:, 0].astype(int)]
    assert RanvierClassifier("fast").fit(x, labels).score(x, labels) > 0.95


def test_scores_match_scikit_learn():
    old, new = (
        table | {"high": table["y"] > 51} for table in (mixed_table(300), mixed_table(300, 1))
    )
    model = ranvier.train(old, "y", drop=["label", "high"], effort="fast")
    scores, predicted = model.evaluate(new), model.predict(new)["y"]
    assert metric(scores, "rmse") == pytest.approx(
        metrics.root_mean_squared_error(new["y"], predicted)
    )
    assert metric(scores, "mae") == pytest.approx(metrics.mean_absolute_error(new["y"], predicted))
    model = ranvier.train(old, "high", drop=["label", "y"], effort="fast")
    scores, chance = model.evaluate(new), list(model.predict(new).values())[2]
    assert metric(scores, "log_loss") == pytest.approx(
        metrics.log_loss(new["high"], chance), rel=1e-4
    )
    assert metric(scores, "accuracy") == metrics.accuracy_score(new["high"], chance > 0.5)
    assert metric(scores, "roc_auc") == pytest.approx(metrics.roc_auc_score(new["high"], chance))
