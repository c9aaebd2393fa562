"""Python's operators, each tied to its row of the table."""

from collections.abc import Callable

from .node import Value
from .operation import Operand, Operation
from .table import ADD, DIVIDE, EXP, LOG, MATMUL, MULTIPLY, NEGATIVE, SUBTRACT, SUM, TRANSPOSE


def method_for(op: Operation) -> Callable[..., Value]:
    """A method that applies op, so that `a + b` means `apply(ADD, a, b)`."""
    return lambda self, other: self.apply(op, self, other)


def reflected_method_for(op: Operation) -> Callable[..., Value]:
    """The same with the Tensor on the right, as in `1 + b`."""
    return lambda self, other: self.apply(op, other, self)


class Arithmetic(Operand):
    __array_priority__ = 100  # so that NumPy leaves `array * tensor` to us

    __add__, __radd__ = method_for(ADD), reflected_method_for(ADD)
    __sub__, __rsub__ = method_for(SUBTRACT), reflected_method_for(SUBTRACT)
    __mul__, __rmul__ = method_for(MULTIPLY), reflected_method_for(MULTIPLY)
    __truediv__, __rtruediv__ = method_for(DIVIDE), reflected_method_for(DIVIDE)
    __matmul__, __rmatmul__ = method_for(MATMUL), reflected_method_for(MATMUL)

    def __neg__(self) -> Value:
        return self.apply(NEGATIVE, self)

    def exp(self) -> Value:
        return self.apply(EXP, self)

    def log(self) -> Value:
        return self.apply(LOG, self)

    def sum(self, axis: int | None = None, keepdims: bool = False) -> Value:
        return self.apply(SUM, self, axis, keepdims)

    @property
    def T(self) -> Value:
        return self.apply(TRANSPOSE, self, None)
