"""OpenTelemetry traces: one span a call, in the caller's trace. Imported only with `--trace`."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from grpc import StatusCode
from opentelemetry import propagate, trace
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from ranvier_server.faults import code_of


class Tracing:
    def __init__(self) -> None:
        service = os.environ.get("OTEL_SERVICE_NAME", "ranvier")
        self._provider = TracerProvider(resource=Resource.create({"service.name": service}))
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer = self._provider.get_tracer("ranvier")

    @contextmanager
    def span(self, model: str, version: str, headers: Mapping[str, str]) -> Iterator[None]:
        # Not made current, and given no exception: the text of one can quote a request's values.
        span = self._tracer.start_span(
            f"predict {model}",
            propagate.extract(headers),
            trace.SpanKind.SERVER,
            {"ranvier.model": model, "ranvier.version": version},
        )
        code = StatusCode.OK
        try:
            yield
        except BaseException as error:
            code = code_of(error)
            span.set_status(trace.StatusCode.ERROR, code.name)
            raise
        finally:
            span.set_attribute("rpc.grpc.status_code", code.value[0])
            span.end()

    def close(self) -> None:
        self._provider.shutdown()
