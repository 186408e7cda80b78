"""Turns a table's rows into the input of a model that answers each row by itself."""

from typing import Any

import numpy as np

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.cells import Columns
from ranvier_proto.runtime.encoder import Encoder
from ranvier_proto.runtime.results import Prepared
from ranvier_proto.v1.manifest_pb2 import Manifest


class RowPreparer:
    def __init__(self, manifest: Manifest, dtype: type[np.floating[Any]]) -> None:
        self._encoder = Encoder(manifest.inputs, manifest.spelling)
        self._dtype = dtype

    def prepare(self, columns: Columns, origin: str | None, first_row: int) -> Prepared:
        if origin is not None:
            raise RanvierError("`origin` is for forecasters, and this model is not one")
        encoded = self._encoder.encode(columns, dtype=self._dtype, first_row=first_row)
        return Prepared(encoded.values, encoded.warnings)
