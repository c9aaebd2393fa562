"""tl.jit: trace a function once, simplify its graph, and write the result as Python.

In order: jit, trace (with arguments and shapes), program, terms, identities, collect, lowering, shortcuts,
emit. Captured state is in capture/closures.py, and the Numba back end in fused.
"""
