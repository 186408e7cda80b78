"""Seeded malformed requests: valid ones, damaged byte by byte or entry by entry."""

import copy
import json
import random
import warnings

import numpy as np
from google.protobuf import json_format

from ranvier_proto.inference.inference_pb2 import ModelInferRequest
from ranvier_proto.v1.prediction_pb2 import PredictRequest

ODDITIES = [
    *(None, True, "", "x", "\0", "é" * 300, "NaN", "1e999", "2024-01-31", "input", "////", "AAAA"),
    *("BYTES", "BF16", "FP16", "BOOL", "INT8", "UINT64", "FP64", "PACKING_CODES", "PACKING_BOOL"),
    *(0, -1, 1, 2, 3, 0.5, 2**31, 2**63 - 1, 2**64, 10**400, 1e300, float("inf"), float("nan")),
    *([], [[]], [0], [0, 2**40], [1] * 40, [None], ["x"], [[1], [1, 2]], {}, {"x": {}}),
]


def seeds(model, row, packed):
    """Valid requests for a Ranvier model as JSON, by way in. `packed` is its graph's input."""
    data = np.nan_to_num(packed).ravel().tolist()
    whole = {"name": "input", "datatype": "FP32", "shape": list(packed.shape)}
    typed, tensors, columns = [], [], []
    for name, cell in row.items():
        is_text = isinstance(cell, str)
        tensor = {"name": name, "datatype": "BYTES" if is_text else "FP64", "shape": [1]}
        contents = {"bytes_contents": ["cmVk"]} if is_text else {"fp64_contents": [cell]}
        typed.append(tensor | {"contents": contents})
        tensors.append(tensor | {"data": [cell]})
        coded = {"texts": [cell], "packing": "PACKING_CODES", "packed": "AAAAAA=="}
        columns.append({"name": name} | (coded if is_text else {"numbers": [cell]}))
    rows = {"model": model, "rows": [row, row], "strict": False, "origin": "", "first_row": 0}
    top = {"name": "probabilities", "parameters": {"classification": {"int64_param": 2}}}
    raw = json_format.MessageToDict(ModelInferRequest(raw_input_contents=[packed.tobytes()]))
    return {
        "Predict": [rows, {"model": model, "columns": columns, "pack": True}, {"requests": [rows]}],
        "ModelInfer": [
            {"model_name": model, "inputs": [whole], "outputs": [top], **raw},
            {"model_name": model, "inputs": [whole | {"contents": {"fp32_contents": data}}]},
            {"model_name": model, "inputs": typed, "parameters": {"strict": {"bool_param": False}}},
        ],
        f"/v1/models/{model}/predict": [
            {"rows": [row, row], "outputs": ["warnings"], "id": "a", "origin": ""},
            {"columns": {name: [cell] * 20 for name, cell in row.items()}},
        ],
        f"/v2/models/{model}/infer": [
            {"inputs": tensors, "parameters": {"binary_data_output": True}, "id": "a"},
            {
                "inputs": [whole | {"data": data, "parameters": {}}],
                "outputs": [{"name": "probabilities", "parameters": {"classification": 1}}],
            },
        ],
    }


def malformed(seeds_by_way, count, seed=0):
    """Pairs of a gRPC method's name or an HTTP path, and the bytes to send there."""
    chance = random.Random(seed)
    while count:
        way = chance.choice(list(seeds_by_way))
        body = copy.deepcopy(chance.choice(seeds_by_way[way]))
        changes = chance.choice([0, 1, 1, 1, 2, 3])
        for _ in range(changes):
            _change_entry(body, chance)
        kind = {"Predict": PredictRequest, "ModelInfer": ModelInferRequest}.get(way)
        try:
            with warnings.catch_warnings(action="ignore"):
                message = kind and json_format.ParseDict(body, kind()).SerializeToString()
        except (json_format.Error, TypeError, ValueError, OverflowError):
            continue
        content = message if kind else json.dumps(body).encode()
        count -= 1
        yield way, content if changes else _change_bytes(bytearray(content), chance)


def _change_entry(body, chance):
    places, pending = [], [body]
    while pending:
        holder = pending.pop()
        for key in list(holder) if isinstance(holder, dict) else range(len(holder)):
            places.append((holder, key))
            if isinstance(holder[key], dict | list):
                pending.append(holder[key])
    if not places:
        return
    holder, key = chance.choice(places)
    if (roll := chance.random()) < 0.15:
        del holder[key]
    elif roll < 0.3 and isinstance(holder, list):
        holder.append(copy.deepcopy(holder[key]))
    else:
        holder[key] = copy.deepcopy(chance.choice(ODDITIES))


def _change_bytes(content, chance):
    for _ in range(chance.randint(1, 3)):
        start = chance.randrange(len(content) + 1)
        content[start : start + chance.choice([0, 1, 1, 9])] = chance.randbytes(
            chance.randint(0, 1)
        )
    return bytes(content)
