"""tl.jit: trace a function once, simplify its graph, and write the result as Python.

In order: jit, trace (with arguments, captures and shapes), program, terms, identities, collect, lowering,
shortcuts, emit. The Numba back end is in fused.
"""
