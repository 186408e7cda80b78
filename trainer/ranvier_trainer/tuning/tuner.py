"""A whole tuning run within its budget: the default, the search, and then the winner."""

import shlex
import time
from collections import Counter
from pathlib import Path

from ranvier_proto.errors import RanvierError
from ranvier_trainer.data.dataset import build_dataset
from ranvier_trainer.data.table import Table
from ranvier_trainer.forecasting.train import TrainedForecaster
from ranvier_trainer.networks.job import Job, Trained
from ranvier_trainer.options.training import TrainOptions
from ranvier_trainer.options.tuning import TuneOptions
from ranvier_trainer.processes import process_pool
from ranvier_trainer.tasks import fit_table
from ranvier_trainer.tuning.search import Search
from ranvier_trainer.tuning.series import SeriesValidation
from ranvier_trainer.tuning.study import Study
from ranvier_trainer.tuning.tables import TableValidation
from ranvier_trainer.tuning.trials import Trial
from ranvier_trainer.tuning.validation import Settings, Validation, with_settings
from ranvier_trainer.workers import pool_for, worker_count

# The search ends when this many times the leader's expected training time is left.
_TIME_MARGIN = 2
# For stopping the workers and writing the files.
_CLOSING_SECONDS = 1.5


class _OutOfTimeError(Exception):
    pass


class Tuner:
    def __init__(self, job: Job, tuning: TuneOptions, started: float) -> None:
        """`started` is the `time.monotonic()` from which the budget counts."""
        if job.options.task == "anomaly":
            raise RanvierError("an anomaly detector has no target to be tuned against; use `train`")
        self._job, self._tuning, self._started = job, tuning, started
        self.notes: list[str] = []

    def run(self, table: Table, record: Path | None) -> tuple[Trained, TrainOptions]:
        # First, so that there is a model whenever time runs out, and a measure of what one takes.
        given, before = self._job.options, time.monotonic()
        default = fit_table(table, Job(given, self._note, lambda share: self._show_progress()))
        self._default_seconds = time.monotonic() - before
        self._validation = self._validation_for(table, default)
        self._search = Search(self._validation, self._study(record), self._tuning)
        self._run_search()
        best = self._best()
        if best is self._search.default:
            self._note(f"{self._why_default()}, so this is the default")
            return default, given
        settings = self._search.options_of(best)
        self._note(f"chose trial {best.number}, {self._gain(best)}: {_flags(settings)}")
        options = with_settings(given, settings)
        try:
            trained = fit_table(table, Job(options, progress=self._stop_when_late))
        except _OutOfTimeError:
            self._note("the budget ended before that model was trained, so this is the default")
            return default, given
        except RanvierError as error:
            self._note(f"on all the rows that trial failed ({error}), so this is the default")
            return default, given
        usual, own = (each.manifest.scores.metrics[0] for each in (default, trained))
        self._note(
            f"on the held-out rows, which chose nothing, its {own.name} for {own.target} is "
            f"{own.value:.4g} and the default's {usual.value:.4g}"
        )
        return trained, options

    def _validation_for(self, table: Table, default: Trained) -> Validation:
        options, folds = self._job.options, self._tuning.folds
        if isinstance(default, TrainedForecaster):
            return SeriesValidation(table, default, options, folds)
        return TableValidation(build_dataset(table, options), default.held_out, options, folds)

    def _study(self, record: Path | None) -> Study:
        study = Study(record, self._validation.fingerprint())
        if len(study):
            self._note(f"going on from {len(study):,} validated folds in {record}")
        elif study.foreign:
            self._note(f"{record} holds a study of other data or options; this one starts afresh")
        return study

    def _run_search(self) -> None:
        search, leader = self._search, self._search.default

        def ended(trial: Trial) -> None:
            nonlocal leader
            if trial.state == "complete" and (leader := self._best()) is trial and trial.number:
                self._job.note(f"trial {trial.number} leads, {self._gain(trial)}")

        def go_on() -> bool:
            self._show_progress()
            return self._seconds_left() > _TIME_MARGIN * self._seconds_for(leader)

        if go_on():
            usable = min(self._tuning.parallel, self._tuning.trials) * self._validation.folds
            cores = min(worker_count(self._job.options.threads), usable)
            with pool_for(self._validation, cores, process_pool) as pool:
                search.run(pool, go_on, ended)
        if counts := Counter(each.state for each in search.trials[1:] if each.state != "running"):
            states = ", ".join(f"{count:,} {state}" for state, count in sorted(counts.items()))
            self._note(f"trials on {self._validation.folds} folds: {states}")

    def _winners(self) -> list[Trial]:
        """The trials that clearly beat the default, the surest gain first."""
        default, *others = self._search.trials
        gains = {each: each.sure_gain(default) for each in others if each.state == "complete"}
        return sorted((each for each in gains if gains[each] > 0), key=lambda each: -gains[each])

    def _best(self) -> Trial:
        in_time = (t for t in self._winners() if self._seconds_for(t) < self._seconds_left())
        return next(in_time, self._search.default)

    def _why_default(self) -> str:
        if self._winners():
            return "the budget left no time to train the best trial"
        if any(trial.state != "running" for trial in self._search.trials[1:]):
            return "no trial was clearly better in validation"
        if not self._search.space.ranges:
            return "the options leave nothing to search"
        return (
            f"the budget allowed no trial (one training took {self._default_seconds:.1f} s, and a "
            "useful search takes 100 times that)"
        )

    def _gain(self, trial: Trial) -> str:
        gain = -trial.excess(self._search.default)
        return f"with {gain:.1%} less {self._validation.loss} loss in validation than the default"

    def _seconds_for(self, trial: Trial) -> float:
        """To train it on all the rows."""
        slower = trial.seconds / self._search.default.seconds if trial.number else 1
        return self._default_seconds * max(slower, 1)

    def _seconds_left(self) -> float:
        return self._started + self._tuning.seconds - _CLOSING_SECONDS - time.monotonic()

    def _show_progress(self) -> None:
        self._job.progress((time.monotonic() - self._started) / self._tuning.seconds)

    def _stop_when_late(self, share: float) -> None:
        self._show_progress()
        if self._seconds_left() < -_CLOSING_SECONDS / 2:
            raise _OutOfTimeError

    def _note(self, line: str) -> None:
        self.notes.append(line)
        self._job.note(line)


def _flags(settings: Settings) -> str:
    words = []
    for name, given in settings.items():
        for value in given if isinstance(given, list) else [given]:
            words += [f"--{name.replace('_', '-')}", str(value)]
    return shlex.join(words)
