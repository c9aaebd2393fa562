"""`tl.LogisticRegression`: its checks of the input, its summary and its file. Start with `regression`."""

from .regression import LogisticRegression, load, read_model, write_model

__all__ = ["LogisticRegression", "load", "read_model", "write_model"]
