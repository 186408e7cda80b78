import shutil
import subprocess

import numpy as np
import pytest

from browser import open_page, static_site
from export.callers import STRICT
from export.hostile import TARGET
from serving import ROOT, need, program

# Upper case, a blank category, and an unseen one.
ROWS = (0, 4, 5)


def typed(rows, row):
    return {name: "" if cells[row] is None else str(cells[row]) for name, cells in rows.items()}


def probabilities(answers, row):
    return {name: cells[row] for name, cells in answers.items() if "_proba_" in name}


def test_the_c_program_answers_as_the_server_does(served, tmp_path):
    model, rows, answers = served["hostile"]
    model.export("c", tmp_path / "model.c")
    source, built = shutil.copy(ROOT / "examples/c/predict.c", tmp_path), tmp_path / "predict"
    checks = ["-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover"]
    subprocess.run([program("gcc"), *STRICT, *checks, source, "-o", built, "-lm"], check=True)
    for row in ROWS:
        pairs = [text for pair in typed(rows, row).items() for text in pair]
        quiet = {"ASAN_OPTIONS": "detect_leaks=0"}
        label, *lines = subprocess.check_output([built, *pairs], env=quiet).decode().splitlines()
        got = {name: float(value) for name, value in (line.rsplit(" = ", 1) for line in lines)}
        assert label == answers[TARGET][row]
        assert got == pytest.approx(probabilities(answers, row), abs=1e-5)
    refused = subprocess.run([built], capture_output=True, text=True, env=quiet)
    assert (refused.returncode, refused.stderr) == (2, "column 'input' is missing\n")


def test_the_page_answers_as_the_server_does(served, tmp_path):
    model, rows, answers = served["hostile"]
    need((ROOT / "examples/browser/node_modules").is_dir(), "onnxruntime-web")
    for name in ("index.html", "predict.js", "node_modules"):
        (tmp_path / name).symlink_to(ROOT / "examples/browser" / name)
    model.export("onnx-named", tmp_path / "model.onnx")
    columns = [column.name for column in model.manifest.inputs]
    with static_site(tmp_path) as url, open_page(url) as (page, problems):
        page.wait_for_selector("button:enabled")
        for row in ROWS:
            texts = [typed(rows, row)[name] for name in columns]
            fill = "(fields, texts) => fields.forEach((field, at) => (field.value = texts[at]))"
            page.locator("input").evaluate_all(fill, texts)
            page.locator("dl").evaluate("list => list.replaceChildren()")
            page.click("button")
            page.wait_for_selector("dd")
            label, *values = page.locator("dd").all_text_contents()
            expected = probabilities(answers, row)
            assert page.locator("dt").all_text_contents() == [TARGET, *expected]
            assert label == answers[TARGET][row]
            np.testing.assert_allclose([*map(float, values)], [*expected.values()], atol=1e-5)
        assert problems == []
