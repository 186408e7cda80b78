"""gRPC's own services, health and reflection, and the list of all methods."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

from google.protobuf import descriptor_pool
from google.protobuf.descriptor import FileDescriptor
from grpc import StatusCode
from grpc_health.v1 import health_pb2
from grpc_reflection.v1alpha import reflection, reflection_pb2

from ranvier_proto.status import CallError
from ranvier_server.core import Core
from ranvier_server.services import inference, prediction
from ranvier_server.services.methods import Method, methods_of, parse, plain_handlers

_HEALTH = health_pb2.DESCRIPTOR.services_by_name["Health"]
_REFLECTION = reflection_pb2.DESCRIPTOR.services_by_name["ServerReflection"]
_SERVICES = (prediction.SERVICE, inference.SERVICE, _HEALTH, _REFLECTION)
_WATCH_SECONDS = 0.25
_Health = health_pb2.HealthCheckResponse


def all_methods(core: Core) -> list[Method]:
    async def watch(content: bytes, _: Any) -> AsyncIterator[list[bytes]]:
        request, last = await parse(core, health_pb2.HealthCheckRequest, content), None
        while True:
            if (health := _health(core, request.service)) != last:
                yield [health.SerializeToString()]
            if core.closing.is_set():
                return
            last = health
            await asyncio.sleep(_WATCH_SECONDS)

    health = plain_handlers(core, _HEALTH, {"Check": _check}) | {"Watch": watch}
    (reflect,) = methods_of(_REFLECTION, {"ServerReflectionInfo": partial(_reflect, core)})
    return [
        *prediction.methods(core),
        *inference.methods(core),
        *methods_of(_HEALTH, health, public=("Check", "Watch")),
        reflect,
        replace(reflect, path=reflect.path.replace("v1alpha", "v1")),  # The same on the wire.
    ]


def _health(core: Core, service: str) -> health_pb2.HealthCheckResponse:
    if service not in ("", prediction.SERVICE.full_name, inference.SERVICE.full_name):
        return _Health(status=_Health.SERVICE_UNKNOWN)
    return _Health(status=_Health.SERVING if core.is_ready() else _Health.NOT_SERVING)


async def _check(core: Core, request: health_pb2.HealthCheckRequest) -> Any:
    if (health := _health(core, request.service)).status == _Health.SERVICE_UNKNOWN:
        raise CallError(StatusCode.NOT_FOUND, "there is no such service")
    return health


async def _reflect(
    core: Core, messages: AsyncIterable[bytes], context: Any
) -> AsyncIterator[list[bytes]]:
    requests = (
        await parse(core, reflection_pb2.ServerReflectionRequest, m) async for m in messages
    )
    async for reply in _reflector().ServerReflectionInfo(requests, context):
        yield [reply.SerializeToString()]


@cache
def _reflector() -> Any:
    """Over a pool of its own, since the `inference` messages are not in the default one."""
    pool = descriptor_pool.DescriptorPool()

    def add(file: FileDescriptor) -> None:
        for dependency in file.dependencies:
            add(dependency)
        pool.AddSerializedFile(file.serialized_pb)

    for service in _SERVICES:
        add(service.file)
    return reflection.aio.ReflectionServicer([service.full_name for service in _SERVICES], pool)
