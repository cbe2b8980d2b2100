"""From raw data to a Model: choose a solver, warm-start, run paths and folds."""
