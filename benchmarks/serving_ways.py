"""Milliseconds for one call, by every way in. Wire requests are written before the clock starts."""

import csv
import http.client
import io
import queue
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import numpy as np
import orjson

import ranvier
from ranvier_proto.inference.inference_pb2 import ModelInferResponse
from ranvier_proto.v1.prediction_pb2 import PredictRequest, PredictResponse
from ranvier_proto.values import read_values, write_values
from serving_models import LAGS, rows_of
from serving_servers import ENGINES, all_started
from serving_setup import RANVIER, print_table, wire, write_csv

PREDICT = "/ranvier.v1.PredictionService/Predict"
INFER = "/inference.GRPCInferenceService/ModelInfer"
OVERHEAD_ROWS = 10_000


def table_model(models, options):
    _print(models.default, {"1 row": 1, "100 rows": 100, "100,000 rows": 100_000}, options)


def forecaster(models, options):
    many = 100_000 // LAGS
    sizes = {"1 series": 1, "100 series": 100, f"{many:,} series, 100,000 rows": many}
    _print(models.forecaster, sizes, options)


def overhead(models, options):
    names = ["onnxruntime alone", "packed columns", "packed columns, fast engine"]
    lines = []
    for model in (models.small, models.default):
        rounds = _measure(model, [OVERHEAD_ROWS] * options.rounds, options.seconds / 2, names)
        alone, *served = (statistics.median(rounds[name]) for name in names)
        lines.append(
            [model.name, f"{alone:.2f}", *(f"{ms:.2f} ({alone / ms:.0%})" for ms in served)]
        )
    print_table([f"{OVERHEAD_ROWS:,} rows: ms (share of onnxruntime's speed)", *names], lines)


def _print(model, sizes, options):
    found = _measure(model, sizes.values(), options.seconds / 5)
    lines = [
        [name, *(f"{ms:,.{(ms < 1) + (ms < 10) + (ms < 100)}f}" for ms in each)]
        for name, each in found.items()
    ]
    print_table([f"{model.name} model: ms a call", *sizes], lines)


def _measure(model, counts, seconds, names=None):
    found = {}
    with all_started(ENGINES, model.file, model.tensors(1)[0]) as servers:
        for count in counts:
            columns = model.inputs(count)
            expected = model.predictor.predict(columns)["y"]
            with ExitStack() as stack:
                for name, make in _ways(model, columns, *servers.values(), stack).items():
                    if names is None or name in names:
                        found.setdefault(name, []).append(_time(*make(), expected, seconds))
    return found


def _time(call, read, expected, seconds):
    """The median of the calls that fit in the time, after one that is checked."""
    times, began = [], time.perf_counter()
    answer = call()
    first = time.perf_counter() - began
    np.testing.assert_allclose(np.ravel(read(answer)), expected, rtol=1e-4, atol=1e-4)
    while first < 1 and (sum(times) < seconds or len(times) < 2):
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times or [first])


def _ways(model, columns, server, fast, stack):
    """For each: a function that gives the call to time, and what reads `y` from its result."""
    packed = model.predictor.prepare(columns).input

    def channel(running):
        return stack.enter_context(wire.stubs(running.grpc).channel)

    def packed_request():
        request = PredictRequest(model=model.name, pack=True)
        for name, cells in columns.items():
            write_values(request.columns.add(name=name), cells)
        return request.SerializeToString()

    def read_packed(reply):
        return next(
            read_values(v) for v in PredictResponse.FromString(reply).columns if v.name == "y"
        )

    def rows():
        request = PredictRequest(model=model.name, rows=rows_of(columns)).SerializeToString()
        call = partial(channel(server).unary_unary(PREDICT), request)
        return call, lambda reply: [row["y"] for row in PredictResponse.FromString(reply).rows]

    def packed_columns(running):
        return partial(channel(running).unary_unary(PREDICT), packed_request()), read_packed

    def stream():
        requests, request = queue.SimpleQueue(), packed_request()
        replies = channel(server).stream_stream(f"{PREDICT}Stream")(iter(requests.get, None))
        stack.callback(requests.put, None)
        return lambda: requests.put(request) or next(replies), read_packed

    def tensors(running):
        request = wire.infer_request(model.name, input=packed).SerializeToString()
        call = partial(channel(running).unary_unary(INFER), request)
        return call, lambda reply: wire.first_output(ModelInferResponse.FromString(reply))

    def rest(path, body, read):
        connection = stack.enter_context(closing(http.client.HTTPConnection(server.http)))
        text = orjson.dumps(body)

        def call():
            connection.request("POST", path.format(model.name), text)
            return connection.getresponse().read()

        return call, lambda reply: read(orjson.loads(reply))

    def rest_rows():
        body = {"rows": rows_of(columns)}
        return rest("/v1/models/{}/predict", body, lambda reply: [r["y"] for r in reply["rows"]])

    def rest_columns():
        body = {"columns": {name: cells.tolist() for name, cells in columns.items()}}
        return rest("/v1/models/{}/predict", body, lambda reply: reply["columns"]["y"])

    def rest_tensors():
        data = packed.astype(float).ravel().tolist()
        body = {
            "inputs": [{"name": "input", "datatype": "FP32", "shape": packed.shape, "data": data}]
        }
        return rest("/v2/models/{}/infer", body, lambda reply: reply["outputs"][0]["data"])

    def client():
        connected = stack.enter_context(ranvier.Client(server.grpc))
        return partial(connected.predict, model.name, columns), lambda answer: answer["y"]

    def in_process():
        return partial(ranvier.load(model.file).predict, columns), lambda answer: answer["y"]

    def command():
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        line = [RANVIER, "predict", model.file, write_csv(columns, Path(folder, "rows.csv"))]
        call = partial(subprocess.run, line, check=True, capture_output=True, text=True)
        return call, lambda run: [float(r["y"]) for r in csv.DictReader(io.StringIO(run.stdout))]

    def alone():
        """In runs of up to 1,024 rows, which is quicker than in one."""
        return partial(model.predictor.run, packed), lambda outputs: outputs[0]

    return {
        "onnxruntime alone": alone,
        "model.predict": in_process,
        "tensors": partial(tensors, server),
        "tensors, fast engine": partial(tensors, fast),
        "packed columns": partial(packed_columns, server),
        "packed columns, fast engine": partial(packed_columns, fast),
        "packed columns on a stream": stream,
        "Client.predict": client,
        "rows": rows,
        "REST rows": rest_rows,
        "REST columns": rest_columns,
        "REST tensors as JSON": rest_tensors,
        "ranvier predict, CSV to CSV": command,
    }
