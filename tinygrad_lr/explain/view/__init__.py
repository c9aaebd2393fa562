"""A graph as a reader sees it: named, folded, written as formulas and drawn.

Read it in this order: items, standard, folds, layers, flow, formulas, rules, view, boxes, dot.
"""
