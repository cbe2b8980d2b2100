"""Loss plus penalty over Rows: value, gradient and curvature."""
