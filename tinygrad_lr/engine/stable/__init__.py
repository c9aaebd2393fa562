"""Stable routes: right values and gradients where a textbook formula overflows or cancels.

1 - sigmoid(z) is exactly 0 once z passes 37, so its log is -inf although the true value is just -z.
An exp(u) whose u is that large is tagged with a *form*, and the tag follows the value as it becomes
1 + exp(u), a sigmoid or a softmax, and a log. Such a node then gets a *route*: a few nodes, off to the side,
that compute the same thing safely. The value and the gradient take the route. The written graph is kept.

The rest of the library needs only the names below.
"""

from .forms import StableNode, as_leaf, is_on_the_way, is_probability, is_saturated, route_of, starts_pattern
from .routes import STARTS, evaluate, start
from .rules import PRECISE_RULES

__all__ = [
    "PRECISE_RULES",
    "STARTS",
    "StableNode",
    "as_leaf",
    "evaluate",
    "is_on_the_way",
    "is_probability",
    "is_saturated",
    "route_of",
    "start",
    "starts_pattern",
]
