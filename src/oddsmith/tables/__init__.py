"""Read files and type their columns."""
