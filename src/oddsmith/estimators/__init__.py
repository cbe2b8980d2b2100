"""scikit-learn estimators: thin faces on the fitting layer."""
