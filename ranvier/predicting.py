"""Answering the rows of files, a chunk at a time."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from ranvier.writers import Writer
from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.predictor import Predictor
from ranvier_proto.v1.manifest_pb2 import TASK_FORECASTING
from ranvier_trainer.data.for_model import Chunk, read_chunks, read_for_model
from ranvier_trainer.options.data import ReadOptions
from ranvier_trainer.workers import Pool


class Answers(NamedTuple):
    # Chunks from `Writer.render`.
    rendered: list[Any]
    rows: int
    doubtful: int


@dataclass(frozen=True, kw_only=True)
class Answerer:
    """All that `predict` was told. A copy can be sent to another machine."""

    model: bytes
    writer: Writer
    reading: ReadOptions
    keep: Sequence[str]
    strict: bool
    explain: bool
    origin: str | None

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.model)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "predictor"}

    def chunks(self, path: str) -> Iterable[Chunk]:
        manifest = self.predictor.manifest
        if manifest.task != TASK_FORECASTING:
            return read_chunks(path, manifest, self.reading, self.keep)
        if self.keep:
            raise RanvierError(
                "a forecast has new rows, to which --keep cannot copy; its series and time are in "
                "the results already"
            )
        return [Chunk(0, read_for_model(path, manifest, self.reading).columns, {})]

    def answer(self, chunk: Chunk, may_head: bool = True) -> Answers:
        results = self.predictor.predict(
            chunk.columns,
            strict=self.strict,
            explain=self.explain,
            origin=self.origin,
            first_row=chunk.first_row,
        )
        kept: dict[str, Any] = {}
        for name, cells in chunk.kept.items():
            while name in results or name in kept:
                name += "_kept"
            kept[name] = cells
        rendered = self.writer.render(kept | results, is_first=may_head and chunk.first_row == 0)
        warnings = results["warnings"]
        return Answers([rendered], len(warnings), int((warnings != "").sum()))


@dataclass
class Tally:
    rows: int = 0
    doubtful: int = 0

    def count(self, answers: Answers) -> list[Any]:
        self.rows += answers.rows
        self.doubtful += answers.doubtful
        return answers.rendered

    def chunks_of(self, answers: Iterable[Answers]) -> Iterator[Any]:
        return (chunk for each in answers for chunk in self.count(each))


def in_order(pool: Pool, items: Iterable[Any], most_waiting: int) -> Iterator[Any]:
    """`map`, with only a few items and results in memory."""
    running: deque[Future[Any]] = deque()
    for item in items:
        running.append(pool.submit(item))
        if len(running) > most_waiting:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()
