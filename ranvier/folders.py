"""Answering a folder of Parquet files, one file for each job, here or on a cluster.

A job that runs again replaces its own result, so a lost worker neither loses nor repeats a row.
"""

import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

from ranvier.predicting import Answerer, Answers, Tally, in_order
from ranvier_proto.errors import RanvierError
from ranvier_proto.files import replacing
from ranvier_trainer.data.source import naming_errors
from ranvier_trainer.workers import Progress, pool_for

# As Spark and Arrow have it, for such as _SUCCESS and .part-0.crc.
_NOT_DATA = (".", "_")
# Jobs that are handed out ahead, for each core, when their results take no memory.
_QUEUED = 32


def parquet_files(folder: Path, note: Callable[[str], None]) -> list[Path]:
    """At any depth, relative to the folder, and with part-9 before part-10."""
    found, others = list[Path](), list[Path]()
    for path in _files_in(folder):
        with naming_errors(str(path)):
            is_parquet = path.suffix.lower() == ".parquet" or _begins_as_parquet(path)
        (found if is_parquet else others).append(path.relative_to(folder))
    if not found:
        raise RanvierError(f"the folder {str(folder)!r} has no Parquet files; name one file in it")
    if others:
        more = f" and {len(others) - 1:,} more" if len(others) > 1 else ""
        note(f"Skipped what is not Parquet: {str(min(others))!r}{more}.")
    return sorted(
        found, key=lambda path: (re.sub(r"\d+", lambda n: n[0].zfill(30), str(path)), path)
    )


def _files_in(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    with naming_errors(str(folder)):
        if folder.resolve() in above:
            raise RanvierError("it is a link to a folder above it")
        entries = [each for each in folder.iterdir() if not each.name.startswith(_NOT_DATA)]
    for entry in entries:
        yield from _files_in(entry, (*above, folder.resolve())) if entry.is_dir() else [entry]


def _begins_as_parquet(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def answer_to_stream(answerer: Answerer, folder: Path, files: list[Path], out: BinaryIO) -> Tally:
    """One table, in the files' order."""
    tally = Tally()
    with pool_for(partial(_send_back, answerer, folder.absolute(), files[0])) as pool:
        answerer.writer.write(tally.chunks_of(in_order(pool, files, 2 * pool.slots())), out)
    return tally


def answer_to_folder(answerer: Answerer, folder: Path, files: list[Path], out: Path) -> Tally:
    """A file of the same name for each. The folder appears only once it is whole."""
    tally = Tally()
    with _new_folder(out) as draft:
        for parent in {name.parent for name in files}:
            (draft / parent).mkdir(parents=True, exist_ok=True)
        with pool_for(partial(_write_beside, answerer, folder.absolute(), draft)) as pool:
            for answers in in_order(pool, files, _QUEUED * pool.slots()):
                tally.count(answers)
        for unfinished in draft.rglob(".*.part"):  # From workers that were killed.
            unfinished.unlink()
        if lost := [name for name in files if not (draft / name).is_file()]:
            raise RanvierError(
                f"the workers wrote {str(lost[0])!r} where this machine does not see it; "
                "put --out on a file system that all share"
            )
    return tally


@contextmanager
def _new_folder(path: Path) -> Iterator[Path]:
    target = path.resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.part") if target.name else target
    try:
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise RanvierError(
                f"{str(path)!r} is there already, and old results must not mix with new ones; "
                "remove it, or name another folder"
            )
        if os.path.ismount(target) or target == Path.cwd():
            raise RanvierError(f"{str(path)!r} cannot be replaced; name a new folder inside it")
        draft.mkdir()
        try:
            if target.exists():
                shutil.copymode(target, draft)
            yield draft
            draft.replace(target)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    except (PermissionError, FileNotFoundError, NotADirectoryError) as error:
        raise RanvierError(f"cannot write {str(path)!r}: {error.strerror}") from error


def _answers(answerer: Answerer, path: Path, may_head: bool, check: Progress) -> Iterator[Answers]:
    try:
        for chunk in answerer.chunks(str(path)):
            check(0)
            yield answerer.answer(chunk, may_head)
    except RanvierError as error:
        if repr(str(path)) in str(error):
            raise
        raise RanvierError(f"in {str(path)!r}: {error}") from error


def _send_back(
    answerer: Answerer, folder: Path, first: Path, name: Path, check: Progress
) -> Answers:
    tally = Tally()
    rendered = list(tally.chunks_of(_answers(answerer, folder / name, name == first, check)))
    return Answers(rendered, tally.rows, tally.doubtful)


def _write_beside(
    answerer: Answerer, folder: Path, draft: Path, name: Path, check: Progress
) -> Answers:
    if not draft.is_dir():
        raise RanvierError(
            f"a worker does not see {str(draft.parent)!r}; put the data and --out on a file system "
            "that all machines have at the same path"
        )
    tally = Tally()
    with replacing(draft / name) as stream:
        answers = _answers(answerer, folder / name, True, check)
        answerer.writer.write(tally.chunks_of(answers), stream)
    return Answers([], tally.rows, tally.doubtful)
