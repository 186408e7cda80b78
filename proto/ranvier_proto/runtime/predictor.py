"""Runs a model file as its manifest says: raw columns in, result columns out."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier_proto.errors import RanvierError
from ranvier_proto.manifest import METADATA_KEY, parse_manifest
from ranvier_proto.runtime.cells import Columns
from ranvier_proto.runtime.explanations import Explainer
from ranvier_proto.runtime.results import Prepared, ResultColumns, Results
from ranvier_proto.runtime.rows import RowPreparer
from ranvier_proto.runtime.session import open_session
from ranvier_proto.runtime.windows import WindowPreparer

# Input values in one run. onnxruntime keeps its peak memory, and small runs stay in the cache.
_CHUNK_VALUES = 16_384
_MIN_CHUNK_ROWS = 32
_MAX_CHUNK_ROWS = 1024


def has_manifest(session: Any) -> bool:
    """Whether this is a Ranvier model rather than some other ONNX file."""
    return METADATA_KEY in session.get_modelmeta().custom_metadata_map


@contextmanager
def model_file(path: str | os.PathLike[str]) -> Iterator[bytes]:
    """A model file's content. Errors within the block gain the file's name."""
    try:
        yield Path(path).read_bytes()
    except (OSError, RanvierError) as error:
        reason = getattr(error, "strerror", None) or error
        raise RanvierError(f"cannot open the model {str(path)!r}: {reason}") from error


class Predictor:
    """Safe to call from several threads at once."""

    def __init__(self, content: bytes, threads: int = 1, session: Any = None) -> None:
        self.session = session or open_session(content, threads)
        if not has_manifest(self.session):
            raise RanvierError(
                "it is an ONNX file without a Ranvier manifest; only `ranvier serve` takes those"
            )
        self.manifest = parse_manifest(
            self.session.get_modelmeta().custom_metadata_map[METADATA_KEY]
        )
        self.sha256 = hashlib.sha256(content).hexdigest()
        is_double = self.session.get_inputs()[0].type == "tensor(double)"
        self.input_dtype: type[np.floating[Any]] = np.float64 if is_double else np.float32
        self.output_names: list[str] = [output.name for output in self.session.get_outputs()]
        preparer = WindowPreparer if self.manifest.HasField("forecast") else RowPreparer
        self._preparer = preparer(self.manifest, self.input_dtype)
        self._results = ResultColumns(self.manifest)

    @classmethod
    def open(cls, path: str | os.PathLike[str], threads: int = 1) -> "Predictor":
        with model_file(path) as content:
            return cls(content, threads)

    def predict(
        self,
        columns: Columns,
        *,
        strict: bool = False,
        origin: str | None = None,
        first_row: int = 0,
        explain: bool = False,
    ) -> Results:
        prepared = self.prepare(columns, strict=strict, origin=origin, first_row=first_row)
        return self.finish(prepared, self.run(prepared.input), explain)

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.manifest, self.run)

    def prepare(
        self,
        columns: Columns,
        *,
        strict: bool = False,
        origin: str | None = None,
        first_row: int = 0,
    ) -> Prepared:
        """Validate and encode. `first_row` counts the rows before this chunk, for messages."""
        prepared = self._preparer.prepare(columns, origin, first_row)
        if strict and prepared.warnings:
            row = min(prepared.warnings)
            raise RanvierError(
                f"row {first_row + row + 1} is doubtful: {'; '.join(prepared.warnings[row])}; "
                "without `strict` it is answered, with that warning"
            )
        return prepared

    def run(self, input: NDArray[Any]) -> list[NDArray[Any]]:
        """The graph's outputs, in its order."""
        rows = len(input)
        chunk = min(
            max(_CHUNK_VALUES * rows // (input.size or 1), _MIN_CHUNK_ROWS), _MAX_CHUNK_ROWS
        )
        if rows == 0:
            # Several operators refuse an empty batch, so learn the shapes from one blank row.
            blank = np.full((1, *input.shape[1:]), np.nan, input.dtype)
            return [output[:0] for output in self.run(blank)]
        if rows <= chunk:
            outputs: list[NDArray[Any]] = self.session.run(self.output_names, {"input": input})
            return outputs
        parts = [
            self.session.run(self.output_names, {"input": input[start : start + chunk]})
            for start in range(0, rows, chunk)
        ]
        return [np.concatenate(pieces) for pieces in zip(*parts, strict=True)]

    def finish(
        self, prepared: Prepared, outputs: Sequence[NDArray[Any]], explain: bool = False
    ) -> Results:
        results = self._results.build(prepared, outputs)
        return results | self.explainer.explain(prepared.input, outputs[0]) if explain else results
