"""The lessons, one to a file. Each is a `run` that experiments and yields the page's blocks.

The parameters of `run` are the lesson's options, and their defaults are its defaults.
"""
