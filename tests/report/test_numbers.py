"""A report's numbers, beside scikit-learn's and beside what the data was made to show."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.calibration import calibration_curve
from sklearn.inspection import partial_dependence, permutation_importance

import ranvier
from report.running import run
from tables import rows_of, write_csv


def close(value, tolerance=1e-5):
    return pytest.approx(value, rel=tolerance, abs=1e-7)


def said(numbers, good):
    return " ".join(each["text"] for each in numbers["findings"] if each["good"] == good)


def test_the_command_prints_what_python_gives_and_draws_the_same_page(each, tmp_path):
    data = write_csv(tmp_path / "new.csv", each.new)
    result = run("evaluate", each.path, data, "--json", "--report", tmp_path / "command.html")
    assert result.stderr == f"Wrote {tmp_path / 'command.html'}\n"
    assert json.loads(result.stdout, parse_constant=pytest.fail) == each.numbers
    ranvier.load(each.path).evaluate(data, report=tmp_path / "python.html")
    assert (tmp_path / "command.html").read_bytes() == (tmp_path / "python.html").read_bytes()
    assert all(score["low"] <= score["value"] <= score["high"] for score in each.scores.values())
    assert "No column has drifted" in said(each.numbers, good=True)


def test_an_approximation(trained):
    case = trained["number"]
    actual, results = case.new["y"], case.model.predict(case.new)
    predicted, mean = results["y"], np.full(600, case.table["y"].mean())
    for name, measure in (
        ("rmse", metrics.root_mean_squared_error),
        ("mae", metrics.mean_absolute_error),
    ):
        assert case.scores[name]["value"] == close(measure(actual, predicted))
        assert case.scores[name]["baseline"] == close(measure(actual, mean))
    assert case.target["r2"] == close(metrics.r2_score(actual, predicted))
    assert case.target["bias"] == close(np.mean(actual - predicted))
    inside = (results["y_lower"] <= actual) & (actual <= results["y_upper"])
    by_tenth = inside[np.argsort(predicted)].reshape(10, -1).mean(axis=1)
    assert case.target["coverage"]["coverage"] == close(by_tenth.tolist())
    worst = np.argsort(-np.abs(actual - predicted))[:10]
    assert [row["row"] - 1 for row in case.target["worst_rows"]] == worst.tolist()
    assert case.target["worst_rows"][0]["inputs"]["colour"] == case.new["colour"][worst[0]]


@pytest.mark.parametrize("kind", ["two", "three"])
def test_a_classifier(trained, kind):
    case = trained[kind]
    actual, results = case.new["y"], case.model.predict(case.new)
    labels = case.target["confusion"]["labels"]
    chances = np.column_stack([results[f"y_proba_{label}"] for label in labels])
    assert case.scores["log_loss"]["value"] == close(metrics.log_loss(actual, chances), 1e-4)
    assert case.scores["accuracy"]["value"] == close(metrics.accuracy_score(actual, results["y"]))
    confusion = metrics.confusion_matrix(actual, results["y"], labels=labels)
    assert case.target["confusion"]["rows"] == confusion.tolist()
    rates = np.transpose(metrics.precision_recall_fscore_support(actual, results["y"]))
    for found, expected, chance in zip(case.target["classes"], rates, chances.T, strict=True):
        positive = actual == found["name"]
        assert [found[key] for key in ("precision", "recall", "f1", "rows")] == close(
            list(expected)
        )
        assert found["roc_auc"] == close(metrics.roc_auc_score(positive, chance))
        assert found["average_precision"] == close(
            metrics.average_precision_score(positive, chance)
        )
    alarms, recall, _ = metrics.roc_curve(positive, chance, drop_intermediate=False)
    assert points(*found["roc"].values()) <= points(alarms, recall)
    precision, recall, _ = metrics.precision_recall_curve(positive, chance.astype(float))
    assert points(*found["precision_recall"].values()) <= points(recall, precision)
    top_half = positive[np.argsort(-chance)[:300]]
    assert found["lift"]["lift"][9] == close(top_half.mean() / positive.mean())


def points(x, y):
    found = set(zip(np.round(x, 9), np.round(y, 9), strict=True))
    assert len(found) > 30
    return found


def test_calibration_and_the_threshold(trained):
    case = trained["two"]
    positive, chance = case.new["y"] == "yes", case.model.predict(case.new)["y_proba_yes"]
    calibration, trade = case.target["calibration"], case.target["threshold"]
    observed, predicted = calibration_curve(positive, chance, n_bins=10)
    assert calibration["observed"] == close(observed.tolist())
    assert calibration["predicted"] == close(predicted.tolist())
    assert calibration["brier"] == close(metrics.brier_score_loss(positive, chance))
    assert trade["current"] == 0.3
    for at in 9, 29, 69:
        chosen = chance >= trade["thresholds"][at]
        expected = metrics.precision_recall_fscore_support(positive, chosen, average="binary")
        assert [trade[key][at] for key in ("precision", "recall", "f1")] == close(
            list(expected[:3])
        )
    assert trade["recall"][29] == case.target["classes"][1]["recall"]


class Wrapped(RegressorMixin, BaseEstimator):
    def fit(self, model):
        self.model_ = model
        return self

    def predict(self, table):
        return self.model_.predict(table)["y"]


def test_importances_and_responses(trained):
    case = trained["number"]
    table, estimator = pd.DataFrame(case.more(300, 2)), Wrapped().fit(case.model)
    (found,) = case.model.evaluate(table)["targets"]
    actual, scoring = table.pop("y"), "neg_root_mean_squared_error"
    theirs = permutation_importance(estimator, table, actual, scoring=scoring, random_state=0)
    ours = {each["name"]: each["rise"] for each in found["importance"]["columns"]}
    assert list(ours)[::3] == ["a", "spare"]
    assert [ours[name] for name in table] == pytest.approx(theirs.importances_mean, 0.1, 0.02)
    curve = found["responses"][0]
    expected = partial_dependence(estimator, table, ["a"], custom_values={"a": curve["values"]})
    assert curve["curves"]["y"] == close(expected["average"][0].tolist())


def test_the_columns_that_matter_are_found_among_hundreds():
    values = np.random.default_rng(0).normal(size=(300, 1200))
    table = {f"c{at}": each for at, each in enumerate(values)} | {"y": values[7] - values[250] / 2}
    model = ranvier.train(rows_of(table, slice(900)), "y", hidden=0, optimizer="lbfgs")
    (found,) = model.evaluate(table)["targets"]
    assert [each["name"] for each in found["importance"]["columns"][:2]] == ["c7", "c250"]


def test_a_backtest_shows_the_forecasts_that_predict_gives(trained):
    case = trained["series"]
    (series,) = case.target["forecasts"]
    for origin, predicted in zip(series["origins"][::7], series["predicted"][::7], strict=True):
        results = case.model.predict(case.new, origin=series["times"][origin])
        assert list(results["date"]) == series["times"][origin + 1 : origin + 8]
        assert predicted == close(results["y"].tolist())
    assert series["actual"] == close(case.new["y"][-len(series["actual"]) :].tolist())
    origins = np.arange(399, 593)
    forecasts = [case.model.predict(case.new, origin=case.new["date"][at])["y"] for at in origins]
    actual = case.new["y"][origins[:, None] + np.arange(1, 8)]
    by_step = metrics.mean_absolute_error(actual, forecasts, multioutput="raw_values")
    assert case.numbers["backtest"]["targets"][0]["model"]["mae_by_step"] == close(
        list(by_step), 1e-4
    )
    promo = next(each for each in case.target["responses"] if each["name"] == "promo")
    assert np.diff(promo["curves"]["y"]) == pytest.approx([9], abs=1)


def test_an_anomaly_is_listed_with_its_cause(trained):
    table = trained["anomaly"].more(300, 3)
    table["b"][41] = 25
    (found,) = trained["anomaly"].model.evaluate(table)["targets"]
    worst = found["worst_rows"][0]
    assert (worst["row"], next(iter(worst["inputs"].items()))) == (42, ("b", 25))
    table["b"] += 25
    assert "rows are flagged, well above" in said(trained["anomaly"].model.evaluate(table), False)


def test_drift_names_the_columns_that_moved_and_no_other(trained):
    case = trained["number"]
    table = case.more(600, 4)
    table["a"] += 1.5
    table["colour"][::2], table["spare"][:500] = "mauve", np.nan
    numbers = case.model.evaluate(table)
    drift = {each["name"]: each for each in numbers["drift"]}
    assert {name for name in drift if drift[name]["level"] == "moved"} == {"a", "colour", "spare"}
    assert drift["colour"]["unseen"] == 0.5 and drift["b"]["level"] == "steady"
    warnings = said(numbers, good=False)
    assert "differs from the training data" in warnings and "too narrow" in warnings
    assert "RMSE of y is well above" in warnings


def test_a_model_of_noise_gets_no_praise(trained):
    case = trained["number"]
    numbers = case.model.evaluate(case.new | {"y": case.more(600, 5)["y"]})
    assert "no better than the baseline" in said(numbers, good=False)


def test_classes_that_are_absent_or_unseen_are_counted(trained):
    case = trained["three"]
    labels = np.where(case.new["y"] == "high", "new", case.new["y"])
    (found,) = case.model.evaluate(case.new | {"y": labels})["targets"]
    assert found["confusion"]["labels"] == ["high", "low", "middle", "(unseen)"]
    assert np.sum(found["confusion"]["rows"], axis=1)[[0, 3]].tolist() == [0, sum(labels == "new")]
    assert found["classes"][0]["recall"] is None


def test_a_target_too_large_to_score_is_named(trained):
    table = trained["number"].more(10, 1)
    table["y"][6] = 1e200
    with pytest.raises(ranvier.RanvierError, match="row 7 holds a number too large"):
        trained["number"].model.evaluate(table)
