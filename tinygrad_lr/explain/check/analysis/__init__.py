"""From the tape of a learner's run to a verdict: which line is wrong, and what to write."""

from .observer import Observer
from .verdict import Analysis, analyse

__all__ = ["Analysis", "Observer", "analyse"]
