"""Calling a Ranvier server, with the same tables and results as `model.predict`."""

import asyncio
import math
from collections.abc import Sequence
from time import monotonic
from typing import Any, Self

from ranvier.client.catalogue import Catalogue
from ranvier.client.connections import Connections, File, read_credentials
from ranvier.client.merging import Merger
from ranvier.client.scheduling import EventLoop, Scheduler, Threads, blocking, run_here
from ranvier.client.splitting import Splitter, is_too_large, part_rows
from ranvier.client.wire import Answer, Question, read_reply, read_table, write_request
from ranvier_proto.errors import RanvierError
from ranvier_proto.status import CallError
from ranvier_proto.v1 import prediction_pb2 as pb

__all__ = ["Answer", "AsyncClient", "CallError", "Client"]

# A larger table gains little from company, and would make its company wait.
_MOST_MERGED_ROWS = 128
# A timer this far off overflows, and no call lasts so long.
_FOREVER_SECONDS = 1e6


class _Client:
    _scheduler_type: type[Scheduler]

    def __init__(
        self,
        address: str | Sequence[str] = "localhost:8001",
        *,
        token: str | None = None,
        tls: bool = False,
        ca: File | None = None,
        cert: File | None = None,
        key: File | None = None,
        timeout: float | None = 60,
        connections: int = 4,
    ) -> None:
        """`address` is HOST:PORT, or a list of replicas. Each gets up to `connections`.

        `ca` is the authority that signed the server; `cert` and `key` are for mutual TLS. Any of
        them implies `tls`. `timeout` is in seconds, for each call with all its attempts.
        """
        addresses = [address] if isinstance(address, str) else address
        credentials = read_credentials(tls, ca, cert, key)
        self._timeout = timeout
        self._scheduler = self._scheduler_type()
        self._connections = Connections(self._scheduler, addresses, connections, token, credentials)
        self._catalogue = Catalogue(self._connections)
        self._merger = Merger(self._connections, self._catalogue)

    def _deadline(self, timeout: float | None) -> float:
        seconds = self._timeout if timeout is None else timeout
        if seconds is None or seconds > _FOREVER_SECONDS:
            return math.inf
        if not seconds > -math.inf:
            raise RanvierError(f"`timeout` takes a number of seconds, not {seconds}")
        return monotonic() + seconds

    async def _predict(
        self,
        model: str,
        data: Any,
        *,
        version: str | int | None = None,
        strict: bool = False,
        origin: object = None,
        outputs: Sequence[str] = (),
        explain: bool = False,
        timeout: float | None = None,
    ) -> Answer:
        """`data` is a data frame, a dict of columns, or rows as dicts."""
        deadline, table = self._deadline(timeout), read_table(data)
        question = Question(
            model,
            "" if version is None else str(version),
            bool(strict),
            "" if origin is None else str(origin),
            (outputs,) if isinstance(outputs, str) else tuple(outputs or ()),
            bool(explain),
        )
        try:
            if 0 < table.rows <= _MOST_MERGED_ROWS and not explain:
                return await self._merger.predict(question, table, deadline)
            if table.rows <= part_rows(question, table):
                request = write_request(question, table.names, table.columns)
                return read_reply(await self._connections.call("Predict", request, deadline))
        except CallError as error:
            if table.rows < 2 or not is_too_large(error):
                raise
        return await Splitter(self._connections, self._catalogue, table, deadline).predict(question)

    async def _describe(
        self, model: str = "", version: str | int | None = None
    ) -> pb.DescribeResponse:
        """A model's manifest and versions; without a name, the versions of every model."""
        request = pb.DescribeRequest(model=model, version="" if version is None else str(version))
        deadline = self._deadline(None)
        reply: pb.DescribeResponse = await self._connections.call("Describe", request, deadline)
        return reply


class Client(_Client):
    """Share one between threads: their calls are merged. A failed call raises `CallError`."""

    _scheduler_type = Threads

    predict = blocking(_Client._predict)
    describe = blocking(_Client._describe)

    def close(self) -> None:
        """Calls that are under way fail as CANCELLED."""
        run_here(self._connections.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Client):
    """`Client` for asyncio. Use it on one event loop."""

    _scheduler_type = EventLoop
    _scheduler: EventLoop

    predict = _Client._predict
    describe = _Client._describe

    async def close(self) -> None:
        await self._connections.close()
        await asyncio.gather(*self._scheduler.tasks)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
