"""Write your own node: a function, and its gradient rule. Then check the rule, and step through it.

python examples/your_own_operation.py
"""

import numpy as np

import tinygrad_lr as tl


def softsign_forward(z):
    return z / (1 + np.abs(z))


def softsign_rule(g, out, z):
    """g is the gradient that arrives at the result. Multiply it by the slope: that is the chain rule."""
    return g / (1 + np.abs(z)) ** 2


softsign = tl.operation(softsign_forward, softsign_rule, name="softsign")

X = np.array([[1.0, 2.0], [2.0, -1.0], [-1.0, 0.5]])
y = np.array([1.0, -1.0, 1.0])


def cost(w, activation):
    z = X @ w
    a = activation(z)
    return np.mean((a - y) ** 2)


def main():
    w = np.array([0.5, -0.25])
    # The engine can differentiate the plain function too, step by step. Your one rule must give the same.
    print("with your rule: ", tl.grad(cost)(w, softsign))
    print("by the engine:  ", tl.grad(cost)(w, softsign_forward))
    print()
    print(tl.steps(tl.record(cost, w, softsign, wrt=["w"])))


if __name__ == "__main__":
    main()
