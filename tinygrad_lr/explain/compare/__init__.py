"""Comparing a learner's backprop with autodiff, and naming the mistake.

Read it in this order: mistakes (the catalogue), diagnosis (which half is to blame), forward and backward.
`check` uses the same diagnosis. The rest takes in what `compare` is given, and writes its report.
"""

import numpy as np

from ...capture.record import check_is_graph
from ...engine.tensor import Tensor
from ...engine.types import Tree
from .calling import Backward
from .diagnosis import diagnose
from .matching import Answer
from .names import Names
from .report import Report
from .second_point import diagnose_twice


@np.errstate(all="ignore")  # the report says where numbers went non-finite
def compare(J: Tensor, manual: Tree | Backward) -> Report:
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
    if not J.requires_grad:
        raise RuntimeError("the cost tracks no gradient: make the parameters with requires_grad=True")
    names = Names(J)
    if callable(manual):
        return Report(*diagnose_twice(names, manual))
    answer = Answer(names, manual)
    return Report(diagnose([answer.sample]), answer, None)
