"""Logistic regression as an estimator, in scikit-learn's conventions."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from ..engine.tensor import Tensor
from . import features, fitting, labels
from .conventions import BinaryClassifier, NotFittedError, familiar, warn
from .cost import penalty
from .design import row_slices
from .fitted import Fitted
from .model import binary_cross_entropy, sigmoid
from .model_file import FilePath, write_model_file
from .settings import DEFAULT_TOL, Settings
from .summary import Summary


class LogisticRegression(BinaryClassifier):
    """A model of two classes: the probability of `classes_[1]` is sigmoid(X @ W + b).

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
        class_weight: str | Mapping[Any, float] | None = None,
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
        self, X: Any, y: Any, sample_weight: Any = None, *, feature_names: Sequence[str] | None = None
    ) -> Self:
        """Fit to X of shape (m, n) and m labels. `feature_names` names the columns of a plain array."""
        settings = self._settings()
        names, X = features.headings_of(X), features.as_features(X)
        if feature_names is not None:
            names = features.as_names(feature_names, X.shape[1], headings=names)
        classes, y = labels.find_classes(y, len(X))
        given_weights = labels.as_weights(sample_weight, len(X))
        weights = labels.weigh_classes(self.class_weight, classes, y, given_weights)
        design = fitting.make_design(X, y, weights, bool(self.fit_intercept))
        fitted = fitting.fit(design, settings, classes, names)
        self._adopt(fitting.with_caveats(fitted, given_weights is not None, self.class_weight is not None))
        for message in fitted.solution.warnings:
            warn(message, familiar("ConvergenceWarning", UserWarning))
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """The logit Z of each row. The model answers `classes_[1]` where it is above 0."""
        X, theta = self._checked(X), self._current().solution.theta
        with np.errstate(all="ignore"):
            Z = np.concatenate([X[rows] @ theta[1:] for rows in row_slices(*X.shape)]) + theta[0]
        if not (finite := np.isfinite(Z)).all():
            raise ValueError(f"the numbers in row {finite.argmin()} of X are too large to score")
        return Z

    def predict(self, X: Any) -> np.ndarray:
        """The likelier label of each row."""
        is_one = self.decision_function(X) > 0
        return self.classes_[is_one.astype(np.intp)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class, in the order of `classes_`: shape (m, 2)."""
        return sigmoid(self._logits_by_class(X)).data

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithm of `predict_proba`, which stays finite where a probability rounds to 0."""
        return sigmoid(self._logits_by_class(X)).log().data

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy: the share of rows that are predicted right."""
        is_one = self.decision_function(X) > 0
        is_right = is_one == labels.encode(y, len(is_one), self.classes_)
        return float(np.average(is_right, weights=labels.as_weights(sample_weight, len(is_one))))

    def summary(self) -> Summary:
        """The table of estimates, with standard errors and p-values where they are valid."""
        return Summary(self._current())

    def graph(self, X: Any, y: Any) -> Tensor:
        """The cost on these rows at the fitted weights, for `tl.draw`, `tl.steps` and `tl.compare`.

        Rows count equally. If `l2` was a number, the cost includes the penalty that the fit had.
        """
        fitted, X = self._current(), Tensor(self._checked(X), name="X")
        y = Tensor(labels.encode(y, len(X), self.classes_), name="y")
        W = Tensor(fitted.solution.theta[None, 1:], requires_grad=True, name="W")
        b = Tensor(fitted.solution.theta[0], requires_grad=True, name="b")
        Z = (W @ X.T + b).named("Z")
        J = binary_cross_entropy(sigmoid(Z).named("A"), y)
        if fitted.strength is not None:
            J = J.named("loss") + penalty(W, Tensor(fitted.strength, name="strength")).named("penalty")
        return J.named("J")

    def unscaled(self, offset: Any, scale: Any) -> Self:
        """Given this model of (X - offset) / scale, a copy that gives the same answers on X itself."""
        fitted = self._current()
        offset, scale = np.asarray(offset, float), np.asarray(scale, float)
        if {offset.shape, scale.shape} - {(), (fitted.n,)}:
            raise ValueError(f"offset and scale each need one number, or {fitted.n}: one for each feature")
        if not (np.isfinite(offset).all() and np.isfinite(scale).all() and scale.all()):
            raise ValueError("offset and scale must be finite, and no scale may be 0")
        return copy.copy(self)._adopt(fitted.unscaled(np.full(fitted.n, offset), np.full(fitted.n, scale)))

    def relabelled(self, classes: Sequence[Any]) -> Self:
        """A copy that calls class 0 and class 1 by these two labels, in this order."""
        if np.shape(classes) != (2,) or classes[0] == classes[1]:
            raise ValueError(f"classes must be two different labels, not {classes!r}")
        return copy.copy(self)._adopt(replace(self._current(), classes=np.array(classes), inputs=None))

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
        theta = fitted.solution.theta
        self._fitted = fitted
        self.intercept_, self.coef_ = theta[:1].copy(), theta[None, 1:].copy()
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
        return self._fitted.at(np.append(self.intercept_, self.coef_))

    def _checked(self, given: Any) -> np.ndarray:
        fitted = self._current()
        features.refuse_other_columns(given, fitted.names, fitted.n)
        X = features.as_features(given)
        if X.shape[1] != fitted.n:
            raise ValueError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting {fitted.n} features "
                "as input"
            )
        return X

    def _logits_by_class(self, X: Any) -> np.ndarray:
        # Unlike 1 - sigmoid(Z), sigmoid(-Z) keeps the digits of a tiny probability.
        return self.decision_function(X)[:, None] * [-1.0, 1.0]
