"""A client's channels: which one takes the next message, and when a failed one is sent again."""

import json
import os
import random
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any

import grpc
from grpc import StatusCode

from ranvier.client.scheduling import Scheduler, seconds_until
from ranvier_proto.errors import RanvierError
from ranvier_proto.status import CallError
from ranvier_proto.v1 import prediction_pb2 as pb

File = str | os.PathLike[str]

_OPTIONS = {
    # A name with several addresses, such as a headless service's, gets a connection to each.
    "grpc.service_config": json.dumps({"loadBalancingConfig": [{"round_robin": {}}]}),
    "grpc.service_config_disable_resolution": 1,
    # At the default of 30 s, a rolling update could replace every address between two look-ups.
    "grpc.dns_min_time_between_resolutions_ms": 1000,
    "grpc.max_receive_message_length": -1,
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1000,
    # A machine that vanishes closes no connection.
    "grpc.keepalive_time_ms": 20_000,
    "grpc.keepalive_timeout_ms": 10_000,
    # Channels would otherwise share one connection, and so one worker.
    "grpc.use_local_subchannel_pool": 1,
}
_REPLIES: dict[str, Any] = {"Predict": pb.PredictResponse, "Describe": pb.DescribeResponse}
# A prediction changes nothing, so repeating one is safe. CANCELLED is what grpcio's server sends
# for a call that reaches a worker in the moment that it stops.
_PASSING = (StatusCode.UNAVAILABLE, StatusCode.CANCELLED)
_PAUSES = (0.01, 0.05, 0.2, 0.6, 1.2)
# How long an address that failed comes after all others.
_REST_SECONDS = 1.0


@dataclass(slots=True)
class _Link:
    address: str
    under_way: int = 0
    last_used: float = 0
    channel: Any = None
    methods: Any = None


class Connections:
    """Channels open on first use, so an asyncio client can be made before its event loop."""

    def __init__(
        self,
        scheduler: Scheduler,
        addresses: Sequence[str],
        count: int,
        token: str | None,
        credentials: Any,
    ) -> None:
        if not addresses or count < 1:
            raise RanvierError("a client needs at least one address and one connection")
        for address in addresses:
            if address.startswith(("http://", "https://")):
                raise RanvierError(
                    f"give the gRPC port as HOST:PORT, such as localhost:8001, not {address}"
                )
        token = (token or "").strip()
        if not (token.isascii() and token.isprintable()):
            raise RanvierError("a token is one line of printable ASCII")
        self.scheduler, self._credentials = scheduler, credentials
        self._metadata = (("authorization", f"Bearer {token}"),) if token else None
        # Shuffled, or every short-lived client would call the first address.
        addresses = random.SystemRandom().sample(list(addresses), len(addresses))
        self._links = [_Link(address) for _ in range(count) for address in addresses]
        self._resting_until = dict.fromkeys(addresses, 0.0)
        self._lock = threading.Lock()
        self._is_closed = False

    def __len__(self) -> int:
        return len(self._links)

    async def call(self, method: str, request: Any, deadline: float) -> Any:
        """`attempt`, repeated while the failure may pass and the deadline allows."""
        for pause in pauses():
            try:
                return await self.attempt(method, request, deadline)
            except CallError as error:
                if not self.may_pass(error) or monotonic() + pause >= deadline:
                    raise
            await self.scheduler.sleep(pause)
        return await self.attempt(method, request, deadline)

    def may_pass(self, error: CallError) -> bool:
        return error.code in _PASSING and not self._is_closed

    async def attempt(self, method: str, request: Any, deadline: float) -> Any:
        self.scheduler.check_caller()
        link = self._take()
        try:
            send, timeout = link.methods[method], seconds_until(deadline)
            called = send(request.SerializeToString(), timeout=timeout, metadata=self._metadata)
            return _REPLIES[method].FromString(await self.scheduler.complete(called))
        except (grpc.RpcError, ValueError, ConnectionAbortedError) as error:
            raise self._failure(link, error) from None
        finally:
            with self._lock:
                link.under_way -= 1

    def _take(self) -> _Link:
        """The least busy link, and among those the one that has waited longest."""
        with self._lock:
            if self._is_closed:
                raise _closed()
            now, resting = monotonic(), self._resting_until
            link = min(
                self._links,
                key=lambda link: (max(resting[link.address], now), link.under_way, link.last_used),
            )
            if link.channel is None:
                self._open(link)
            link.under_way += 1
            link.last_used = now
            return link

    def _open(self, link: _Link) -> None:
        api, options = self.scheduler.api, list(_OPTIONS.items())
        if self._credentials:
            link.channel = api.secure_channel(link.address, self._credentials, options)
        else:
            link.channel = api.insecure_channel(link.address, options)
        link.methods = {
            name: link.channel.unary_unary(f"/ranvier.v1.PredictionService/{name}")
            for name in _REPLIES
        }

    def _failure(self, link: _Link, error: Any) -> Exception:
        if self._is_closed:
            return _closed()
        if isinstance(error, ConnectionAbortedError):
            return CallError(StatusCode.CANCELLED, f"the server at {link.address} ended the call")
        if not isinstance(error, grpc.RpcError):
            return RanvierError(f"cannot call the server at {link.address}: {error}")
        code, message = error.code(), error.details() or ""
        if code in _PASSING:
            self._resting_until[link.address] = monotonic() + _REST_SECONDS
            message = f"the server at {link.address} is unavailable: {message}"
        return late() if code is StatusCode.DEADLINE_EXCEEDED else CallError(code, message)

    async def close(self) -> None:
        with self._lock:
            self._is_closed = True
        for link in self._links:
            if link.channel is not None:
                await self.scheduler.complete(link.channel.close())


def pauses() -> Iterator[float]:
    """Seconds before each further attempt, varied so that clients do not return together."""
    # From the clock, since drawing on `random` would disturb a caller's seeded sequence.
    return (pause * (0.8 + 0.4 * (monotonic() * 1e4 % 1)) for pause in _PAUSES)


def late() -> CallError:
    return CallError(StatusCode.DEADLINE_EXCEEDED, "no answer came within the call's `timeout`")


def _closed() -> CallError:
    return CallError(StatusCode.CANCELLED, "the client is closed")


def read_credentials(tls: bool, *files: File | None) -> Any:
    """`files` are the authority, the certificate and its key. None for a plain connection."""
    if not tls and not any(files):
        return None
    try:
        authority, certificate, key = (Path(file).read_bytes() if file else None for file in files)
    except OSError as error:
        raise RanvierError(f"cannot read {error.filename!r}: {error.strerror}") from error
    if bool(certificate) != bool(key):
        raise RanvierError("mutual TLS needs both `cert` and `key`")
    return grpc.ssl_channel_credentials(authority, key, certificate)
