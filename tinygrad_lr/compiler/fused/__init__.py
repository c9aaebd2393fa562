"""The Numba back end: one loop over blocks of rows, so that the data is read from memory once.

In order: plan (what goes in the loop), kernel and nests (its text), runtime (threads), scalars (exp and log).
"""
