"""Trials, and how two of them compare on the same rows."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import stdtrit

from ranvier_trainer.layers.base import Array
from ranvier_trainer.tuning.validation import Outcome, Settings

# A trial ends once it is this likely to be worse than its rival.
_PRUNING_CONFIDENCE = 0.7
# It is chosen for the gain over the default that it has with about this risk. Later trials get
# less, since one of many tries is bound to be lucky.
_RISK = 0.1


@dataclass(eq=False)
class Trial:
    # The default is trial 0.
    number: int
    settings: Settings
    # The best finished trial when this one was proposed.
    rival: "Trial | None" = None
    # Of the first folds, in order.
    outcomes: list[Outcome] = field(default_factory=list)
    state: str = "running"

    def record(self, outcome: Outcome, folds: int) -> None:
        if not outcome.losses:
            self.state = "failed"
            return
        self.outcomes.append(outcome)
        if len(self.outcomes) == folds:
            self.state = "complete"
        elif self.rival and self.excess(self.rival, 1 - _PRUNING_CONFIDENCE) > 0:
            self.state = "pruned"

    def losses(self, folds: int | None = None) -> Array:
        return np.concatenate([outcome.losses for outcome in self.outcomes[:folds]])

    @property
    def seconds(self) -> float:
        """Of a usual fold."""
        return float(np.median([outcome.seconds for outcome in self.outcomes]))

    def excess(self, other: "Trial", confidence: float = 0.5) -> float:
        """A bound on how much higher its loss is than the other's, as a share: a paired t-test."""
        theirs = other.losses(len(self.outcomes))
        differences = (self.losses() - theirs) / (theirs.mean() or 1)
        count = len(differences)
        if count == 1:
            # One part shows no spread, so only a large difference counts.
            return float(differences[0] + confidence - 0.5)
        error = differences.std(ddof=1) / count**0.5
        return float(differences.mean() + stdtrit(count - 1, confidence) * error)

    def sure_gain(self, default: "Trial") -> float:
        return -self.excess(default, 1 - _RISK / (self.number + 3) ** 0.5)
