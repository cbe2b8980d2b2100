"""Logistic regression from scratch."""
