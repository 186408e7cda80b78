"""Calling a Ranvier server, with the same tables and results as `model.predict`."""

import os
from collections.abc import Sequence
from typing import Any, Self

import grpc

from ranvier.client_wire import Answer, call_error, open_channel, predict_request, read_reply
from ranvier_proto.status import CallError
from ranvier_proto.v1 import prediction_pb2 as pb

__all__ = ["Answer", "AsyncClient", "CallError", "Client"]

File = str | os.PathLike[str]


class _Connection:
    _grpc: Any

    def __init__(
        self,
        address: str = "localhost:8001",
        *,
        token: str | None = None,
        tls: bool = False,
        ca: File | None = None,
        cert: File | None = None,
        key: File | None = None,
        timeout: float | None = 60,
    ) -> None:
        """`ca` is the authority that signed the server; `cert` and `key` are for mutual TLS.

        Any of them implies `tls`. `timeout` is in seconds, for each call.
        """
        self._address, self._timeout = address, timeout
        self._metadata = [("authorization", f"Bearer {token.strip()}")] if token else []
        self._channel = open_channel(self._grpc, address, tls, ca, cert, key)
        self._predict, self._describe = (
            self._channel.unary_unary(
                f"/ranvier.v1.PredictionService/{name}", request.SerializeToString, reply.FromString
            )
            for name, request, reply in (
                ("Predict", pb.PredictRequest, pb.PredictResponse),
                ("Describe", pb.DescribeRequest, pb.DescribeResponse),
            )
        )

    def _options(self, timeout: float | None) -> dict[str, Any]:
        return {
            "timeout": self._timeout if timeout is None else timeout,
            "metadata": self._metadata,
        }


class Client(_Connection):
    """Safe to share between threads. A failed call raises `CallError`."""

    _grpc = grpc

    def predict(
        self,
        model: str,
        data: Any,
        *,
        version: str | int | None = None,
        strict: bool = False,
        origin: object = None,
        outputs: Sequence[str] = (),
        timeout: float | None = None,
    ) -> Answer:
        """`data` is a data frame, a dict of columns, or rows as dicts."""
        request = predict_request(model, data, version, strict, origin, outputs)
        return read_reply(self._call(self._predict, request, timeout))

    def describe(self, model: str = "", version: str | int | None = None) -> pb.DescribeResponse:
        """A model's manifest and versions; without a name, the versions of every model."""
        request = pb.DescribeRequest(model=model, version="" if version is None else str(version))
        reply: pb.DescribeResponse = self._call(self._describe, request, None)
        return reply

    def _call(self, method: Any, request: object, timeout: float | None) -> Any:
        try:
            return method(request, **self._options(timeout))
        except grpc.RpcError as error:
            raise call_error(self._address, error) from None

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Connection):
    """`Client` for asyncio. Make it, and use it, on one event loop."""

    _grpc = grpc.aio

    async def predict(
        self,
        model: str,
        data: Any,
        *,
        version: str | int | None = None,
        strict: bool = False,
        origin: object = None,
        outputs: Sequence[str] = (),
        timeout: float | None = None,
    ) -> Answer:
        request = predict_request(model, data, version, strict, origin, outputs)
        return read_reply(await self._call(self._predict, request, timeout))

    async def describe(
        self, model: str = "", version: str | int | None = None
    ) -> pb.DescribeResponse:
        request = pb.DescribeRequest(model=model, version="" if version is None else str(version))
        reply: pb.DescribeResponse = await self._call(self._describe, request, None)
        return reply

    async def _call(self, method: Any, request: object, timeout: float | None) -> Any:
        try:
            return await method(request, **self._options(timeout))
        except grpc.RpcError as error:
            raise call_error(self._address, error) from None

    async def close(self) -> None:
        await self._channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
