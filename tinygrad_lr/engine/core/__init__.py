"""Reverse-mode autodiff, whole. This folder needs only NumPy.

Going forward, each operation computes its value and leaves a node that points to its inputs.
Going backward, each node uses the chain rule to pass its gradient on to those inputs.

Read the files in this order:

    node.py        what is remembered about each value
    operation.py   what an operation is
    table.py       the operations, each with its derivative
    arithmetic.py  how `a + b` finds its operation
    sweep.py       the backward pass
    tensor.py      the forward pass, and the Tensor that you use
"""
