"""The Open Inference Protocol's calls other than inference, for gRPC and REST alike."""

from collections.abc import Awaitable, Callable
from typing import Any

from ranvier_proto import __version__
from ranvier_proto.errors import RanvierError
from ranvier_proto.inference import inference_pb2 as pb
from ranvier_proto.status import CallError
from ranvier_server.core import Core
from ranvier_server.observe.stats import Snapshot
from ranvier_server.running.graph import Spec

_PLATFORM = "onnxruntime_onnx"
_EXTENSIONS = (
    "binary_tensor_data",
    "classification",
    "model_configuration",
    "model_repository",
    "statistics",
)


async def server_live(core: Core, _: pb.ServerLiveRequest) -> pb.ServerLiveResponse:
    return pb.ServerLiveResponse(live=True)


async def server_ready(core: Core, _: pb.ServerReadyRequest) -> pb.ServerReadyResponse:
    return pb.ServerReadyResponse(ready=core.is_ready())


async def server_metadata(core: Core, _: pb.ServerMetadataRequest) -> pb.ServerMetadataResponse:
    return pb.ServerMetadataResponse(name="ranvier", version=__version__, extensions=_EXTENSIONS)


async def model_ready(core: Core, request: pb.ModelReadyRequest) -> pb.ModelReadyResponse:
    try:
        core.repository.model(request.name).version(request.version)
    except CallError:
        return pb.ModelReadyResponse(ready=False)
    return pb.ModelReadyResponse(ready=not core.draining.is_set())


async def model_metadata(core: Core, request: pb.ModelMetadataRequest) -> pb.ModelMetadataResponse:
    model = core.repository.model(request.name)
    graph = model.version(request.version).graph
    reply = pb.ModelMetadataResponse(name=model.name, versions=model.versions, platform=_PLATFORM)
    for tensors, specs in ((reply.inputs, graph.inputs), (reply.outputs, graph.outputs)):
        for spec in specs.values():
            tensors.add(name=spec.name, datatype=spec.datatype, shape=spec.shape)
    return reply


async def model_config(core: Core, request: pb.ModelConfigRequest) -> pb.ModelConfigResponse:
    graph = core.repository.model(request.name).version(request.version).graph

    def tensor(spec: Spec) -> dict[str, Any]:
        data_type = "TYPE_STRING" if spec.datatype == "BYTES" else f"TYPE_{spec.datatype}"
        dims = spec.shape[1:] if graph.max_batch_rows else spec.shape
        return {"name": spec.name, "data_type": data_type, "dims": dims}

    config = pb.ModelConfig(
        name=request.name,
        platform=_PLATFORM,
        backend="onnxruntime",
        max_batch_size=min(graph.max_batch_rows, 2**31 - 1),
        input=map(tensor, graph.inputs.values()),
        output=map(tensor, graph.outputs.values()),
    )
    if graph.max_batch_rows:
        config.dynamic_batching.max_queue_delay_microseconds = int(core.settings.max_wait_ms * 1000)
    return pb.ModelConfigResponse(config=config)


async def model_statistics(
    core: Core, request: pb.ModelStatisticsRequest
) -> pb.ModelStatisticsResponse:
    repository = core.repository
    models = [repository.model(request.name)] if request.name else repository.models.values()
    versions = [version for model in models for version in model.versions.values()]
    if request.name and request.version:
        versions = [repository.model(request.name).version(request.version)]
    counted = (await core.ask_all("snapshot", False))["counters"]["versions"]
    return pb.ModelStatisticsResponse(
        model_stats=[
            _statistics(version.model, version.number, counted[key])
            for version in versions
            if (key := f"{version.model}/{version.number}") in counted
        ]
    )


def _statistics(model: str, version: str, stats: Snapshot) -> pb.ModelStatistics:
    def duration(count: int, seconds: float) -> pb.StatisticDuration:
        return pb.StatisticDuration(count=count, ns=round(seconds * 1e9))

    answered = stats["calls"].get("OK", 0)
    return pb.ModelStatistics(
        name=model,
        version=version,
        last_inference=round(stats["last_run"] * 1000),
        inference_count=round(stats["batch_rows"]["total"]),
        execution_count=sum(stats["batch_rows"]["counts"]),
        inference_stats=pb.InferStatistics(
            success=duration(answered, stats["latency"]["total"]),
            fail=duration(sum(stats["calls"].values()) - answered, stats["failed_seconds"]),
            queue=duration(sum(stats["queue"]["counts"]), stats["queue"]["total"]),
            compute_input=duration(answered, stats["decode_seconds"]),
            compute_infer=duration(answered, stats["run_seconds"]),
            compute_output=duration(answered, stats["encode_seconds"]),
            cache_hit=duration(0, 0),
            cache_miss=duration(0, 0),
        ),
        batch_stats=[
            pb.InferBatchStatistics(batch_size=rows, compute_infer=duration(*runs))
            for rows, runs in sorted((int(key), runs) for key, runs in stats["batches"].items())
        ],
    )


async def repository_index(
    core: Core, request: pb.RepositoryIndexRequest
) -> pb.RepositoryIndexResponse:
    reply = pb.RepositoryIndexResponse()
    for _, model in sorted(core.repository.models.items()):
        for state in model.states():
            if state.ready or not request.ready:
                reply.models.add(
                    name=state.model,
                    version=state.version,
                    state="READY" if state.ready else "UNAVAILABLE",
                    reason=state.reason or ("" if state.ready else "not among the versions kept"),
                )
    return reply


async def load(
    core: Core, request: pb.RepositoryModelLoadRequest
) -> pb.RepositoryModelLoadResponse:
    if request.parameters:
        raise RanvierError("a load takes no file and no config: it reads the server's own folder")
    name = request.model_name or request.repository_name
    await core.choose(name, load=True)
    return pb.RepositoryModelLoadResponse(model_name=name, is_loaded=True)


async def unload(
    core: Core, request: pb.RepositoryModelUnloadRequest
) -> pb.RepositoryModelUnloadResponse:
    name = request.model_name or request.repository_name
    await core.choose(name, load=False)
    return pb.RepositoryModelUnloadResponse(model_name=name, is_unloaded=True)


ANSWERS: dict[str, Callable[[Core, Any], Awaitable[Any]]] = {
    "ServerLive": server_live,
    "ServerReady": server_ready,
    "ServerMetadata": server_metadata,
    "ModelReady": model_ready,
    "ModelMetadata": model_metadata,
    "ModelConfig": model_config,
    "ModelStatistics": model_statistics,
    "RepositoryIndex": repository_index,
    "RepositoryModelLoad": load,
    "RepositoryModelUnload": unload,
}
