"""Names for what flows through the engine."""

from typing import Any, TypeAlias

import numpy.typing

from .core.node import Array, Input, Shape, Value
from .core.operation import Operand

__all__ = ["Array", "ArrayLike", "Axis", "Input", "Key", "Shape", "Tree", "Value"]

ArrayLike: TypeAlias = numpy.typing.ArrayLike | Operand  # an array, a list, a number or a Tensor
Axis: TypeAlias = int | tuple[int, ...] | None
Key: TypeAlias = Any  # what goes between the brackets of x[...]
Tree: TypeAlias = Any  # an array, or a dict, list or tuple of trees
