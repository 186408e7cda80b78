"""Some of a backtest's forecasts, end to end, beside what happened."""

import numpy as np

from ranvier.report.cases import Cases, Numbers
from ranvier_trainer.layers.base import Array

_SERIES = 3
# About so many steps are forecast in each series, after some of its history.
_STEPS = 150


def of_backtest(cases: Cases, target: int) -> Numbers:
    """Of several series: the one with the largest values, a middling one and the smallest."""
    grid, origins = cases.grid, cases.origins
    assert grid is not None and origins is not None
    origins = origins[grid.observed[origins + 1, target]]
    present, members = np.unique(grid.series[origins], return_inverse=True)
    sizes = np.bincount(members, np.abs(grid.targets[origins + 1, target])) / np.bincount(members)
    places = np.unique(np.linspace(0, len(present) - 1, min(_SERIES, len(present))).astype(int))
    return {
        "forecasts": [
            _of_series(cases, target, np.sort(origins[grid.series[origins] == series]))
            for series in present[np.argsort(-sizes, kind="stable")[places]]
        ]
    }


def _of_series(cases: Cases, target: int, origins: Array) -> Numbers:
    grid = cases.grid
    assert grid is not None
    horizon, series = grid.layout.horizon, grid.series[origins[0]]
    # From the last origin back, a horizon apart.
    chosen = origins[(origins[-1] - origins) % horizon == 0]
    chosen = chosen[chosen >= chosen[-1] - max(_STEPS - horizon, horizon)]
    start = chosen[0] - min(max(horizon, _STEPS // 5), grid.age[chosen[0]])
    rows = np.arange(start, chosen[-1] + horizon + 1)
    found = {
        "series": {name: cells[series] for name, cells in grid.timeline.labels.items()},
        "times": [grid.time_of(row) for row in rows],
        "actual": np.where(grid.observed[rows, target], grid.targets[rows, target], np.nan),
        # Places in `times`. Each forecast holds the `horizon` steps after its own.
        "origins": chosen - start,
    }
    outputs = cases.run(grid.inputs(chosen))
    names = "predicted", "lower", "upper"
    return found | {name: each[..., target] for name, each in zip(names, outputs, strict=False)}
