"""A graph's arithmetic as lines of equations."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
import onnx
from onnx import numpy_helper

from ranvier_exporter.formats import terms
from ranvier_exporter.formats.source import Source, for_one_row, run_node
from ranvier_exporter.formats.terms import ELEMENTWISE, Term
from ranvier_proto.errors import RanvierError
from ranvier_proto.v1.manifest_pb2 import Layer
from ranvier_trainer.layers.base import Array

# Operators that only move values about.
_MOVES = {"Concat", "Gather", "Identity", "Slice", "Split", "Squeeze"}


def layer_types(layer: Layer, path: str = "") -> Iterator[tuple[str, str]]:
    for child in layer.children:
        yield path + child.name, child.type
        yield from layer_types(child, f"{path}{child.name}.")


class Equations:
    """Runs the graph on terms. A tensor is an array of places in the list of terms."""

    def __init__(self, source: Source) -> None:
        graph = for_one_row(source.model).graph
        self.lines: list[str] = []
        self._terms: list[Term] = []
        self._constants = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
        self._types = dict(layer_types(source.manifest.network))
        self._scope, self._letters, self._counts = "", dict[str, str](), Counter[str]()
        names = [self._keep(Term(f"x{at + 1}")) for at in range(len(source.slots))]
        self._tensors = {"input": np.array([names])}
        readers: dict[str, list[onnx.NodeProto]] = {}
        for node in graph.node:
            for name in node.input:
                readers.setdefault(name, []).append(node)
        for node in graph.node:
            for name, tensor in zip(node.output, self._run(node), strict=True):
                # A value gets a name of its own, unless it is read just once, within its layer.
                reader, *others = readers.get(name) or [node, node]
                inline = reader.op_type in ELEMENTWISE and _scope_of(reader) == _scope_of(node)
                self._tensors[name] = tensor if inline and not others else self._name(node, tensor)

    def at(self, output: str, position: int) -> Term:
        return self._terms[int(self._tensors[output][0, position])]

    def _run(self, node: onnx.NodeProto) -> list[Array]:
        if node.op_type in _MOVES:
            moved = node.input if node.op_type == "Concat" else node.input[:1]
            values = {name: self._tensor(name) for name in moved}
            return run_node(node, self._constants | values)
        inputs = [self._tensor(name) for name in node.input]
        if node.op_type in ELEMENTWISE:
            return [self._each(ELEMENTWISE[node.op_type], *inputs)]
        row = self._listed(inputs[0][0])
        if node.op_type == "MatMul":
            results = [
                terms.total(map(terms.multiply, self._listed(column), row))
                for column in inputs[1].T
            ]
        elif node.op_type == "ReduceMean":
            results = [terms.mean(*row)]
        elif node.op_type == "Softmax":
            top = self._named(node, terms.call("max")(*row))
            powers = [self._named(node, terms.call("exp")(terms.subtract(z, top))) for z in row]
            whole = self._named(node, terms.total(powers))
            results = [terms.divide(power, whole) for power in powers]
        else:
            raise RanvierError(f"{node.name} is not part of a dense network; export it to c")
        return [np.array([[self._keep(term) for term in results]])]

    def _tensor(self, name: str) -> Array:
        if name not in self._tensors:
            values = self._constants[name]
            places = [self._keep(terms.number(value)) for value in values.flat]
            self._tensors[name] = np.reshape(places, values.shape)
        return self._tensors[name]

    def _each(self, function: Callable[..., Term], *tensors: Array) -> Array:
        cells = np.broadcast(*tensors, 0)
        places = [self._keep(function(*self._listed(np.array(cell[:-1])))) for cell in cells]
        return np.reshape(places, cells.shape)

    def _name(self, node: onnx.NodeProto, tensor: Array) -> Array:
        return self._each(lambda term: self._named(node, term), tensor)

    def _named(self, node: onnx.NodeProto, term: Term) -> Term:
        """A variable for the term, such as `b3`: each layer has its own letters."""
        if term.binding == terms.ATOM and "(" not in term.text:
            return term
        if (scope := _scope_of(node)) != self._scope:
            self._scope = scope
            self.lines += ["", f"# {self._types.get(scope, 'Network')}"]
        letters = self._letters.setdefault(scope, _nth_letters(len(self._letters)))
        self._counts[scope] += 1
        self.lines.append(f"{letters}{self._counts[scope]} = {term.text}")
        return Term(f"{letters}{self._counts[scope]}")

    def _listed(self, places: Array) -> list[Term]:
        return [self._terms[place] for place in places.tolist()]

    def _keep(self, term: Term) -> int:
        self._terms.append(term)
        return len(self._terms) - 1


def _scope_of(node: onnx.NodeProto) -> str:
    return node.name.partition("/")[0]


def _nth_letters(index: int) -> str:
    """a, b, ... and then aa, ab, ... `x` is for the inputs."""
    alphabet = "abcdfghkmnpqrstuvw"
    words = (
        word for size in itertools.count(1) for word in itertools.product(alphabet, repeat=size)
    )
    return "".join(next(itertools.islice(words, index, None)))
