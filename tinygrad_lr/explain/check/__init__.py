"""`check`: run a learner's whole program, and say which line is wrong."""

from collections.abc import Callable

from .report import Report


def check(function: Callable[..., object], /, *args: object, **kwargs: object) -> Report:
    """Call a function that trains a model or computes its gradients, and say which line is wrong.

    The function really runs, once, as in `tl.check(model.fit, X, y)`. A long run is stopped after about
    five seconds of training.
    """
    from .judge import check_call  # the command's own process has no use for the analysis

    if not callable(function):
        raise TypeError(
            "check needs the function itself and then its arguments, as in tl.check(model.fit, X, y). "
            "For a file, run the command: tinygrad-lr check FILE"
        )
    return check_call(function, args, kwargs)
