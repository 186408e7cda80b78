"""The same ONNX file on MLServer, with onnxruntime set up as Ranvier sets it up."""

import numpy as np
import onnxruntime
from mlserver import MLModel
from mlserver.codecs import NumpyCodec
from mlserver.types import InferenceResponse


class OnnxModel(MLModel):
    async def load(self):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(self.settings.parameters.uri, options)
        self._names = [output.name for output in self._session.get_outputs()]
        return True

    async def predict(self, payload):
        tensor = payload.inputs[0]
        rows = np.asarray(tensor.data.root, np.float32).reshape(tensor.shape)
        outputs = self._session.run(self._names, {"input": rows})
        encoded = map(NumpyCodec.encode_output, self._names, outputs)
        return InferenceResponse(model_name=self.name, outputs=list(encoded))
