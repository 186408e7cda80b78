"""Opening a model in onnxruntime. The only module that imports it."""

import os
from typing import Any

from ranvier_proto import checksum
from ranvier_proto.errors import RanvierError

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime


def open_session(content: bytes, threads: int = 1) -> Any:
    checksum.verify(content)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 4  # Failures reach us as exceptions.
    try:
        return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's exceptions share no narrower base class.
        raise RanvierError(f"it is damaged or not an ONNX model ({error})") from error
