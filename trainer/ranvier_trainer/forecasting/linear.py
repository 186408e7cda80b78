"""Solving for the linear path: effects and autoregression in turn (Cochrane and Orcutt, 1949)."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ranvier_trainer.forecasting.examples import Windows
from ranvier_trainer.forecasting.grid import Span, thin
from ranvier_trainer.forecasting.ridge import Dial, Ridge, Rows
from ranvier_trainer.forecasting.smoothing import classical_weights
from ranvier_trainer.layers.base import Array
from ranvier_trainer.layers.forecaster import Forecaster, LinearPath

# Penalties, as shares of a regressor's energy. NaN leaves the regressor out.
_STRENGTHS = (np.nan, 3, 0.3, 0.03, 1e-3, 1e-5)
# These come with the power by which a lag's penalty grows with its age.
_OWN = [(each, 1) for each in (np.nan, 10, 3, 1, 0.3, 0.1, 0.03, 0.01, 1e-3, 1e-4, 1e-6)]
_OWN += [(each, 0) for each in (1, 0.1, 0.01)]
_OTHERS = [(np.nan, 0), *((each, power) for power in (0, 2) for each in _STRENGTHS[1:])]
_MODERATE = _OWN.index((0.1, 1))
# Values in one design matrix.
_BUDGET = 4_000_000


class LinearFit:
    """Fits `model.linear` in place. With a `prior`, its weights are what penalties pull towards."""

    def __init__(
        self,
        model: Forecaster,
        windows: Windows,
        span: Span,
        robust: bool,
        prior: LinearPath | None,
    ) -> None:
        self._window, self._path, self._prior = model.window, model.linear, prior
        self._windows, self._span, self._robust = windows, span, robust
        self._origins = windows.grid.origins(span)
        self._forecasts = len(self._origins) / self._window.horizon
        self._targets = range(len(self._window.targets))

    def run(self) -> None:
        path, prior = self._path, self._prior
        path.measure_levels(self._window, self._windows.features(thin(self._origins, 1024)))
        path.weight.value[:] = prior.weight.value if prior else 0
        path.effects.value[:] = prior.effects.value if prior else 0
        if self._window.known and not prior:
            self._guess_known_effects()
        if self._window.ahead:
            for t in () if prior else self._targets:
                self._fit_effects(t)
            self._fit_weights(final=False)
            for t in self._targets:
                self._fit_effects(t)
        self._fit_weights(final=True)

    def _guess_known_effects(self) -> None:
        """From a start of zero, the robust fit would take a rare, large effect for an outlier."""
        window = self._window
        most = max(_BUDGET // (4 * window.lags * len(window.known)), 100)
        x = self._windows.features(thin(self._origins, min(most, 1024)))
        own, _, _, unit = window.normalise(x)
        inputs = x[:, : window.lags][..., window.known]
        inputs = (inputs - inputs.mean(axis=1, keepdims=True)).reshape(-1, len(window.known))
        outcomes = (own / unit).swapaxes(1, 2).reshape(len(inputs), -1)
        self._path.effects.value[: len(window.known)] = np.linalg.lstsq(inputs, outcomes, 0.01)[0]

    def _gather(self, values_each: int, rows_for: Callable[[Array], Rows]) -> Rows:
        origins = thin(self._origins, max(_BUDGET // values_each, 500))
        parts = map(rows_for, self._windows.grid.in_chunks(origins))
        return Rows(*map(np.concatenate, zip(*parts, strict=True)))

    def _ridge(self, rows: Rows) -> Ridge:
        return Ridge(rows, self._window.horizon, self._forecasts, self._robust)

    def _fit_weights(self, final: bool) -> None:
        """Several targets first share one autoregression, and then each may depart from it."""
        weight, count = self._path.weight.value, len(self._targets)
        x, y, counted, ticks = self._gather(sum(weight.shape[1:]) * -(-count // 4), self._lag_rows)
        shared = count > 1 and not self._prior
        if shared:
            at = np.divmod(thin(np.arange(len(x) * count), max(3 * len(x), 2000)), count)
            pooled = Rows(x[at], y[at], counted[at], ticks[at[0]])
            weight[:] = self._regress(pooled, weight[0], None, others=False)
        for t in self._targets if final or not shared else ():
            prior = self._prior.weight.value[t] if self._prior else weight[t] if shared else None
            rows = Rows(x[:, t], y[:, t], counted[:, t], ticks)
            weight[t] = self._regress(rows, weight[t], prior, others=bool(self._path.others))

    def _lag_rows(self, origins: Array) -> Rows:
        """In spreads, with an axis for the targets after the first."""
        x = self._windows.features(origins)
        _, level, spread, _ = normalised = self._window.normalise(x)
        regressors, coming = self._path.regressors(self._window, x, normalised)
        y, counted = (each.swapaxes(1, 2) for each in self._windows.outcomes(self._span, origins))
        ticks = self._windows.grid.ticks[origins]
        return Rows(regressors / spread, (y - level - coming) / spread, counted, ticks)

    def _regress(self, rows: Rows, start: Array, prior: Array | None, others: bool) -> Array:
        path, season = self._path, self._windows.grid.layout.forecast.season
        priors = (
            [prior]
            if prior is not None
            else classical_weights(rows, path.own_lags, season, self._forecasts)
        )

        def recipe(positions: Sequence[int]) -> tuple[Array, Array]:
            anchor, own, other, drift, level = positions
            penalties = [
                _by_age(path.own_lags, *_OWN[own]),
                np.take(_STRENGTHS, [drift, level, level]),
                np.tile(_by_age(path.other_lags, *_OTHERS[other]), len(path.others)),
            ]
            return np.concatenate(penalties), priors[anchor]

        dials = [
            Dial(len(priors)),
            Dial(len(_OWN), _MODERATE) if prior is None else Dial(len(_OWN), cautious=True),
            Dial(len(_OTHERS) if others else 1, cautious=True),
            # A drift, and a pull towards the long-run level, often end with the training data.
            Dial(len(_STRENGTHS), cautious=True),
            Dial(len(_STRENGTHS), cautious=True),
        ]
        return self._ridge(rows).fit(recipe, dials, start)

    def _fit_effects(self, t: int) -> None:
        """Given the autoregression, the forecast is linear in the effects."""
        window, effects = self._window, self._path.effects.value
        # The known inputs share one penalty, and so do the waves of each calendar cycle.
        cycles = [part.partition("_")[0] for part in self._windows.grid.layout.calendar_parts]
        names, groups = np.unique(["known"] * len(window.known) + cycles, return_inverse=True)
        values_each = 4 * window.horizon * (len(effects) + 1)
        news, errors, counted, ticks = self._gather(values_each, partial(self._effect_rows, t))
        news -= news.mean(axis=0)
        start = effects[:, [t]]
        prior = self._prior.effects.value[:, [t]] if self._prior else 0 * start
        effects[:, [t]] = self._ridge(Rows(news, errors + news @ start, counted, ticks)).fit(
            lambda positions: (np.take(_STRENGTHS, positions)[groups], prior),
            [Dial(len(_STRENGTHS), start=3)] * len(names),
            start,
        )

    def _effect_rows(self, t: int, origins: Array) -> Rows:
        """For each step ahead: what the autoregression misses of each input and of the target."""
        window, path, x = self._window, self._path, self._windows.features(origins)
        lags, weight = window.lags, path.weight.value[t]
        _, level, spread, unit = normalised = window.normalise(x)
        y, counted = (each[..., t] for each in self._windows.outcomes(self._span, origins))
        errors = (y - level[:, t] - path.predict(window, x, normalised)[:, t]) / spread[:, t]
        inputs = np.ascontiguousarray(x.swapaxes(1, 2)[:, window.ahead])
        usual = inputs[..., :lags].mean(-1, keepdims=True)
        inputs -= usual
        news = inputs[..., lags:] - usual * weight[path.own_lags + 1]
        past = inputs[..., lags - path.own_lags : lags].reshape(-1, path.own_lags)
        news -= (past @ weight[: path.own_lags]).reshape(news.shape)
        news = (news * (unit / spread)[:, t, None]).swapaxes(1, 2).reshape(errors.size, -1)
        ticks = self._windows.grid.ticks[origins].repeat(window.horizon)
        return Rows(news, errors.reshape(-1, 1), counted.reshape(-1, 1), ticks)


def _by_age(lags: int, strength: float, power: float) -> Array:
    growth = np.arange(lags, 0, -1.0) ** power
    return np.asarray(strength * growth / np.sqrt(growth.mean()))
