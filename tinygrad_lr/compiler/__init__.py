"""tl.jit: trace a function once, simplify its graph, and write the result as Python.

In order: jit, trace (with arguments and lazy), translate, program (which runs the rewrites of symbolic/, and
then lowering), fused, shortcuts, emit. Captured state is found by capture/closures.py.
"""
