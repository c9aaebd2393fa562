"""scikit-learn's conventions for an estimator, kept without depending on it."""

import copy
import inspect
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

if TYPE_CHECKING:
    from sklearn.utils import Tags
    from sklearn.utils.metadata_routing import MetadataRequest

Fallback = TypeVar("Fallback")
Request = bool | str | None  # whether to pass a value on, or the other name under which it comes


class NotFittedError(ValueError, AttributeError):
    """Stands in for scikit-learn's error of this name when scikit-learn is not loaded."""


def familiar(name: str, otherwise: Fallback) -> type | Fallback:
    """scikit-learn's error or warning class if it is loaded, so that its users' filters and handlers work."""
    return getattr(sys.modules.get("sklearn.exceptions"), name, otherwise)


def warn(message: str, kind: type[Warning]) -> None:
    """Warn at the line that called the library."""
    level, frame = 1, inspect.currentframe()
    while frame and Path(frame.f_code.co_filename).parent == Path(__file__).parent:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, kind, stacklevel=level)


class Classifier:
    """Settings are the constructor's arguments, stored unchanged and checked only when fitting."""

    @classmethod
    def _defaults(cls) -> dict[str, object]:
        return {name: given.default for name, given in inspect.signature(cls).parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, object]:
        """The settings, by name."""
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **settings: object) -> Self:
        """Change some settings. They take effect at the next `fit`."""
        known = self._defaults()
        for name in settings.keys() - known:
            raise ValueError(f"there is no setting {name!r}; the settings are {', '.join(known)}")
        vars(self).update(settings)
        return self

    def set_fit_request(self, **requests: Request) -> Self:
        """For metadata routing: say whether a pipeline or a search should pass `sample_weight` to `fit`."""
        return self._request("fit", requests)

    def set_score_request(self, **requests: Request) -> Self:
        """For metadata routing: say whether a pipeline or a search should pass `sample_weight` to `score`."""
        return self._request("score", requests)

    def get_metadata_routing(self) -> "MetadataRequest":
        """What `fit` and `score` ask for, beside X and y."""
        from sklearn.utils.metadata_routing import MetadataRequest

        if hasattr(self, "_metadata_request"):  # scikit-learn's clone copies the attribute of this name
            return copy.deepcopy(self._metadata_request)
        routing = MetadataRequest(owner=type(self).__name__)
        for method in ("fit", "score"):
            for name in list(inspect.signature(getattr(self, method)).parameters)[2:]:
                getattr(routing, method).add_request(param=name, alias=None)
        return routing

    def _request(self, method: str, requests: dict[str, Request]) -> Self:
        from sklearn import get_config

        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                f"set_{method}_request needs metadata routing; "
                "call sklearn.set_config(enable_metadata_routing=True)"
            )
        routing = self.get_metadata_routing()
        of_method = getattr(routing, method)
        for name, alias in requests.items():
            if name not in of_method.requests:
                raise TypeError(f"{method} takes no {name!r}; it takes {', '.join(of_method.requests)}")
            of_method.add_request(param=name, alias=alias)
        self._metadata_request: MetadataRequest = routing
        return self

    def __repr__(self) -> str:
        defaults, settings = self._defaults(), self.get_params().items()
        changed = (f"{name}={value!r}" for name, value in settings if repr(value) != repr(defaults[name]))
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
        )
