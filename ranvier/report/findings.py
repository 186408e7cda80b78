"""The numbers in words: what speaks for the model, and what against."""

from collections.abc import Iterator
from typing import TypeAlias

from ranvier.report.cases import Numbers
from ranvier.report.wording import counted, listed, metric_name, number, percent

# Whether it is good news, and the sentence.
Finding: TypeAlias = tuple[bool, str]

_FEW_ROWS = 100
# Gaps in coverage and in calibration below this do not matter, however sure they are.
_SMALL_GAP = 0.03
_MAIN_ERRORS = {"approximation": "rmse", "classification": "log_loss", "forecasting": "mae"}


def findings(numbers: Numbers) -> list[Numbers]:
    """Warnings first."""
    if not (rows := numbers["rows"]):
        return [{"good": False, "text": "There were too few rows to hold any out for a score."}]
    found = list(_on_scores(numbers))
    for target in numbers["targets"]:
        if "classes" in target:
            found += _on_classes(target)
    if numbers["overlap"] in ("all", "suspected"):
        # Doing well on rows that it has learned speaks for no model.
        found = [(good, text) for good, text in found if not good]
        found.insert(0, (False, "These figures do not show how the model does on new data"))
    if numbers["overlap"] in ("none found", "suspected"):
        found += _on_drift(numbers["drift"])
    if rows < _FEW_ROWS:
        scored = counted(rows, "value" if "backtest" in numbers else "row")
        found.append((False, f"With only {scored} scored, every figure is rough"))
    return [{"good": good, "text": f"{text}."} for good, text in sorted(found, key=lambda f: f[0])]


def _on_scores(numbers: Numbers) -> Iterator[Finding]:
    for entry in numbers.get("backtest", {}).get("targets", []):
        yield entry["better"], f"The forecast of {entry['target']} is {entry['verdict']}"
    for score in numbers["metrics"]:
        is_main = score["name"] == _MAIN_ERRORS.get(numbers["task"])
        if is_main and "backtest" not in numbers:
            yield _on_error(score)
        if score.get("low") is None:
            continue
        if is_main and numbers["overlap"] == "none found":
            yield from _beside_training(score, numbers["training"]["scores"])
        elif "aim" in score:
            yield (_on_coverage if score["name"] == "coverage" else _on_flags)(score)


def _subject(score: Numbers) -> str:
    return f"The {metric_name(score['name'])} of {score['target']}"


def _on_error(score: Numbers) -> Finding:
    subject = _subject(score)
    gain, least, rival = score.get("gain") or 0, score.get("gain_low"), score["baseline_name"]
    if gain <= 0.01:
        return False, f"{subject} is no better than the baseline's ({rival})"
    said = f"{subject} is {percent(gain, 0 if gain < 0.99 else 1)} below the baseline's ({rival})"
    if least is None or least <= 0:
        return False, f"{said}, but that could be chance"
    return True, f"{said}, which is more than chance"


def _beside_training(score: Numbers, earlier: Numbers) -> Iterator[Finding]:
    for then in earlier["metrics"]:
        if (then["name"], then["target"]) != (score["name"], score["target"]):
            continue
        # The earlier score is uncertain too, the more so for having had few rows.
        factor = 1 + max(3 / earlier["rows"] ** 0.5, 0.2)
        held_out = f"the {number(then['value'])} that was held out in training"
        if score["low"] > then["value"] * factor:
            yield False, f"{_subject(score)} is well above {held_out}"
        elif score["high"] < then["value"] / factor:
            yield (
                False,
                f"{_subject(score)} is well below {held_out}: check that these rows are new",
            )


def _on_coverage(score: Numbers) -> Finding:
    aim, value = score["aim"], score["value"]
    said = f"The {aim * 100:g}% intervals of {score['target']} hold {percent(value)} of outcomes"
    if abs(value - aim) < _SMALL_GAP:
        return True, said
    if score["low"] <= aim <= score["high"]:
        return True, f"{said}, which is within chance of their aim"
    return False, f"{said}: they are too {'wide' if value > aim else 'narrow'}"


def _on_flags(score: Numbers) -> Finding:
    said = f"{percent(score['value'])} of the rows are flagged"
    # The threshold is itself an estimate, from few unusual rows.
    if score["low"] > 2 * score["aim"]:
        return False, f"{said}, well above the {percent(score['aim'])} expected of usual rows"
    return True, f"{said}, which is not clearly above the {percent(score['aim'])} expected"


def _on_classes(target: Numbers) -> Iterator[Finding]:
    if missed := [each["name"] for each in target["classes"] if each["recall"] == 0]:
        yield False, f"The model found no row of {listed(missed)}"
    calibration = target["calibration"]
    bins = zip(*(calibration[key] for key in ("predicted", "low", "high", "rows")), strict=True)
    off = sum(rows for said, low, high, rows in bins if not low <= said <= high)
    gap = f"off by {calibration['error'] * 100:.1f} points on average"
    if calibration["error"] < _SMALL_GAP:
        if target["rows"] >= _FEW_ROWS:
            yield True, f"The probabilities can be taken at face value: they are {gap}"
    elif off > 0.2 * target["rows"]:
        yield False, f"The probabilities are not well calibrated: they are {gap}"


def _on_drift(columns: list[Numbers]) -> Iterator[Finding]:
    if moved := [each["name"] for each in columns if each["level"] in ("moved", "shifted")]:
        yield False, f"This data differs from the training data in {listed(moved)}"
    elif any(each["level"] == "steady" for each in columns):
        yield True, "No column has drifted from the training data"
