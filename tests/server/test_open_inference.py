"""The Open Inference Protocol and Triton's extensions, through tritonclient."""

import gzip
import queue
import subprocess
import sys
from contextlib import closing

import ml_dtypes
import numpy as np
import pytest
import tritonclient.grpc
import tritonclient.http
from onnx import TensorProto, helper
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

import tiny_models
from ranvier_proto.inference import inference_pb2 as pb
from ranvier_server.codecs.tensors import TYPED_FIELDS
from ranvier_server.running.graph import DTYPES
from serving import Server
from wire import failure, first_output, infer_request, stubs

PACKED = np.float32([[2, 1], [7, np.nan]])


class Triton:
    """tritonclient over gRPC, or over HTTP with binary or JSON tensors."""

    def __init__(self, server, way):
        self.way = way
        self.module = tritonclient.grpc if way == "grpc" else tritonclient.http
        address = server.grpc if way == "grpc" else server.http.removeprefix("http://")
        self.client = self.module.InferenceServerClient(address)
        self.form = {"binary_data": False} if way == "json" else {}

    def inputs(self, **arrays):
        tensors = []
        for name, array in arrays.items():
            tensors.append(
                self.module.InferInput(name, array.shape, np_to_triton_dtype(array.dtype))
            )
            tensors[-1].set_data_from_numpy(array, **self.form)
        return tensors

    def infer(self, model, output, class_count=0, **arrays):
        wanted = self.module.InferRequestedOutput(output, class_count=class_count, **self.form)
        return self.client.infer(model, self.inputs(**arrays), outputs=[wanted]).as_numpy(output)

    def get(self, name, *arguments):
        options = {"as_json": True} if self.way == "grpc" else {}
        return getattr(self.client, name)(*arguments, **options)


@pytest.fixture(params=["grpc", "binary", "json"])
def triton(server, request):
    caller = Triton(server, request.param)
    with closing(caller.client):
        yield caller


def texts(array):
    return np.vectorize(lambda cell: cell.decode() if isinstance(cell, bytes) else cell)(
        array
    ).tolist()


@pytest.mark.parametrize("datatype", DTYPES)
def test_every_data_type_comes_back_as_it_went(triton, datatype):
    if datatype == "BYTES":
        sent = np.array([["naïve", ""], ["a\0b", "red"]], object)
        assert texts(triton.infer(datatype, "y", x=sent)) == sent.tolist()
    elif (datatype, triton.way) != ("BF16", "json"):  # The client refuses that pair.
        dtype = np.dtype(ml_dtypes.bfloat16) if datatype == "BF16" else DTYPES[datatype]
        top = np.iinfo(dtype).max if dtype.kind in "iu" else 1.5
        sent = np.array([[0, 1], [top, 3]], dtype)
        np.testing.assert_array_equal(triton.infer(datatype, "y", x=sent), sent, strict=True)


@pytest.mark.parametrize("datatype", TYPED_FIELDS)
def test_typed_contents_are_answered_in_kind(api, datatype):
    cells = {"BYTES": [b"a", b"b"], "BOOL": [True, False]}.get(datatype, [1, 2])
    contents = {TYPED_FIELDS[datatype]: cells}
    tensor = {"name": "x", "datatype": datatype, "shape": [1, 2], "contents": contents}
    reply = api.ModelInfer(pb.ModelInferRequest(model_name=datatype, inputs=[tensor]))
    assert reply.outputs[0].contents == pb.InferTensorContents(**contents)


def test_a_ranvier_model_takes_its_packed_input_or_columns(triton):
    assert triton.infer("pricer", "prediction", input=PACKED).tolist() == [[102], [7]]
    columns = {"size": np.int64([2, 7]), "colour": np.array([["green"], ["blue"]], object)}
    assert texts(triton.infer("sorter", "kind", **columns)) == ["small", "big"]
    assert "blue" in texts(triton.infer("sorter", "warnings", **columns))[1]
    assert triton.infer("sorter", "probabilities", **columns).shape == (2, 2)


def test_classification_gives_the_best_classes_with_their_labels(triton):
    best = triton.infer("sorter", "probabilities", 5, input=PACKED)
    assert texts(best)[1] == ["0.880797:1:big", "0.119203:0:small"]
    assert texts(triton.infer("labelled", "y", 1, x=np.float32([[1, 3]]))) == [["3.000000:1:dog"]]


def test_a_triton_config_sets_shapes_batching_and_versions(triton):
    rows = np.int64([[0], [1], [2]] * 3)
    assert triton.infer("configured", "y", x=rows).tolist() == (rows * 10).tolist()
    config = triton.get("get_model_config", "configured")
    config = config.get("config", config)
    assert (config["max_batch_size"], config["input"][0]["data_type"]) == (4, "TYPE_INT64")
    metadata = triton.get("get_model_metadata", "configured")
    assert metadata["versions"] == ["1", "2"]
    assert list(map(int, metadata["inputs"][0]["shape"])) == [-1, 1]


def test_health_index_and_statistics(triton):
    client = triton.client
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.is_model_ready("pricer", "1")
    assert not client.is_model_ready("pricer", "2")
    assert not client.is_model_ready("absent")
    assert "statistics" in triton.get("get_server_metadata")["extensions"]
    index = triton.get("get_model_repository_index")
    index = index["models"] if triton.way == "grpc" else index
    assert ("pricer", "1", "READY") in [(m["name"], m["version"], m["state"]) for m in index]

    def counts():
        (stats,) = triton.get("get_inference_statistics", "pricer")["model_stats"]
        queued = stats["inference_stats"]["queue"].get("count", 0)
        return np.int64([stats.get("inference_count", 0), stats.get("execution_count", 0), queued])

    before = counts()
    triton.infer("pricer", "prediction", input=PACKED)
    assert (counts() - before).tolist() == [2, 1, 1]


def test_loading_is_off_by_default(triton):
    for call in (triton.client.load_model, triton.client.unload_model):
        with pytest.raises(InferenceServerException, match="--allow-load"):
            call("pricer")


@pytest.mark.parametrize(
    ("model", "arrays", "named"),
    [
        ("pricer", {"input": PACKED[:, :1].copy()}, "'input' must be FP32 of shape .-1, 2."),
        ("pricer", {"input": np.float32([[np.inf, 0]])}, "'input' holds an infinite"),
        ("pricer", {"size": np.float32([1])}, "'colour' is missing"),
        ("pricer", {"inptu": PACKED}, "'inptu' has shape"),
        ("FP32", {"x": np.int32([[1, 2]])}, "'x' must be FP32"),
        ("pricer", {"input": np.zeros((5001, 2), np.float32)}, "'input' has 5,001 rows"),
        ("FP32", {"z": PACKED}, "no input 'z'"),
        ("configured", {"x": np.int64([[9]])}, "cannot run on this 'x'"),
        ("absent", {"x": PACKED}, "no model 'absent'"),
    ],
)
def test_a_bad_tensor_is_named(triton, model, arrays, named):
    with pytest.raises(InferenceServerException, match=named):
        triton.client.infer(model, triton.inputs(**arrays))


def test_a_shape_is_never_believed_beyond_its_data(api):
    request = infer_request("FP32", x=PACKED)
    request.inputs[0].shape[0] = 2**60
    assert failure(api.ModelInfer, request)[0] == "INVALID_ARGUMENT"


def test_a_stream_outlives_a_bad_request(server):
    triton, replies = Triton(server, "grpc"), queue.Queue()
    with closing(triton.client) as client:
        client.start_stream(lambda result, error: replies.put(error or result))
        for model in ("pricer", "absent", "pricer"):
            client.async_stream_infer(model, triton.inputs(input=PACKED), request_id=model)
        _, error, last = (replies.get(timeout=60) for _ in range(3))
    assert "absent" in error.message()
    assert (last.get_response().id, last.as_numpy("prediction")[0]) == ("pricer", 102)


def test_a_stream_ends_on_an_error_if_asked_to(api):
    requests = iter([infer_request("absent")])
    replies = api.ModelStreamInfer(requests, metadata=[("triton_grpc_error", "true")])
    assert failure(list, replies)[0] == "NOT_FOUND"


def test_foreign_rows_are_not_joined_unless_known_to_be_independent(api):
    requests = [infer_request("centring", x=np.float32([[i, i], [i + 2, i]])) for i in range(300)]
    for reply in api.ModelStreamInfer(iter(requests)):
        assert first_output(reply.infer_response).tolist() == [[-1, 0], [1, 0]]


def test_a_call_that_breaks_a_joined_run_fails_alone(tmp_path):
    file = tiny_models.put(tmp_path / "lookup.onnx", tiny_models.lookup())
    options = ("--batch", "lookup", "--max-batch-rows", 3, "--max-wait-ms", 60_000)
    with Server(file, *options) as server:
        requests = [infer_request("lookup", x=np.int64([index])) for index in (1, 9, 2)]
        one, bad, two = stubs(server.grpc).ModelStreamInfer(iter(requests))
        assert server.metric("batch_rows_count") == 1
    assert (first_output(one.infer_response), first_output(two.infer_response)) == (10, 20)
    assert "'x'" in bad.error_message


def test_scikit_learns_class_maps_are_served_as_a_tensor(tmp_path):
    scores = helper.make_tensor_type_proto(TensorProto.FLOAT, None)
    maps = helper.make_sequence_type_proto(helper.make_map_type_proto(TensorProto.INT64, scores))
    zipping = tiny_models.node(
        "ZipMap", ["x"], ["y"], domain="ai.onnx.ml", classlabels_int64s=[0, 1]
    )
    inputs, outputs = [tiny_models.tensor("x", ["n", 2])], [helper.make_value_info("y", maps)]
    content = tiny_models.onnx_model([zipping], inputs, outputs).SerializeToString()
    with Server(tiny_models.put(tmp_path / "zipped.onnx", content)) as server:
        reply = stubs(server.grpc).ModelInfer(infer_request("zipped", x=PACKED))
    np.testing.assert_array_equal(first_output(reply), PACKED)


def test_rest_takes_nested_data_a_bare_tensor_and_compression(server):
    path = "/v2/models/pricer/infer"
    tensor = {"name": "input", "datatype": "FP32", "shape": [2, 2], "data": [[2, 1], [7, None]]}
    assert server.request("POST", path, {"inputs": [tensor]})[1]["outputs"][0]["data"] == [102, 7]
    headers = {"Inference-Header-Content-Length": "0", "Content-Encoding": "gzip"}
    reply = server.request("POST", path, gzip.compress(PACKED[0].tobytes()), headers)[1]
    assert np.frombuffer(reply[-4:], np.float32) == 102


@pytest.mark.parametrize("order", [1, -1])
def test_ranvier_and_tritonclient_import_in_either_order(order):
    imports = ["tritonclient.grpc", "ranvier.client, ranvier_server.services.standard"][::order]
    subprocess.run([sys.executable, "-c", f"import {', '.join(imports)}"], check=True)
