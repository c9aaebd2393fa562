"""Python's operators, each tied to its row of the table."""

from collections.abc import Callable

from .node import Value
from .operation import Operand, Operation
from .table import ADD, DIVIDE, EXP, LOG, MATMUL, MULTIPLY, NEGATIVE, SUBTRACT, SUM, TRANSPOSE


def operator(op: Operation) -> Callable[..., Value]:
    """A method that applies op, so that `a + b` means `apply(ADD, a, b)`."""
    return lambda self, other: self.apply(op, self, other)


def reflected(op: Operation) -> Callable[..., Value]:
    """The same with the Tensor on the right, as in `1 + b`."""
    return lambda self, other: self.apply(op, other, self)


class Arithmetic(Operand):
    __array_priority__ = 100  # so that NumPy leaves `array * tensor` to us

    __add__, __radd__ = operator(ADD), reflected(ADD)
    __sub__, __rsub__ = operator(SUBTRACT), reflected(SUBTRACT)
    __mul__, __rmul__ = operator(MULTIPLY), reflected(MULTIPLY)
    __truediv__, __rtruediv__ = operator(DIVIDE), reflected(DIVIDE)
    __matmul__, __rmatmul__ = operator(MATMUL), reflected(MATMUL)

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
