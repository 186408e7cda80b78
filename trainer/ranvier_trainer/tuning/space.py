"""The settings that trials try. Whatever the user gave stays as given."""

from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.distributions import FloatDistribution as Real
from optuna.distributions import IntDistribution as Whole

from ranvier_trainer.forecasting.stacks import CELLS
from ranvier_trainer.tables.stacks import is_spelled_out
from ranvier_trainer.tuning.series import SeriesValidation
from ranvier_trainer.tuning.tables import TableValidation
from ranvier_trainer.tuning.validation import Settings, Validation

_RATES = {"shampoo": (0.008, 0.12), "adamw": (0.002, 0.04), "sgd": (0.003, 0.1)}
# Tried first, so that even a short search has seen a small, a careful and a large network.
_TABLE_OPENINGS: list[Settings] = [
    {"width": 32, "depth": 1, "batch_size": 256, "weight_decay": 0.4},
    {"width": 64, "depth": 2, "batch_size": 128, "weight_decay": 0.8, "dropout": 0.15},
    {"width": 128, "depth": 3, "batch_size": 128, "weight_decay": 0.4},
]
_SERIES_OPENINGS: list[Settings] = [
    {"width": 16, "depth": 1, "weight_decay": 0.7, "lags": 2},
    {"width": 32, "depth": 2, "weight_decay": 0.7, "cell": "convolution"},
    {"width": 16, "depth": 1, "weight_decay": 0.7, "inputs": 1.2},
]


class Space:
    def __init__(self, validation: Validation) -> None:
        options, self._forecast = validation.options, validation.manifest.forecast
        plain = is_spelled_out(options)
        # A range that reaches below zero gives "none" a fair share of the trials.
        ranges: dict[str, BaseDistribution] = {"dropout": Real(-0.4, 0.3)}
        optimizer = options.optimizer or "adamw"
        if isinstance(validation, TableValidation):
            optimizer = options.optimizer or ("adamw" if plain else "shampoo")
            ranges |= {"width": Whole(32, 256, log=True), "depth": Whole(1, 4)}
            ranges["batch_size"] = Whole(64, 256 if validation.rows < 50_000 else 1024, log=True)
            if len(validation.optional) > 1:
                ranges["inputs"] = Real(-0.2, 0.25)
        elif isinstance(validation, SeriesValidation):
            ranges |= {"width": Whole(8, 64, log=True), "depth": Whole(1, 2)}
            if not options.activation:
                ranges["cell"] = CategoricalDistribution(CELLS)
            if (times := min(validation.steps // (2 * self._forecast.lags), 4)) > 1:
                ranges["lags"] = Whole(1, times)
            if validation.optional:
                ranges["inputs"] = Real(-0.7, 1.4)
        if optimizer in _RATES:
            ranges["learning_rate"] = Real(*_RATES[optimizer], log=True)
            ranges["weight_decay"] = Real(0.001 if plain else 0.02, 2, log=True)
        fixed = set(options.changed())
        if optimizer not in _RATES:
            ranges["l2"] = Real(1e-7, 1e-2, log=True)
            fixed |= {"dropout", "batch_size"}
        if optimizer == "sgd":
            fixed.add("weight_decay")
        if options.hidden or options.layers:
            fixed |= {"width", "depth", "cell"}
        if options.layers:
            fixed.add("dropout")
        self.may_raise_effort = not (plain or self._forecast.horizon or "effort" in fixed)
        self.ranges = {name: each for name, each in ranges.items() if name not in fixed}

    def openings(self) -> list[dict[str, Any]]:
        usual: dict[str, Any] = {"dropout": 0, "inputs": 0, "lags": 1, "cell": CELLS[0]}
        if isinstance(rates := self.ranges.get("learning_rate"), Real):
            usual["learning_rate"] = (rates.low * rates.high) ** 0.5
        kind = _SERIES_OPENINGS if self._forecast.horizon else _TABLE_OPENINGS
        openings = (usual | opening for opening in kind)
        return [{name: each[name] for name in each if name in self.ranges} for each in openings]

    def settings(self, drawn: dict[str, Any]) -> Settings:
        """In round figures. `inputs` leaves out columns of less than this share of the top use."""
        settings = {
            name: float(f"{value:.2g}") if isinstance(value, float) else value
            for name, value in sorted(drawn.items())
        }
        for name in settings.keys() & {"width", "batch_size"}:
            settings[name] = 8 * round(settings[name] / 8)
        for name in "dropout", "inputs":
            if settings.get(name, 1) < 0.01:
                del settings[name]
        if (times := settings.pop("lags", 1)) > 1:
            # With the same least history, the same steps are scored and the same series answered.
            forecast = self._forecast
            settings |= {"lags": times * forecast.lags, "min_history": forecast.min_history}
        return settings
