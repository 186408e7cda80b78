"""The page, in Chromium."""

import matplotlib
import numpy as np
import pytest

import ranvier
from browser import open_page
from ranvier.report.wording import figure
from report.hostile import LABELS, LONG, MATH, SCRIPT, TASKS, hostile_table
from tables import rows_of

CLASSES = ["Confusion", "ROC", "Precision and recall", "Lift", "Calibration", "trade-off"]
PARTS = {
    "number": ["Predicted against actual", "Residuals", "Interval coverage", "The worst rows"],
    "two": CLASSES,
    "three": CLASSES,
    "anomaly": ["Scores", "The most unusual rows"],
    "series": ["Forecasts against what happened", "Error by step", "Interval coverage by step"],
}
ALWAYS = [
    "Permutation importance",
    "Response curves",
    "Drift",
    "Layers",
    "Learning curve",
    "column",
]

# What a reader would see as broken: text outside its card, labels on one another, empty charts.
FLAWS = """() => {
    const flaws = [], box = each => each.getBoundingClientRect();
    if (document.documentElement.scrollWidth > innerWidth) flaws.push("the page scrolls sideways");
    for (const svg of document.querySelectorAll("svg")) {
        const card = box(svg.closest(".card") ?? svg.closest("figure"));
        const title = svg.closest("figure").querySelector("h3").innerText;
        const texts = [...svg.querySelectorAll("text")];
        if (!texts.length || box(svg).height < 50) flaws.push("an empty chart");
        texts.forEach((text, at) => {
            const a = box(text);
            if (a.left < card.left || a.right > card.right) flaws.push(`cut: ${text.textContent}`);
            for (const b of texts.slice(0, at).map(box)) {
                const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
                const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
                if (across > 1 && down > 4) flaws.push(`overlaid: ${text.textContent} in ${title}`);
            }
        });
    }
    for (const each of document.querySelectorAll("script, img, link[rel=stylesheet], [onclick]"))
        flaws.push(each.outerHTML);
    for (const link of document.querySelectorAll("a"))
        if (!document.querySelector(link.hash)) flaws.push(`dead link: ${link.hash}`);
    return flaws.concat(document.body.innerText.match(/\\b(nan|None|undefined)\\b/g) ?? []);
}"""


@pytest.fixture(scope="module")
def browse():
    with open_page("about:blank") as (page, problems):

        def opened(path):
            page.goto(path.as_uri())
            for width in 400, 1200:
                page.set_viewport_size({"width": width, "height": 900})
                assert (page.evaluate(FLAWS), problems) == ([], [])
            return page

        yield opened


def test_each_task_has_its_charts_and_the_numbers_of_the_json(each, browse):
    page = browse(each.page)
    headings = " ".join(page.locator("h2, h3").all_inner_texts())
    assert [part for part in PARTS[each.kind] + ALWAYS if part not in headings] == []
    for name, score in each.scores.items():
        card = page.inner_text(f"[data-metric={name}]")
        keys = {"value", "low", "high", "baseline"} & score.keys()
        assert all(figure(score[key], name) in card for key in keys)
    assert each.model.manifest.training.curves[0].stop_reason in page.inner_text("#network")
    assert "Perceptron" in page.inner_text(".diagram")
    if confusion := each.target.get("confusion"):
        cells = page.locator(".confusion tbody td").all_inner_texts()
        assert list(map(int, cells)) == np.ravel(confusion["rows"]).tolist()


@pytest.mark.parametrize("task", TASKS)
def test_hostile_names_stay_text(task, browse, tmp_path):
    model = ranvier.train(hostile_table(), effort="fast", **TASKS[task])
    with matplotlib.rc_context({"text.usetex": True}):  # A user's own setting.
        model.evaluate(hostile_table(600, 1, shift=2), report=tmp_path / "page.html")
    page = browse(tmp_path / "page.html")
    columns = page.inner_text("#columns")
    assert all(name in columns for name in (SCRIPT, MATH, LONG, r"温度\u202e\x1b[31m end"))
    assert set(LABELS[1:]) <= set(page.locator("svg text").all_text_contents())
    if task == "classification":
        assert page.locator("#inputs-1 .legend li").all_inner_texts() == sorted(LABELS)


def test_many_classes_and_columns_make_a_page_of_bounded_size(browse, tmp_path):
    values = np.random.default_rng(0).normal(size=(200, 1500))
    labels = [f"class {rank // 10}" for rank in values[0].argsort().argsort()]
    table = {f"c{at}": each for at, each in enumerate(values)} | {"y": np.array(labels)}
    model = ranvier.train(rows_of(table, slice(1000)), "y", hidden=4, epochs=3)
    model.evaluate(table, report=tmp_path / "page.html")
    page = browse(tmp_path / "page.html")
    assert "The 30 commonest of 150 classes" in page.inner_text("main")
    assert page.evaluate("document.body.scrollHeight") < 7000
    assert (tmp_path / "page.html").stat().st_size < 1e6
    page.click("#columns summary")
    assert "c199" in page.inner_text("#columns")


@pytest.mark.parametrize("y", [[2, 4.1, 6, 8.5], list("abba")])
def test_a_tiny_table_and_a_single_row_have_pages_too(y, browse, tmp_path):
    table = {"x": [0, 3, 1, 1.5], "z": [0, 1, 0, 1], "y": y}
    model = ranvier.train(table, "y", hidden=2, epochs=5, report=tmp_path / "trained.html")
    assert "too few rows to hold any out" in browse(tmp_path / "trained.html").inner_text("main")
    model.evaluate(
        rows_of({k: np.array(v) for k, v in table.items()}, [1]), report=tmp_path / "one.html"
    )
    assert "only 1 row scored" in browse(tmp_path / "one.html").inner_text("main")


def test_several_series_with_zones_and_one_step_ahead(browse, tmp_path):
    hours = np.tile(np.arange(200), 4)
    noise = np.random.default_rng(0).normal(size=800)
    table = {
        "time": [f"{np.datetime64('2024-01-01T00:00') + 60 * hour}+05:30" for hour in hours],
        "<shop>": np.repeat(LABELS[:4], 200),
        "y": (10 + np.sin(hours * np.pi / 12) + noise / 5) * np.repeat([1, 1e6, 10, 100], 200),
    }
    given = {"time": "time", "series": "<shop>", "horizon": 1, "lags": 24, "effort": "fast"}
    ranvier.train(table, "y", report=tmp_path / "page.html", **given)
    titles = browse(tmp_path / "page.html").locator("#errors-1 h3").all_inner_texts()
    assert titles[:3:2] == [f"<shop>: {LABELS[1]}", f"<shop>: {LABELS[0]}"]


def test_the_scores_of_many_targets_share_a_table(browse, tmp_path):
    table = dict(zip("xabcdef", np.random.default_rng(0).normal(size=(7, 300)), strict=True))
    model = ranvier.train(rows_of(table, slice(150)), list("abcdef"), hidden=2, epochs=1)
    last = model.evaluate(table, report=tmp_path / "page.html")["metrics"][-1]
    page = browse(tmp_path / "page.html")
    cells = page.locator("#verdict tr").last.locator("td").all_inner_texts()
    assert cells[:3] == ["f", "interval coverage", figure(last["value"], "coverage")]
    assert "Charts are drawn for 4 of the 6 targets" in page.inner_text("main")
