"""A request that a model answers, as shell commands."""

import json
import shlex
from typing import Any
from urllib.parse import quote

from ranvier.report.cases import cell
from ranvier_proto.runtime.explanations import typical_value
from ranvier_proto.runtime.timeline import Timeline
from ranvier_proto.v1.column_pb2 import Column
from ranvier_proto.v1.forecast_pb2 import Forecast
from ranvier_proto.v1.manifest_pb2 import Manifest
from ranvier_trainer.data.dataset import needs_float64

# Linux takes no argument of 128 KiB, but a shell's own printf does.
_MAX_ARGUMENT = 100_000


def example_body(manifest: Manifest) -> dict[str, Any]:
    """For the HTTP port: a typical row, or the shortest history that a forecaster takes."""
    row = {column.name: _typical(column) for column in manifest.inputs}
    if not manifest.HasField("forecast"):
        return {"rows": [row]}
    forecast = manifest.forecast
    past, ahead = forecast.min_history, forecast.horizon if forecast.known else 0
    columns: dict[str, list[Any]] = {
        name: [value] * (past + ahead)
        for name, value in (dict.fromkeys(forecast.series, "A") | row).items()
    }
    for target in manifest.targets:
        columns[target.name][past:] = [None] * ahead
    return {"columns": columns | _times(manifest, range(1 - past, 1 + ahead))}


def example_commands(manifest: Manifest, name: str) -> list[str]:
    """With curl, and with grpcurl. The JSON is ASCII, so a terminal shows it as it is."""
    body = example_body(manifest)
    request = {"model": name} | body
    if "columns" in body:
        request["columns"] = [{"name": key, "cells": row} for key, row in body["columns"].items()]
    route = f"localhost:8000/v1/models/{quote(name, safe='')}/predict"
    method = "localhost:8001 ranvier.v1.PredictionService/Predict"
    return [
        _command("curl", body, "@-", route),
        _command("grpcurl -plaintext", request, "@", method),
    ]


def _command(program: str, body: dict[str, Any], from_pipe: str, address: str) -> str:
    text = shlex.quote(json.dumps(body))
    if len(text) > _MAX_ARGUMENT:
        return f"printf %s {text} | {program} -d {from_pipe} {address}"
    return f"{program} -d {text} {address}"


def _typical(column: Column) -> object:
    if not column.statistics.count:
        return None
    value = cell(column, typical_value(column))
    if isinstance(value, float):
        # The statistics may have been through float32, where 39.1 is 39.099998474121094.
        value = value if needs_float64(column) else float(f"{value:.7g}")
        return int(value) if value.is_integer() and abs(value) < 1e15 else value
    return value


def _times(manifest: Manifest, steps: range) -> dict[str, list[str]]:
    """So many steps from the end of the training table."""
    forecast = manifest.forecast
    if not forecast.time:
        return {}
    axis = Forecast(time=["time"], frequency=forecast.frequency)
    line = Timeline(axis, {"time": [forecast.trained_until]}, 1, manifest.spelling, 0)
    texts = [line.text_at(0, line.ticks[0] + step) for step in steps]
    if len(forecast.time) == 1:
        return {forecast.time[0]: texts}
    day, clock = forecast.time
    return {day: [text[:10] for text in texts], clock: [text[11:] or "00:00" for text in texts]}
