from importlib.util import find_spec

import onnx
import pytest

import tiny_models
from ranvier_server.running.graph import DTYPES
from ranvier_server.settings import ENGINES
from serving import Server, need
from tiny_models import put
from wire import stubs

ONNX_TYPES = {"FP16": "FLOAT16", "FP32": "FLOAT", "FP64": "DOUBLE", "BF16": "BFLOAT16"}
TRITON_CONFIG = """
name: "configured"  # Comments, and settings that Ranvier has no use for, are passed over.
platform: "onnxruntime_onnx"
max_batch_size: 4
input [ { name: "x" data_type: TYPE_INT64 dims: [ 1 ] reshape: { shape: [ ] } } ]
output [ { name: "y" data_type: TYPE_FP32 dims: [ 1 ] reshape: { shape: [ ] } } ]
instance_group [ { count: 2, kind: KIND_CPU } ]
dynamic_batching { preferred_batch_size: [ 2, 4 ] max_queue_delay_microseconds: 100 }
parameters { key: "intra_op_thread_count" value: { string_value: "1" } }
version_policy: { all { } }
"""


@pytest.fixture(scope="session")
def zoo(tmp_path_factory):
    """A folder with every kind of model, which no test changes."""
    folder = tmp_path_factory.mktemp("zoo")
    put(folder / "pricer.onnx", tiny_models.pricer())
    put(folder / "sorter/1/model.onnx", tiny_models.sorter())
    put(folder / "centring.onnx", tiny_models.centring())
    for version in (1, 2):
        put(folder / f"configured/{version}/model.onnx", tiny_models.lookup())
    put(folder / "configured/config.pbtxt", TRITON_CONFIG)
    put(folder / "labelled/1/model.onnx", tiny_models.identity())
    put(folder / "labelled/config.pbtxt", 'output [{ name: "y" label_filename: "labels.txt" }]')
    put(folder / "labelled/labels.txt", "cat\r\ndog\r\n")
    for datatype in DTYPES:
        name = (ONNX_TYPES | {"BYTES": "STRING"}).get(datatype, datatype)
        put(folder / f"{datatype}.onnx", tiny_models.identity(getattr(onnx.TensorProto, name)))
    return folder


@pytest.fixture(scope="session", params=ENGINES)
def engine(request):
    """A test that asks for this runs once for each engine."""
    need(request.param != "fast" or find_spec("h2corn"), "the extra `fast`")
    return request.param


@pytest.fixture
def fails_on_fast(request, engine):
    """Marks an expected failure. Each has its line in docs/engines.md."""

    def mark(reason, always=True):
        request.applymarker(pytest.mark.xfail(engine == "fast", reason=reason, strict=always))

    return mark


@pytest.fixture(scope="session")
def server(zoo):
    with Server(zoo, "--poll-seconds", 0, "--max-rows", 5000, "--max-message-mib", 4) as running:
        yield running


@pytest.fixture(scope="session")
def api(server):
    return stubs(server.grpc)
