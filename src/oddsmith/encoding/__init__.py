"""Turn raw columns into features, and labels into class numbers."""
