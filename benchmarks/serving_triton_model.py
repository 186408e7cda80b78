"""The same ONNX file on Triton's Python back end, with one run for each dynamic batch."""

import os
import sys
from pathlib import Path

sys.path.insert(0, os.environ["MODEL_PACKAGES"])  # The back end does not heed PYTHONPATH.

import numpy as np
import onnxruntime
import triton_python_backend_utils as triton


class TritonPythonModel:
    def initialize(self, arguments):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        file = Path(arguments["model_repository"], arguments["model_version"], "model.onnx")
        self._session = onnxruntime.InferenceSession(file, options)
        self._names = [output.name for output in self._session.get_outputs()]

    def execute(self, requests):
        inputs = [request.inputs()[0].as_numpy() for request in requests]
        rows = inputs[0] if len(inputs) == 1 else np.concatenate(inputs)
        outputs = list(
            zip(self._names, self._session.run(self._names, {"input": rows}), strict=True)
        )
        responses, start = [], 0
        for each in inputs:
            end = start + len(each)
            tensors = [triton.Tensor(name, output[start:end]) for name, output in outputs]
            responses.append(triton.InferenceResponse(tensors))
            start = end
        return responses
