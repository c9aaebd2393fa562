"""scikit-learn's conventions for an estimator, kept without depending on it."""

import inspect
import sys
import warnings
from pathlib import Path
from typing import Any, Self


class NotFittedError(ValueError, AttributeError):
    """Stands in for scikit-learn's error of this name when scikit-learn is not loaded."""


def familiar(name: str, otherwise: type | None) -> Any:
    """scikit-learn's error or warning class if it is loaded, so that its users' filters and handlers work."""
    return getattr(sys.modules.get("sklearn.exceptions"), name, otherwise)


def warn(message: str, kind: type[Warning]) -> None:
    """Warn at the line that called the library."""
    level, frame = 1, inspect.currentframe()
    while frame and Path(frame.f_code.co_filename).parent == Path(__file__).parent:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, kind, stacklevel=level)


class BinaryClassifier:
    """Settings are the constructor's arguments, stored unchanged and checked only when fitting."""

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        return {name: given.default for name, given in inspect.signature(cls).parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings, by name."""
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **settings: Any) -> Self:
        """Change some settings. They take effect at the next `fit`."""
        known = self._defaults()
        for name in settings.keys() - known:
            raise ValueError(f"there is no setting {name!r}; the settings are {', '.join(known)}")
        vars(self).update(settings)
        return self

    def __repr__(self) -> str:
        defaults, settings = self._defaults(), self.get_params().items()
        changed = (f"{name}={value!r}" for name, value in settings if repr(value) != repr(defaults[name]))
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(multi_class=False),
        )
