"""Logistic regression: the model as a graph, its solvers, and the estimator."""
