"""All the options of `train`."""

import dataclasses
from dataclasses import dataclass

from ranvier_trainer.options.data import ColumnOptions, ReadOptions
from ranvier_trainer.options.forecast import ForecastOptions
from ranvier_trainer.options.network import FitOptions, StackOptions


# Fields are listed from the last base to the first.
@dataclass(frozen=True, kw_only=True)
class TrainOptions(FitOptions, StackOptions, ForecastOptions, ReadOptions, ColumnOptions):
    def changed(self) -> dict[str, object]:
        """The options that differ from their defaults."""
        values = ((field, getattr(self, field.name)) for field in dataclasses.fields(self))
        return {field.name: value for field, value in values if value != field.default}
