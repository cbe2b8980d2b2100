"""Score outside the library: as SQL, ONNX or PMML, or one record at a time.

`describing` says how each kind of term scores, in the nodes of `recipe`. Each format, and the
scorer, reads only those nodes.
"""
