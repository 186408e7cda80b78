"""The options of `ranvier serve`. Each is also a keyword and an environment variable."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, TypeVar

from ranvier_proto.errors import RanvierError

T = TypeVar("T")

ENVIRONMENT_PREFIX = "RANVIER_SERVE_"
ENGINES = ("grpcio", "fast")
MEBIBYTE = 2**20
_NETWORK, _MODELS, _LOAD = "Network", "Models", "Batching and limits"
_SECURITY, _OPERATIONS = "Security", "Operations"


def _option(default: T, panel: str, help: str, **flag: Any) -> T:
    """`flag` goes to `typer.Option`. `min` and `max` also hold for callers in Python."""
    if "min" in flag:
        flag["metavar"] = "N"
    return dataclasses.field(
        default=default, metadata={"help": help, "rich_help_panel": panel, **flag}
    )


@dataclass(frozen=True, kw_only=True)
class Settings:
    host: str = _option(
        "127.0.0.1", _NETWORK, "Where to listen; 0.0.0.0 for everywhere.", metavar="H"
    )
    port: int = _option(8001, _NETWORK, "The gRPC port; 0 takes a free one.", min=0, max=65535)
    http_port: int = _option(8000, _NETWORK, "The port for REST and /metrics.", min=0, max=65535)
    workers: int = _option(
        1, _NETWORK, "Processes that share the ports; 0 for one a core.", min=0, max=1024
    )
    engine: str = _option(
        "grpcio", _NETWORK, "What hosts gRPC: grpcio, or fast (the extra `fast`).", metavar="NAME"
    )
    max_connection_seconds: float = _option(
        0.0, _NETWORK, "Have gRPC clients reconnect at this age; 0 for never.", min=0
    )

    only: Sequence[str] = _option(
        (), _MODELS, "Load just this model of the folder.", metavar="NAME"
    )
    all_versions: bool = _option(False, _MODELS, "Load every version, not only the latest.")
    batch: Sequence[str] = _option(
        (), _MODELS, "Batch this foreign model, whose rows are independent.", metavar="NAME"
    )
    accept_changes: bool = _option(
        False, _MODELS, "Switch to a new version even if its inputs change meaning."
    )
    poll_seconds: float = _option(1.0, _MODELS, "Between looks at the files; 0 for never.", min=0)

    max_batch_rows: int = _option(
        1024, _LOAD, "Rows up to which calls are joined in one run.", min=1
    )
    max_wait_ms: float = _option(0.0, _LOAD, "How long a batch waits to fill.", min=0)
    threads: int = _option(1, _LOAD, "onnxruntime's threads for each run.", min=1, max=1024)
    max_runs: int = _option(
        0, _LOAD, "Long runs of one model at a time; 0 for the worker's share of cores.", min=0
    )
    max_queue_rows: int = _option(100_000, _LOAD, "Rows that may wait for one model.", min=1)
    max_queue_mib: int = _option(256, _LOAD, "Size of the calls under way on one model.", min=1)
    max_rows: int = _option(1_000_000, _LOAD, "Rows in one request.", min=1)
    max_message_mib: int = _option(
        64, _LOAD, "Size of one request, also after decompression.", min=1, max=2047
    )

    tls_cert: str | None = _option(None, _SECURITY, "The certificate chain (PEM).", metavar="FILE")
    tls_key: str | None = _option(None, _SECURITY, "Its private key (PEM).", metavar="FILE")
    tls_client_ca: str | None = _option(
        None, _SECURITY, "Require client certificates signed by this authority.", metavar="FILE"
    )
    token_file: str | None = _option(
        None,
        _SECURITY,
        f"Require one of its lines as bearer token; or set {ENVIRONMENT_PREFIX}TOKEN.",
        metavar="FILE",
    )
    allow_load: bool = _option(False, _SECURITY, "Let callers load and unload models by name.")

    drain_seconds: float | None = _option(
        None,
        _OPERATIONS,
        "After SIGTERM, how long to answer while not ready; by default 5, or 0 on loopback.",
        min=0,
    )
    grace_seconds: float = _option(
        20.0, _OPERATIONS, "Then, the time left to running calls.", min=0
    )
    log_format: str = _option(
        "auto", _OPERATIONS, "json, text, or auto: text on a terminal.", metavar="FORMAT"
    )
    trace: bool = _option(False, _OPERATIONS, "Send OpenTelemetry traces, as OTEL_* variables say.")

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value, low = getattr(self, field.name), field.metadata.get("min")
            high = field.metadata.get("max", math.inf)
            if low is not None and value is not None and not low <= value <= high:
                flag = field.name.replace("_", "-")
                raise RanvierError(f"--{flag} takes {low} to {high}, not {value}")
        if self.log_format not in ("auto", "json", "text"):
            raise RanvierError(f"--log-format takes auto, json or text, not {self.log_format!r}")
        if self.engine not in ENGINES:
            raise RanvierError(f"--engine takes {' or '.join(ENGINES)}, not {self.engine!r}")
        tls_files = (self.tls_cert, self.tls_key, self.tls_client_ca)
        if any(file is not None for file in tls_files) and not (self.tls_cert and self.tls_key):
            raise RanvierError("TLS needs both --tls-cert and --tls-key")
        if self.tls_client_ca == "" or self.token_file == "" or not self.host:
            raise RanvierError("--host, --tls-client-ca and --token-file cannot be empty")
        if self.port and self.port == self.http_port:
            raise RanvierError(f"gRPC and HTTP cannot share port {self.port}; set --http-port")


for _field in dataclasses.fields(Settings):
    _variable = {"envvar": ENVIRONMENT_PREFIX + _field.name.upper(), "show_envvar": False}
    _field.metadata = MappingProxyType(_field.metadata | _variable)
