"""`ranvier predict`: answers for a file or a folder of any size, one line for each row."""

import os
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from ranvier.commands.flags import with_flags
from ranvier_proto.errors import RanvierError
from ranvier_proto.files import replacing
from ranvier_trainer.options.data import ReadOptions

if TYPE_CHECKING:
    from ranvier.predicting import Answerer, Tally

# Reading a file is one thread's work, and cannot feed more than this many.
_MOST_THREADS = 4


@with_flags
def predict(
    model: Annotated[Path, typer.Argument(help="A model file from `ranvier train`.")],
    data: Annotated[
        str,
        typer.Argument(
            help="The rows: a file, a folder of Parquet files, or - for standard input."
        ),
    ],
    reading: ReadOptions,
    out: Annotated[
        str | None,
        typer.Option(
            help="Write a .csv, .tsv, .jsonl or .parquet file or, for a folder, a new folder.",
            metavar="PATH",
        ),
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
    cluster: Annotated[
        str | None,
        typer.Option(help="Answer a folder on this Dask scheduler's workers.", metavar="ADDRESS"),
    ] = None,
) -> None:
    """Predict for each row of a table, or forecast from a history. CSV goes to standard output."""
    from ranvier.predicting import Answerer
    from ranvier.writers import Writer
    from ranvier_proto.runtime.predictor import model_file

    path = None if out in (None, "-") else Path(str(out))
    from_folder = data != "-" and os.path.isdir(data)  # noqa: PTH112 (never raises)
    to_folder = from_folder and path is not None and _names_folder(str(out))
    writer = Writer(Path("any.parquet") if to_folder else path, not path and sys.stdout.isatty())
    for source in model, Path(data):
        if path and path.is_file() and source.is_file() and path.samefile(source):
            raise RanvierError(f"--out would overwrite {str(source)!r}; name another file")
    with model_file(model) as content:
        answerer = Answerer(
            model=content,
            writer=writer,
            reading=reading,
            keep=keep or (),
            strict=strict,
            explain=explain,
            origin=origin,
        )
        is_forecaster = answerer.predictor.manifest.HasField("forecast")
    if from_folder and is_forecaster:
        raise RanvierError("a forecaster needs each series' history whole; give it as one file")
    if from_folder:
        tally = _answer_folder(answerer, Path(data), path, to_folder, cluster)
    elif cluster is None:
        tally = _answer_file(answerer, data, path)
    else:
        raise RanvierError(f"--cluster shares out a folder of Parquet files, and {data!r} is none")
    if count := tally.doubtful:
        rows = "1 row is" if count == 1 else f"{count:,} rows are"
        print(f"{rows} doubtful; the `warnings` column says why.", file=sys.stderr)


def _names_folder(out: str) -> bool:
    path = Path(out)
    return path.is_dir() if path.exists() else out.endswith(("/", os.sep)) or not path.suffix


def _stream(out: Path | None) -> AbstractContextManager[BinaryIO]:
    return replacing(out) if out else nullcontext(sys.stdout.buffer)


def _answer_file(answerer: "Answerer", data: str, out: Path | None) -> "Tally":
    """Threads will do, since Arrow and onnxruntime work without the interpreter's lock."""
    from ranvier.predicting import Tally, in_order
    from ranvier_proto.cores import available_cores
    from ranvier_trainer.workers import thread_pool

    tally, chunks, threads = Tally(), answerer.chunks(data), min(available_cores(), _MOST_THREADS)
    with _stream(out) as stream, thread_pool(lambda c, _: answerer.answer(c), threads) as pool:
        answerer.writer.write(tally.chunks_of(in_order(pool, chunks, threads)), stream)
    return tally


def _answer_folder(
    answerer: "Answerer", folder: Path, out: Path | None, to_folder: bool, cluster: str | None
) -> "Tally":
    from ranvier.folders import answer_to_folder, answer_to_stream, parquet_files
    from ranvier_trainer.workers import using_cluster

    if out and out.resolve().is_relative_to(folder.resolve()):
        raise RanvierError(f"--out lies among the data in {str(folder)!r}; name a place outside it")
    files = parquet_files(folder, lambda line: print(line, file=sys.stderr))
    if out and to_folder:
        with using_cluster(cluster):
            return answer_to_folder(answerer, folder, files, out)
    with _stream(out) as stream, using_cluster(cluster):
        return answer_to_stream(answerer, folder, files, stream)
