"""Comparing a learner's backprop with autodiff, and naming the mistake.

Read it in this order: mistakes (the table), bent (the sweep that makes them), point (right or wrong),
findings (wrong or inherited) and search (which mistake).
"""

from typing import Any

import numpy as np

from ...engine.tensor import Tensor
from ..record import check_is_graph
from .findings import examine
from .learner import Names
from .report import Report
from .second_point import examine_twice


@np.errstate(all="ignore")  # the report says where numbers went non-finite
def compare(J: Tensor, manual: Any) -> Report:
    """Check hand-written gradients of the cost J, and say which mistake gives the wrong ones.

    `manual` is a dict such as {"dW": dW, "db": db}, one gradient per leaf, or a function that returns
    either. A function's parameters are filled by name, and it is checked at a second point too.

    >>> w = Tensor([1.0, 2.0], requires_grad=True, name="w")
    >>> compare((w**2).sum(), lambda w: {"dw": -2 * w}).causes
    ['sign']
    """
    check_is_graph(J, "compare")
    if J.size != 1:
        raise ValueError(
            f"compare needs a cost of one number, not shape {J.shape}; take its .sum() or .mean()"
        )
    J.seed()  # refuses a cost that tracks no gradient
    names = Names(J)
    if callable(manual):
        return Report(*examine_twice(names, manual))
    answer = names.answer(manual)
    return Report(examine([answer]), answer, None)
