"""Reverse-mode autodiff on NumPy arrays.

Read it in this order: node, operations, sweep, tensor, grad. The rest (spelling, operands, mode and
stable) can wait until you wonder about them.
"""
