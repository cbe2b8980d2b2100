"""Explain a model: unpenalised fits with standard errors, intervals, tests and checks."""
