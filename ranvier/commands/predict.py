"""`ranvier predict`: answers for a file of any length, one line for each row."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from ranvier.commands.flags import with_flags
from ranvier_proto.errors import RanvierError
from ranvier_trainer.options.data import ReadOptions

if TYPE_CHECKING:
    from ranvier_trainer.data.for_model import Chunk

T = TypeVar("T")

# Reading is one thread's work, and cannot feed more than this many.
_MOST_THREADS = 4


@with_flags
def predict(
    model: Annotated[Path, typer.Argument(help="A model file from `ranvier train`.")],
    data: Annotated[str, typer.Argument(help="The rows to answer, or - for standard input.")],
    reading: ReadOptions,
    out: Annotated[
        Path | None,
        typer.Option(help="Write a .csv, .tsv, .jsonl or .parquet file.", metavar="FILE"),
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(help="Copy this column, such as an id, to the results.", metavar="COL"),
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Stop at a doubtful row instead of warning.")
    ] = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add each column's part in each prediction.")
    ] = False,
    origin: Annotated[
        str | None,
        typer.Option(help="Forecast from this time, not from the last row.", metavar="TIME"),
    ] = None,
) -> None:
    """Predict for each row of a table, or forecast from a history. CSV goes to standard output."""
    from ranvier.writers import Writer
    from ranvier_proto.files import replacing
    from ranvier_proto.runtime.predictor import Predictor
    from ranvier_proto.v1.manifest_pb2 import TASK_FORECASTING
    from ranvier_trainer.data.for_model import Chunk, read_chunks, read_for_model

    out = None if out == Path("-") else out
    writer = Writer(out, for_terminal=not out and sys.stdout.isatty())
    for source in model, Path(data):
        if out and out.is_file() and source.is_file() and out.samefile(source):
            raise RanvierError(f"--out would overwrite {str(source)!r}; name another file")
    predictor = Predictor.open(model)
    chunks: Iterable[Chunk]
    if predictor.manifest.task != TASK_FORECASTING:
        chunks = read_chunks(data, predictor.manifest, reading, keep or ())
    elif keep:
        raise RanvierError(
            "a forecast has new rows, to which --keep cannot copy; its series and time are in "
            "the results already"
        )
    else:
        chunks = [Chunk(0, read_for_model(data, predictor.manifest, reading).columns, {})]
    doubtful = []

    def answer(chunk: "Chunk") -> Any:
        results = predictor.predict(
            chunk.columns, strict=strict, explain=explain, origin=origin, first_row=chunk.first_row
        )
        doubtful.append(int((results["warnings"] != "").sum()))
        kept = {f"{name}_kept" if name in results else name: c for name, c in chunk.kept.items()}
        return writer.render(kept | results, is_first=chunk.first_row == 0)

    with replacing(out) if out else nullcontext(sys.stdout.buffer) as stream:
        writer.write(_in_threads(answer, chunks), stream)
    if count := sum(doubtful):
        rows = "1 row is" if count == 1 else f"{count:,} rows are"
        print(f"{rows} doubtful; the `warnings` column says why.", file=sys.stderr)


def _in_threads(work: Callable[[T], Any], items: Iterable[T]) -> Iterator[Any]:
    """`map`, in order, with only a few items in memory. Arrow and onnxruntime release the GIL."""
    from concurrent.futures import Future, ThreadPoolExecutor

    from ranvier_proto.cores import available_cores

    threads = min(available_cores(), _MOST_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Any]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
