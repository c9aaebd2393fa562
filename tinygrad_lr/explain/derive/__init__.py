"""`tl.derive`: the gradients of a graph, worked out line by line as a teacher would.

reading.py      the forward pass as definitions, with the data of arrays.py and the names of naming.py
counts.py       m and λ as symbols, with the help of probe.py
rolling.py      a loop as one sum, from the turns that turns.py compares
backward.py     the working for each gradient, from the engine's rules and the moves of symbolic/
reasons.py      the words beside a local derivative
lines.py        each step as maths, as words, and with code.py as NumPy
derivation.py   the result; pages.py lays it out as text, LaTeX, Markdown and HTML
"""

from collections.abc import Mapping

import numpy as np

from ...capture.names import callers_variables
from ...capture.record import check_is_graph, recording_of
from ...engine.graph import Node
from ...engine.tensor import Tensor
from .backward import Backward
from .derivation import Derivation
from .lines import Line, Writer
from .reading import Forward

__all__ = ["Derivation", "Line", "derive"]


def derive(J: Tensor, names: Mapping[Node, str] | None = None) -> Derivation:
    """Work out the gradients of the cost J, in your own names. `names` gives names to more of its nodes.

    >>> import tinygrad_lr as tl
    >>> def cost(w, X, y):
    ...     Z = X @ w
    ...     return np.mean((Z - y) ** 2) / 2
    >>> derive(tl.record(cost, np.ones(2), np.ones((3, 2)), np.zeros(3), wrt="w"))["w"].code
    'X.T @ (Z - y) / m'
    """
    check_is_graph(J, "derive")
    if J.size != 1:
        raise ValueError(f"derive needs a cost that is one number, not shape {J.shape}. Take its sum or mean")
    if not J.requires_grad:
        raise ValueError(
            "derive needs a cost that depends on a parameter. Make the parameters with requires_grad=True, "
            "and compute the cost outside tl.no_grad()"
        )
    recording = recording_of(J)
    with np.errstate(all="ignore"):
        forward = Forward(J, recording, callers_variables(), names or {})
        writer = Writer(forward)
        lines = [line for working in Backward(forward).workings() for line in writer.lines(working)]
        return Derivation(lines, writer.page(lines), writer.code.variables)
