"""Fitting a forecast's intervals: their shape on the training steps, their size on later ones."""

from collections.abc import Iterator
from statistics import NormalDist

import numpy as np

from ranvier_trainer.forecasting.examples import Windows
from ranvier_trainer.forecasting.grid import Grid, Span, thin
from ranvier_trainer.layers.base import Array, Layer
from ranvier_trainer.layers.step_interval import MAX_EXPONENT, StepInterval
from ranvier_trainer.layers.window import CLIP, WindowNormalisation

# Errors that are looked at, for the shape and for the size.
_SHAPE_VALUES, _SIZE_VALUES = 100_000, 2_000_000
# Each slope is held towards zero as firmly as by this many forecasts.
_PRIOR_FORECASTS = 10
# Of the logarithm of a window's spread or roughness, where the noise is even.
_CHANCE_VARIANCE = 0.1
_ROUGHNESS_SLOPE = 0.8
# A step borrows its neighbours' errors until it has this many.
_ERRORS_A_STEP = 1000
# With this many independent forecasts, their own quantiles count as much as a normal curve's.
_TRUSTED_FORECASTS = 15


def _errors(
    body: Layer, windows: Windows, span: Span, origins: Array, values: int
) -> Iterator[tuple[Array, Array, Array, Array]]:
    """Features and forecasts; then errors and which count, both (origins, targets, horizon)."""
    grid = windows.grid
    most = max(values // (grid.layout.horizon * len(grid.layout.targets)), 300)
    for chunk in grid.in_chunks(thin(origins, min(most, 20_000))):
        features = windows.features(chunk)
        centre, (outcomes, counted) = body(features), windows.outcomes(span, chunk)
        yield features, centre, (outcomes - centre).swapaxes(1, 2), counted.swapaxes(1, 2)


def _well_observed(grid: Grid, origins: Array) -> Array:
    """A filled gap looks calm but precedes large errors, which would teach the wrong lesson."""
    real = np.r_[0, (grid.observed.any(axis=1) | grid.learnable.any(axis=1)).cumsum()]
    lags = grid.layout.lags
    share = (real[origins + 1] - real[origins + 1 - lags]) / lags
    fresh = real[origins + 1] > real[origins + 1 - min(lags, 2)]
    good = origins[fresh & (share >= min(0.9, float(np.median(share))))]
    return good if len(good) > len(origins) / 4 else origins


def shape_interval(
    window: WindowNormalisation, body: Layer, windows: Windows, span: Span
) -> StepInterval:
    """Regress the size of the errors on the interval's signs. It then needs `calibrate`."""
    grid, horizon = windows.grid, window.horizon
    interval = StepInterval(window, grid.layout.forecast.season)
    distance = np.log(np.arange(1, horizon + 1, dtype=np.float32))
    by_step = np.stack([distance, distance**2 / 4], 1)
    inputs: list[list[Array]] = [[] for _ in window.targets]
    sizes: list[list[Array]] = [[] for _ in window.targets]
    origins = _well_observed(grid, grid.origins(span))
    for features, centre, errors, counted in _errors(body, windows, span, origins, _SHAPE_VALUES):
        signs, spread = interval.signs(features, centre)
        for t in range(len(inputs)):
            parts = [
                np.broadcast_to(by_step, (len(features), horizon, 2)),
                np.stack(np.broadcast_arrays(*(sign[:, t] for sign in signs)), -1),
            ]
            if window.ahead:
                parts.append(features[:, window.lags :][..., window.ahead].clip(-CLIP, CLIP))
            inputs[t].append(np.concatenate(parts, -1)[counted[:, t]])
            sizes[t].append(np.abs(errors[:, t] / spread[:, t])[counted[:, t]])
    fits = [
        _log_linear(np.concatenate(x), np.concatenate(size), horizon, len(signs))
        for x, size in zip(inputs, sizes, strict=True)
    ]
    bias, of_step, of_signs, interval.effects = np.split(
        np.stack(fits, axis=1, dtype=np.float32), [1, 3, 3 + len(signs)]
    )
    interval.bias, interval.weight = (bias + by_step @ of_step).T, of_signs[..., None]
    return interval


def _log_linear(x: Array, size: Array, horizon: int, signs: int) -> Array:
    """The intercept and slopes of log E[size]: a gamma regression, by Fisher scoring.

    `x` holds two columns for the step, the interval's `signs`, and then the inputs ahead.
    """
    weights = np.zeros(1 + x.shape[1])
    if not size.any():
        return weights
    middle = x.mean(axis=0)
    x = np.c_[np.ones(len(x)), x - middle]
    # The steps of one forecast share much of their error, so they count for less than one each.
    firmness = np.r_[0, 0.01, 0.01, np.ones(len(middle) - 2)]
    firmness *= _PRIOR_FORECASTS * np.sqrt(horizon)
    # Even noise in training would teach the interval to ignore the window, and it would then stay
    # narrow when the series turns wild. So it follows the spread and the least roughness, unless
    # these vary by more than chance and the errors do not.
    spread, roughness = 3, 5 + np.arange(signs - 2)
    firmness[[spread, *roughness]] += _CHANCE_VARIANCE * len(x)
    prior = np.zeros_like(weights)
    if len(roughness):
        prior[roughness[middle[roughness - 1].argmin()]] = _ROUGHNESS_SLOPE
    penalty = np.diag(firmness)
    inverse = np.linalg.inv(x.T @ x + penalty)
    weights[0] = np.log(np.median(size[size > 0]))
    for _ in range(12):
        ratio = np.minimum(size / np.exp((x @ weights).clip(-MAX_EXPONENT, MAX_EXPONENT)), 6)
        weights += 0.7 * inverse @ (x.T @ (ratio - 1) - penalty @ (weights - prior))
    weights[0] -= middle @ weights[1:]
    return weights


def calibrate(
    interval: StepInterval, body: Layer, windows: Windows, span: Span, share: float
) -> None:
    """Split conformal prediction for each step and side. `body` must not have learned `span`."""
    origins = windows.grid.origins(span)
    scores = np.concatenate(
        [
            np.where(counted, errors / interval.expected_error(features, centre), np.nan)
            for features, centre, errors, counted in _errors(
                body, windows, span, origins, _SIZE_VALUES
            )
        ]
    )
    interval.below, interval.above = np.zeros((2, *scores.shape[1:]), np.float32)
    forecasts = len(origins) / windows.grid.layout.horizon
    for t, by_step in enumerate(scores.transpose(1, 2, 0)):
        if np.isnan(by_step).all():  # A target without later values borrows those of the others.
            by_step = scores.transpose(2, 0, 1).reshape(len(by_step), -1)
        counts, steps = (~np.isnan(by_step)).sum(axis=1), np.arange(len(by_step))
        for step in steps:
            nearest = np.abs(steps - step).argsort(kind="stable")
            pooled = by_step[nearest[: counts[nearest].cumsum().searchsorted(_ERRORS_A_STEP) + 1]]
            pooled = np.sort(pooled[~np.isnan(pooled)])
            outside = max(int((len(pooled) + 1) * (1 - share) / 2) - 1, 0)
            seen = np.maximum([-pooled[outside], pooled[-1 - outside]], 0)
            interval.below[t, step], interval.above[t, step] = _widened(
                seen, pooled, forecasts, share
            )


def _widened(seen: Array, scores: Array, forecasts: float, share: float) -> Array:
    """A few overlapping forecasts show too little of what can happen, and often on one side only.

    They are helped out by a normal curve, no narrower than the errors in training (a score of 1),
    and stretched for the doubt about its own width.
    """
    deviation = max(float(np.abs(scores).mean()), 1) * np.sqrt(np.pi / 2)
    normal = NormalDist().inv_cdf((1 + share) / 2) * deviation * (1 + 1 / max(forecasts, 1))
    doubt = _TRUSTED_FORECASTS / (_TRUSTED_FORECASTS + forecasts)
    return np.asarray(seen + doubt * np.maximum(normal - seen, 0))
