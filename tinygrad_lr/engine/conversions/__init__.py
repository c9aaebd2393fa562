"""Tracked values that became plain numbers, and the backward passes that this would spoil.

In `w * math.exp(w)`, Python turns w into a float, and the graph sees only a constant: half of the gradient
is lost. But logging a cost turns it into a float too, and that is harmless. The two look the same at the
time. So a conversion is remembered (pending.py), and a later backward pass to the same leaves is refused if
its graph took in a new constant, and the program's text shows a way from the number to the cost (flow.py).
"""

from .items import Item, Look
from .pending import ARGUMENTS, PENDING, Conversion, check, lost_gradient

__all__ = ["ARGUMENTS", "PENDING", "Conversion", "Item", "Look", "check", "lost_gradient"]
