"""The catalogue of mistakes, for `check` and `compare`. Each mistake is one entry.

To add one of the backward pass, write a function that yields its slips, and list it in MISTAKES.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from ...engine.graph import Line, Node
from .backward import broadcast, derivative_slips, slips, value_slips
from .backward.faulty_sweep import Slip, times
from .backward.scene import Scene
from .finding import MISTAKE, Finding
from .repair import Repair

__all__ = ["MISTAKES", "Mistake", "Slip", "advice_on", "finding", "times"]


class Mistake(NamedTuple):
    code: str
    slips: Callable[[Scene], Iterable[Slip]] | None  # None unless it is made in the backward pass
    advice: str
    stage: str = "backward"


def finding(
    code: str,
    message: str,
    line: Line | None = None,
    *,
    severity: str = MISTAKE,
    stage: str = "",
    fix: str | None = None,
    node: Node | None = None,
    repairs: Iterable[Repair] = (),
) -> Finding:
    """A finding of the mistake with this code. The catalogue gives its stage."""
    stage = stage or _entry(code).stage
    return Finding(severity, stage, code, None, None, None, message, fix, node, tuple(repairs)).at(line)


def advice_on(code: str) -> str:
    return _entry(code).advice


def _entry(code: str) -> Mistake:
    return {mistake.code: mistake for mistake in MISTAKES}[code]


# fmt: off
MISTAKES = [
    # The data.
    Mistake("nan-in-data", None, "Drop that example, or fill the gap, before training.", "data"),
    Mistake("labels-not-binary", None, "Turn them into 0 and 1 before training.", "data"),
    Mistake("integer-gradient", None, "Start the parameters as floats, as np.zeros does.", "data"),

    # The forward pass. The code that finds these is in forward/.
    Mistake("mirrored-sigmoid", None, "The sigmoid is 1 / (1 + exp(-z)).", "forward"),
    Mistake("sigmoid-formula", None, "Check the brackets: the sigmoid is 1 / (1 + exp(-z)).", "forward"),
    Mistake("softmax-axis", None, "", "forward"),
    Mistake("activation-formula", None, "", "forward"),
    Mistake("missing-activation", None, "", "forward"),
    Mistake("missing-bias", None, "", "forward"),
    Mistake("bias-sign", None, "", "forward"),
    Mistake("lost-minus", None, "", "forward"),
    Mistake("swapped-terms", None, "", "forward"),
    Mistake("wrong-base", None, "Use np.log.", "forward"),
    Mistake("subtracted-penalty", None, "A penalty is added to the cost, outside any minus.", "forward"),
    Mistake("cost-formula", None, "", "forward"),
    Mistake("shapes-do-not-fit", None, "Print the shapes, and see which side needs a .T.", "forward"),
    Mistake("unused-parameter", None, "", "forward"),
    Mistake("unstable-cost", None, "", "forward"),
    Mistake("non-finite-cost", None, "", "forward"),

    # The backward pass. The most specific come first, as that is the order in which causes are listed.
    Mistake("broadcast", broadcast.broadcast, "Give the labels the shape of the predictions."),
    Mistake("not-summed", slips.not_summed,
        "A value that is used for every example gets the sum of their gradients."),
    Mistake("elementwise-product", slips.elementwise_product,
        "The gradient of a matrix product is a matrix product: use @ or np.dot."),
    Mistake("transposed", slips.transposed,
        "A gradient is laid out like its value, and only .T swaps rows and columns."),
    Mistake("extra-derivative", derivative_slips.extra_derivative,
        "The chain rule applies it once, and with a cross-entropy it has already cancelled: dZ = A - y."),
    Mistake("missing-derivative", derivative_slips.missing_derivative,
        "For A = f(Z), the chain rule gives dZ = dA * f'(Z)."),
    Mistake("derivative-at-output", derivative_slips.derivative_at_output,
        "Pass it Z, or write it in terms of A: A * (1 - A) for the sigmoid, 1 - A**2 for tanh."),
    Mistake("wrong-derivative", derivative_slips.wrong_derivative,
        "The derivative is A * (1 - A) for the sigmoid, 1 - A**2 for tanh, and Z > 0 for ReLU."),
    Mistake("softmax-diagonal", derivative_slips.softmax_diagonal,
        "Each output of softmax depends on every score. With a cross-entropy it all comes to dZ = A - Y."),
    Mistake("derivative-formula", derivative_slips.derivative_formula, ""),
    Mistake("mask-from-gradient", derivative_slips.mask_from_gradient,
        "ReLU passes the gradient on where its input was positive: dZ = dA * (Z > 0)."),
    Mistake("kink-slope", None, "There the slope may be anything between those on the two sides."),
    Mistake("penalty-not-derivative", value_slips.penalty_not_derivative,
        "The derivative of W**2 is 2 * W, and that of abs(W) is np.sign(W), with no sum."),
    Mistake("overwritten", value_slips.overwritten,
        "Keep each value of the forward pass under a name of its own, and copy it before you change it."),
    Mistake("wrong-value", value_slips.wrong_value,
        "Each rule reads the values that its own step of the forward pass used."),
    Mistake("missing-path", slips.missing_path,
        "A value that is used in several places gets the sum of their gradients."),
    Mistake("missing-average", slips.missing_average, "The cost is a mean, so its gradient has a 1/m too."),
    Mistake("extra-average", slips.extra_average, "Divide by m exactly as often as the cost does."),
    Mistake("wrong-count", slips.wrong_count, "Check which axis of the shape counts the examples."),
    Mistake("sign", slips.sign, "Look for a lost minus, or for y - A in place of A - y."),
    Mistake("scaled", slips.scaled,
        "Look for a constant that is in the cost or in your formula, but not in both."),
    Mistake("unexplained", None, ""),  # the gradient is wrong, and none of the above gives its numbers
    Mistake("wrong-formula", None, ""),  # none of the above, but `check` found an edit that fixes it

    # The update. These and the rest are found by `check`, which sees the whole program.
    Mistake("climbing", None, "", "update"),
    Mistake("other-gradient", None, "", "update"),
    Mistake("wrong-update", None, "A step moves the old value by the learning rate times the gradient.",
        "update"),
    Mistake("discarded-update", None, "", "update"),
    Mistake("never-updated", None, "Update it in the loop, as you do the others.", "update"),
    Mistake("never-reset", None, "Set it to 0 at the start of each step.", "update"),
    Mistake("updated-early", None, "Compute every gradient first, and update afterwards.", "update"),
    Mistake("common-factor", None, "", "update"),
    Mistake("other-cost", None, "", "update"),

    # The training as a whole.
    Mistake("learning-rate", None, "", "training"),
    Mistake("feature-scale", None,
        "Standardise each feature: subtract its mean, and divide by its standard deviation.", "training"),
    Mistake("equal-units", None, "Start the weights at random, and not all at one value.", "training"),
    Mistake("small-weights", None,
        "Start them at about 1 / sqrt(n), for a layer with n inputs.", "training"),
    Mistake("dead-units", None,
        "Use a smaller learning rate, or start the weights on both sides of 0.", "training"),
    Mistake("vanishing-gradients", None,
        "Use ReLU or tanh, with weights that start at about 1 / sqrt(n) for n inputs.", "training"),
    Mistake("one-class", None, "", "training"),
]
# fmt: on
