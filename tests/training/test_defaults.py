"""What training promises with no option but the target."""

import numpy as np
import pytest

import ranvier
from ranvier_trainer.tables.splits import split
from tables import metric, mixed_table, rows_of


@pytest.mark.parametrize("effort", ["fast", "default", "best"])
def test_error_comes_close_to_the_noise(effort):
    model = ranvier.train(mixed_table(), "y", drop="label", effort=effort)
    assert metric(model.evaluate(mixed_table(seed=1)), "rmse") < 0.42


def test_the_same_seed_gives_the_same_bytes_on_any_number_of_cores():
    one, two, other = (
        ranvier.train(mixed_table(300), "y", drop="label", seed=seed, threads=threads).content
        for seed, threads in ((5, 1), (5, 2), (6, 2))
    )
    assert one == two != other


def test_intervals_widen_where_the_noise_does():
    def table(rows, seed):
        rng = np.random.default_rng(seed)
        level, noise = rng.uniform(0, 1, (2, rows))
        return {"level": level, "noise": noise, "y": 9 * level + rng.normal(0, 0.1 + noise)}

    new = table(20_000, 1)
    results = ranvier.train(table(6000, 0), "y").predict(new)
    inside = (results["y_lower"] <= new["y"]) & (new["y"] <= results["y_upper"])
    width, quiet = results["y_upper"] - results["y_lower"], new["noise"] < 0.2
    assert 0.87 < inside.mean() < 0.93
    assert width[quiet].mean() < 0.5 * width[~quiet].mean()
    for order in (np.argsort(results["y"]), np.argsort(new["noise"])):
        assert min(fifth.mean() for fifth in np.split(inside[order], 5)) > 0.82


@pytest.mark.parametrize("level", [0.5, 0])
def test_the_interval_level_can_be_chosen(level):
    model = ranvier.train(mixed_table(4000), "y", drop="label", interval=level, effort="fast")
    if level:
        assert metric(model.evaluate(mixed_table(4000, 1)), "coverage") == pytest.approx(
            0.5, abs=0.07
        )
    else:
        assert list(model.predict(mixed_table(2))) == ["y", "warnings"]


@pytest.mark.parametrize("effort", ["fast", "default"])
def test_a_straight_line_is_followed_beyond_the_training_range(effort):
    rng = np.random.default_rng(0)
    x, other = rng.uniform(0, 10, (2, 2000))
    y = 3 * x - 40 + rng.normal(0, 0.3, 2000)
    model = ranvier.train({"x": x, "other": other, "y": y}, "y", effort=effort)
    predicted = model.predict({"x": [-5, 15], "other": [5, 5]})["y"]
    np.testing.assert_allclose(predicted, [-55, 5], atol=0.6)


def test_probabilities_match_how_often_things_happen():
    def table(rows, seed):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(rows, 6))
        chance = 1 / (1 + np.exp(-2 * x[:, 0] - x[:, 1] * x[:, 2]))
        return {f"x{n}": x[:, n] for n in range(6)} | {"won": rng.random(rows) < chance}

    new = table(20_000, 1)
    model = ranvier.train(table(5000, 0), "won")
    said = list(model.predict(new).values())[2]
    for tenth in np.split(np.argsort(said), 10):
        assert said[tenth].mean() == pytest.approx(new["won"][tenth].mean(), abs=0.05)


def test_the_score_is_not_flattered_by_memorised_noise():
    rng = np.random.default_rng(0)
    table = {f"x{n}": rng.normal(size=600) for n in range(40)} | {"y": rng.normal(size=600)}
    rmse = ranvier.train(table, "y").scores["metrics"][0]
    assert 0.97 < rmse["value"] / rmse["baseline"] < 1.1


def test_groups_keep_repeated_rows_from_flattering_the_score():
    rng = np.random.default_rng(0)
    people = {f"x{n}": rng.normal(size=200) for n in range(4)} | {"y": rng.normal(size=200)}
    person = np.repeat(np.arange(200), 10)
    table = rows_of(people, person) | {"person": person}
    table["x0"] = table["x0"] + rng.normal(0, 0.01, len(person))  # Alike, but no copies.
    mixed = ranvier.train(table, "y", drop="person", effort="fast")
    grouped = ranvier.train(table, "y", group="person", effort="fast")
    assert metric(mixed.scores, "rmse") < 0.5 < 0.7 < metric(grouped.scores, "rmse")


@pytest.mark.parametrize("seed", range(20))
def test_splits_are_disjoint_keep_groups_whole_and_share_rare_classes(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(40, 3000))
    groups = rng.integers(0, rows // 2, rows) if seed % 2 else np.arange(rows)
    classes = rng.integers(0, 2, rows)
    classes[np.unique(groups, return_index=True)[1][:3]] = 2
    splits = split(rows, classes, groups if seed % 2 else None, 3, rng)
    for member, (training, validation) in enumerate(splits.members):
        parts = training, validation, splits.test
        assert sorted(np.concatenate(parts)) == list(range(rows))
        assert sum(len(set(groups[part])) for part in parts) == len(set(groups))
        assert member or all(2 in classes[part] for part in parts)


def test_a_target_that_is_never_negative_gets_a_floor():
    x = np.linspace(0, 10, 300)
    table, far = {"x": x + np.sin(x * 50), "y": x}, {"x": [-8]}
    model = ranvier.train(table, "y", effort="fast")
    assert any("never negative" in note for note in model.notes)
    assert model.predict(far)["y"] == model.predict(far)["y_lower"] == 0
    assert ranvier.train(table, "y", effort="fast", bounds="none").predict(far)["y"] < -5


def test_values_near_a_billion_keep_their_detail():
    rng = np.random.default_rng(0)
    x = 1e9 + rng.uniform(0, 100, 1000)
    model = ranvier.train({"x": x, "y": 2 * x + 0.5}, "y", effort="fast")
    assert model.manifest.inputs[0].statistics.deviation == pytest.approx(x.std(), rel=1e-9)
    assert model.predict({"x": [1e9 + 30]})["y"][0] == pytest.approx(2e9 + 60.5, abs=0.5)


def test_a_column_of_many_categories_is_learned():
    rng = np.random.default_rng(0)
    shop, x = rng.integers(0, 300, 6000), rng.normal(size=6000)
    y = rng.normal(size=300)[shop] + x
    table = {"shop": np.array([f"s{n}" for n in shop], object), "x": x, "y": y}
    model = ranvier.train(table, "y")
    assert metric(model.scores, "rmse") < 0.3
    unseen = model.predict({"shop": ["new", None], "x": [1, 1]})
    assert abs(unseen["y"][0] - 1) < 0.7 and "new" in unseen["warnings"][0]


def test_absurd_inputs_give_finite_answers_and_a_warning():
    model = ranvier.train(mixed_table(300), "y", drop="label", effort="fast")
    results = model.predict(
        {"a": [3e38, -3e38], "b": [1e30, 0], "spare": [0, 0], "colour": ["red"] * 2}
    )
    assert all(np.isfinite(results[name]).all() for name in ("y", "y_lower", "y_upper"))
    assert all(results["warnings"])


def test_a_tiny_table_trains_on_every_row_and_says_so():
    table = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "xor": ["no", "yes", "yes", "no"]}
    model = ranvier.train(table, "xor", hidden=4)
    assert list(model.predict(table)["xor"]) == table["xor"]
    assert model.scores["metrics"] == [] and any("no score" in note for note in model.notes)


def test_a_stored_threshold_decides_the_label_and_the_accuracy():
    table = mixed_table(400)
    table["label"] = np.where(table["spare"] + table["b"] > 0, "yes", "no")
    model = ranvier.train(table, "label", drop=["y", "spare"], threshold=0.2, effort="fast")
    results = model.predict(table)
    assert ((results["label"] == "yes") == (results["label_proba_yes"] >= 0.2)).all()
    assert (results["label_proba_yes"][results["label"] == "yes"] < 0.5).any()
    assert metric(model.evaluate(table), "accuracy") == np.mean(results["label"] == table["label"])


def test_a_few_useful_columns_are_found_among_hundreds():
    x = np.random.default_rng(0).normal(size=(400, 2500))
    table = {f"x{n}": column for n, column in enumerate(x)} | {"y": np.sin(2 * x[0]) + x[1] * x[2]}
    rmse = ranvier.train(table, "y").scores["metrics"][0]
    assert rmse["value"] < 0.35 * rmse["baseline"]


def test_anomaly_detection_refuses_too_few_rows_to_set_its_threshold():
    with pytest.raises(ranvier.RanvierError, match="at least 20 rows"):
        ranvier.train(mixed_table(19), task="anomaly")
