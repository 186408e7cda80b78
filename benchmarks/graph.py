"""The default-effort graph's time in onnxruntime on one thread, beside its weight matrices alone.

python benchmarks/graph.py               trains on nine public tables first
python benchmarks/graph.py MODEL.onnx    times these files instead

The matrices alone are a graph of one MatMul for each, chained as in the network and fed ready-made
inputs. It has no encoding, ramps, biases, activations or unscaling, and one output.
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

import ranvier
from ranvier_exporter.model_file import IR_VERSION, OPSET
from ranvier_proto.runtime.encoder import slots
from ranvier_proto.runtime.session import open_session

DATA = Path(os.environ.get("RANVIER_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
TABLES = {
    "ccpp.csv": "EP",
    "concrete.csv": "strength",
    "california_housing.csv": "median_house_value",
    "penguins.csv": "species",
    "titanic.csv": "Survived",
    "breast_cancer.csv": "diagnose",
    "bank.csv": "y",
    "adult.data": "target",
    "letter.csv": "letter",
}
# Rows in a call: the most that the graph may take, as a multiple of its matrices.
TARGETS = {1: 2.5, 1024: 2.0}
ROUNDS, ROUND_SECONDS = 21, 0.008


def matrices(stack):
    parts = [getattr(part, "value", part) for name, part in stack.walk() if name.endswith("weight")]
    return [part for part in parts if part.ndim == 2]


def matrices_alone(network):
    stacks = [*network.members, network.shortcut, network.interval]
    nodes, weights, widths, ends = [], [], set(), []
    for chain in filter(None, (matrices(stack) for stack in stacks if stack)):
        widths.add(len(chain[0]))
        value = f"input{len(chain[0])}"
        for matrix in chain:
            weights.append(numpy_helper.from_array(matrix, f"weight{len(weights)}"))
            nodes.append(helper.make_node("MatMul", [value, weights[-1].name], [f"y{len(nodes)}"]))
            value = nodes[-1].output[0]
        ends.append(value)
    # Something must use each chain's end, or onnxruntime would drop the chain.
    nodes.append(helper.make_node("Sum", ends, ["output"]))
    graph = helper.make_graph(
        nodes,
        "matrices",
        [
            helper.make_tensor_value_info(f"input{n}", TensorProto.FLOAT, ["rows", n])
            for n in widths
        ],
        [helper.make_tensor_value_info("output", TensorProto.FLOAT, None)],
        weights,
    )
    opsets = [helper.make_opsetid("", OPSET)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
    return open_session(model.SerializeToString()), sum(np.prod(each.dims) for each in weights)


def plausible_input(model, rows, rng):
    """Within each column's training range, with blanks as often as in training."""
    columns = []
    for slot in slots(model.manifest.inputs):
        seen = slot.column.statistics
        values = rng.uniform(seen.minimum, seen.maximum, rows)
        values = rng.integers(slot.categories, size=rows) if slot.categories else values
        blank = rng.random(rows) < seen.blanks / (seen.blanks + seen.count)
        columns.append(np.where(blank, np.nan, values))
    return np.stack(columns, axis=1).astype(model.predictor.input_dtype)


def microseconds(*calls):
    """The median time of each (session, inputs), over rounds in which they take turns."""
    times = np.empty((ROUNDS, len(calls)))
    for turn in np.ndindex(times.shape):
        session, feed = calls[turn[1]]
        names, runs = [output.name for output in session.get_outputs()], 0
        session.run(names, feed)
        start = time.perf_counter()
        while (elapsed := time.perf_counter() - start) < ROUND_SECONDS:
            session.run(names, feed)
            runs += 1
        times[turn] = 1e6 * elapsed / runs
    return np.median(times, axis=0)


def report(name, model):
    rng = np.random.default_rng(0)
    alone, weights = matrices_alone(model.network)
    cells = [name, model.task, f"{weights:,}"]
    for rows, target in TARGETS.items():
        ready = {
            each.name: rng.random((rows, each.shape[1]), np.float32) for each in alone.get_inputs()
        }
        raw = {"input": plausible_input(model, rows, rng)}
        whole, least = microseconds((model.predictor.session, raw), (alone, ready))
        missed = " (missed)" if whole > target * least else ""
        cells += [f"{whole:,.1f}", f"{least:,.1f}", f"{whole / least:.2f}{missed}"]
    print("|", " | ".join(cells), "|", flush=True)


def main():
    headings = ["table", "task", "weights"]
    for rows, target in TARGETS.items():
        headings += [f"{rows:,}-row call, µs", "matrices, µs", f"ratio (at most {target:g})"]
    print("|", " | ".join(headings), "|\n|" + " --- |" * len(headings))
    for path in map(Path, sys.argv[1:]):
        report(path.stem, ranvier.load(path))
    for file, target in {} if sys.argv[1:] else TABLES.items():
        report(Path(file).stem, ranvier.train(DATA / file, target=target))


if __name__ == "__main__":
    main()
