"""One loop over blocks of rows, so that the data is read from memory once.

plan (with indexing) chooses what goes in the loop, and loop runs it, on threads. blocks writes it with NumPy.
For Numba, kernel writes its text, with products and scalars, and native compiles that, with a cache.
"""
