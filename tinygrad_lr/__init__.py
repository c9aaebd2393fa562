"""Logistic regression on a tiny reverse-mode autodiff engine."""
