"""The clients' channel, and their tables to and from messages."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import grpc
import numpy as np
from numpy.typing import NDArray

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.cells import Cells, Coded
from ranvier_proto.runtime.tables import as_columns
from ranvier_proto.status import CallError
from ranvier_proto.v1 import prediction_pb2 as pb
from ranvier_proto.values import read_values, write_values

# A prediction changes nothing, so repeating one is safe. CANCELLED is what grpcio's server sends
# for a call that reaches a worker in the moment that it stops.
_RETRIES = {
    "maxAttempts": 5,
    "initialBackoff": "0.05s",
    "maxBackoff": "1s",
    "backoffMultiplier": 3,
    "retryableStatusCodes": ["UNAVAILABLE", "CANCELLED"],
}
_OPTIONS = {
    "grpc.service_config": json.dumps({"methodConfig": [{"name": [{}], "retryPolicy": _RETRIES}]}),
    "grpc.service_config_disable_resolution": 1,
    "grpc.max_receive_message_length": -1,
    "grpc.per_rpc_retry_buffer_size": 2**26,
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 2000,
    "grpc.use_local_subchannel_pool": 1,
}


class Answer(dict[str, NDArray[Any]]):
    """The result columns, with the version of the model that gave them and its file's hash."""

    version: str
    sha256: str


def open_channel(api: Any, address: str, tls: bool, *files: str | os.PathLike[str] | None) -> Any:
    """`api` is `grpc` or `grpc.aio`; `files` are the authority, the certificate and its key."""
    if address.startswith(("http://", "https://")):
        raise RanvierError(
            f"give the gRPC port as HOST:PORT, such as localhost:8001, not {address}"
        )
    if not tls and not any(files):
        return api.insecure_channel(address, list(_OPTIONS.items()))
    try:
        authority, certificate, key = (Path(file).read_bytes() if file else None for file in files)
    except OSError as error:
        raise RanvierError(f"cannot read {error.filename!r}: {error.strerror}") from error
    if bool(certificate) != bool(key):
        raise RanvierError("mutual TLS needs both `cert` and `key`")
    credentials = grpc.ssl_channel_credentials(authority, key, certificate)
    return api.secure_channel(address, credentials, list(_OPTIONS.items()))


def predict_request(
    model: str,
    data: Any,
    version: str | int | None,
    strict: bool,
    origin: object,
    outputs: Sequence[str],
) -> pb.PredictRequest:
    request = pb.PredictRequest(
        model=model,
        version=None if version is None else str(version),
        strict=strict,
        origin=None if origin is None else str(origin),
        outputs=[outputs] if isinstance(outputs, str) else outputs,
        pack=True,
    )
    for name, cells in as_columns(data).items():
        write_values(request.columns.add(name=name), cells)
    return request


def read_reply(reply: pb.PredictResponse) -> Answer:
    answer = Answer({values.name: _array(read_values(values)) for values in reply.columns})
    answer.version, answer.sha256 = reply.version, reply.sha256
    return answer


def _array(cells: Cells) -> NDArray[Any]:
    if isinstance(cells, Coded):
        texts: NDArray[Any] = np.array(cells.values, object)[cells.codes]
        return texts
    return cells.copy() if isinstance(cells, np.ndarray) else np.array(cells, object)


def call_error(address: str, error: Any) -> CallError:
    code, message = error.code(), error.details() or ""
    if code is grpc.StatusCode.UNAVAILABLE:
        message = f"the server at {address} is unavailable: {message}"
    return CallError(code, message)
