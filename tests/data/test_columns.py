"""What training decides about each column, and what it says of it."""

import numpy as np
import pytest

from ranvier_proto.errors import RanvierError
from ranvier_proto.manifest import task_name

RANDOM = np.random.default_rng(0)
ROWS = 60
X, Y = RANDOM.normal(size=(2, ROWS))


def cycle(*cells):
    return [cells[row % len(cells)] for row in range(ROWS)]


def as_file(columns):
    rows = zip(*([name, *cells] for name, cells in columns.items()), strict=True)
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("form", [dict, as_file])
@pytest.mark.parametrize(
    ("name", "cells", "decision"),
    [
        ("rooms", cycle(1, 2, 3), "number, 1 to 3"),
        ("step", list(range(ROWS)), "number, 0 to 59"),
        ("paid", list(range(ROWS)), "number"),
        ("share", cycle("5%", "12.5%"), "number, 0.05 to 0.125"),
        ("size", cycle("1.5", "NA", "None", "2"), "number, 1.5 to 2; 30 blank"),
        ("area", cycle("02134", "10001"), "category, 2 values: '02134', '10001'"),
        ("zip", cycle(94103, 10001), "category, 2 values: '10001', '94103'"),
        ("store_id", cycle(10, 9), "category, 2 values: '9', '10'"),
        ("kids", cycle(0, 1, 2, "3+"), "category, 4 values"),
        ("member", cycle("yes", "No", "YES ", "yes"), "category, 2 values: 'No', 'yes'"),
        ("garage", cycle("None", "Single", "NA"), "category, 2 values: 'None', 'Single'; 20 blank"),
        ("ticked", cycle("x", ""), "category, 1 value: 'x'; 30 blank"),
        ("letter", cycle(*"abcdefABCDEF"), "category, 12 values"),
        ("version", cycle("1.2.10", "1.3.11"), "category"),
        ("start", cycle("08:30", "17:15"), "category"),
        ("month", cycle("2020-01", "2021-07"), "date"),
        ("CustomerID", list(range(500, 500 + ROWS)), "left out: an id"),
        ("row", list(range(ROWS)), "left out: an id"),
        ("code", [f"A{row}" for row in range(ROWS)], "left out: an id"),
        ("remark", [f"said {row} times" for row in range(ROWS)], "left out: free text"),
        ("same", cycle(4), "left out: constant"),
        ("void", cycle("", "NA"), "left out: empty"),
    ],
)
def test_each_column_gets_a_line_with_its_kind(load, form, name, cells, decision):
    notes = load(form({name: cells, "x": X, "y": Y})).notes
    assert " ".join(notes[1].split()).startswith(f"{name} {decision}")


def test_options_overrule_the_kind(load):
    table = {"a": cycle(1, 2), "id": list(range(ROWS)), "b": cycle("01", "12"), "x": X, "y": Y}
    dataset = load(table, categorical=["A"], numeric=["id", "b"], drop=["x"])
    np.testing.assert_array_equal(dataset.inputs[:2], [[0, 0, 1], [1, 1, 12]])
    assert [(c.name, c.reason) for c in dataset.manifest.left_out] == [("x", "dropped")]


@pytest.mark.parametrize("cells", [list(X.round(2)), cycle(1, 2, 3)])
def test_a_stray_word_among_numbers_is_named(load, cells):
    table = {"age": [*cells[:16], "twelve", *cells[17:]], "y": Y}
    with pytest.raises(RanvierError, match=r"'age'.*row 17 holds 'twelve'.*--missing"):
        load(as_file(table))
    assert "twelve" in load(table, categorical=["age"]).manifest.inputs[0].categories


@pytest.mark.parametrize(
    "labels", [["no", "yes"], ["007", "7", "08"], ["F", "T"], ["0.0", "1.0"], ["-1", "+1"]]
)
def test_labels_stay_as_typed(load, labels):
    dataset = load(as_file({"x": X, "y": cycle(*labels)}))
    classes = dataset.manifest.targets[0].categories
    assert [classes[int(index)] for index in dataset.targets[:, 0]] == cycle(*labels)


def test_a_category_that_is_written_like_a_blank_can_be_kept(load):
    content = as_file({"x": X, "y": cycle("EU", "NA", "AS")})
    dropped = load(content)
    assert len(dropped.inputs) == 40
    assert any("Left out 20 rows" in note and "--not-missing" in note for note in dropped.notes)
    kept = load(content, not_missing=["NA"])
    assert (len(kept.inputs), kept.manifest.targets[0].categories) == (60, ["AS", "EU", "NA"])


@pytest.mark.parametrize(
    ("cells", "task"),
    [
        (Y, "approximation"),
        (cycle(2, 4), "classification"),
        (cycle(*range(10)), "classification"),
        (cycle(100, 250, 900), "approximation"),
        (cycle(*range(25)), "approximation"),
        (cycle(True, False), "classification"),
    ],
)
def test_the_task_is_inferred(load, cells, task):
    assert task_name(load({"x": X, "y": cells}).manifest) == task


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ({"x": X, "price": Y}, {"target": "prize"}, "did you mean 'price'"),
        ({"x": X, "y": Y}, {"target": []}, "--target"),
        ({"x": X, "y": Y}, {"task": "clasification"}, "did you mean 'classification'"),
        ({"x": X, "y": Y}, {"task": "classification"}, "--task approximation"),
        ({"x": X, "y": Y}, {"drop": ["y"]}, "both the target and dropped"),
        ({"x": X, "w": X, "y": Y}, {"weight": "w"}, "weights of 0 or more"),
        ({"x": X, "y": cycle("a")}, {}, "only one class"),
        ({"x": X, "y": cycle(3.5)}, {}, "is 3.5 in every row"),
        ({"x": X, "y": cycle(None)}, {}, "blank in every row"),
        ({"x": X, "y": cycle("a", "b")}, {"task": "regression"}, "row 1 holds 'a'"),
        ({"x": cycle(1), "y": Y}, {}, "no column is left.*'x' is constant"),
        ({"x": [1, np.inf], "y": [1, 2]}, {}, "row 2 holds 'inf'"),
        ({"x": [f"{x:.2f} kg" for x in X], "y": Y}, {}, "remove the unit"),
        ({"x": [1, 1e300], "y": [1, 2]}, {}, "numbers up to"),
        ({"x": [1], "y": [1, 2]}, {}, "'y' has 2 rows"),
        (np.ones((3, 2)), {}, "column1 to column2"),
        (np.ones(3), {}, "2-D array"),
    ],
)
def test_a_table_that_cannot_train_says_why(load, table, options, message):
    with pytest.raises(RanvierError, match=message):
        load(table, **options)


def test_a_likely_marker_is_pointed_out_but_a_real_value_is_not(load):
    marked, real = np.abs(X) * 50, (X * 400).round()
    marked[:5] = real[:5] = -200
    table = {"marked": marked, "real": real, "y": Y}
    assert ["'marked'" in note for note in load(table).notes if "--missing=-200" in note] == [True]
    assert np.isnan(load(table, missing=["-200"]).inputs[:5]).all()


@pytest.mark.parametrize(
    ("target", "leak"),
    [
        (Y, Y * 1.19 + 3),
        (np.where(Y > 0, "up", "down"), Y),
        (np.where(Y > 0, "up", "down"), np.where(Y > 0, "a", "b")),
    ],
)
def test_only_the_column_that_gives_the_target_away_is_warned_of(load, target, leak):
    table = {"noise": X, "useful": X + Y, "tone": cycle("a", "b"), "leak": leak, "y": target}
    assert ["'leak'" in note for note in load(table).notes if "away" in note] == [True]


def test_statistics_are_exact_near_a_billion_where_inputs_become_float64(load):
    steps = RANDOM.integers(0, 90, 100_000)
    dataset = load({"x": steps + 1e9, "y": steps * 0.5})
    statistics = dataset.manifest.inputs[0].statistics
    assert statistics.mean - 1e9 == pytest.approx(steps.mean(), abs=1e-6)
    assert statistics.deviation == pytest.approx(steps.std(), rel=1e-12)
    bins = np.searchsorted(statistics.edges, steps + 1e9)
    assert list(statistics.counts) == np.bincount(bins).tolist()
    np.testing.assert_array_equal(dataset.inputs[:, 0] - 1e9, steps)
    assert load({"x": steps * 1e7, "y": steps * 0.5}).inputs.dtype == np.float32


def test_only_the_most_frequent_categories_are_kept(load):
    cells = [f"c{index}" for index in range(12_000)] * 2 + ["c11999"]
    dataset = load({"x": cells, "y": RANDOM.normal(size=len(cells))})
    categories = dataset.manifest.inputs[0].categories
    assert (len(categories), categories[int(dataset.inputs[-1, 0])]) == (10_000, "c11999")
    assert (dataset.inputs == -1).sum() == 4000


def test_like_keeps_columns_kinds_and_indices(load):
    old = load(
        {"tone": cycle("m", "z"), "n": cycle(1, 2), "x": X, "y": cycle("b", "c")}, categorical=["n"]
    )
    table = {
        "new": Y,
        "X": cycle(1),
        "n": cycle(2, 0),
        "tone": cycle("Z", "a"),
        "y": cycle("c", "a"),
    }
    new = load(table, target=[], like=old.manifest)
    inputs = {column.name: column.categories for column in new.manifest.inputs}
    assert list(inputs.items()) == [("tone", ["m", "z", "a"]), ("n", ["1", "2", "0"]), ("x", [])]
    assert new.manifest.targets[0].categories == ["b", "c", "a"]
    np.testing.assert_array_equal(np.c_[new.inputs, new.targets][:2], [[1, 1, 1, 1], [2, 2, 1, 2]])


def test_weights_and_groups_follow_the_rows_that_remain(load):
    table = {"x": X[:5], "w": [1, 2, 3, 4, 5], "g": ["a", "b", "A", None, None]}
    dataset = load(table | {"y": [1.5, None, 2, 3, 4]}, weight="w", group="g")
    assert dataset.weights.tolist() == [1, 3, 4, 5]
    assert dataset.groups[0] == dataset.groups[1] and len(set(dataset.groups)) == 3
    assert dataset.inputs.shape == (4, 1)


def test_anomaly_detection_has_no_target(load):
    assert load({"x": X}, target=[], task="anomaly").targets.shape == (ROWS, 0)
