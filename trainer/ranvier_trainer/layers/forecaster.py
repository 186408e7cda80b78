"""The default forecaster's body: a linear path, and a recurrent correction of its errors."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ranvier_trainer.layers.base import Array, Layer, Parameter, fitted, parameter
from ranvier_trainer.layers.window import CLIP, Normalised, WindowNormalisation


@dataclass(eq=False)
class LinearPath(Layer):
    """A regression on the inputs known ahead, whose errors follow an autoregression.

    Each step's known inputs have an effect on that step. The effects are taken out of the history,
    all steps ahead are predicted from what is left, and their own effects are put back. The
    weights are solved for, not trained by descent.
    """

    # The latest steps that are read of each target, and of each of `others`.
    own_lags: int
    other_lags: int
    others: list[int]
    # (features known ahead, targets)
    effects: Parameter = parameter()
    # (targets, regressors, horizon)
    weight: Parameter = parameter()
    # (targets, 1): the levels met in training, in units. Beyond them a level has shifted, and is
    # pulled back no harder.
    lowest: Array = fitted()
    highest: Array = fitted()

    def measure_levels(self, window: WindowNormalisation, x: Array) -> None:
        _, level, _, unit = window.normalise(x)
        self.lowest, self.highest = (level / unit).min(0), (level / unit).max(0)

    def regressors(
        self, window: WindowNormalisation, x: Array, normalised: Normalised[Array]
    ) -> tuple[Array, Array]:
        """(batch, targets, regressors), and the effects ahead, (batch, targets, horizon)."""
        own, level, spread, unit = normalised
        level = (level / unit).clip(self.lowest, self.highest) * unit
        coming = np.zeros((*own.shape[:2], window.horizon), x.dtype)
        if window.ahead:
            weights = np.zeros((x.shape[-1], len(window.targets)), x.dtype)
            weights[window.ahead] = self.effects.value
            effects = (x @ weights).swapaxes(1, 2) * unit
            usual = effects[..., : window.lags].mean(-1, keepdims=True)
            effects = effects - usual
            own, level = own - effects[..., : window.lags], level - usual
            coming = effects[..., window.lags :]
        parts = [own[..., -self.own_lags :], spread, level, unit]
        if self.others:
            others = window.history(x, self.others)
            recent = others[..., -self.other_lags :] - others.mean(-1, keepdims=True)
            parts.append(recent.reshape(len(x), 1, -1) * unit)
        return np.concatenate(parts, -1), coming

    def predict(
        self, window: WindowNormalisation, x: Array, normalised: Normalised[Array]
    ) -> Array:
        """(batch, targets, horizon), from the window's level."""
        regressors, coming = self.regressors(window, x, normalised)
        return np.asarray((regressors.swapaxes(0, 1) @ self.weight.value).swapaxes(0, 1) + coming)


@dataclass(eq=False)
class Forecaster(Layer):
    """(batch, steps, features) -> (batch, horizon, targets)."""

    window: WindowNormalisation
    linear: LinearPath
    # Reads what `prepare` gives, and answers in spreads.
    correction: Layer
    # The latest steps that the correction reads, and the share of it that is added.
    reach: int
    share: float = 1.0

    def prepare(self, x: Array) -> tuple[Array, Array, Array]:
        """The correction's input; the linear forecast and the spread, both (batch, ., targets)."""
        window = self.window
        normalised = window.normalise(x)
        own, level, spread, unit = normalised
        linear = self.linear.predict(window, x, normalised)
        recent = own[..., -self.reach :]
        past = [recent / spread, (recent + level) / unit]
        if others := window.past + window.known:
            past.append(window.history(x, others)[..., -self.reach :])
        ahead = [linear / spread]
        if window.ahead:
            ahead.append(x[:, window.lags :].swapaxes(1, 2)[:, window.ahead])
        flat = [
            np.concatenate(part, 1).swapaxes(1, 2).reshape(len(x), -1) for part in (past, ahead)
        ]
        inputs = np.concatenate(flat, 1).clip(-CLIP, CLIP)
        return inputs, (level + linear).swapaxes(1, 2), spread.swapaxes(1, 2)

    def initialize(self, x: Array, rng: Generator) -> None:
        """Everything but the correction, whose members each start from their own seed."""
        window, linear = self.window, self.linear
        window.initialize(x, rng)
        linear.measure_levels(window, x)
        count = len(window.targets)
        linear.effects = Parameter(np.zeros((len(window.ahead), count)))
        regressors, _ = linear.regressors(window, x[:1], window.normalise(x[:1]))
        linear.weight = Parameter(np.zeros((count, regressors.shape[-1], window.horizon)))

    def __call__(self, x: Array) -> Array:
        inputs, linear, spread = self.prepare(x)
        return np.asarray(linear + self.correction(inputs) * (spread * self.share))
