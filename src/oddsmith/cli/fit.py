def fit() -> None:
    """Not written yet."""
