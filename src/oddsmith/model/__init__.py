"""An Encoder plus coefficients: predictions, metrics and the file format."""
