"""From a table to a trained, calibrated and backtested forecaster."""

import copy
from dataclasses import dataclass

import numpy as np

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.history import History, Layout
from ranvier_trainer.data.dataset import data_sha256, needs_float64
from ranvier_trainer.data.table import Table
from ranvier_trainer.forecasting.backtest import backtest, rolling_origins
from ranvier_trainer.forecasting.examples import Windows
from ranvier_trainer.forecasting.grid import Grid, Span, thin
from ranvier_trainer.forecasting.intervals import calibrate, shape_interval
from ranvier_trainer.forecasting.learning import Learner
from ranvier_trainer.forecasting.network import Ends, build_ends, trainable_part
from ranvier_trainer.forecasting.roles import assign_roles, report_roles
from ranvier_trainer.forecasting.spikes import with_spikes_as_blanks
from ranvier_trainer.forecasting.splits import Split, split_by_time
from ranvier_trainer.forecasting.stacks import EFFORTS, default_body, plain_body, window_for
from ranvier_trainer.forecasting.verdict import headline
from ranvier_trainer.layers.base import Array, Layer
from ranvier_trainer.layers.encoding import Encoding
from ranvier_trainer.layers.network import Network
from ranvier_trainer.layers.scaling import Scaling, Unscaling
from ranvier_trainer.networks.choices import lift_floors
from ranvier_trainer.networks.job import Job, Trained
from ranvier_trainer.workers import portion

_NOT_FOR_FORECASTERS = {
    *("components", "feedback", "weight", "group"),
    *("class_weight", "threshold", "contamination"),
}
# These fix the network's shape, so a saved one cannot go on with others.
_SHAPING = ("horizon", "lags", "known", "gaps")


@dataclass(frozen=True)
class HeldSteps:
    """What the backtest was taken from, with the network as it was before it saw those steps."""

    network: Network
    grid: Grid
    origins: Array


@dataclass(frozen=True, kw_only=True)
class TrainedForecaster(Trained):
    held_steps: HeldSteps


def train_forecaster(table: Table, job: Job, split: Split | None = None) -> TrainedForecaster:
    options = job.options
    plain = bool(options.hidden or options.layers)
    _check_options(job, plain)
    for line in table.notes:
        job.note(line)
    table = with_spikes_as_blanks(table, job)
    calendar = not plain if options.calendar is None else options.calendar
    manifest = assign_roles(table, job, calendar)
    manifest.interval = options.interval
    if job.like:
        for name in ("time", *(_SHAPING if job.start else ())):
            if getattr(manifest.forecast, name) != getattr(job.like.forecast, name):
                raise RanvierError(
                    f"--{name} must stay as in the earlier model, or train a new one"
                )
    layout = Layout(manifest)
    dtype = np.float64 if any(map(needs_float64, manifest.inputs)) else np.float32
    grid = Grid(History(layout, table.columns, dtype))
    manifest.provenance.data_sha256 = data_sha256(grid.values, grid.observed)
    split = split or split_by_time(grid)
    report_roles(manifest, grid, job)

    if job.start:
        ends = copy.deepcopy(Ends(job.start.front, job.start.back))
        lift_floors(ends.back, grid.values[:, layout.targets], job)
    else:
        ends = build_ends(grid, split.training, job, plain)
    methods = {ends.find(Scaling).method[at] for at in layout.targets}
    relative = len(grid.lengths) > 1 and methods <= {"deviation", "none"}
    window = window_for(layout, ends.find(Encoding), relative)
    windows = Windows(grid, ends.front, ends.find(Unscaling), window.targets + window.past)
    body: Layer
    if job.start:
        body = copy.deepcopy(job.start.body)
    elif plain:
        body = plain_body(trainable_part(options.layers), options, layout)
    else:
        body = default_body(copy.deepcopy(window), options, EFFORTS[options.effort])

    learner, first_part = Learner(body, windows, job), 0.7 if options.refit else 1.0
    learner.fit(split.training, split.validation, portion(job.progress, 0, first_part))
    network = Network(ends.front, learner.body, ends.back)
    if options.interval:
        sample = windows.features(thin(grid.origins(split.training), 1024))
        window.initialize(sample, np.random.default_rng(options.seed))
        network.interval = interval = shape_interval(window, learner.body, windows, split.training)
        calibrate(interval, learner.body, windows, split.validation, options.interval)
    origins = rolling_origins(grid, split.test)
    result = backtest(grid, origins, lambda x: list(network.outputs(x).values()), manifest)
    if job.start:
        result.caveats.append("the earlier model may have trained on the steps that are scored")
    manifest.scores.CopyFrom(headline(result))
    manifest.forecast.backtest.CopyFrom(result)
    held = HeldSteps(copy.deepcopy(network), grid, origins)

    # The scores are in, so the held steps can now serve the model that is saved.
    if options.interval:
        network.interval = interval = shape_interval(window, learner.body, windows, Span())
        calibrate(interval, learner.body, windows, Span(split.validation.start), options.interval)
    learned = split.training
    if options.refit:
        learner.refit(portion(job.progress, first_part, 1))
        network.body, learned = learner.body, Span()
    job.note(
        f"fitted on the steps before {_time_of(grid, split.validation)}, stopped and calibrated on "
        f"those before {_time_of(grid, split.test)}, and backtested on the rest"
        + ("; the saved model then learned from them all" if options.refit else "")
    )
    manifest.training.rows = int((grid.observed.any(axis=1) & learned.holds(grid.ticks)).sum())
    manifest.training.curves.extend(learner.curves)
    sample = grid.inputs(thin(grid.origins(Span()), 200))
    return TrainedForecaster(network, manifest, sample, held_steps=held)


def _time_of(grid: Grid, span: Span) -> str:
    text = grid.timeline.text_at(int(grid.lengths.argmax()), span.start)
    return text if grid.layout.forecast.time else f"row {text}"


def _check_options(job: Job, plain: bool) -> None:
    options, changed = job.options, job.options.changed()
    if strays := _NOT_FOR_FORECASTERS & changed.keys():
        raise RanvierError(f"--{min(strays).replace('_', '-')} does not apply to a forecaster")
    if job.like and not job.like.HasField("forecast"):
        raise RanvierError("the earlier model is no forecaster; train a new model")
    if options.task not in (None, "forecasting"):
        raise RanvierError(
            f"--time and --horizon are for forecasting, not for --task {options.task}"
        )
    if options.loss == "cross-entropy":
        raise RanvierError("the cross-entropy loss is for classes; a forecaster takes any other")
    if options.optimizer == "lm":
        raise RanvierError("Levenberg-Marquardt does not train forecasters; try --optimizer lbfgs")
    if options.layers and options.cell:
        raise RanvierError("`layers` spells out the whole stack, so leave out `cell`")
    if plain and not options.layers and not any(options.hidden):
        for name in sorted({"cell", "activation", "dropout"} & changed.keys()):
            raise RanvierError(f"--hidden 0 leaves no layer for --{name} to act on")
