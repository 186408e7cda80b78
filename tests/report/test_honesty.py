"""What a report says about rows that the model was trained on, and about its own uncertainty."""

import json

import numpy as np
import pytest

import ranvier
from forecasting.made_up import joined
from ranvier.evaluation import compare, evaluate
from ranvier.report import writing
from ranvier.report.uncertainty import add_uncertainty
from ranvier_trainer.options.data import ReadOptions
from report.running import run
from tables import PENGUINS, command, rows_of, write_csv


def overlap(model, table):
    return model.evaluate(table, details=False)["overlap"]


def test_training_data_is_named_and_earns_no_praise(each, tmp_path):
    numbers = each.model.evaluate(each.table, report=tmp_path / "page.html")
    assert (numbers["overlap"], numbers["on_training_data"]) == ("all", True)
    assert not any(finding["good"] for finding in numbers["findings"])
    assert "The model was trained on th" in (tmp_path / "page.html").read_text()
    assert each.numbers["overlap"] == "none found"
    assert "The model was trained on th" not in each.page.read_text()


@pytest.mark.parametrize("order", [1, -1])
def test_of_a_table_that_has_grown_only_the_new_rows_are_scored(trained, order):
    case = trained["number"]
    numbers = case.model.evaluate(joined(*[case.table, case.new][::order]))
    assert numbers["metrics"] == case.numbers["metrics"]
    assert numbers["caveats"][0] == "1,500 of 2,100 rows were trained on, and are left out"
    worst = [each["worst_rows"][0]["row"] for each in (numbers["targets"][0], case.target)]
    assert worst[0] - worst[1] == (1500 if order == 1 else 0)


def test_two_models_are_compared_on_the_rows_that_neither_saw(trained):
    case = trained["number"]
    longer = joined(case.table, case.new)
    newer = ranvier.train(longer, "y", hidden=4, epochs=1)
    both = compare(newer, case.model, joined(longer, case.more(50, 2)), ReadOptions())
    assert [each.scores.rows for each in both] == [50, 50]


def test_training_rows_are_suspected_when_shuffled_or_in_part(trained):
    case, order = trained["number"], np.random.default_rng(0).permutation(1500)
    half = rows_of(case.table, order[:750])
    for table in rows_of(case.table, order), half, joined(case.new, half):
        assert overlap(case.model, table) == "suspected"
    assert {overlap(case.model, case.more(3000, seed)) for seed in range(1, 30)} == {"none found"}


def test_rounded_values_are_not_mistaken_for_training_rows():
    header, *lines = (line.split(",") for line in PENGUINS.read_text().splitlines())
    table = dict(zip(header, np.array(lines).T, strict=True))
    model = ranvier.train(rows_of(table, slice(0, None, 2)), "species", hidden=2, epochs=1)
    assert overlap(model, rows_of(table, slice(1, None, 2))) == "none found"
    assert overlap(model, rows_of(table, slice(-2, None, -2))) == "suspected"


@pytest.mark.parametrize("kind", ["number", "series"])
def test_the_report_of_training_is_drawn_from_what_was_scored(trained, kind, tmp_path, monkeypatch):
    """The saved model has since learned those rows, and would look better on them."""
    case, seen, original = trained[kind], [], writing.report_evaluation
    monkeypatch.setattr(writing, "report_evaluation", lambda *given: seen.append(original(*given)))
    table = case.table | {
        "y": np.where(np.arange(len(case.table["y"])) == 3, np.nan, case.table["y"])
    }
    model = ranvier.train(table, report=tmp_path / "page.html", **case.options)
    (numbers,), main = seen, model.scores["metrics"][0]
    (target,) = numbers["targets"]
    assert numbers["overlap"] == "held out"
    assert target["importance"]["unshuffled"] == pytest.approx(main["value"], rel=1e-4)
    assert all(table["y"][row["row"] - 1] == row["actual"] for row in target.get("worst_rows", []))
    assert "learned from them afterwards" in (tmp_path / "page.html").read_text()


def ranges(model, table):
    evaluation = evaluate(model, table, ReadOptions())
    scores = evaluation.as_dict()["metrics"]
    add_uncertainty(scores, evaluation.cases())
    return np.array([[score[key] for key in ("low", "value", "high")] for score in scores])


@pytest.mark.parametrize("kind", ["number", "two"])
def test_the_ranges_hold_the_true_score_19_times_in_20(trained, kind):
    case = trained[kind]
    everyone = case.more(60_000, 9)
    truth = ranges(case.model, everyone)[:, 1]
    samples = [rows_of(everyone, slice(start, None, 200)) for start in range(200)]
    low, _, high = np.array([ranges(case.model, sample) for sample in samples]).transpose(2, 0, 1)
    assert ((low <= truth) & (truth <= high)).mean(axis=0) == pytest.approx([0.95] * 3, abs=0.045)


def test_rows_of_one_group_count_once(trained):
    case = trained["number"]
    table = case.table | {"patient": np.arange(1500) // 3}
    model = ranvier.train(table, "y", group="patient", hidden=4, epochs=1)
    once = case.more(100, 1) | {"patient": np.arange(100)}
    assert ranges(model, joined(*[once] * 9)) == pytest.approx(ranges(model, once))


def test_a_report_replaces_nothing_else_and_is_refused_before_the_work(trained, tmp_path):
    case = trained["number"]
    data = write_csv(tmp_path / "data.html", case.new)
    before = data.read_bytes()
    for report, message in (
        (data, "would overwrite"),
        (case.path, "such as report.html"),
        (tmp_path, "such as report.html"),
        (tmp_path / "absent" / "page.html", "folder is missing"),
    ):
        with pytest.raises(ranvier.RanvierError, match=message):
            case.model.evaluate(data, report=report)
        with pytest.raises(ranvier.RanvierError, match=message):
            ranvier.train(data, "no such column", report=report)
    assert data.read_bytes() == before


def test_train_writes_its_report_from_the_command_line(tmp_path):
    given = "--target", "sex", "--threshold", 0.4, "--effort", "fast", "--report", "page.html"
    result = command("train", PENGUINS, *given, cwd=tmp_path)
    assert result.stderr.endswith("Wrote penguins.onnx\nWrote page.html\n")
    assert "is the answer from a probability of 0.4" in (tmp_path / "page.html").read_text()
    described = json.loads(run("inspect", tmp_path / "penguins.onnx", "--json").stdout)
    assert described["decision_threshold"] == 0.4


def test_a_resumed_training_does_not_call_its_rows_unseen(trained, tmp_path):
    case = trained["number"]
    ranvier.train(case.table, resume=case.model, epochs=1, report=tmp_path / "page.html")
    verdict = (tmp_path / "page.html").read_text().split("</section>")[0]
    assert "if the saved one was trained on any of these rows" in verdict
