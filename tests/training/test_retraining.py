"""The second month: `like`, `resume` and `evaluate --against`."""

import json

import numpy as np
import pytest

import ranvier
from ranvier import RanvierError
from ranvier.layers import Perceptron, Scaling, Unscaling
from tables import command, metric, mixed_table, names, write_csv


def with_new_colour(table):
    return table | {"colour": np.where(table["colour"] == "blue", "amber", table["colour"])}


def test_like_keeps_settings_column_order_and_category_indices():
    old = ranvier.train(
        mixed_table(300), "y", drop="label", hidden=5, bounds="40:60", epochs=9, seed=3
    )
    table = dict(reversed(with_new_colour(mixed_table(300, 1)).items()))
    new = ranvier.train(table, like=old, epochs=4)
    assert [each.name for each in new.manifest.inputs] == ["a", "b", "spare", "colour"]
    assert new.manifest.inputs[3].categories == [*old.manifest.inputs[3].categories, "amber"]
    assert (new.layers[2].neurons, new.layers[-1].limits()) == (5, [(40, 60)])
    assert (new.manifest.provenance.seed, new.manifest.training.curves[0].epochs[-1]) == (3, 4)


def test_like_repeats_a_run_to_the_byte_from_the_command_line(tmp_path):
    data = write_csv(tmp_path / "data.csv", mixed_table(200))
    command(
        "train",
        data,
        "--target",
        "y",
        "--drop",
        "label",
        "--effort",
        "fast",
        cwd=tmp_path,
        check=True,
    )
    command("train", data, "--like", "data.onnx", "--out", "again.onnx", cwd=tmp_path, check=True)
    assert (tmp_path / "again.onnx").read_bytes() == (tmp_path / "data.onnx").read_bytes()


def test_like_keeps_a_stack_of_layer_objects():
    layers = [Scaling("minmax"), Perceptron(3, "logistic"), Perceptron(1), Unscaling()]
    old = ranvier.train(mixed_table(200), "y", drop="label", layers=layers, epochs=2)
    new = ranvier.train(with_new_colour(mixed_table(200, 1)), like=old)
    assert names(new.layers) == names(old.layers)
    assert new.layers[2].weight.value.shape == (8, 3)


@pytest.mark.parametrize("stack", [{}, {"hidden": 24}])
def test_resume_goes_on_from_the_saved_weights(stack, tmp_path):
    def shifted(rows, seed):
        table = mixed_table(rows, seed)
        return table | {"y": table["y"] + table["b"]}

    ranvier.train(mixed_table(3000), "y", drop="label", out=tmp_path / "old.onnx", **stack)
    old, few = ranvier.load(tmp_path / "old.onnx"), shifted(80, 1)
    models = ranvier.train(few, resume=tmp_path / "old.onnx"), ranvier.train(few, like=old), old
    resumed, afresh, stale = (metric(each.evaluate(shifted(1000, 2)), "rmse") for each in models)
    assert resumed < 0.8 * min(afresh, stale)


def test_resume_says_what_the_saved_layers_cannot_learn():
    old = ranvier.train(mixed_table(200), "label", drop="y", effort="fast")
    table = with_new_colour(mixed_table(200, 1))
    resumed = ranvier.train(table, resume=old)
    assert any("'amber'" in note and "unknown" in note for note in resumed.notes)
    assert any("amber" in warning for warning in resumed.predict(table)["warnings"])
    with pytest.raises(RanvierError, match="new class 'odd'"):
        ranvier.train(
            table | {"label": np.where(table["a"] > 1, "odd", table["label"])}, resume=old
        )
    with pytest.raises(RanvierError, match="leave out `hidden`"):
        ranvier.train(table, resume=old, hidden=3)


def test_against_fails_a_worse_model_and_refuses_its_training_file(tmp_path):
    seen = write_csv(tmp_path / "seen.csv", mixed_table(600))
    new = write_csv(tmp_path / "new.csv", mixed_table(600, 1))
    good, poor, other = (tmp_path / f"{name}.onnx" for name in ("good", "poor", "other"))
    ranvier.train(seen, "y", drop="label", effort="fast", out=good)
    ranvier.train(seen, "y", drop="label", hidden=0, epochs=5, out=poor)
    ranvier.train(seen, "label", drop="y", hidden=0, epochs=1, out=other)
    assert command("evaluate", good, new, "--against", poor).returncode == 0
    assert command("evaluate", poor, new, "--against", good, "--tolerance", 50).returncode == 0
    worse = command("evaluate", poor, new, "--against", good, "--json")
    assert (worse.returncode, json.loads(worse.stdout)["worse"]) == (1, True)
    for data, against, message in (seen, poor, "training data"), (new, other, "same task"):
        refused = command("evaluate", good, data, "--against", against)
        assert refused.returncode == 2 and message in refused.stderr
