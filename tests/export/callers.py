"""A user of each format, who starts from raw columns and does what `export` lists, no more."""

import ctypes
import datetime
import math
import re
import runpy
import subprocess

import numpy as np

from ranvier_proto.runtime.session import open_session
from serving import program

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]


def calendar_input(part, text):
    if text is None:
        return math.nan
    day = datetime.date.fromisoformat(text)
    first, next_first = (datetime.date(day.year + later, 1, 1) for later in (0, 1))
    plain = {"days": (day - datetime.date(1970, 1, 1)).days, "weekend": day.weekday() >= 5}
    if part in plain:
        return float(plain[part])
    cycle, wave, times = re.fullmatch(r"(\w+)_(sin|cos)(\d*)", part).groups()
    phase = {"week": day.weekday() / 7, "year": (day - first) / (next_first - first)}[cycle]
    return getattr(math, wave)(2 * int(times or 1) * math.pi * phase)


def cells_by_input(manifest, columns):
    """Each input's cells as (batch, steps): a row of a table, or the window of a series."""
    forecast, inputs = manifest.forecast, {}
    for column in manifest.inputs:
        cells = np.array(columns[column.name], object)[:, None]
        if forecast.lags:
            cells = window(manifest, column, cells.reshape(len(set(columns["shop"])), -1))
        for part in column.calendar:
            inputs[f"{column.name}.{part}"] = np.vectorize(calendar_input, "O")(part, cells)
        if not column.calendar:
            inputs[column.name] = cells
    return inputs


def window(manifest, column, cells):
    forecast = manifest.forecast
    for step in range(1, cells.shape[1] if forecast.gaps == "carry" else 0):
        cells[:, step] = np.where(cells[:, step] != cells[:, step], *cells.T[step - 1 : step + 1])
    if column.calendar and not forecast.known:
        later = cells[:, -1:].astype("datetime64[D]") + np.arange(1, forecast.horizon + 1)
        cells = np.hstack([cells, later.astype(str)])
    elif forecast.known and not column.calendar and column.name not in forecast.known:
        cells = cells[:, : -forecast.horizon]
    ahead = column.calendar or column.name in forecast.known
    return cells[:, -forecast.lags - (forecast.horizon if ahead else 0) :]


def tensors_for(types, inputs, duties):
    """`types` has each tensor's NumPy type, by name."""
    tensors = {}
    for wanted, cells in inputs.items():
        name = tensor_name("input", wanted, types, duties)
        blanked = np.where(np.equal(cells, None), "", cells) if types[name] is object else cells
        tensors[name] = np.ascontiguousarray(blanked, types[name])
    return tensors


def tensor_name(role, wanted, names, duties):
    told = (n for n in names if f"Use the tensor {n!r} for the {role} {wanted!r}." in duties)
    return next(told, wanted)


def call_named(path, inputs, duties):
    session = open_session(path.read_bytes())
    kinds = {"tensor(string)": object, "tensor(float)": np.float32, "tensor(double)": np.float64}
    types = {each.name: kinds[each.type] for each in session.get_inputs()}
    outputs = session.run(None, tensors_for(types, inputs, duties))
    return {each.name: y.ravel() for each, y in zip(session.get_outputs(), outputs, strict=True)}


def call_formula(path, inputs, duties):
    predict = runpy.run_path(str(path))["predict"]
    rows = zip(*(cells[:, 0] for cells in inputs.values()), strict=True)
    answers = [predict(dict(zip(inputs, row, strict=True))) for row in rows]
    return {name: np.array([answer[name] for answer in answers]) for name in answers[0]}


class CModel:
    """model.c as a shared library."""

    def __init__(self, path):
        library = path.with_suffix(".so")
        subprocess.run(
            [program("gcc"), *STRICT, "-shared", "-fPIC", path, "-o", library, "-lm"], check=True
        )
        self.library, self.text = ctypes.CDLL(str(library)), path.read_text()
        self.input_type, self.result_type = (
            getattr(ctypes, "c_" + re.search(rf"typedef (\w+) model_{end};", self.text)[1])
            for end in ("input", "result")
        )
        self.steps, self.horizon, self.results = (
            int(re.search(rf"MODEL_{size} = (\d+)", self.text)[1])
            for size in ("STEPS", "HORIZON", "RESULTS")
        )

    def names(self, kind, count):
        names = (ctypes.c_char_p * count).in_dll(self.library, f"model_{kind}_names")
        return [name.decode() for name in names]

    def category(self, position, text):
        self.library.model_category.restype = self.input_type
        return self.library.model_category(position, text and text.encode())

    def predict(self, packed):
        """(batch, horizon, results)"""
        results = np.empty((len(packed), self.horizon, self.results), self.result_type)
        for x, y in zip(np.ascontiguousarray(packed, self.input_type), results, strict=True):
            self.library.model_predict(x.ctypes, y.ctypes)
        return results


def call_c(path, inputs, duties):
    model, batch = CModel(path), len(next(iter(inputs.values())))
    packed = np.full((batch, model.steps, len(inputs)), np.nan)
    are_categories = (ctypes.c_ubyte * len(inputs)).in_dll(model.library, "model_is_category")
    for position, name in enumerate(model.names("input", len(inputs))):
        cells = inputs[name]
        if are_categories[position]:
            cells = np.vectorize(model.category, "d", excluded={0})(position, cells)
        packed[:, : cells.shape[1], position] = cells
    results = model.predict(packed)
    columns = results.reshape(-1, model.results).T
    answers = dict(zip(model.names("result", model.results), columns, strict=True))
    if label := getattr(model.library, "model_label", None):
        label.restype = ctypes.c_char_p
        name = next(iter(answers)).rpartition("_proba_")[0]
        answers[name] = np.array([label(row.ctypes).decode() for row in results])
    if flag := getattr(model.library, "model_is_anomaly", None):
        answers["anomaly"] = np.array([flag(row.ctypes) for row in results], bool)
    return answers
