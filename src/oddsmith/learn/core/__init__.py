"""Logistic regression from scratch, in plain Python. Read the files in this order:

1. arithmetic.py   dot, exp and log
2. model.py        from a row to a probability; the loss; its gradient
3. descent.py      the training loop
4. training.py     `train`, which joins the two
5. scaling.py      `standardize`
6. metrics.py      accuracy, F1 and the confusion matrix

Nothing else is needed to understand a fit. checks.py refuses bad input, and diagnosis/ works
out why a run went wrong.
"""
