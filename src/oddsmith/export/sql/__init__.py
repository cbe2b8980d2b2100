"""A model as SQL, in any of several dialects."""
