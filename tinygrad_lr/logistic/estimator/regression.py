"""Logistic regression as an estimator, in scikit-learn's conventions."""

import copy
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Self

import numpy as np

from ..._json import BadField, Json
from ...engine.tensor import Tensor
from ...engine.types import ArrayLike
from ..model import binary_cross_entropy, cross_entropy, sigmoid, softmax
from ..solvers.cost import penalty
from ..solvers.design import Design, block_size, row_slices
from ..solvers.settings import DEFAULT_TOL, Settings
from . import features, labels
from .conventions import Classifier, NotFittedError, familiar, warn
from .fitted import USUAL_THRESHOLD, Fitted, fit
from .model_file import FilePath, damaged, read_model_file, write_model_file
from .summary import Summary

if TYPE_CHECKING:
    import pandas as pd


class LogisticRegression(Classifier):
    """The probability of `classes_[1]` is sigmoid(X @ W.T + b). Three or more classes get softmax instead.

    - `solver`: "newton" reaches the optimum on raw columns. "gd" is plain gradient descent from zeros.
    - `l2`: a number adds (l2 / 2m)·‖W‖² to the mean cost. "auto" adds nothing, unless Newton's method
      finds that no finite fit exists without it.
    - `learning_rate`: the size of a step of "gd".
    - `max_iter`: the steps that "gd" takes (2,000), or the most that "newton" may take (200).
    - `tol`: "newton" stops once a step would move the logits by about this much.
    - `class_weight`: "balanced", or a weight for each label.
    - `verbose`: print the cost as it falls.

    >>> X, y = [[0], [0], [0], [0], [1], [1], [1], [1]], [0, 0, 0, 1, 0, 1, 1, 1]
    >>> LogisticRegression().fit(X, y).predict_proba([[0], [1]]).round(2).tolist()
    [[0.75, 0.25], [0.25, 0.75]]
    """

    def __init__(
        self,
        solver: str = "newton",
        l2: float | str = "auto",
        learning_rate: float = 0.5,
        max_iter: int | None = None,
        tol: float = DEFAULT_TOL,
        fit_intercept: bool = True,
        class_weight: str | Mapping[Hashable, float] | None = None,
        verbose: bool = False,
    ) -> None:
        self.solver = solver
        self.l2 = l2
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.verbose = verbose

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        feature_names: Sequence[str] | None = None,
    ) -> Self:
        """Fit to X of shape (m, n) and m labels. `feature_names` names the columns of a plain array.

        A DataFrame's columns of text become one 0/1 term for each level but the first.
        """
        if features.is_dataframe(X) and features.has_text(X):
            return self._fit_frame(X, y, sample_weight, feature_names)
        names, X = features.headings_of(X), features.as_features(X)
        if feature_names is not None:
            names = features.as_names(feature_names, X.shape[1], headings=names)
        return self._fit_terms(X, y, names, {}, sample_weight)

    def _fit_frame(
        self, X: "pd.DataFrame", y: ArrayLike, sample_weight: ArrayLike | None, names: Sequence[str] | None
    ) -> Self:
        from ...data import encoding, frames, inputs  # they load pandas, which arrays do not need

        if names is not None:
            X = X.set_axis(features.as_names(names, X.shape[1], features.headings_of(X)), axis="columns")
        table = frames.learn_frame(X)
        first_levels = encoding.first_levels(table.inputs.features)
        self._fit_terms(table.X, y, table.inputs.terms, first_levels, sample_weight)
        for message in table.warnings:
            warn(message, UserWarning)
        fitted = self._fitted.with_remarks(table.notes, table.warnings)
        return self._adopt(fitted.with_inputs(inputs.inputs_to_json(table.inputs)))

    def _fit_terms(
        self,
        X: np.ndarray,
        y: ArrayLike,
        names: list[str] | None,
        first_levels: dict[str, range],
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit to a table that is already checked and encoded. `train` comes in here too."""
        settings = self._settings()
        classes, y = labels.find_classes(y, len(X))
        given_weights = labels.as_weights(sample_weight, len(X))
        weights = labels.weigh_classes(self.class_weight, classes, y, given_weights)
        if given_weights is not None:
            classes, y = labels.with_weight(classes, y, given_weights)
        design = Design(X, y, len(classes), weights, bool(self.fit_intercept))
        fitted = fit(design, settings, classes, names, first_levels)
        self._adopt(fitted.with_caveats(given_weights is not None, self.class_weight is not None))
        for message in fitted.solution.warnings:
            warn(message, familiar("ConvergenceWarning", UserWarning))
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """The logits: shape (m, k), or (m,) for two classes, where 0 is a probability of one half."""
        X, by_class = self._checked(X), self._current().by_class
        W, b = by_class[:, 1:], by_class[:, 0]
        with np.errstate(all="ignore"):
            Z = np.concatenate([X[rows] @ W.T for rows in row_slices(len(X), block_size(X))]) + b
        if not np.isfinite(Z).all():
            row = np.isfinite(Z).all(axis=1).argmin()
            raise ValueError(f"the numbers in row {row} of X are too large to score")
        return Z[:, 0] if len(W) == 1 else Z

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The likeliest label of each row."""
        numbers = self._class_numbers(self.decision_function(X))
        return self.classes_[numbers]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probability of each class, in the order of `classes_`: shape (m, k)."""
        return self._probabilities(self.decision_function(X)).data

    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        """The logarithm of `predict_proba`, which stays finite where a probability rounds to 0."""
        return self._probabilities(self.decision_function(X)).log().data

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy: the share of rows that are predicted right."""
        predicted = self._class_numbers(self.decision_function(X))
        is_right = predicted == labels.encode(y, len(predicted), self.classes_)
        return float(np.average(is_right, weights=labels.as_weights(sample_weight, len(predicted))))

    def summary(self) -> Summary:
        """The table of estimates, with standard errors and p-values where they are valid."""
        return Summary(self._current())

    def graph(self, X: ArrayLike, y: ArrayLike) -> Tensor:
        """The cost on these rows at the fitted weights, for `tl.draw`, `tl.steps` and `tl.compare`.

        Rows count equally. If `l2` was a number, the cost includes the penalty that the fit had.
        """
        fitted, rows = self._current(), self._checked(X)
        numbers = labels.encode(y, len(rows), self.classes_)
        X = Tensor(rows, name="X")
        W = Tensor(fitted.by_class[:, 1:], requires_grad=True, name="W")
        if len(self.classes_) == 2:
            b = Tensor(fitted.by_class[0, 0], requires_grad=True, name="b")
            A = sigmoid((W @ X.T + b).named("Z")).named("A")
            J = binary_cross_entropy(A, Tensor(numbers, name="y"))
        else:
            b = Tensor(fitted.by_class[:, 0], requires_grad=True, name="b")
            A = softmax((X @ W.T + b).named("Z")).named("A")
            J = cross_entropy(A, Tensor(numbers, name="y"))
        if fitted.strength is not None:
            J = J.named("loss") + penalty(W, Tensor(fitted.strength, name="strength")).named("penalty")
        return J.named("J")

    def unscaled(self, offset: ArrayLike, scale: ArrayLike) -> Self:
        """Given this model of (X - offset) / scale, a copy that gives the same answers on X itself."""
        fitted = self._current()
        offset, scale = np.asarray(offset, float), np.asarray(scale, float)
        if {offset.shape, scale.shape} - {(), (fitted.n,)}:
            raise ValueError(f"offset and scale each need one number, or {fitted.n}: one for each feature")
        if not (np.isfinite(offset).all() and np.isfinite(scale).all() and scale.all()):
            raise ValueError("offset and scale must be finite, and no scale may be 0")
        return copy.copy(self)._adopt(fitted.unscaled(np.full(fitted.n, offset), np.full(fitted.n, scale)))

    def relabelled(self, classes: Sequence[Hashable]) -> Self:
        """A copy that calls its classes by these labels, in this order."""
        fitted = self._current()
        k = len(fitted.classes)
        if np.array(classes).shape != (k,) or len(set(classes)) != k:
            raise ValueError(f"classes must be {'two' if k == 2 else k} different labels, not {classes!r}")
        return copy.copy(self)._adopt(replace(fitted, classes=np.array(classes)).with_inputs(fitted.inputs))

    def save(self, path: FilePath) -> None:
        """Write the model as JSON, for `tl.load`. If that fails, a file already there is left as it was."""
        self._settings()  # a setting that was spoiled after the fit would make a file that cannot be loaded
        write_model_file(path, self.get_params(), self._current())

    def _settings(self) -> Settings:
        if self.fit_intercept not in (True, False):
            raise ValueError(f"fit_intercept must be True or False, not {self.fit_intercept!r}")
        return Settings.checked(
            self.solver, self.l2, self.learning_rate, self.max_iter, self.tol, self.verbose
        )

    def _adopt(self, fitted: Fitted) -> Self:
        by_class = fitted.by_class
        self._fitted = fitted
        self.intercept_ = by_class[:, 0].copy()
        self.coef_ = by_class[:, 1:].copy()
        self.threshold_ = fitted.threshold
        self.classes_ = fitted.classes
        self.costs_ = np.array(fitted.solution.costs)
        self.n_iter_ = len(self.costs_)
        self.n_features_in_ = fitted.n
        vars(self).pop("feature_names_in_", None)
        if fitted.names is not None:
            self.feature_names_in_ = np.array(fitted.names, object)
        return self

    def _current(self) -> Fitted:
        """The fit, at whatever `coef_` and `intercept_` hold now: learners set them to see what happens."""
        if not hasattr(self, "_fitted"):
            error = familiar("NotFittedError", NotFittedError)
            raise error("this LogisticRegression is not fitted yet; call fit(X, y) first")
        fitted = self._fitted.at(self.intercept_, self.coef_)
        return fitted if self.threshold_ == fitted.threshold else fitted.with_threshold(self.threshold_)

    def _probabilities(self, Z: np.ndarray) -> Tensor:
        """The probability of each class, given `decision_function`'s logits."""
        return _sigmoid_by_class(Z) if Z.ndim == 1 else softmax(Z)

    def _class_numbers(self, Z: np.ndarray) -> np.ndarray:
        """The position in `classes_` of the answer to each row, given `decision_function`'s logits."""
        if Z.ndim == 2:
            return Z.argmax(axis=1)
        threshold = self._current().threshold
        is_one = Z > 0 if threshold == USUAL_THRESHOLD else sigmoid(Z).data > threshold
        return is_one.astype(np.intp)

    def _checked(self, given: ArrayLike) -> np.ndarray:
        """X as the array of the model's terms."""
        fitted = self._current()
        if fitted.inputs is not None and features.is_dataframe(given):
            from ...data import frames, inputs

            try:
                saved = inputs.inputs_of_model(fitted.inputs, fitted.names, fitted.n, len(fitted.classes))
            except BadField as error:
                raise damaged("the model's file", str(error)) from None
            if isinstance(saved, inputs.TableInputs) and frames.is_raw(given, saved):
                return frames.read_frame(given, saved)
        features.refuse_other_columns(given, fitted.names, fitted.n)
        X = features.as_features(given)
        if X.shape[1] != fitted.n:
            raise ValueError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting {fitted.n} features "
                "as input"
            )
        return X


def _sigmoid_by_class(Z: np.ndarray) -> Tensor:
    # Unlike 1 - sigmoid(Z), sigmoid(-Z) keeps the digits of a tiny probability.
    return sigmoid(Z[:, None] * [-1.0, 1.0])


def load(path: FilePath) -> LogisticRegression:
    """Read a model written by `model.save` or `tinygrad-lr train --save`. Loading runs no code."""
    settings, fitted = read_model_file(path)
    try:
        model = LogisticRegression().set_params(**settings)
        model._settings()
    except (ValueError, TypeError) as error:
        raise damaged(path, str(error)) from None
    return model._adopt(fitted)


def write_model(path: FilePath, model: LogisticRegression, inputs: Json) -> None:
    """Save a model with `inputs`: the JSON that says how a raw file becomes its features."""
    copy.copy(model)._adopt(replace(model._current(), inputs=inputs)).save(path)


def read_model(path: FilePath) -> tuple[LogisticRegression, Json]:
    """The model, and the `inputs` that were saved with it."""
    model = load(path)
    return model, model._current().inputs
