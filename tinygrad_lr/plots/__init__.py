"""Pictures of the model. Each draws on the matplotlib `ax` that it is given, or a new one, and returns it."""

from .._extras import needs_extra

with needs_extra("data"):
    from .cost import cost_by_step, cost_surface, sigmoid
    from .decision import MOST_POINTS, decision_line
    from .images import image_weights

__all__ = ["MOST_POINTS", "cost_by_step", "cost_surface", "decision_line", "image_weights", "sigmoid"]
