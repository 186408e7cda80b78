"""Checks on a message's bytes, made before parsing turns them into many times their size."""

import json
from typing import Any

import numpy as np
import orjson

from ranvier_proto.errors import RanvierError
from ranvier_proto.wire_fields import fields

MAX_JSON_DEPTH = 32
MAX_REQUESTS = 4096
# Beside rows: a message's other entries, such as columns, tensors and names.
_OTHER_ENTRIES = 65_536
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{},'))
_DEPTH_STEPS = np.zeros(256, np.int8)
_DEPTH_STEPS[list(b"[{")], _DEPTH_STEPS[list(b"]}")] = 1, -1
_BLOCK_BYTES = 2**20


def check_rows(rows: int, max_rows: int, subject: str) -> None:
    if rows > max_rows:
        raise RanvierError(
            f"{subject} has {rows:,} rows, over the limit of {max_rows:,}; send it in parts"
        )


def check_entries(message: bytes, kind: Any, max_rows: int) -> None:
    """Refuse a protobuf message with too long a list anywhere in it. `kind` is its descriptor."""
    limit, shared = max_rows + _OTHER_ENTRIES, 0
    pending = [(kind, memoryview(message), 0)]
    while pending:
        inner, content, depth = pending.pop()
        entries = shared if inner is kind else 0  # Sub-requests' rows count together.
        for number, nested in fields(content):
            if (entries := entries + 1) > limit:
                raise _too_many(max_rows)
            # An entry takes two bytes or more, so most parts are too small to need a look.
            if nested and (len(nested) > 2 * limit or (inner is kind and not depth)):
                part = getattr(inner.fields_by_number.get(number), "message_type", None)
                if part is kind or (part and len(nested) > 2 * limit):
                    pending.append((part, nested, depth + 1))
        if depth > MAX_JSON_DEPTH:
            raise RanvierError(f"the request is nested deeper than {MAX_JSON_DEPTH} levels")
        shared = entries if inner is kind else shared


def read_json(text: bytes, max_rows: int, lists_are_rows: bool = True) -> dict[str, Any]:
    """A flat tensor is the exception to `lists_are_rows`: it holds rows times columns."""
    if len(text) > 4096 or text.count(b"[") + text.count(b"{") > MAX_JSON_DEPTH:
        _check_structure(text, max_rows, lists_are_rows)
    try:
        # Python's clients write a blank as NaN, which is not JSON and only the slower parser takes.
        lenient = b"NaN" in text or b"Infinity" in text
        body = json.loads(text.decode()) if lenient else orjson.loads(text or b"{}")
        if lenient and b"\\u" in text:
            orjson.dumps(body)  # Refuses half a surrogate pair, as the quick parser does.
    except (ValueError, TypeError) as error:
        raise RanvierError(f"the body is not valid JSON: {error}") from error
    if not isinstance(body, dict):
        raise RanvierError("the body must be a JSON object")
    return body


def _check_structure(text: bytes, max_rows: int, lists_are_rows: bool) -> None:
    unescaped = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped.translate(None, _NOT_STRUCTURE), np.uint8)
    in_text = np.logical_xor.accumulate(marks == ord('"'))
    outline, limit = marks[~in_text].tobytes().replace(b'"', b""), max_rows + _OTHER_ENTRIES
    if outline.count(b"{") > limit or outline.count(b"[") > 2 * limit:
        raise _too_many(max_rows)
    if lists_are_rows and len(outline) > limit and b"," * limit in outline:
        raise _too_many(max_rows)
    marks, depth = np.frombuffer(outline.replace(b",", b""), np.uint8), 0
    for start in range(0, len(marks), _BLOCK_BYTES):
        depths = depth + _DEPTH_STEPS[marks[start : start + _BLOCK_BYTES]].cumsum()
        if depths.max() > MAX_JSON_DEPTH:
            raise RanvierError(f"the JSON is nested deeper than {MAX_JSON_DEPTH} levels")
        depth = int(depths[-1])


def _too_many(max_rows: int) -> RanvierError:
    return RanvierError(f"the request has over {max_rows:,} rows, the limit; send it in parts")


def member(body: Any, key: str, kind: type, default: Any = None) -> Any:
    """One entry of a JSON object, of the stated type. Without a default it is required."""
    if not isinstance(body, dict):
        raise RanvierError(f"expected a JSON object with the key {key!r}")
    value = body.get(key)
    value = default if value is None else value
    if type(value) is not kind:
        words = {str: "text", list: "a list", dict: "an object", bool: "true or false"}
        raise RanvierError(f"{key!r} must be {words.get(kind, 'a whole number')}")
    return value
