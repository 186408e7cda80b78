"""Mixed calls whose replies must not depend on their company, and malformed ones."""

import asyncio
import http.client
import random
import time
from collections import Counter

import grpc
import numpy as np

from ranvier.client.wire import Question, write_request
from ranvier_proto.inference.inference_pb2 import ModelStreamInferResponse
from ranvier_proto.runtime.predictor import Predictor
from ranvier_proto.v1.prediction_pb2 import PredictRequest, PredictResponse
from ranvier_proto.values import read_values
from serving_setup import Server, fuzzing, table, wire
from soaking.tools import INFER, NUMBERS, PREDICT, ROW, connect, levels_off, usage, workers

OUTPUTS = {"pricer": ("y", "warnings"), "sorter": ("y", "y_proba_up", "warnings")}
# Sums in another order, in a batch of another size, round differently in float32.
TOLERANCE = 1e-5


def _requests(folder, count=600):
    """Distinct requests by ranvier.v1 and by tensors, about a tenth of them bad."""
    chance = random.Random(0)
    predictors = {name: Predictor.open(folder / f"{name}.onnx") for name in OUTPUTS}
    predicts, infers = [], []
    for index in range(count):
        model, rows = chance.choice(list(OUTPUTS)), chance.choice([1] * 12 + [2, 3, 7, 7, 20, 100])
        columns, fault = table(rows, NUMBERS, seed=index), chance.random()
        packed = predictors[model].prepare(columns).input
        infer = wire.infer_request(model, input=packed[:, 1:] if fault < 0.1 else packed)
        if chance.random() < 0.5:
            infer.outputs.add(name=chance.choice(predictors[model].output_names))
        if fault < 0.05:
            del columns["x1"]
        elif fault < 0.2:
            columns["x0" if fault < 0.1 else "colour"] = ["mauve"] * rows
        outputs = chance.sample(OUTPUTS[model], chance.randint(0, 2))
        predict = write_request(Question(model, outputs=tuple(outputs)), columns, columns.values())
        predict.id = infer.id = str(index)
        predicts.append(predict)
        infers.append(infer)
    return predicts, infers


def _split(reply):
    """The reply without its numbers, and its numbers."""
    if isinstance(reply, PredictResponse):
        floats = [values for values in reply.columns if values.packing == 1]
        numbers = [read_values(values) for values in floats]
        for values in floats:
            values.ClearField("packed")
    else:
        numbers = [np.frombuffer(raw, "f4") for raw in reply.infer_response.raw_output_contents]
        reply.infer_response.ClearField("raw_output_contents")
    return reply, np.concatenate([[], *numbers])


class _Judge:
    def __init__(self):
        self.counts, self.wrong, self.largest = Counter(), 0, 0.0

    def compare(self, way, reply, alone):
        self.counts[way] += 1
        (rest, numbers), (expected_rest, expected) = _split(reply), alone
        if rest != expected_rest or numbers.shape != expected.shape:
            self.wrong += 1
        elif len(numbers):
            self.largest = max(self.largest, gap := abs(numbers - expected).max())
            self.wrong += not gap <= TOLERANCE


async def mixed_calls(folder, options):
    predicts, infers = _requests(folder)
    judge, chance = _Judge(), random.Random(1)
    with Server(folder, "--poll-seconds", 1) as server:
        channel = connect(server)
        unary = channel.unary_unary(PREDICT, None, PredictResponse.FromString)
        streams = {
            "PredictStream": (PREDICT + "Stream", PredictResponse, predicts),
            "ModelStreamInfer": (
                INFER.replace("Model", "ModelStream"),
                ModelStreamInferResponse,
                infers,
            ),
        }
        methods, messages, alone = {}, {}, {}
        for way, (path, reply, requests) in streams.items():
            methods[way] = channel.stream_stream(path, None, reply.FromString)
            messages[way] = [request.SerializeToString() for request in requests]
            alone[way] = [_split(await methods[way](iter([m])).read()) for m in messages[way]]
        # Serialised messages merge by joining, so these add up to one message of sub-requests.
        parts = [PredictRequest(requests=[request]).SerializeToString() for request in predicts]

        def picks(count):
            return chance.choices(range(len(predicts)), k=count)

        async def by_stream(way, count):
            sent = picks(count)
            call = methods[way](messages[way][index] for index in sent)
            for index in sent:
                judge.compare(way, await call.read(), alone[way][index])

        async def by_sub_requests(count):
            for _ in range(count // 100):
                sent = picks(100)
                replies = (await unary(b"".join(parts[index] for index in sent))).responses
                for index, reply in zip(sent, replies, strict=True):
                    judge.compare("sub-requests", reply, alone["PredictStream"][index])

        async def by_unary(count):
            for index in picks(count):
                try:
                    reply = await unary(messages["PredictStream"][index])
                except grpc.aio.AioRpcError as error:
                    status = {"code": error.code().value[0], "message": error.details()}
                    reply = PredictResponse(
                        model=predicts[index].model, id=str(index), status=status
                    )
                judge.compare("unary", reply, alone["PredictStream"][index])

        started, readings, share = time.monotonic(), [], options.calls // 10 // 100
        for _ in range(10):
            await asyncio.gather(
                by_stream("PredictStream", 10 * share),
                *(by_stream("ModelStreamInfer", 20 * share) for _ in range(2)),
                by_sub_requests(45 * share),
                *(by_unary(share) for _ in range(5)),
            )
            readings.append(usage(*workers(server)))
        seconds = time.monotonic() - started
        rows_a_run = server.metric("batch_rows_sum") / server.metric("batch_rows_count")
    ways = ", ".join(f"{count:,} {way}" for way, count in judge.counts.most_common())
    subject = f"{judge.counts.total():,} mixed requests ({ways})"
    return [
        (subject, f"{seconds:.0f} s, {rows_a_run:.0f} rows a run", None),
        (
            "replies unlike that request's when alone",
            f"{judge.wrong} (largest rounding difference {judge.largest:.0e})",
            not judge.wrong,
        ),
        levels_off("from a third of them to the end", readings[2], readings[-1]),
    ]


async def malformed_calls(folder, options):
    packed = Predictor.open(folder / "sorter.onnx").prepare(table(1, NUMBERS)).input
    outcomes = Counter()
    with Server(folder, "--poll-seconds", 1) as server:
        api = wire.stubs(server.grpc)
        connection = http.client.HTTPConnection(server.http.removeprefix("http://"))
        for way, content in fuzzing.malformed(
            fuzzing.seeds("sorter", ROW, packed), options.malformed, 1
        ):
            if way.startswith("/"):
                connection.request("POST", way, content)
                (response := connection.getresponse()).read()
                outcomes[f"HTTP {response.status}"] += 1
            else:
                outcomes[getattr(api, way).future(content).code().name] += 1
    result = ", ".join(f"{count:,} {outcome}" for outcome, count in sorted(outcomes.items()))
    fine = outcomes.keys() <= {"HTTP 200", "HTTP 400", "OK", "INVALID_ARGUMENT", "NOT_FOUND"}
    return [(f"{options.malformed:,} damaged requests, no crash or INTERNAL", result, fine)]
