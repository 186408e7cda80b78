"""A short cut for `ModelInfer` requests that differ from an earlier one only in id and numbers.

That is how clients call, and the rest of a request decides all but two of its checks: the number
of its bytes, and that none is infinite. One that fails those takes the full path to its error.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from operator import attrgetter

import numpy as np

from ranvier_proto.inference.inference_pb2 import ModelInferRequest, ModelInferResponse
from ranvier_proto.wire_fields import delimited, delimiter
from ranvier_server.codecs import infer_proto
from ranvier_server.codecs.infer import Tensors, has_infinity
from ranvier_server.running.dispatcher import SHORT_ARRAYS, Request
from ranvier_server.running.graph import DTYPES, Arrays, Graph
from ranvier_server.running.version import Version, Work

_MAX_FORM_BYTES = 1024
_MAX_FORMS, _MAX_FORMS_A_VERSION = 1024, 64
_RAW_INPUT_FIELD = ModelInferRequest.RAW_INPUT_CONTENTS_FIELD_NUMBER
_ID_FIELD = ModelInferResponse.ID_FIELD_NUMBER
_RAW_FIELD = ModelInferResponse.RAW_OUTPUT_CONTENTS_FIELD_NUMBER
_shape = attrgetter("shape")

# By a message's size: where its tensor starts, and with the bytes before that, its form.
_head_sizes: dict[int, int] = {}
_forms_by_head: dict[tuple[int, bytes], "_Form"] = {}


def read_request(content: bytes, max_rows: int) -> Request[bytes]:
    # Mostly there is no id, and one tensor that ends the message. Then nothing needs parsing.
    head = content[: _head_sizes.get(size := len(content), 0)]
    if form := _forms_by_head.get((size, head)):
        return form.request([content[len(head) :]], "", size)
    message = ModelInferRequest.FromString(content)
    raw, request_id = message.raw_input_contents[:], message.id
    message.ClearField("raw_input_contents")
    message.ClearField("id")
    if raw and len(rest := message.SerializeToString()) <= _MAX_FORM_BYTES:
        form = _form(rest, max_rows)
        if form.is_plain:
            if not request_id and len(raw) == 1:
                _note_head(content, rest, len(raw[0]), form)
            return form.request(raw, request_id, size)
    return infer_proto.read_request(message, raw, request_id, size, max_rows)


def _note_head(content: bytes, rest: bytes, tensor_bytes: int, form: "_Form") -> None:
    head = rest + delimiter(_RAW_INPUT_FIELD, tensor_bytes)
    if content.startswith(head) and (size := len(content)) == len(head) + tensor_bytes:
        if len(_forms_by_head) >= _MAX_FORMS:
            _forms_by_head.clear()
            _head_sizes.clear()
        _head_sizes[size], _forms_by_head[size, head] = len(head), form


class _Form:
    """A request without its id and its raw tensors."""

    def __init__(self, content: bytes, max_rows: int) -> None:
        self._message = message = ModelInferRequest.FromString(content)
        self._key, self._max_rows = content, max_rows
        self._model, self._version = message.model_name, message.model_version
        self._timeout = infer_proto.timeout_in(message)
        self.is_plain = infer_proto.is_plain(message)

    def request(self, raw: list[bytes], request_id: str, size: int) -> Request[bytes]:
        decode = partial(self._decode, raw, request_id)
        return Request(self._model, self._version, decode, size, SHORT_ARRAYS, self._timeout)

    def _decode(self, raw: list[bytes], request_id: str, version: Version) -> Work[bytes]:
        if (repeat := version.repeats.get(self._key)) and (work := repeat(raw, request_id)):
            return work
        work = infer_proto.decode(self._message, raw, request_id, self._max_rows, version)
        if _goes_in_as_sent(self._message, version.graph, work):
            if len(version.repeats) >= _MAX_FORMS_A_VERSION:
                version.repeats.clear()
            version.repeats[self._key] = _repeater(self._message, version, work)
        return work


_form = lru_cache(_MAX_FORMS)(_Form)


def _goes_in_as_sent(message: ModelInferRequest, graph: Graph, work: Work[bytes]) -> bool:
    """Not so for columns, for numbers that change their type, and for truths, made 0 or 1."""
    sent = [(tensor.name, DTYPES[tensor.datatype], *tensor.shape) for tensor in message.inputs]
    given = zip(graph.inputs, work.inputs, strict=True)
    return (
        work.answers_with_outputs
        and set(sent) == {(name, array.dtype, *array.shape) for name, array in given}
        and all(array.dtype.kind != "b" for array in work.inputs)
        and all(spec.datatype != "BYTES" for spec in graph.outputs.values())
    )


def _repeater(
    message: ModelInferRequest, version: Version, first: Work[bytes]
) -> Callable[[list[bytes], str], Work[bytes] | None]:
    """It keeps no hold on the version, which would then outlive its last call."""
    sent, graph, rows = [tensor.name for tensor in message.inputs], version.graph, first.rows
    inputs = dict(zip(graph.inputs, first.inputs, strict=True))
    views = [(sent.index(name), a.nbytes, a.shape, a.dtype) for name, a in inputs.items()]
    names = list(dict.fromkeys(output.name for output in message.outputs) or graph.outputs)
    chosen = list(map(list(graph.outputs).index, names))
    is_all = names == list(graph.outputs)
    about, must_be_finite = (
        infer_proto.reply_from(version).SerializeToString(),
        version.predictor is not None,
    )
    # The last reply's shapes, and its bytes with a gap for each tensor. Replaced together, since
    # large replies are written on threads.
    last: tuple[object, bytes] = (None, b"")

    def encode(request_id: str, outputs: Arrays) -> bytes:
        nonlocal last
        shapes, template = last
        arrays = outputs if is_all else [outputs[index] for index in chosen]
        if shapes != (shapes := [*map(_shape, arrays)]):
            template = _template(about, dict(zip(names, arrays, strict=True)))
            last = shapes, template
        reply = template % (*map(np.ndarray.tobytes, arrays),)
        return reply + delimited(_ID_FIELD, request_id.encode()) if request_id else reply

    def repeat(raw: list[bytes], request_id: str) -> Work[bytes] | None:
        arrays = []
        for index, size, shape, dtype in views:
            if len(raw) != len(views) or len(raw[index]) != size:
                return None
            arrays.append(np.ndarray(shape, dtype, raw[index]))
        if must_be_finite and has_infinity(arrays[0]):
            return None
        return Work(arrays, rows, partial(encode, request_id))

    return repeat


def _template(about: bytes, tensors: Tensors) -> bytes:
    """Serialised messages that are joined read as one."""
    infer_proto.describe_outputs(described := ModelInferResponse(), tensors)
    pieces = [delimiter(_RAW_FIELD, array.nbytes) for array in tensors.values()]
    pieces[0] = about + described.SerializeToString() + pieces[0]
    return b"".join(piece.replace(b"%", b"%%") + b"%b" for piece in pieces)
