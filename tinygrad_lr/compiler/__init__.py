"""tl.jit: trace a function once, simplify its graph, and write the result as Python.

In order: jit, trace (with shapes and captures), terms, identities, collect, lowering, emit. The Numba back
end adds fuse, loops and runtime.
"""
