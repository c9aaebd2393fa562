"""A graph as a reader sees it: named, folded, written as formulas and drawn.

Read it in this order: items, folds, flow, terms, symbols, rules, view, boxes, dot.
"""
