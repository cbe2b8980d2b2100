"""Score or hash one raw record in plain Python, for callers that cannot wait for a frame."""
