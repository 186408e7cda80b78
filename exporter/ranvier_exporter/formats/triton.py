"""`triton`: a model's folder for Triton's onnxruntime back end, with the `onnx-named` graph."""

from google.protobuf.text_encoding import CEscape
from onnx import TensorProto, ValueInfoProto

from ranvier_exporter.formats.named import Named
from ranvier_exporter.formats.source import Export, Source

MAX_BATCH = 8192
_TYPES: dict[int, str] = {
    TensorProto.FLOAT: "TYPE_FP32",
    TensorProto.DOUBLE: "TYPE_FP64",
    TensorProto.STRING: "TYPE_STRING",
    TensorProto.BOOL: "TYPE_BOOL",
}


def to_triton(source: Source, name: str) -> Export:
    named = Named(source)
    # Without a `name`, Triton takes the folder's, so the folder can be renamed.
    lines = [
        'backend: "onnxruntime"',
        f"max_batch_size: {MAX_BATCH}",
        *(f"input {{ {_describe(tensor)} }}" for tensor in named.inputs),
        *(f"output {{ {_describe(tensor)} }}" for tensor in named.outputs),
        "dynamic_batching { }",
        # On a GPU, TF32 would round the inputs, and so small a graph would gain nothing.
        "instance_group { kind: KIND_CPU }",
    ]
    files = {
        "1/model.onnx": named.model.SerializeToString(),
        "config.pbtxt": "".join(f"{line}\n" for line in lines).encode(),
    }
    limit = f"Send at most {MAX_BATCH:,} rows a call, or raise max_batch_size in config.pbtxt."
    return Export(files, [*named.duties, limit])


def _describe(value: ValueInfoProto) -> str:
    tensor, name = value.type.tensor_type, CEscape(value.name.encode(), as_utf8=False)
    steps = tensor.shape.dim[1].dim_value
    return f'name: "{name}" data_type: {_TYPES[tensor.elem_type]} dims: {steps}'
