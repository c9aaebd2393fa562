"""NumPy's functions and methods, each spelled with rows of the table of operations."""

from .array import ArrayAPI
from .operands import as_operand, holds_operand, index_parts, is_operand

__all__ = ["ArrayAPI", "as_operand", "holds_operand", "index_parts", "is_operand"]
