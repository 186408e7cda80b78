"""Runs models in one runtime, in that runtime's own environment: `runner.py RUNTIME FOLDER`.

FOLDER holds CASE.onnx, and CASE.json with its inputs. Prints the runtime's version, and then one
JSON line a case: its outputs for each input, or the error.
"""

import json
import sys
from pathlib import Path

import numpy as np


def onnxruntime(path, names):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda x: session.run(names, {"input": x})


def onnx(path, names):
    from onnx.reference import ReferenceEvaluator

    evaluator = ReferenceEvaluator(path)
    return lambda x: evaluator.run(names, {"input": x})


def openvino(path, names):
    import openvino

    # On processors that have bfloat16, OpenVINO otherwise computes in that.
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
    model = openvino.Core().compile_model(path, "CPU", settings)
    return lambda x: [outputs[name] for outputs in [model(x)] for name in names]


def tract(path, names):
    import tract

    model = tract.onnx().load(path).into_model().into_runnable()
    return lambda x: [output.to_numpy() for output in model.run([x])]


def cv2(path, names):
    import cv2

    network = cv2.dnn.readNetFromONNX(path)

    def run(x):
        network.setInput(x)
        return network.forward(names)

    return run


def main(runtime, folder):
    module = __import__(runtime)
    print(json.dumps(module.version() if runtime == "tract" else module.__version__))
    for path in sorted(Path(folder).glob("*.onnx")):
        case = json.loads(path.with_suffix(".json").read_text())
        try:
            run = globals()[runtime](str(path), case["outputs"])
            answer = [
                [
                    {"shape": output.shape, "values": output.ravel().tolist()}
                    for output in run(np.array(x["values"], case["type"]).reshape(x["shape"]))
                ]
                for x in case["inputs"]
            ]
        except Exception as error:
            answer = str(error)
        print(json.dumps({path.stem: answer}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
