"""The slips in the derivative of an activation."""

from collections.abc import Callable, Iterator

import numpy as np

from ....engine.types import Array
from ..activations import sigmoid
from .faulty_sweep import Slip, times
from .scene import Scene

Slope = Callable[[Array, Array], Array]  # from the activation's input Z and its output A

# Each activation's derivative, in the ways that people write it.
_DERIVATIVES: dict[str, list[Slope]] = {
    "sigmoid": [lambda Z, A: A * (1 - A), lambda Z, A: sigmoid(Z) * sigmoid(-Z)],
    "tanh": [lambda Z, A: 1 - A**2, lambda Z, A: 1 - np.tanh(Z) ** 2],
    "ReLU": [lambda Z, A: Z > 0],
}

# The right formula, and then those that are one slip of the pen away from it.
_FORMULAS: dict[str, tuple[str, dict[str, Slope]]] = {
    "sigmoid": (
        "{A} * (1 - {A})",
        {
            "{A} * (1 + {A})": lambda Z, A: A * (1 + A),
            "1 - {A}": lambda Z, A: 1 - A,
            "{A}": lambda Z, A: A,
        },
    ),
    "tanh": (
        "1 - {A}**2",
        {
            "1 - {A}": lambda Z, A: 1 - A,
            "1 + {A}**2": lambda Z, A: 1 + A**2,
            "(1 - {A})**2": lambda Z, A: (1 - A) ** 2,
            "1 - {Z}**2": lambda Z, A: 1 - Z**2,
        },
    ),
    "ReLU": ("{Z} > 0", {"{Z} <= 0": lambda Z, A: Z <= 0}),
}


def extra_derivative(scene: Scene) -> Iterator[Slip]:
    for f in scene.activations:
        yield Slip(
            f.Z, times(f.slope), f"multiplying by the derivative of {f} once too often", family="extra"
        )
        if f.is_softplus:  # a cross-entropy written on the logits has no node for its sigmoid
            slope = 0.25 / np.cosh(f.Z.value / 2) ** 2
            yield Slip(f.Z, times(slope), "multiplying by the derivative of the sigmoid once too often")


def missing_derivative(scene: Scene) -> Iterator[Slip]:
    for f in scene.activations:
        yield Slip(f.Z, times(1), f"leaving out the derivative of {f}", reads=f.A, family="missing")


def derivative_at_output(scene: Scene) -> Iterator[Slip]:
    for f in scene.activations:
        says = f"taking the derivative of {f} at its output, {f.names.get(f.A, 'A')}, in place of its input"
        yield Slip(f.Z, times(f.slope_at_output), says, reads=f.A, family="at output")


def wrong_derivative(scene: Scene) -> Iterator[Slip]:
    for f in scene.activations:
        for kind, slopes in _DERIVATIVES.items():
            for way, slope in enumerate(slopes if kind != f.kind and not f.mixes else ()):
                says = f"using the derivative of {'the ' * (kind == 'sigmoid')}{kind} for {f}"
                change = times(slope(f.Z.value, f.A.value))
                yield Slip(f.Z, change, says, reads=f.A, family=f"{kind} {way}")


def softmax_diagonal(scene: Scene) -> Iterator[Slip]:
    for f in scene.activations:
        if f.mixes:
            A = f.names.get(f.A, "A")
            says = f"using the sigmoid's derivative, {A} * (1 - {A}), for {f}"
            yield Slip(f.Z, times(f.slope), says, reads=f.A)


def derivative_formula(scene: Scene) -> Iterator[Slip]:
    for f in scene.activations:
        right, others = _FORMULAS.get(f.kind, ("", {}))
        for wrong, slope in others.items():
            formulas = f"{wrong} in place of {right}".format(Z=f.names.get(f.Z, "Z"), A=f.names.get(f.A, "A"))
            says = f"writing {formulas}, in the derivative of {f}"
            yield Slip(f.Z, times(slope(f.Z.value, f.A.value)), says, reads=f.A, family=wrong)


def mask_from_gradient(scene: Scene) -> Iterator[Slip]:
    for f in scene.activations:
        if f.kind == "ReLU":
            says = (
                f"taking the mask for {f} from the gradient, d{f.names.get(f.A, 'A')}, and not from its input"
            )
            yield Slip(f.Z, lambda gradient: np.maximum(gradient, 0), says, reads=f.A, family="mask")
