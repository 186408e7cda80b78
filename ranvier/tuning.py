"""`ranvier.tune`: read, search and export."""

import dataclasses
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from ranvier.model import Model
from ranvier.training import Destination, as_model, check_destination, read_for_training
from ranvier_proto.errors import RanvierError, suggest
from ranvier_trainer.extras import from_extra
from ranvier_trainer.networks.job import Job
from ranvier_trainer.options.training import TrainOptions
from ranvier_trainer.options.tuning import TuneOptions
from ranvier_trainer.tuning.study import check_study
from ranvier_trainer.workers import using_cluster


def tune(
    data: Any,
    target: str | Sequence[str] | None = None,
    *,
    out: Destination = None,
    study: Destination = None,
    report: Destination = None,
    verbose: bool = False,
    **options: Any,
) -> Model:
    """Like `train`, with the settings that cross-validation finds best within `budget`.

    Every flag of `ranvier tune` is a keyword here, and what is given is not searched. The search is
    recorded in `study` (by default beside `out`), from which the same call later goes on.
    """
    own, shared = ([f.name for f in dataclasses.fields(of)] for of in (TuneOptions, TrainOptions))
    if unknown := options.keys() - {*own, *shared}:
        raise RanvierError(
            f"unknown option {min(unknown)!r}; {suggest(min(unknown), own + shared)}"
        )
    search = TuneOptions(**{name: options.pop(name) for name in own if name in options})
    given = TrainOptions.from_keywords(options | {"target": target})
    if verbose:
        from ranvier.commands.tune import tune_aloud

        return tune_aloud(data, given, search, out, study, report)
    return run_tuning(data, Job(given), search, time.monotonic(), out, study, report)


def run_tuning(
    data: Any,
    job: Job,
    search: TuneOptions,
    started: float,
    out: Destination,
    study: Destination,
    report: Destination,
) -> Model:
    with from_extra("tune", "tuning"):
        from ranvier_trainer.tuning.tuner import Tuner

    check_destination(out, data)
    record = _study_path(study, out)
    if report is not None:
        from ranvier.report.writing import check_report, report_training

        check_report(report, data, out, record)
    tuner = Tuner(job, search, started)
    with threadpool_limits(1, "blas"), using_cluster(job.options.cluster):
        trained, options = tuner.run(read_for_training(data, job.options), record)
        model = as_model(trained, options, tuner.notes)
    if out is not None:
        model.save(out)
    if report is not None:
        report_training(report, model, trained, data)
    return model


def _study_path(study: Destination, out: Destination) -> Path | None:
    if study is None:
        if out is None or (Path(out).exists() and not Path(out).is_file()):
            return None
        study = Path(out).with_suffix(".study")
    if out is not None and Path(study).resolve() == Path(out).resolve():
        raise RanvierError("the model would overwrite the study; name another file")
    check_study(Path(study))
    return Path(study)
