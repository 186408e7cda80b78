"""Each mistake gives one message or a working model, and never costs the previous model."""

import os
import signal
import subprocess

import numpy as np
import onnx
import pytest

import ranvier
from ranvier import RanvierError
from ranvier_proto.files import replacing
from serving import RANVIER
from tables import PENGUINS, command, mixed_table, write_csv


def refusal(*arguments):
    result = command(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert "Traceback" not in result.stderr and result.stderr.count("error:") == 1
    return result.stderr.splitlines()[-1]


@pytest.fixture(scope="module")
def model():
    return ranvier.train(PENGUINS, "species", effort="fast")


@pytest.fixture
def previous(model, tmp_path):
    """A model file that must be left as it was, with nothing beside it."""
    path = tmp_path / "models" / "model.onnx"
    path.parent.mkdir()
    model.save(path)
    yield path
    assert path.read_bytes() == model.content and list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target specis", "did you mean 'species'"),
        ("--target species --drop ilsand", "did you mean 'island'"),
        ("", "--target"),
        ("--target body_mass_g --optimizer sgd --learning-rate 1000", "diverged"),
    ],
)
def test_a_failed_run_names_its_cause(previous, flags, message):
    assert message in refusal("train", PENGUINS, "--out", previous, *flags.split())


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "empty"), ("x,y\n", "no rows"), ("x,y\n1,5\n2,5\n4,5\n", "'y'")],
)
def test_a_useless_table_is_refused(previous, tmp_path, text, message):
    (tmp_path / "data.csv").write_text(text)
    assert message in refusal("train", tmp_path / "data.csv", "--target", "y", "--out", previous)


def test_two_rows_give_a_working_model():
    table = {"x": [1.5, 2.5], "y": [10.5, 20.5]}
    np.testing.assert_allclose(ranvier.train(table, "y").predict(table)["y"], table["y"], atol=0.5)


def test_the_destination_is_checked_before_training(tmp_path):
    data = write_csv(tmp_path / "data.csv", mixed_table(30))
    for out, message in (
        (data, "overwrite the data"),
        (tmp_path, "folder"),
        (tmp_path / "a/b", "folder"),
    ):
        assert message in refusal("train", data, "--target", "y", "--out", out)


def test_an_interrupt_ends_training_at_once(previous):
    arguments = [
        "train",
        PENGUINS,
        "--target",
        "species",
        "--epochs",
        "10000000",
        "--out",
        previous,
    ]
    with subprocess.Popen([RANVIER, *arguments], stderr=subprocess.PIPE, text=True) as run:
        try:
            next(line for line in run.stderr if line.startswith("Task"))
            run.send_signal(signal.SIGINT)
            assert "Traceback" not in run.communicate(timeout=60)[1]
        finally:
            run.kill()
    assert run.returncode == 130


def test_a_write_that_fails_leaves_no_part(previous):
    with pytest.raises(RanvierError, match="No space"), replacing(previous) as file:
        file.write(b"half")
        raise OSError(28, os.strerror(28))


def rewritten(content, change):
    model = onnx.load_from_string(content)
    del model.metadata_props[1]
    change(model.metadata_props[0])
    return model.SerializeToString()


def flip_a_weight(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


def from_the_future(entry):
    entry.value = entry.value.replace('"format_version":1', '"format_version":99')


DAMAGE = {
    "cut short": (lambda content: content[: len(content) // 2], "damaged"),
    "empty": (lambda content: b"", "damaged"),
    "one bit": (flip_a_weight, "checksum"),
    "newer": (lambda content: rewritten(content, from_the_future), "upgrade Ranvier"),
    "manifest": (
        lambda content: rewritten(content, lambda e: setattr(e, "value", "{")),
        "manifest",
    ),
    "foreign": (lambda content: rewritten(content, lambda e: setattr(e, "key", "x")), "manifest"),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_a_damaged_model_is_refused(model, tmp_path, name):
    damage, message = DAMAGE[name]
    (path := tmp_path / "model.onnx").write_bytes(damage(model.content))
    with pytest.raises(RanvierError, match=rf"model\.onnx.*{message}"):
        ranvier.load(path)


def test_every_command_refuses_a_damaged_model(model, tmp_path):
    (path := tmp_path / "model.onnx").write_bytes(model.content[:1000])
    for name, *rest in (
        ("inspect",),
        ("predict", PENGUINS),
        ("evaluate", PENGUINS),
        ("serve", "--port", 0),
    ):
        assert "damaged" in refusal(name, path, *rest)


def test_names_cannot_steer_the_terminal(tmp_path):
    table = mixed_table(60)
    table["[bold]y\x1b[2J:smile:"] = table.pop("y")
    data, out = write_csv(tmp_path / "data.csv", table), tmp_path / "model.onnx"
    trained = command("train", data, "--target", list(table)[-1], "--out", out, "--effort", "fast")
    for result in (trained, command("inspect", out), command("evaluate", out, data)):
        assert "[bold]y\\x1b[2J:smile:" in result.stdout
        assert "\x1b" not in result.stdout + result.stderr
