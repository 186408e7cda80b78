"""Opening a model in onnxruntime. The only module that imports it."""

import os
from typing import Any

from google.protobuf.message import DecodeError

from ranvier_proto import checksum
from ranvier_proto.errors import RanvierError
from ranvier_proto.onnx_outline import has_external_data

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

OrtValue = onnxruntime.OrtValue


def open_session(content: bytes, threads: int = 1) -> Any:
    checksum.verify(content)
    _refuse_external_data(content)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.load_model_format", "ONNX")
    options.log_severity_level = 4  # Failures reach us as exceptions.
    try:
        return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's exceptions share no narrower base class.
        raise RanvierError(f"it is damaged or not an ONNX model ({error})") from error


def _refuse_external_data(content: bytes) -> None:
    """onnxruntime would read the files that the model names, and could answer with their bytes."""
    try:
        if has_external_data(content):
            raise RanvierError(
                "it keeps weights in other files (ONNX external data), which Ranvier does not "
                "read; save it as one file with `onnx.save(onnx.load(OLD), NEW)`"
            )
    except DecodeError as error:
        raise RanvierError(f"it is damaged or not an ONNX model ({error})") from error
