"""Whether a new version would read, or answer, existing callers' requests differently."""

from collections.abc import Sequence

from ranvier_proto.manifest import task_name
from ranvier_proto.runtime.numerals import NumberReader
from ranvier_proto.v1.column_pb2 import Column, Spelling
from ranvier_proto.v1.manifest_pb2 import Manifest
from ranvier_server.running.graph import Spec
from ranvier_server.running.version import Version


def version_change(old: Version, new: Version) -> str:
    """The first change of meaning, in words, or "" if there is none."""
    if old.predictor and new.predictor:
        return manifest_change(old.predictor.manifest, new.predictor.manifest)
    if old.predictor:
        return "it has no manifest, so it cannot take columns"
    if new.trial_failure and not old.trial_failure:
        return new.trial_failure
    if old.graph.inputs.keys() != new.graph.inputs.keys():
        return f"its inputs are {list(new.graph.inputs)}, not {list(old.graph.inputs)}"
    for name, spec in old.graph.inputs.items():
        if not _accepts(theirs := new.graph.inputs[name], spec):
            before, after = (f"{each.datatype} {list(each.shape)}" for each in (spec, theirs))
            return f"its input {name!r} is {after}, not {before}"
    lost = [name for name in old.graph.outputs if name not in new.graph.outputs]
    return f"it lacks the output {lost[0]!r}" if lost else ""


def _accepts(new: Spec, old: Spec) -> bool:
    if new.datatype != old.datatype or len(new.shape) != len(old.shape):
        return False
    return all(size in (-1, before) for size, before in zip(new.shape, old.shape, strict=True))


def manifest_change(old: Manifest, new: Manifest) -> str:
    if old.task != new.task:
        return f"its task is {task_name(new)}, not {task_name(old)}"
    before, after = _windows(old), _windows(new)
    for name in before:
        if before[name] != after[name]:
            return f"it has {name} {after[name]}, not {before[name]}"
    if new.forecast.min_history > old.forecast.min_history:
        return f"it needs {new.forecast.min_history} steps of history"
    if old.interval and not new.interval:
        return "it gives no intervals"
    return (
        _columns_change("input", old.inputs, new.inputs)
        or _columns_change("target", old.targets, new.targets)
        or _spelling_change(old.spelling, new.spelling)
    )


def _spelling_change(old: Spelling, new: Spelling) -> str:
    if old.date_order not in ("", new.date_order):
        return f"its training file did not have dates in the order {old.date_order}"
    before, after = NumberReader(old), NumberReader(new)
    for text in ("1,250", "1.250"):
        if before.one(text) != after.one(text):
            return f"it reads {text!r} as {after.one(text):g}, not {before.one(text):g}"
    if lost := set(old.missing) - set(new.missing):
        return f"it does not take {min(lost)!r} for a blank"
    return ""


def _windows(manifest: Manifest) -> dict[str, object]:
    forecast = manifest.forecast
    return {
        "lags": forecast.lags,
        "horizon": forecast.horizon,
        "steps of": (forecast.frequency.step, forecast.frequency.unit),
        "the time columns": forecast.time[:],
        "the series columns": forecast.series[:],
        "the known columns": forecast.known[:],
    }


def _columns_change(role: str, old: Sequence[Column], new: Sequence[Column]) -> str:
    old_names, new_names = ([column.name for column in side] for side in (old, new))
    if added := [name for name in new_names if name not in old_names]:
        return f"it has the new {role} {added[0]!r}"
    if lost := [name for name in old_names if name not in new_names]:
        return f"it lacks the {role} {lost[0]!r}"
    if old_names != new_names:
        return f"its {role}s are in another order"
    for before, after in zip(old, new, strict=True):
        if (before.kind, before.calendar) != (after.kind, after.calendar):
            return f"it reads the {role} {before.name!r} in another way"
        if after.categories[: len(before.categories)] != before.categories[:]:
            return f"it numbers the categories of {before.name!r} differently"
    return ""
