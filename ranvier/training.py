"""`ranvier.train`: read, fit and export."""

import dataclasses
import os
import platform
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import onnx
from threadpoolctl import threadpool_limits

from ranvier.model import Model, load
from ranvier_exporter.model_file import export
from ranvier_proto import __version__
from ranvier_proto.errors import RanvierError
from ranvier_trainer.data.table import Table, read_table
from ranvier_trainer.networks.job import Job, Trained
from ranvier_trainer.networks.settings import inherited_options, record_options
from ranvier_trainer.options.forecast import ForecastOptions
from ranvier_trainer.options.training import TrainOptions
from ranvier_trainer.tasks import fit_table, is_forecast
from ranvier_trainer.workers import Progress, using_cluster

Destination: TypeAlias = str | os.PathLike[str] | None
Saved: TypeAlias = Model | Destination


def train(
    data: Any,
    target: str | Sequence[str] | None = None,
    *,
    like: Saved = None,
    resume: Saved = None,
    out: Destination = None,
    report: Destination = None,
    verbose: bool = False,
    **options: Any,
) -> Model:
    """Train on a file, a pandas, Polars or Arrow table, or a dict of columns.

    Every flag of `ranvier train` is a keyword here. `like` keeps an earlier model's settings,
    columns and category indices; `resume` also starts from its weights. `verbose` prints what the
    command prints; without it, the decisions are in the model's `notes`.
    """
    given = options if target is None else {"target": target, **options}
    if verbose:
        from ranvier.commands.train import train_aloud

        return train_aloud(data, given, like, resume, out, report)
    return run_training(data, given, like, resume, out=out, report=report)


def check_destination(out: Destination, data: Any) -> None:
    """Refuse now what would fail, or do harm, only after a long run."""
    if out is None:
        return
    path = Path(out)
    if path.is_dir():
        raise RanvierError(f"{str(path)!r} is a folder; name a file, such as model.onnx")
    if not os.access(path.parent, os.W_OK):
        raise RanvierError(f"cannot write {str(path)!r}: its folder is missing or read-only")
    if isinstance(data, str | os.PathLike) and path.resolve() == Path(data).resolve():
        raise RanvierError(
            f"the model would overwrite the data in {str(path)!r}; name another file"
        )
    if path.suffix != ".onnx" and path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if not re.match(rb"\x08.\x12\x07ranvier", file.read(16)):  # ONNX's producer_name
                raise RanvierError(
                    f"{str(path)!r} is there already, and is no model; name another file"
                )


def run_training(
    data: Any,
    given: dict[str, Any],
    like: Saved,
    resume: Saved,
    on_note: Callable[[str], None] = lambda line: None,
    progress: Progress = lambda share: None,
    *,
    out: Destination = None,
    report: Destination = None,
) -> Model:
    check_destination(out, data)
    if report is not None:
        from ranvier.report.writing import check_report, report_training

        check_report(report, data, out, like, resume)
    if like is not None and resume is not None:
        raise RanvierError("`resume` already keeps all that `like` does; give one of them")
    saved = like if resume is None else resume
    earlier = saved if saved is None or isinstance(saved, Model) else load(saved)
    if earlier:
        given = inherited_options(earlier.manifest, given, earlier.network, resume is not None)
    options = TrainOptions.from_keywords(given)
    notes: list[str] = []

    def note(line: str) -> None:
        notes.append(line)
        on_note(line)

    start = earlier.network if earlier and resume is not None else None
    job = Job(options, note, progress, earlier.manifest if earlier else None, start)
    # Members run side by side, and matrices this small gain nothing from more threads.
    with threadpool_limits(1, "blas"), using_cluster(options.cluster):
        trained = fit_table(read_for_training(data, options), job)
        ends = trained.sample, trained.network(trained.sample[:1])
        if any(values.dtype == "float64" for values in ends):
            note("Some values need float64, which OpenVINO rounds; use another runtime for them")
        model = as_model(trained, options, notes)
    if out is not None:
        model.save(out)
    if report is not None:
        report_training(report, model, trained, data)
    return model


def read_for_training(data: Any, options: TrainOptions) -> Table:
    if is_forecast(options):
        return read_table(data, options, keep_gaps=not options.time)
    for_forecasts = {field.name for field in dataclasses.fields(ForecastOptions)} - {"refit"}
    if strays := for_forecasts & options.changed().keys():
        raise RanvierError(f"`{min(strays)}` is for forecasts; add `--time COL --horizon STEPS`")
    return read_table(data, options)


def as_model(trained: Trained, options: TrainOptions, notes: Sequence[str]) -> Model:
    manifest = trained.manifest
    manifest.training.parameters = sum(p.value.size for p in trained.network.body.parameters())
    record_options(manifest, options)
    manifest.provenance.versions.update(
        ranvier=__version__,
        python=platform.python_version(),
        numpy=np.__version__,
        onnx=onnx.__version__,
    )
    return Model(export(trained.network, manifest, trained.sample), notes)
