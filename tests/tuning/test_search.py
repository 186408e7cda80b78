"""What `tune` promises. The networks are tiny, and trials run in this process unless it matters."""

import json
import os
import signal
import subprocess
import time

import numpy as np
import pytest

import ranvier
from ranvier import RanvierError
from ranvier_proto.manifest import plain_values
from ranvier_trainer.data.table import read_table
from ranvier_trainer.networks.job import Job
from ranvier_trainer.options.training import TrainOptions
from ranvier_trainer.options.tuning import TuneOptions
from ranvier_trainer.tasks import fit_table
from ranvier_trainer.tuning import series, tables
from ranvier_trainer.tuning.trials import Trial
from ranvier_trainer.tuning.validation import Outcome
from serving import RANVIER, eventually
from tables import metric, mixed_table, write_csv

# So few epochs that the default is easy to beat.
BRIEF = {"drop": "label", "effort": "fast", "epochs": 3}
TABLE = mixed_table(500)
STEPS = np.arange(400)
NOISE = np.random.default_rng(0).normal(0, 0.3, (2, 400))
SERIES = {"y": np.sin(STEPS / 2) + NOISE[0], "noise": NOISE[1]}
AHEAD = {"horizon": 3, "season": 1, "effort": "fast", "epochs": 1}


def tune(table=TABLE, target="y", **options):
    usual = {"trials": 4, "folds": 2, "threads": 1} | (AHEAD if "noise" in table else BRIEF)
    return ranvier.tune(table, target, **usual | options)


def settings(model):
    return plain_values(model.manifest.provenance.settings)


def folds_in(study):
    return [json.loads(line) for line in study.read_text().splitlines()[1:]]


def losses_in(study):
    return sorted((json.dumps(e["settings"]), e["fold"], e["losses"]) for e in folds_in(study))


def default_run(table, options):
    options = TrainOptions(target="y", **options)
    return fit_table(read_table(table, options), Job(options))


def test_the_winner_is_better_on_new_rows_and_is_an_ordinary_model(tmp_path):
    model = tune(trials=14, folds=3, width=48, out=tmp_path / "m.onnx")
    new = mixed_table(1000, seed=9)
    default = ranvier.train(TABLE, "y", width=48, **BRIEF)
    errors = [metric(each.evaluate(new, details=False), "rmse") for each in (model, default)]
    assert errors[0] < 0.8 * errors[1]
    assert ranvier.train(TABLE, "y", **settings(model)).content == model.content
    assert ranvier.train(TABLE, like=model).content == model.content
    assert settings(model)["width"] == 48 and "label" in settings(model)["drop"]
    folds = folds_in(tmp_path / "m.study")
    assert not any("width" in fold["settings"] for fold in folds)
    assert any(" pruned" in note for note in model.notes) and len(folds) < 15 * 3


def test_without_a_better_trial_the_default_is_returned():
    fixed = {"learning_rate": 1e-12, "hidden": 3, "components": 2, "dropout": 0.1}
    model = tune(**fixed)
    assert model.content == ranvier.train(TABLE, "y", **BRIEF, **fixed).content
    assert "no trial was clearly better" in model.notes[-1]


def test_a_gain_that_could_be_chance_does_not_count():
    def trial(*losses):
        return Trial(1, {}, outcomes=[Outcome(list(losses), 0, [])])

    default = trial(1, 1, 1, 1)
    assert trial(0.9, 0.91, 0.89, 0.9).sure_gain(default) > 0.05
    assert trial(0.2, 1.5, 0.4, 1.5).sure_gain(default) < 0


def test_the_rows_of_the_closing_score_choose_nothing(tmp_path):
    held = default_run(TABLE, BRIEF).held_out.rows
    spoiled = TABLE | {"y": TABLE["y"] + 100 * np.isin(np.arange(500), held)}
    first, second = tune(study=tmp_path / "a"), tune(spoiled, study=tmp_path / "b")
    assert losses_in(tmp_path / "a") == losses_in(tmp_path / "b")
    assert settings(first) == settings(second) and "learning_rate" in settings(first)
    assert metric(second.scores, "mae") > 95


def test_the_steps_of_the_backtest_choose_nothing(tmp_path, monkeypatch):
    held = default_run(SERIES, AHEAD).held_steps
    start = int(held.grid.ticks[held.origins[0]]) + 1
    runs, train = [], series.train_forecaster

    def watched(table, job, split):
        runs.append((split, train(table, job, split)))
        return runs[-1][1]

    monkeypatch.setattr(series, "train_forecaster", watched)
    tune(SERIES, study=tmp_path / "a", trials=3)
    tune(SERIES | {"y": SERIES["y"] - 50 * (start <= STEPS)}, study=tmp_path / "b", trials=3)
    assert losses_in(tmp_path / "a") == losses_in(tmp_path / "b")
    for (training, stopping, scored), _ in runs:
        assert (
            training.stop <= stopping.start < stopping.stop <= scored.start < scored.stop <= start
        )
    lags = held.grid.layout.lags
    assert {run.manifest.forecast.lags for _, run in runs} == {lags, 2 * lags}
    assert {len(run.manifest.inputs) for _, run in runs} == {1, 2}
    longer = default_run(SERIES, AHEAD | {"lags": 2 * lags, "min_history": lags}).held_steps
    assert longer.grid.ticks[longer.origins].tolist() == held.grid.ticks[held.origins].tolist()


def test_a_group_is_never_on_both_sides_of_a_fold(monkeypatch):
    trained, train = [], tables.train_on_table

    def watched(data, job):
        trained.append(np.unique(data.groups, return_counts=True))
        return train(data, job)

    monkeypatch.setattr(tables, "train_on_table", watched)
    tune(TABLE | {"patient": np.arange(500) % 50}, "label", group="patient", drop="y", trials=1)
    assert all((counts == 10).all() for _, counts in trained)
    (one, _), (other, _) = trained[:2]
    assert not set(one) & set(other) and 40 < len(one) + len(other) < 50


def test_the_least_used_columns_are_the_ones_left_out(tmp_path):
    rng = np.random.default_rng(0)
    table = {f"x{index}": rng.normal(size=400) for index in range(8)}
    table["y"] = 3 * table["x5"] + rng.normal(size=400)
    tune(table, drop=(), trials=12, study=tmp_path / "s", width=16, depth=1, batch_size=64)
    dropped = [fold["settings"].get("drop", []) for fold in folds_in(tmp_path / "s")]
    assert any(dropped) and not any("x5" in names for names in dropped)


def test_a_study_serves_only_the_same_data_and_options(tmp_path):
    study = tmp_path / "s"
    first = tune(study=study, trials=1)
    record = study.read_bytes()
    again = tune(study=study, trials=1)
    assert again.content == first.content and study.read_bytes() == record
    one_cell = TABLE | {"a": np.where(np.arange(500) == 0, 0.5, TABLE["a"])}
    for table, options in (one_cell, {}), (TABLE, {"seed": 1}), (TABLE, {"loss": "absolute"}):
        before = len(folds_in(study))
        notes = tune(table, study=study, trials=1, **options).notes
        assert any("starts afresh" in note for note in notes) and len(folds_in(study)) == before + 4
    assert study.read_bytes().startswith(record)


def test_an_interrupted_run_goes_on_to_the_same_model(tmp_path):
    """Stopped while trials run in two processes; finished in one."""
    data, study = write_csv(tmp_path / "data.csv", TABLE), tmp_path / "data.study"
    flags = [word for name, value in BRIEF.items() for word in (f"--{name}", str(value))]
    words = [RANVIER, "tune", data, "--target", "y", "--folds", "2", "--threads", "2", *flags]
    pipes = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(words, cwd=tmp_path, **pipes) as run:
        try:
            eventually(lambda: study.exists() and study.read_text().count("\n") > 6)
        finally:
            os.killpg(run.pid, signal.SIGINT)
        # This ends only once the workers, which share the pipe, have ended too.
        assert "Traceback" not in run.communicate(timeout=60)[1]
    assert run.returncode and not (tmp_path / "data.onnx").exists()
    with study.open("a") as file:
        file.write('{"study": "cut sho')
    common = {"trials": 8, "folds": 2, "threads": 1} | BRIEF
    resumed = ranvier.tune(data, "y", study=study, **common)
    assert any(note.startswith("going on from") for note in resumed.notes)
    assert resumed.content == ranvier.tune(data, "y", **common).content


def test_the_budget_ends_trials_that_would_never_end(monkeypatch):
    """By a clock that only the trials move."""
    now, train = [0.0], tables.train_on_table

    def slow(data, job):
        while job.options.learning_rate:
            now[0] = min(now[0] + 20, 599)
            time.sleep(0.001)
            job.progress(0)
        now[0] += 1
        return train(data, job)

    monkeypatch.setattr(tables, "train_on_table", slow)
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    model = tune(budget="10m")
    assert now[0] == 599 and "the budget allowed no trial" in model.notes[-1]
    assert model.content == ranvier.train(TABLE, "y", **BRIEF).content


@pytest.mark.parametrize(
    ("text", "seconds"), [("10m", 600), ("1h30m", 5400), ("1.5 h", 5400), ("90", 90), (2.5, 2.5)]
)
def test_a_budget_is_read(text, seconds):
    assert TuneOptions(budget=text).seconds == seconds


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        *((TABLE, {"budget": bad}, "such as 90s") for bad in ("soon", "0s", "10ms", -5, None)),
        (TABLE, {"budgt": 1}, "did you mean 'budget'"),
        (TABLE, {"folds": 1}, "from 2 to 20"),
        (TABLE, {"task": "anomaly"}, "no target"),
        (TABLE, {"study": __file__}, "is not a study"),
        (TABLE, {"study": "a.onnx", "out": "a.onnx"}, "overwrite the study"),
        (TABLE, {"group": "colour"}, "needs 6 groups"),
        (mixed_table(30), {}, "needs 50 rows"),
        ({name: v[:24] for name, v in SERIES.items()}, {"folds": 5}, "too short for 5 folds"),
    ],
)
def test_a_mistake_is_named(table, options, message):
    with pytest.raises(RanvierError, match=message):
        tune(table, **options)
