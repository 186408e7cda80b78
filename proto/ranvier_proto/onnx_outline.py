"""Facts read straight from an ONNX file's bytes, since serving goes without the onnx package."""

from ranvier_proto.wire_fields import fields

# For each message of onnx.proto, the fields that can lead to a tensor.
_NESTING = {
    "model": {7: "graph", 20: "training", 25: "function"},
    "training": {1: "graph", 2: "graph"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
    "tensor": {},
}
_TENSOR_EXTERNAL_DATA = 13
_MODEL_METADATA = 14


def has_external_data(content: bytes) -> bool:
    """Whether any tensor, however deeply nested, names another file for its values."""
    pending = [("model", memoryview(content))]
    while pending:
        kind, message = pending.pop()
        for number, nested in fields(message):
            if kind == "tensor" and number == _TENSOR_EXTERNAL_DATA:
                return True
            if nested is not None and number in _NESTING[kind]:
                pending.append((_NESTING[kind][number], nested))
    return False


def metadata(content: bytes) -> dict[str, str]:
    entries = (
        {number: str(text, errors="replace") for number, text in fields(entry) if text}
        for number, entry in fields(memoryview(content))
        if number == _MODEL_METADATA and entry
    )
    return {entry.get(1, ""): entry.get(2, "") for entry in entries}
