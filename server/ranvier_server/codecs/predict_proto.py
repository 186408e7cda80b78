"""`ranvier.v1.PredictRequest` to work, and results to `PredictResponse`."""

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.cells import Columns
from ranvier_proto.runtime.predictor import Predictor
from ranvier_proto.runtime.results import Results
from ranvier_proto.v1.prediction_pb2 import PredictRequest, PredictResponse
from ranvier_proto.values import read_values, write_values
from ranvier_server.codecs.columns import column_work, columns_of_rows, predictor_of, prepare
from ranvier_server.codecs.guards import check_rows
from ranvier_server.codecs.struct_rows import read_rows
from ranvier_server.running.dispatcher import SHORT_ARRAYS, SHORT_CELLS, Request
from ranvier_server.running.version import Version, Work


def read_request(message: PredictRequest, size: int, max_rows: int) -> Request[PredictResponse]:
    """`message` is a `struct_rows.TwinRequest`."""

    def decode(version: Version) -> Work[PredictResponse]:
        predictor = predictor_of(version)
        columns = _read_columns(predictor, message, max_rows)
        first_row = min(message.first_row, 2**62)
        prepared = prepare(predictor, columns, max_rows, message.strict, message.origin, first_row)

        def encode(results: Results) -> PredictResponse:
            reply = PredictResponse(
                model=version.model, version=version.number, sha256=version.sha256, id=message.id
            )
            (_write_rows if message.rows else _write_columns)(reply, results, message.pack)
            for row in sorted(prepared.warnings):
                reply.warnings.add(row=row, reasons=prepared.warnings[row])
            return reply

        return column_work(predictor, prepared, message.outputs, message.explain, encode)

    short_size = SHORT_ARRAYS // 4 if message.pack and not message.rows else SHORT_CELLS
    timeout = message.timeout_microseconds / 1e6
    return Request(message.model, message.version, decode, size, short_size, timeout)


def _read_columns(predictor: Predictor, message: PredictRequest, max_rows: int) -> Columns:
    if bool(message.rows) == bool(message.columns):
        raise RanvierError("send either `rows` or `columns`")
    if message.rows:
        check_rows(len(message.rows), max_rows, "the request")
        return columns_of_rows(predictor, read_rows(message.rows))
    columns = {}
    for values in message.columns:
        if (name := values.name) in columns:
            raise RanvierError(f"column {name!r} is sent twice")
        columns[name] = read_values(values, max_rows)
    return columns


def _write_columns(reply: PredictResponse, results: Results, pack: bool) -> None:
    for name, cells in results.items():
        write_values(reply.columns.add(name=name), cells, pack)


def _write_rows(reply: PredictResponse, results: Results, _: bool) -> None:
    rows = [reply.rows.add().fields for _ in range(len(next(iter(results.values()))))]
    for name, cells in results.items():
        kind = {"O": "string_value", "b": "bool_value"}.get(cells.dtype.kind, "number_value")
        for row, cell in zip(rows, cells.tolist(), strict=True):
            setattr(row[name], kind, cell)
