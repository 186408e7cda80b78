"""scikit-learn estimators over `ranvier.train`. They need the `sklearn` extra."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    check_random_state,
    column_or_1d,
    validate_data,
)

from ranvier.training import train
from ranvier_proto.runtime.categories import CategoryReader, category_key
from ranvier_proto.runtime.cells import text_of
from ranvier_proto.runtime.names import fold
from ranvier_proto.v1.column_pb2 import Spelling
from ranvier_trainer.data.table import read_table
from ranvier_trainer.layers.base import Array
from ranvier_trainer.options.data import ReadOptions


class _Estimator(BaseEstimator):  # type: ignore[misc]
    """`options` holds any further keywords of `ranvier.train`. The fitted model is `model_`."""

    def __init__(
        self,
        effort: str = "default",
        hidden: Sequence[int] = (),
        random_state: int | None = 0,
        options: dict[str, Any] | None = None,
    ) -> None:
        self.effort = effort
        self.hidden = hidden
        self.random_state = random_state
        self.options = options

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _columns(self, x: Any, fitting: bool) -> dict[str, Any]:
        """A data frame keeps its kinds of column; anything else must be numbers."""
        is_frame = hasattr(x, "columns")
        x = validate_data(
            self,
            x,
            reset=fitting,
            skip_check_array=is_frame,
            ensure_all_finite="allow-nan",
            ensure_min_samples=2 if fitting else 1,
        )
        cells = read_table(x, ReadOptions()).columns.values() if is_frame else x.T
        names = getattr(self, "feature_names_in_", (f"column{n + 1}" for n in range(x.shape[1])))
        return dict(zip(names, cells, strict=True))

    def _fit(self, columns: dict[str, Any], y: Array, targets: list[str], task: str) -> None:
        check_consistent_length(y, range(len(next(iter(columns.values())))))
        seed = check_random_state(self.random_state).randint(2**31)
        settings = {"effort": self.effort, "hidden": self.hidden, "seed": seed, "task": task}
        table = columns | dict(zip(targets, y.reshape(len(y), -1).T, strict=True))
        self.model_ = train(table, targets, **settings | (self.options or {}))

    def _outputs(self, x: Any) -> Array:
        check_is_fitted(self)
        predictor = self.model_.predictor
        return predictor.run(predictor.prepare(self._columns(x, fitting=False)).input)[0]

    def _target(self, y: Any, **checks: Any) -> Array:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        values: Array = check_array(y, ensure_2d=False, input_name="y", **checks)
        return values


class RanvierRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:  # noqa: N803
        columns, values = self._columns(X, fitting=True), self._target(y, dtype=np.float64)
        self.is_multi_output_ = values.ndim > 1
        count = values.size // len(values)
        names = [_unused(f"y{n + 1}" if count > 1 else "y", columns) for n in range(count)]
        self._fit(columns, values, names, "approximation")
        return self

    def predict(self, X: Any) -> Array:  # noqa: N803
        outputs = self._outputs(X).astype(np.float64)
        return outputs if self.is_multi_output_ else outputs[:, 0]


class RanvierClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    def fit(self, X: Any, y: Any) -> Self:  # noqa: N803
        columns = self._columns(X, fitting=True)
        values = column_or_1d(self._target(y, dtype=None), warn=True)
        check_classification_targets(values)
        self.classes_, indices = np.unique(values, return_inverse=True)
        # The model reads `NA` as a blank and `a` as `A`; to scikit-learn each is its own class.
        labels = [text_of(label) for label in self.classes_.tolist()]
        is_blank = CategoryReader([], Spelling()).is_blank
        if len({category_key(label) for label in labels if not is_blank(label)}) < len(labels):
            labels = [f"class {index}" for index in range(len(labels))]
        self._fit(
            columns, np.array(labels, object)[indices], [_unused("y", columns)], "classification"
        )
        target = self.model_.manifest.targets[0]
        self.order_ = CategoryReader(target.categories, self.model_.manifest.spelling).many(labels)
        return self

    def predict_proba(self, X: Any) -> Array:  # noqa: N803
        return self._outputs(X)[:, self.order_.astype(np.intp)]

    def predict(self, X: Any) -> Array:  # noqa: N803
        best = self.predict_proba(X).argmax(axis=1)
        labels: Array = self.classes_[best]
        return labels


def _unused(name: str, columns: dict[str, Any]) -> str:
    return _unused(f"{name}_", columns) if fold(name) in map(fold, columns) else name
