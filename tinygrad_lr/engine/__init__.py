"""Reverse-mode autodiff on NumPy arrays.

Start with the folder `core`, which is the whole idea. The rest adds more operations, NumPy's functions,
`grad`, and the safeguards that keep an answer from being silently wrong. docs/engine.md has a map.
"""
