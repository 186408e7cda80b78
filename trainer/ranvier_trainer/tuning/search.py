"""The search: Optuna proposes, workers validate fold by fold, and poor trials end early.

Its course does not depend on the workers' number or speed. Optuna hears of trials in their order,
and proposes the next after each, so that `parallel` of them are under way. A fold may run ahead of
its turn on an idle worker, but counts only in its turn.
"""

import itertools
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait

import numpy as np
import optuna
from optuna.trial import TrialState

from ranvier_trainer.options.tuning import TuneOptions
from ranvier_trainer.tuning.space import Space
from ranvier_trainer.tuning.study import Study
from ranvier_trainer.tuning.trials import Trial
from ranvier_trainer.tuning.validation import Attempt, Outcome, Settings, Validation
from ranvier_trainer.workers import GLANCE_SECONDS, Pool

_RANDOM_TRIALS = 8
# The best effort nearly always gains, at several times the cost. So Optuna searches without it,
# and now and then the leading settings are tried with it.
_FIRST_PROMOTION, _PROMOTION_EVERY = 4, 20


class Search:
    def __init__(self, validation: Validation, study: Study, options: TuneOptions) -> None:
        self._validation, self._study, self._options = validation, study, options
        self.space = Space(validation)
        self.default = self._leader = Trial(0, {})
        self.trials = [self.default]
        # Those that Optuna has not heard back from, oldest first.
        self._open: deque[tuple[Trial, optuna.Trial | None]] = deque()
        sampler = optuna.samplers.TPESampler(
            seed=validation.options.seed % 2**32, n_startup_trials=_RANDOM_TRIALS
        )
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._optuna = optuna.create_study(sampler=sampler)
        optuna.logging.set_verbosity(verbosity)
        for opening in self.space.openings():
            self._optuna.enqueue_trial(opening)

    def run(self, pool: Pool, go_on: Callable[[], bool], ended: Callable[[Trial], None]) -> None:
        """Until the trials are done, or `go_on` says no."""
        running: dict[Future[Outcome], Attempt] = {}
        while True:
            self._advance(go_on, ended)
            wanted = self._wanted()
            if not wanted or not go_on():
                return
            fresh = (each for each in wanted if each not in running.values())
            for attempt in itertools.islice(fresh, max(pool.slots() - len(running), 0)):
                running[pool.submit(attempt)] = attempt
            for future in wait(running, GLANCE_SECONDS, FIRST_COMPLETED).done:
                self._study.add(running.pop(future), future.result())

    def options_of(self, trial: Trial, fold: int | None = None) -> Settings:
        """A fold drops what its own default hardly used, so that its targets have no say."""
        settings = dict(trial.settings)
        if share := settings.pop("inputs", 0):
            outcomes = self.default.outcomes if fold is None else [self.default.outcomes[fold]]
            use = np.mean([outcome.sensitivity for outcome in outcomes], axis=0)
            if len(weak := np.flatnonzero((use < share * use.max()) | (share > 1))):
                settings["drop"] = [self._validation.optional[index] for index in weak]
        return settings

    def _advance(self, go_on: Callable[[], bool], ended: Callable[[Trial], None]) -> None:
        """Takes in all that the study knows."""
        self._catch_up(self.default, ended)
        while self.default.state == "complete" and self.space.ranges and go_on():
            while len(self._open) < self._options.parallel and self._propose():
                pass
            for trial, _ in self._open:
                self._catch_up(trial, ended)
            if not self._open or self._open[0][0].state == "running":
                return
            self._tell(*self._open.popleft())

    def _propose(self) -> bool:
        if len(self.trials) > self._options.trials:
            return False
        number, asked = len(self.trials), None
        settings = self._leader.settings | {"effort": "best"}
        is_due = number % _PROMOTION_EVERY == _FIRST_PROMOTION or number == self._options.trials
        is_new = all(settings != trial.settings for trial in self.trials)
        if not (self.space.may_raise_effort and is_due and is_new):
            asked = self._optuna.ask(self.space.ranges)
            settings = self.space.settings(asked.params)
        trial = Trial(number, settings, self._leader)
        self.trials.append(trial)
        self._open.append((trial, asked))
        return True

    def _catch_up(self, trial: Trial, ended: Callable[[Trial], None]) -> None:
        while trial.state == "running":
            outcome = self._study.get(self._attempt(trial, len(trial.outcomes)))
            if outcome is None:
                return
            trial.record(outcome, self._validation.folds)
            if trial.state != "running":
                ended(trial)

    def _tell(self, trial: Trial, asked: optuna.Trial | None) -> None:
        if asked is None:
            return
        if trial.state == "complete":
            self._optuna.tell(asked, trial.excess(self.default))
            self._leader = trial if trial.excess(self._leader) < 0 else self._leader
            return
        if trial.state == "pruned":
            asked.report(trial.excess(self.default), len(trial.outcomes))
        self._optuna.tell(asked, state=TrialState.PRUNED)

    def _wanted(self) -> list[Attempt]:
        """Folds that are in turn first, and of those the oldest trial's."""
        trials = [self.default, *(trial for trial, _ in self._open)]
        attempts = (
            self._attempt(trial, fold)
            for ahead in range(self._validation.folds)
            for trial in trials
            if trial.state == "running"
            and (fold := len(trial.outcomes) + ahead) < self._validation.folds
        )
        return [attempt for attempt in attempts if self._study.get(attempt) is None]

    def _attempt(self, trial: Trial, fold: int) -> Attempt:
        return Attempt(self.options_of(trial, fold), fold)
